import json
import time

import pytest

from memshare.cli import agreements
from memshare.privacy import ledger
from memshare.privacy.policy import Withheld
from tests.support import sandbox
from tests.support.codex import Rollout
from tests.support.machine import Machine, settle


class Live(Rollout):
    """A thread whose lines are dated when they are written."""

    def add(self, line_type, **payload):
        time.sleep(0.002)
        self.clock = time.time() - 0.001
        super().add(line_type, **payload)

    def ask(self, prompt, reply=None):
        """Play a turn: the hook, then the lines, which are stored before the turn goes on."""
        self.hook("prompt", prompt=prompt)
        self.turn(prompt, reply)
        self.machine.writer.write(lambda: self.machine.writer.catch_up(self.machine.writer.readers.values()))


@pytest.mark.parametrize(
    ("turns", "is_old"),
    [
        ([("Please forget that the okapi is called Bert", "I will look for the okapi.")], False),
        ([("请忘掉 okapi 的事", None)], True),
        ([("Forget the okapi", "There are two notes on the okapi. Both?"), ("Yes, both okapi notes", None)], False),
        ([("$memshare:forget the okapi", None)], False),
    ],
    ids=["plain", "chinese", "asked-back", "skill"],
)
def test_a_request_to_forget_is_stored_nowhere(machine, turns, is_old):
    thread = Live(machine, is_old=is_old)
    thread.ask("Forget about the tests, and fix the build", "It builds.")
    for prompt, reply in turns:
        thread.ask(prompt, reply)
    thread.forget()
    thread.reply("The okapi is forgotten.")
    thread.ask("Now add a changelog", "Added.")
    assert machine.said(thread.id) == "Forget about the tests, and fix the build It builds. Now add a changelog Added."
    assert not machine.holds("okapi")


def test_nothing_from_a_pause_is_stored(machine):
    with Live(machine) as running:
        running.turn("Before", "Yes.")
    ledger.pause(machine.home.forgotten)
    running.turn("The okapi", "Yes, the okapi.")
    unreported = Live(machine)
    unreported.turn("Another okapi")
    assert running.hook("start", source="resume") == ""
    ledger.resume(machine.home.forgotten)
    for thread in (running, unreported):
        with thread:
            thread.turn("After")
    assert (machine.said(running.id), machine.said(unreported.id)) == ("Before Yes. After", "After")


def test_an_excluded_project_and_a_forgotten_session_stay_out(machine):
    machine.remember("Never push to main.", scope="user")
    machine.configure(exclude=[machine.folder("secret")])
    with Rollout(machine, "secret") as excluded:
        excluded.turn("The okapi", "Yes.")
    assert excluded.hook("start", source="startup") + excluded.hook("subagent", agent_id="a") == ""
    with Rollout(machine) as thread:
        thread.turn("Another okapi", "Yes.")
    assert "Never push" in thread.hook("subagent", agent_id="a")
    machine.forget(thread.id, how="session")
    thread.path = thread.path.rename(thread.path.with_name("rollout-copy.jsonl"))
    thread.read()
    assert not machine.holds("okapi")


def test_a_conversation_goes_only_to_the_account_that_the_user_agreed_to(machine, tmp_path):
    def log_in(account):
        (tmp_path / ".claude.json").write_text(json.dumps({"oauthAccount": {"accountUuid": account}}))

    def connect(on=machine, answer=True):
        sandbox.connect(on.home, "codex")
        agreements.ask_about_agent(on.home, "codex", "Codex", answer)

    def is_sent(thread, on=machine):
        return not isinstance(on.state.policy({}).destination(thread.id), Withheld)

    log_in("private")
    with Rollout(machine) as earlier:
        earlier.turn("Fix the build", "Fixed.")
    machine.configure(llm="claude", sync_conversations=True)
    connect(answer=None)
    assert not is_sent(earlier)
    connect()
    with Rollout(machine) as later:
        later.turn("Fix the tests", "Fixed.")
    assert (is_sent(earlier), is_sent(later)) == (True, True)

    log_in("the employer's")
    assert (is_sent(earlier), is_sent(later)) == (False, False)
    connect()
    assert is_sent(later)
    with Machine(tmp_path / "other", machine.hub) as other:
        other.configure(llm="claude", sync_conversations=True)
        settle(machine, other)
        assert other.said(later.id)
        log_in("private")
        connect(on=other)
        assert not is_sent(later, on=other)
    log_in("the employer's")
    sandbox.disconnect(machine.home, "codex")
    assert not is_sent(later)


def test_after_a_disconnect_a_running_session_is_not_read_on(machine):
    with Rollout(machine) as thread:
        thread.turn("Before")
    sandbox.disconnect(machine.home, "codex")
    thread.turn("The okapi")
    machine.call("ingest", paths=[], wait=True)
    assert machine.said(thread.id) == "Before"
