"""The real Claude Code client, with a dummy key, against a mock API on loopback."""

import json

from tests.support import answers
from tests.support.mock_api import MockApi, text, tool
from tests.support.sandbox import eventually

FINDING = "The checkout times out because the tax service is called once for each line item."
PROMPT = "checkout is timing out again, any idea why?"


def test_a_finding_reaches_the_next_session_and_no_other_project(box, api, ask):
    shop, blog = box.project("shop"), box.project("blog")
    api.replies = [[tool("Write", file_path=str(shop / "tax.py"), content="BATCH = True")], [text(FINDING)]]
    first = ask(shop, "Find out why checkout is slow.", "--allowedTools", "Write")
    assert eventually(lambda: FINDING in box.found(shop, "checkout"))
    assert box.report("show", box.report("search", "tax", cwd=shop)[0]["id"])["files"] == ["tax.py"]

    ask(shop, PROMPT, "--resume", first, "--fork-session")
    assert "<memory_recall>" not in api.last_sent()
    ask(blog, PROMPT)
    assert "tax service" not in api.last_sent()
    ask(shop, PROMPT)
    assert "<memory_recall>" in api.last_sent()
    assert FINDING in api.last_sent()

    box.run("ingest")
    assert box.found(shop, "tax service").count(FINDING) == 1
    assert box.files_holding("Notes from earlier conversations") == []


def test_a_slash_command_calls_the_tool_and_the_next_session_opens_with_the_memory(box, api, ask):
    shop, fact = box.project("shop"), "Invoices are numbered per country."
    api.replies = [[tool("mcp__memshare__remember", text=fact)], [text("Saved.")]]
    ask(shop, f"/remember {fact}")
    assert "Remembered, in scope project" in api.last_sent()
    session = ask(shop, "hello")
    assert "memshare: loaded 1 memory" in box.transcript(shop, session).read_text()
    assert "loaded 1 memory" not in json.dumps(api.requests)
    assert "<memory_briefing>" in api.last_sent()
    assert fact in api.last_sent()

    api.replies = [[tool("mcp__memshare__search", query="invoice numbers")], [text("They go by country.")]]
    ask(shop, "/recall invoice numbers", "--resume", session)
    assert "loaded 1 memory" not in json.dumps(api.requests)
    [memory] = box.report("list", cwd=shop)
    assert memory["id"] in json.dumps(api.requests[-1]["messages"][-2:])

    api.replies = [[tool("mcp__memshare__forget", id=memory["id"], text=fact)], [text(f"Forgot: {fact}")]]
    ask(shop, f"/forget {fact}", "--allowedTools", "mcp__memshare__forget")
    box.run("ingest")
    assert box.listed(shop, "--all") == []
    assert box.files_holding("per country") == []


def test_a_failed_command_gets_its_fix_and_a_subagent_the_rules(box, api, ask):
    shop = box.project("shop")
    box.remember(shop, rule := "Never touch the vendor folder.")
    (shop / "check.sh").write_text("true\n")
    fails, works = ([tool("Bash", command=command)] for command in ("./check.sh", "sh ./check.sh"))
    api.replies = [fails, works, [text("It passes.")]]
    ask(shop, "Run the check.", "--allowedTools", "Bash")
    assert "worked instead" not in api.last_sent()
    box.settle()

    api.replies = [fails, [text("I see.")]]
    ask(shop, "Once more.", "--allowedTools", "Bash")
    assert "`sh ./check.sh` (at the project's top) worked instead" in api.last_sent()

    api.requests.clear()
    api.replies = [[tool("Agent", description="Look", prompt="Look around.", subagent_type="general-purpose")]]
    ask(shop, "Delegate it.", "--allowedTools", "Agent")
    sent = [json.dumps(request["messages"]) for request in api.requests]
    assert any(f"standing rules:\\n- {rule}" in each and "Delegate it." not in each for each in sent)


def test_the_projects_read_only_tools_run_unasked_and_no_other(box, api, ask):
    shop = box.project("shop")
    box.remember(shop, FINDING)
    for name, arguments, runs in (("search", {"query": "tax"}, True), ("remember", {"text": "Tax is off."}, False)):
        api.replies = [[tool(f"mcp__memshare__{name}", **arguments)], [text("Done.")]]
        ask(shop, "Go on.", "--permission-mode", "default")  # Nobody is there to allow a tool.
        assert ("haven't granted" not in api.last_sent()) == runs
    assert box.listed(shop) == [FINDING]


def test_what_a_model_chose_reaches_the_agent_after_its_next_tool_call(box, api, ask):
    shop = box.project("shop")
    with MockApi() as model:
        box.env |= {"MEMSHARE_LLM": "openai", "MEMSHARE_LLM_URL": f"{model.url}/v1"}
        box.converse(shop, "What is slow?", FINDING)
        box.converse(shop, "Rename the logo file.", "It is now called brand.svg, and the header uses that name.")
        model.usual = answers.picks("tax service")
        api.replies = [[tool("Bash", command="sleep 4")]]
        ask(shop, "make checkout faster", "--allowedTools", "Bash")
    assert [FINDING in json.dumps(request["messages"]) for request in api.requests] == [False, True]
