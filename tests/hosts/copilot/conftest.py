import os

import pytest

from memshare.hosts import connections
from tests.conftest import require
from tests.support.machine import Machine
from tests.support.sandbox import CACHE


@pytest.fixture(autouse=True)
def _no_real_copilot(monkeypatch):
    for name in [name for name in os.environ if name.startswith("COPILOT_")]:
        monkeypatch.delenv(name)


@pytest.fixture
def machine(tmp_path, hub):
    """The server's parts in this process, with Copilot connected."""
    with Machine(tmp_path, hub) as machine:
        connections.save(machine.home, "copilot", {"folder": str(tmp_path / ".copilot")})
        yield machine


@pytest.fixture(scope="session")
def program():
    """Only the client that install/test put in place, never one that is on PATH."""
    found = sorted((CACHE / "copilot" / "node_modules" / "@github").glob("copilot-*/copilot"))
    require(found, "Copilot CLI from npm, which install/test installs")
    return found[0]
