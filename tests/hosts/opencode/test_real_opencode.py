"""The real OpenCode and its background service, through the installed plugin, against a mock API."""

import json
import os
import pty
import select
import subprocess
from pathlib import Path

import pytest

from memshare.hook import layout
from tests.support import answers
from tests.support.mock_api import MockApi, text, tool
from tests.support.opencode import Client
from tests.support.sandbox import Sandbox, eventually
from tests.support.work import Session

pytestmark = pytest.mark.npm

RULE = "Never push to main without a review."
FINDING = "The checkout times out because the payment gateway's connection pool holds only four sockets."
ANSWER = "The invoice export breaks because the ledger rounds each line item before it sums them."
REPORT = "The okapi module has no callers left, so it can be deleted."
FAILING = "test -e seeded || { echo 'error: fixtures are missing' >&2; exit 3; }"


@pytest.fixture(scope="module")
def opencode(program):
    """A service that was started before memshare was connected, from a terminal in which memshare is off."""
    with Sandbox(MEMSHARE_MODEL="none") as box, MockApi() as api, Client(program, box.install(), api) as client:
        client.shop = box.project("shop")
        client.steps = [text("The walrus service listens on port 7311.")]
        client.run(client.shop, "run", "Which port does the walrus service use?", MEMSHARE_DISABLE="1")
        assert "Reading 1 past conversation" in box.run("connect", "opencode").stdout
        box.remember(client.shop, RULE)
        assert eventually(lambda: client.has_tools(client.shop))
        yield client


def test_work_passes_between_the_agents(opencode):
    box, shop = opencode.box, opencode.shop
    with Session(box, folder=shop) as earlier:
        earlier.turn("Find out why the checkout times out", FINDING)
        earlier.turn("Run the check")
        earlier.run(FAILING, "error: fixtures are missing")
        earlier.run("make seed")
        earlier.run(FAILING)
    assert box.failures() == {}
    box.git(shop, "switch", "-c", "invoices")
    session = opencode.open(shop)
    opencode.report, opencode.subagent_steps = REPORT, [tool("shell", command=FAILING)]
    sent = opencode.type(
        session,
        "Why did the checkout time out last time? Never touch the billing tables.",
        tool("shell", command=FAILING.replace("exit 3", "exit 0")),
        tool("shell", command=FAILING),
        tool("write", path="ledger.py", content="pass"),
        tool("memshare_search", query="walrus service port"),
        tool("memshare_search", query="payment gateway sockets"),
        tool("subagent", agent="general", description="Look", prompt="Look for dead code."),
        text(ANSWER),
    )
    after_success = json.dumps(opencode.requests[-6]["messages"])
    assert (after_success.count("<memory_briefing>"), after_success.count(RULE)) == (1, 1)
    assert FINDING in after_success
    assert "failed in the same way" not in after_success
    assert "in Claude Code, and it worked after `make seed`" in sent
    assert "assistant said] The walrus service listens on port 7311." in sent  # From before the connection.
    assert "user said · from Claude Code] Find out why" in sent
    for words in (f"standing rules:\\n- {RULE}", "it worked after `make seed`"):
        assert words in json.dumps(opencode.subagent_requests[-1]["messages"])

    question = "Why did the invoice export break, with the ledger and its line items?"
    assert eventually(lambda: f"assistant said · from OpenCode] {ANSWER}" in box.recall(shop, question))
    assert REPORT in box.found(shop, "okapi module")
    [found] = box.report("sessions", "ledger.py", cwd=shop)
    assert (found["branches"], found["resume"]) == (["invoices"], f"cd {shop} && opencode --session {session}")

    requests = len(opencode.requests)
    opencode.request("POST", f"session/{session}/compact")
    opencode.wait(session)
    sent = opencode.type(session, "Go on")
    assert (len(opencode.requests) - requests, sent.count("<memory_briefing>")) == (1, 1)
    assert RULE in opencode.requests[-1]["messages"][0]["content"]
    assert "The user said: “Never touch the billing tables.”" in sent

    for name in ("init", "review"):
        opencode.request("POST", f"session/{session}/command", name=name, text="", agents=[])
        opencode.wait(session)
    box.run("ingest")
    for words in ("AGENTS.md", "code reviewer", "Look for dead code", "memory_briefing", "Under way"):
        assert box.files_holding(words) == []


def test_forks_and_undone_turns(opencode):
    box, shop = opencode.box, opencode.shop

    def times_found(word):
        box.settle()
        return sum(word in each for each in box.found(shop, word))

    session = opencode.open(shop)
    opencode.type(session, "Name the new queue", text("The queue is called capybara."))
    fork = opencode.request("POST", f"session/{session}/fork")["id"]
    opencode.request("PUT", f"session/{fork}/environment", variables=opencode.environment())
    opencode.type(fork, "Name the new cache", text("The cache is called axolotl."))
    assert (times_found("capybara"), times_found("axolotl")) == (1, 1)

    prompts = [each for each in opencode.request("GET", f"session/{fork}/context") if each["type"] == "user"]
    opencode.request("POST", f"session/{fork}/revert/stage", messageID=prompts[-1]["id"])
    assert times_found("axolotl") == 0
    opencode.request("DELETE", f"session/{fork}/revert")
    assert times_found("axolotl") == 1
    opencode.request("POST", f"session/{fork}/revert/stage", messageID=prompts[-1]["id"])
    opencode.type(fork, "Name it otherwise", text("The cache is called narwhal."))
    assert [times_found(word) for word in ("capybara", "axolotl", "narwhal")] == [1, 0, 1]


