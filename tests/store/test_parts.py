"""parts/ was written by release 0.2.0: a session that started above two repositories, and then worked in both."""

import shutil
from pathlib import Path

import pytest

from memshare.distill.queue import RULES
from memshare.projects import projects
from memshare.store import distill_queue, sessions
from tests.support.machine import Machine

WRITTEN = Path(__file__).with_name("parts")
SESSION = "7d1c5a52-0b1e-4c57-9d55-0d0c1f6f2a11"


@pytest.mark.parametrize("source", ["data folder", "session files", "export"])
def test_the_parts_of_a_session_become_one_session(source, tmp_path):
    if source != "export":
        shutil.copytree(WRITTEN / "home", tmp_path / ".memshare")
    if source == "session files":
        (tmp_path / ".memshare/memory.db").unlink()
    with Machine(tmp_path, None) as machine:
        database = machine.state.database
        for name in ("ledger", "store"):
            machine.clone(name, f"https://example.com/{name}")
        if source == "export":
            machine.take(WRITTEN / "export.jsonl")
        machine.call("ingest", paths=[], wait=True)

        assert [path.stem for path in machine.home.session_files()] == [SESSION]
        [session] = sessions.select(database)
        view = projects.in_view(database, projects.named(database, session.project))
        assert set(view) == {session.project, "example.com/ledger", "example.com/store"}
        assert "06:40" in machine.recall("ledger", "when does the warehouse gate open?")
        assert "37" in machine.recall("store", "what is the wholesale discount percent?")
        assert "37" not in machine.recall("ledger", "what is the wholesale discount percent?")
        assert "Postgres" in machine.briefing("ledger")
        if source != "session files":
            [memory] = machine.memories.select()
            assert (memory.project, machine.memories.sources(memory.id)[0].session) == ("example.com/ledger", SESSION)
            assert not distill_queue.waiting(database, RULES, 0)

        machine.forget(machine.folder("ledger"), how="project")
        assert [machine.holds(word) for word in ("06:40", "Postgres", "wholesale", "printer")] == [0, 0, 1, 1]
