"""The real Codex, through the installed hooks and tools, against a mock API."""

import json

import pytest

from tests.support import answers
from tests.support.codex import Client, ResponsesApi, collaborate, say, use
from tests.support.sandbox import eventually
from tests.support.work import Session

pytestmark = pytest.mark.npm

RULE = "Never push to main without a review."
FINDING = "The checkout times out because the payment gateway's connection pool holds only four sockets."
ANSWER = "The invoice export breaks because the ledger rounds each line item before it sums them."
REPORT = "The okapi module has no callers left, so it can be deleted."
FAILING = "test -e seeded || { echo 'error: fixtures are missing' >&2; exit 3; }"


def test_work_passes_between_the_agents(installed, program):
    box, shop = installed, installed.project("shop")
    box.remember(shop, RULE)
    with Session(box, folder=shop) as earlier:
        earlier.turn("Find out why the checkout times out", FINDING)
        earlier.turn("Run the check")
        earlier.run(FAILING, "error: fixtures are missing")
        earlier.run("make seed")
        earlier.run(FAILING)
    with ResponsesApi() as api:
        codex = Client(program, box, api)
        codex.ask(shop, "Which port does the walrus service use?", say("The walrus service listens on port 7311."))
        assert "trust the hooks" in box.run("connect", "codex").stdout
        assert "until you trust them" in box.failures()["codex"]
        codex.trust_hooks()
        assert "codex" not in box.failures()

        api.report = REPORT
        sent = codex.ask(
            shop,
            "Why did the checkout time out last time?",
            use("exec_command", cmd=FAILING.replace("exit 3", "exit 0")),
            use("exec_command", cmd=FAILING),
            use("mcp__memshare__search", query="walrus service port"),
            use("mcp__memshare__search", query="payment gateway sockets"),
            collaborate("spawn_agent", task_name="look", message="Look for dead code."),
            collaborate("wait_agent", timeout_ms=20000),
            say(ANSWER),
        )
        after_success = json.dumps(api.requests[-6]["input"])
        assert "<memory_briefing>" in after_success
        assert RULE in after_success
        assert FINDING in after_success
        assert "failed in the same way" not in after_success
        assert "in Claude Code, and it worked after `make seed`" in sent
        assert "assistant said] The walrus service listens on port 7311." in sent  # From before the connection.
        assert "user said · from Claude Code] Find out why" in sent
        assert f"standing rules:\\n- {RULE}" in json.dumps(api.subagent_requests[0]["input"])

        question = "Why did the invoice export break, with the ledger and its line items?"
        assert eventually(lambda: f"assistant said · from Codex] {ANSWER}" in box.recall(shop, question))
        assert REPORT in box.found(shop, "okapi module")

        # A session that is switched off gets nothing and leaves nothing. Nor does Codex's own prompt for a review.
        sent = codex.ask(shop, "The quokka is secret", use("mcp__memshare__search", query="x"), MEMSHARE_DISABLE="1")
        assert "memory_briefing" not in sent
        assert "switched off for this session" in sent
        codex.run(shop, "exec", "review", "--uncommitted")
        box.run("ingest")
        for text in ("quokka", "Review the current code", "Look for dead code", "environment_context"):
            assert box.files_holding(text) == []

        box.run("disconnect", "codex")
        assert "memory_briefing" not in codex.ask(shop, "Anything new?")


def test_what_a_model_chose_reaches_the_agent_after_its_next_tool_call(local, api, program):
    shop = local.project("shop")
    local.converse(shop, "What is slow?", FINDING)
    local.converse(shop, "Rename the logo file.", "It is now called brand.svg, and the header uses that name.")
    api.usual = answers.picks("connection pool")
    with ResponsesApi() as responses:
        codex = Client(program, local, responses)
        local.run("connect", "codex")
        codex.trust_hooks()
        codex.ask(shop, "make checkout faster", use("exec_command", cmd="sleep 4"))
    assert [FINDING in json.dumps(request["input"]) for request in responses.requests] == [False, True]