def test_a_tool_that_writes_or_sees_other_projects_needs_approval(opencode):
    box, shop = opencode.box, opencode.shop
    id = box.remember(shop, secret := "The lemur cluster is in Oslo.")
    session = opencode.open(shop)
    for call in (
        tool("memshare_search_all_projects", query="lemur"),
        tool("memshare_remember", text="The ibex is blue."),
        tool("memshare_dreaming", action="off"),
        tool("shell", command=f"{box.executable} forget --yes {id}"),
        tool("memshare_forget", id=id, text=secret),
    ):
        opencode.type(session, "Tidy up", call, wait=False)
        assert opencode.decide(session, "reject")["action"] == call["name"]
        opencode.wait(session)
    assert secret in box.listed(shop)
    opencode.type(session, "Forget the lemur", tool("memshare_forget", id=id, text=secret), wait=False)
    opencode.decide(session, "once")
    assert "Forgotten: 1 memory" in opencode.wait(session)
    box.settle()
    assert box.files_holding("lemur") == box.files_holding("ibex") == []


def test_each_session_is_switched_off_by_itself(opencode):
    box, shop, search = opencode.box, opencode.shop, tool("memshare_search", query="walrus")
    opencode.steps = [search]
    opencode.run(shop, "run", "The quokka is secret", MEMSHARE_DISABLE="1")
    assert ("memory_briefing" in opencode.sent(), "switched off for this session" in opencode.sent()) == (False, True)
    sent = opencode.type(opencode.open(shop, MEMSHARE_EXCLUDE="."), "The quokka is excluded", search)
    assert ("memory_briefing" in sent, "is excluded." in sent) == (False, True)

    by_agent, typed = opencode.open(shop), opencode.open(shop)
    for session in (by_agent, typed):
        assert "port 7311" in opencode.type(session, "The quokka is mine", search)
    box.settle()
    assert box.found(shop, "quokka")
    opencode.subagent_steps = [tool("shell", command=f"{box.executable} pause --session")]
    opencode.type(by_agent, "Keep it out", tool("subagent", agent="general", description="Off", prompt="Switch off."))
    assert "memshare is off for this session" in opencode.type(typed, "memshare pause --session")
    for session in (by_agent, typed):
        assert "switched off for this session" in opencode.type(session, "The quokka again", search)
    box.run("ingest")
    assert box.files_holding("quokka") == []


def test_a_language_models_choice_comes_after_a_tool_call(opencode, api):
    box, project = opencode.box, opencode.box.project()
    fact = "The partner throttles the nightly export, so it must start by one."
    earlier, session = (opencode.open(project, MEMSHARE_LLM="openai", MEMSHARE_LLM_URL=f"{api.url}/v1") for _ in "12")
    opencode.type(earlier, "Look at the nightly export", text(fact))
    opencode.type(earlier, "Now rename the module")
    box.settle()
    api.usual, marker = answers.picks("throttles"), Path(layout.waiting_file(str(box.data), session))
    sent = opencode.type(
        session, "Move the nightly export to three", lambda: eventually(marker.exists) and tool("read", path=".")
    )
    assert (fact in json.dumps(opencode.requests[-2]), fact in sent) == (False, True)


def test_what_is_typed_in_the_terminal_is_the_users(opencode):
    box, shop, screen = opencode.box, opencode.shop, bytearray()
    opencode.steps = [text("Noted, for the gecko.")]
    ours, theirs = pty.openpty()
    command = [opencode.program, "--prompt", "The gecko service is retired."]
    environment = opencode.environment(TERM="xterm-256color")
    with subprocess.Popen(command, cwd=shop, env=environment, stdin=theirs, stdout=theirs, stderr=theirs) as terminal:

        def has_answered():
            while select.select([ours], [], [], 0)[0]:
                screen.extend(os.read(ours, 1 << 16))
            return b"Noted," in screen

        try:
            assert eventually(has_answered, 60)
        finally:
            terminal.kill()
            os.close(ours)
            os.close(theirs)
    box.settle()
    assert b"memshare:" in screen  # The line with which a session starts.
    found = box.report("search", "gecko retired", cwd=shop)
    assert [each["via"] for each in found if each["speaker"] == "user"] == [None]


def test_no_state_of_memshare_fails_or_holds_up_a_turn(opencode):
    box, path = opencode.box, opencode.folder / "plugins/memshare.json"
    settings, hang = json.loads(path.read_text()), "sleep 600"
    states = [
        {"hook": hang, "mcp": hang.split()},
        {"hook": settings["hook"].replace("/python", "/gone"), "mcp": ["/gone"]},
        {"hook": "echo '{\"block\": [1' && kill -9 $$"},
        {"hook": "echo '{\"block\": 1}'"},
        {"waiting": None, "hook": None},
    ]
    try:
        for state in states:
            path.write_text(json.dumps(settings | state))
            project = box.project() if "mcp" in state else opencode.shop  # A new folder loads the plugin anew.
            session = opencode.open(project, MEMSHARE_DISABLE="1" * ("/gone" in str(state)))
            sent = opencode.type(session, "The dingo", tool("shell", command="echo $((6 * 7))x; exit 1"))
            assert ("42x" in sent, opencode.request("GET", f"session/{session}")["outcome"]) == (True, "succeeded")
            assert (box.data / "disabled" / session).exists() == ("/gone" in str(state))
    finally:
        path.write_text(json.dumps(settings))


def test_disconnect_leaves_the_users_files_and_a_running_service_as_they_were(opencode):
    box = opencode.box
    try:
        box.run("disconnect", "opencode")
        assert eventually(lambda: not opencode.has_tools(opencode.shop))
        assert "memshare" not in opencode.type(opencode.open(opencode.shop), "Anything new?")
        assert sorted(path.name for path in opencode.folder.iterdir()) == ["opencode.jsonc", "service.json"]
    finally:
        box.run("connect", "opencode", "--no-backfill")
    assert eventually(lambda: opencode.has_tools(opencode.shop))
