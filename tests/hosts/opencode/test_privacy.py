import json

import pytest

from memshare.cli import agreements
from memshare.hook import variables
from memshare.hosts import hook
from memshare.hosts.opencode.host import HOST
from memshare.privacy import ledger
from memshare.privacy.policy import Withheld
from memshare.server.api import ingesting
from memshare.server.api.context import Context
from tests.support import sandbox
from tests.support.opencode import Chat, tool_part


def ask(chat, prompt, reply=None):
    chat.hook("prompt", prompt)
    with chat:
        chat.turn(prompt, reply)


@pytest.mark.parametrize(
    "call",
    [
        tool_part("memshare_forget", {"id": "m1"}),
        tool_part("execute", {"code": "..."}, toolCalls=[{"tool": "memshare.forget", "input": {"id": "m1"}}]),
        tool_part("shell", {"command": "memshare forget --yes okapi"}, exit=0),
    ],
    ids=["tool", "code", "shell"],
)
def test_a_request_to_forget_is_stored_nowhere(machine, call):
    chat = Chat(machine)
    ask(chat, "Fix the build", "It builds.")
    ask(chat, "Please forget that the okapi is called Bert")
    with chat:
        chat.step(call)
    chat.turn("The older okapi note too", "The okapi is forgotten.")  # Typed while the agent was at work.
    ask(chat, "Now add a changelog", "Added.")
    assert chat.stored() == "Fix the build It builds. Now add a changelog Added."
    assert not machine.holds("okapi")


def test_private_words_are_stored_nowhere(machine):
    chat = Chat(machine)
    ask(chat, "Call it <private>Okapi Bert</private> in the demo", "It is called Okapi Bert now.")
    assert "in the demo" in chat.stored()
    assert not machine.holds("Okapi")


def test_nothing_from_a_pause_is_stored(machine):
    machine.remember("Never push to main.")
    running = Chat(machine)
    ask(running, "Before", "Yes.")
    ledger.pause(machine.home.forgotten)
    running.turn("The okapi", "Yes, the okapi.")
    unreported = Chat(machine)
    unreported.turn("Another okapi", "Yes.")
    assert running.hook("start", source="resume") == ""
    ledger.resume(machine.home.forgotten)
    for chat in (running, unreported):
        chat.turn("After")
    assert (running.stored(), unreported.stored()) == ("Before Yes. After", "After")


def test_a_turn_that_is_undone_during_a_pause_is_taken_back(machine):
    with Chat(machine) as chat:
        undone = chat.turn("Name the okapi", "Bert.")
    ledger.pause(machine.home.forgotten)
    with chat:
        chat.undo(undone)
    assert not machine.state.index.catalog.containing("okapi")


def test_an_excluded_project_stays_out_and_so_does_a_session_that_moves_there(machine):
    machine.remember("Never push to main.", scope="user")
    machine.configure(exclude=[secret := machine.folder("secret")])
    excluded, moving = Chat(machine, "secret"), Chat(machine)
    ask(excluded, "The okapi", "Yes.")
    assert excluded.hook("start", source="startup") + excluded.hook("subagent", subagent="a") == ""
    assert "Never push" in moving.hook("subagent", subagent="a")
    moving.add("location-switched", location={"directory": secret})
    moving.folder = secret
    ask(moving, "Another okapi", "Yes.")
    assert moving.hook("start", source="compact") == ""
    assert not machine.holds("okapi")


@pytest.mark.parametrize("how", ["disabled", "disabled and deleted", "excluded", "forgotten", "typed"])
def test_a_fork_does_not_bring_in_a_session_that_is_kept_out(machine, how):
    parent, home = Chat(machine), str(machine.home.root)
    parent.turn("The okapi", "Yes, the okapi.")
    if how == "forgotten":
        parent.read()
        machine.forget(parent.id, how="session")
    elif how == "typed":
        parent.read()
        ask(parent, "memshare pause --session", "It is off.")
    elif how == "excluded":
        variables.record(home, parent.id, {"MEMSHARE_EXCLUDE": machine.shop})
        parent.hook("start")
    else:
        variables.disable(home, parent.id)
    fork = Chat(machine, fork_of=parent)
    if "deleted" in how:
        parent.delete()
    fork.turn("After")
    assert fork.stored() == "After"
    assert not machine.holds("okapi")


def test_a_subagents_commands_and_tool_calls_count_for_the_main_session(machine):
    main = Chat(machine)
    nested = Chat(machine, parent=Chat(machine, parent=main))
    assert hook.caller({"OPENCODE_SESSION_ID": nested.id})["session"] == main.id
    assert HOST.session_of_call({"ai.opencode/sessionID": nested.id}) == main.id


def test_a_later_ingest_does_not_lift_the_variables_that_history_came_in_with(machine):
    chat = Chat(machine)
    chat.turn("Fix the build", "Fixed.")
    first = Context(machine.state, machine.writer, machine.state.policy({"MEMSHARE_LLM": "none"}))
    ingesting.ingest(first, [chat.path], wait=True)
    chat.read()
    assert machine.state.policy({}).brought_in_with(chat.id) == {"MEMSHARE_LLM": "none"}


def test_a_conversation_goes_only_to_the_account_that_the_user_agreed_to(machine, tmp_path):
    def log_in(account):
        (tmp_path / ".claude.json").write_text(json.dumps({"oauthAccount": {"accountUuid": account}}))

    def is_sent():
        return not isinstance(machine.state.policy({}).destination(chat.id), Withheld)

    log_in("private")
    with Chat(machine) as chat:
        chat.turn("Fix the build", "Fixed.")
    machine.configure(llm="claude")
    assert not is_sent()
    agreements.ask_about_agent(machine.home, "opencode", "OpenCode", True)
    assert is_sent()
    log_in("the employer's")
    assert not is_sent()
    log_in("private")
    sandbox.disconnect(machine.home, "opencode")
    assert not is_sent()


def test_after_a_disconnect_a_running_session_is_not_read_on(machine):
    chat = Chat(machine)
    ask(chat, "Before", "Yes.")
    sandbox.disconnect(machine.home, "opencode")
    chat.turn("The okapi")
    machine.call("ingest", paths=[], wait=True)
    assert machine.said(chat.id) == "Before Yes."


def test_the_prompt_of_a_session_that_opencode_does_not_save_is_not_logged(machine):
    chat = Chat(machine)
    chat.path = chat.path.replace("opencode.db", ":memory:")
    chat.hook("prompt", "Summarise the okapi letter.")
    assert not machine.holds("okapi")
