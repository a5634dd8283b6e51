import json

import pytest

from memshare.cli import agreements
from memshare.hook import variables
from memshare.privacy import ledger
from memshare.privacy.policy import Withheld
from tests.support import sandbox
from tests.support.copilot import Events


def ask(session, prompt, reply=None, sent=None):
    """Play a turn: the hook, then the lines, which are stored before the turn goes on."""
    said = session.hook("prompt", prompt=sent or prompt)
    with session:
        session.turn(prompt, reply, sent)
    return said


@pytest.mark.parametrize(
    ("prompt", "sent"),
    [
        ("Please forget that the okapi is called Bert", None),
        ("/forget the okapi", 'The user explicitly invoked the "/forget" skill.\n\nARGUMENTS: the okapi'),
    ],
)
@pytest.mark.parametrize("call", [("memshare-forget", {"id": "m1"}), ("bash", {"command": "memshare forget okapi"})])
def test_a_request_to_forget_is_stored_nowhere(machine, prompt, sent, call):
    session = Events(machine, days_ago=0)
    ask(session, "Forget about the tests, and fix the build", "It builds.")
    ask(session, prompt, "I will look for the okapi.", sent)
    session.use(*call, "<shellId: 0 completed with exit code 0>")
    session.reply("The okapi is forgotten.")
    ask(session, "Now add a changelog", "Added.")
    assert machine.said(session.id) == "Forget about the tests, and fix the build It builds. Now add a changelog Added."
    assert not machine.holds("okapi")


def test_nothing_from_a_pause_is_stored_even_when_the_file_is_read_again(machine):
    machine.remember("Never push to main.")
    session = Events(machine, days_ago=0)
    ask(session, "Before", "Yes.")
    ledger.pause(machine.home.forgotten)
    assert session.hook("session-start", source="resume") == ""
    session.turn("The okapi", "Yes, the okapi.")
    ledger.resume(machine.home.forgotten)
    ask(session, "After")
    session.cut(session.path.stat().st_size)
    session.read()
    session.fork().read()
    assert machine.said(session.id) == "Before Yes. After"
    assert not machine.holds("okapi")


def test_an_excluded_project_stays_out_also_when_a_session_moves_there(machine):
    machine.remember("Never push to main.", scope="user")
    machine.configure(exclude=[secret := machine.folder("secret")])
    excluded, moving = Events(machine, "secret"), Events(machine)
    assert excluded.hook("session-start", source="new") + excluded.hook("subagent-start", agentId="a1") == ""
    ask(excluded, "The okapi", "Yes.")
    ask(moving, "Before")
    moving.add("session.context_changed", cwd=secret)
    moving.folder = secret
    assert ask(moving, "Did I say that we never push the okapi to main?", "The okapi.") == ""
    assert (machine.said(moving.id), machine.holds("okapi")) == ("Before", False)


@pytest.mark.parametrize("exclusion", ["{folder}", "example.com/acme/secret"])
def test_only_the_turns_between_a_move_into_an_excluded_project_and_back_stay_out(machine, exclusion):
    secret = machine.clone("secret", "https://example.com/acme/secret")
    machine.configure(exclude=[exclusion.format(folder=secret)])
    session = Events(machine)

    def move(folder):
        session.add("session.context_changed", cwd=folder, pendingGitContext=True)  # As `/cwd` writes it.
        session.folder = folder

    ask(session, "Before")
    move(machine.folder("secret/src"))
    ask(session, "Feed the okapi")
    session.run("feed okapi")
    session.edit("okapi.py")
    session.reply("The okapi is hungry.", agent="helper")
    move(machine.shop)
    session.reply("The okapi is fed.")
    ask(session, "After")
    session.fork().read()
    assert (machine.said(session.id), machine.holds("okapi")) == ("Before After", False)


def test_private_words_and_a_forgotten_session_stay_out(machine):
    session = Events(machine)
    ask(session, "Call <private>Bert Okapi</private> back", "I will call Bert Okapi.")
    session.run("dial 'Bert Okapi'")
    ask(session, "And feed the tapir")
    assert (machine.holds("Okapi"), machine.holds("tapir")) == (False, True)
    machine.forget(session.id, how="session")
    session.fork().read()
    assert not machine.holds("tapir")


@pytest.mark.parametrize("is_during_turn", [False, True])
def test_a_session_is_switched_off_from_inside(machine, is_during_turn):
    session = Events(machine, days_ago=0)
    ask(session, "The okapi", "Yes.")
    if is_during_turn:  # No hook is run for it.
        session.turn("memshare pause --session", delivery="steering")
    else:
        assert "off for this session" in ask(session, "[[PLAN]] memshare pause --session")
    session.read()
    ask(session, "The okapi again")
    assert not machine.holds("okapi")


def test_a_fork_does_not_bring_in_a_session_that_is_switched_off(machine):
    parent = Events(machine)
    variables.disable(str(machine.home.root), parent.id)
    parent.turn("The okapi", "Yes, the okapi.")
    with parent.fork().fork() as fork:
        parent.path.unlink()
        fork.turn("Something else")
    assert (machine.said(fork.id), machine.holds("okapi")) == ("Something else", False)


def test_a_conversation_goes_only_to_the_account_that_the_user_agreed_to(machine, tmp_path):
    def log_in(account):
        (tmp_path / ".claude.json").write_text(json.dumps({"oauthAccount": {"accountUuid": account}}))

    def is_sent():
        return not isinstance(machine.state.policy({}).destination(session.id), Withheld)

    log_in("private")
    machine.configure(llm="claude")
    with Events(machine) as session:
        session.turn("Fix the build", "Fixed.")
    agreements.ask_about_agent(machine.home, "codex", "Codex", True)
    agreements.ask_about_agent(machine.home, "copilot", "Copilot", None)
    assert not is_sent()
    agreements.ask_about_agent(machine.home, "copilot", "Copilot", True)
    assert is_sent()
    log_in("the employer's")
    assert not is_sent()
    log_in("private")
    sandbox.disconnect(machine.home, "copilot")
    assert not is_sent()
    session.turn("The okapi")
    machine.call("ingest", paths=[], wait=True)
    assert not machine.holds("okapi")
