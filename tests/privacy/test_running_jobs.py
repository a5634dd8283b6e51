"""`pause`, `exclude` and `llm none` hold from the moment the command returns."""

import json
import subprocess
import threading

import pytest

from memshare.errors import MemshareError
from memshare.privacy import ledger
from memshare.sync.hub import Hub
from tests.support.answers import answer
from tests.support.machine import REMOTE, Machine, text_in
from tests.support.sandbox import eventually

pytestmark = pytest.mark.slow

COMMANDS = [["pause"], ["exclude"], ["config", "set", "llm", "none"]]


def start(box, *arguments):
    return subprocess.Popen(
        [box.executable, *arguments], env=box.env, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_distillation_makes_no_further_call(plain, api, endpoint, command):
    project, may_answer = plain.project(), threading.Event()
    for number in range(3):
        plain.converse(project, f"The okapi deal closes in week {number}.", **endpoint)
    api.replies = [lambda request: may_answer.wait(60) and answer()(request)]
    running = start(plain, "distill")
    assert eventually(lambda: api.requests)
    plain.run(*command, cwd=project)
    may_answer.set()
    assert running.wait(60) == 0
    plain.run("distill")
    plain.run("dream", "--force")
    assert json.dumps(api.requests[1:]).count("okapi") == 0


@pytest.mark.parametrize("job", ["distill", "dream"])
@pytest.mark.parametrize("command", COMMANDS, ids=lambda command: command[0])
def test_a_client_that_is_still_starting_is_stopped(plain, job, command):
    project = plain.project()
    plain.converse(project, "The okapi deal closes in May.")
    plain.remember(project, "The okapi deal is confidential.")
    plain.claude.hold.touch()
    running = start(plain, job, *(["--force"] if job == "dream" else []))
    assert eventually(plain.claude.started.exists)
    plain.run(*command, cwd=project)
    running.wait(60)
    plain.claude.hold.unlink()
    assert (plain.processes("bin/claude"), plain.claude.readers_of("okapi")) == ([], set())


@pytest.mark.parametrize("change", ["pause", "exclude"])
def test_a_sync_sends_nothing_more(tmp_path, monkeypatch, change):
    (hub := tmp_path / "hub").mkdir()
    with Machine(tmp_path / "laptop", hub) as laptop:
        laptop.sync()
        laptop.remember("The okapi deal is confidential.")
        read = Hub.read

        def read_slowly(*arguments):
            ledger.pause(laptop.home.forgotten) if change == "pause" else laptop.configure(exclude=[REMOTE])
            return read(*arguments)

        monkeypatch.setattr(Hub, "read", read_slowly)
        with pytest.raises(MemshareError, match="The sync stopped"):
            laptop.sync()
    assert "okapi" not in text_in(hub)
