import os

import pytest

from tests.conftest import require
from tests.support import codex
from tests.support.machine import Machine
from tests.support.sandbox import CACHE


@pytest.fixture(autouse=True)
def _no_real_codex(monkeypatch):
    for name in [name for name in os.environ if name.startswith("CODEX_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PATH", "/usr/bin:/bin")


@pytest.fixture
def machine(tmp_path):
    """The server's parts in this process, with Codex connected."""
    (tmp_path / "hub").mkdir()
    with Machine(tmp_path, tmp_path / "hub") as machine:
        codex.connect(machine)
        yield machine


@pytest.fixture(params=[False, True], ids=["new", "old"])
def is_old(request):
    return request.param


@pytest.fixture(scope="session")
def program():
    """Only the client that install/test put in place, never one that is on PATH."""
    found = sorted((CACHE / "codex" / "node_modules" / "@openai").glob("codex-*/vendor/*/bin/codex"))
    require(found, "Codex from npm, which install/test installs")
    return found[0]
