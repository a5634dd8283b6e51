import os
import platform

import pytest

from tests.conftest import require
from tests.support import sandbox
from tests.support.machine import Machine


@pytest.fixture(autouse=True)
def _no_real_opencode(monkeypatch):
    for name in [name for name in os.environ if name.startswith(("OPENCODE_", "XDG_DATA_", "XDG_CONFIG_"))]:
        monkeypatch.delenv(name)


@pytest.fixture
def config(tmp_path):
    (folder := tmp_path / ".config/opencode").mkdir(parents=True)
    return folder


@pytest.fixture
def machine(tmp_path, config):
    """The server's parts in this process, with OpenCode connected."""
    (tmp_path / "hub").mkdir()
    with Machine(tmp_path, tmp_path / "hub") as machine:
        sandbox.connect(machine.home, "opencode")
        yield machine


@pytest.fixture(scope="session")
def program():
    """Only the client that install/test put in place, never one that is on PATH."""
    packages = sandbox.CACHE / "opencode/node_modules/@opencode"
    found = sorted(packages.glob(f"cli-{platform.system().lower()}-*64/bin/opencode"))
    require(found, "OpenCode from npm, which install/test installs")
    return found[0]
