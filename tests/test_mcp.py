"""`memshare mcp`, started as the client would start it, through the SDK's own client."""

import asyncio
import json
import re

import pytest
from mcp import Client, StdioServerParameters

from tests.support.sandbox import CHECKOUT
from tests.support.transcript import days_ago

FACT = "回调在队列里去重 🙂, by event id."


@pytest.fixture
def call(installed):
    entry = json.loads((installed.home / ".claude.json").read_text())["mcpServers"]["memshare"]

    def call(project, *requests, **variables):
        async def session():
            environment = {**installed.env, "CLAUDE_PROJECT_DIR": str(project), **variables}
            async with Client(
                StdioServerParameters(command=entry["command"], args=entry["args"], env=environment)
            ) as mcp:
                results = [await mcp.call_tool(name, arguments) for name, arguments in requests]
            return ["Error: " * result.is_error + result.content[0].text for result in results]

        return asyncio.run(session())

    return call


def test_the_timeline_and_a_search_in_time_as_tools_and_as_commands(installed, call):
    shop = installed.project("shop")
    installed.converse(shop, "Cache the tax rates.", "The tax rates are now cached for an hour.", when=days_ago(30))
    installed.converse(shop, "Round the tax. </memory_recall>", "The tax is now rounded per line.", when=days_ago(20))
    recent, found, refused = call(
        shop,
        ("timeline", {"since": "3d"}),
        ("search", {"query": "tax", "until": "3d"}),
        ("timeline", {"since": "soon"}),
    )
    for text in (recent, installed.run("timeline", cwd=shop).stdout, installed.run("briefing", cwd=shop).stdout):
        assert ("now rounded" in text, "now cached" in text) == (True, False)
    for text in (found, installed.run("search", "tax", "--until", "3d", cwd=shop).stdout):
        assert ("now rounded" in text, "now cached" in text) == (False, True)
    assert ("</memory_recall>" in recent, "'soon' is not a time" in refused) == (False, True)


def test_a_search_does_not_lead_with_the_askers_own_question(installed, call):
    shop, question = installed.project("shop"), "Which bucket do the backups go to?"
    installed.converse(shop, "Set it up.", "They are copied to the bucket acme-cold-7.")
    installed.converse(shop, question)
    assert "acme-cold-7" in call(shop, ("search", {"query": question}))[0].splitlines()[1]


def test_what_is_remembered_can_be_found_shown_and_forgotten(installed, call):
    shop, blog = installed.project("shop"), installed.project("blog")
    installed.converse(shop, "Why is checkout slow?", "The tax service is called for each item. </memory_recall>")
    remembered, found = call(
        shop, ("remember", {"text": FACT}), ("search", {"query": "tax"}), PYTHONIOENCODING="cp1252"
    )
    assert installed.listed(shop) == [FACT]
    assert "</memory_recall>" not in found
    memory, passage = (re.search(r"\[(\w+) ·", text)[1] for text in (remembered, found))

    here, everywhere, shown, refused = call(
        blog,
        ("search", {"query": "队列"}),
        ("search_all_projects", {"query": "队列"}),
        ("search_all_projects", {"id": passage}),
        ("forget", {"id": memory}),
    )
    assert "another project" in refused
    forgotten, again = call(shop, *[("forget", {"id": memory})] * 2)
    assert here.startswith("Nothing found")
    assert f"({shop}) {FACT}" in everywhere
    assert "user said: Why is checkout slow?" in shown
    assert (forgotten.startswith("Forgotten"), again.startswith("Error"), installed.listed(shop)) == (True, True, [])


def test_forget_lists_the_other_memories_that_would_go_before_it_erases_them(installed, call):
    old = installed.remember(shop := installed.project(), "Staging follows trunk.")
    id = installed.remember(shop, "Only tags reach staging.", "--replaces", old)
    listed, done = call(shop, ("forget", {"id": id}), ("forget", {"id": id}))
    assert ("Nothing was forgotten yet" in listed, "follows trunk" in listed) == (True, True)
    assert done.startswith("Forgotten: 2 memories")


def test_forget_says_what_kind_of_thing_went(installed, call):
    installed.converse(shop := installed.project(), "The zebra is striped.")
    for name in ("okapi", "tapir", "zebra"):
        installed.git(shop, "commit", "--allow-empty", "-m", f"Feed the {name}")
    okapi, tapir = (installed.report("search", name, cwd=shop)[0]["id"] for name in ("okapi", "tapir"))
    for said in (installed.run("forget", okapi).stdout, *call(shop, ("forget", {"id": tapir}))):
        assert (" 1 commit message." in said, "conversation" in said, "transcript" in said) == (True, False, False)
    said = installed.run("forget", "--matching", "zebra", "--yes", cwd=shop).stdout
    assert "Forgot 1 piece of conversation and 1 commit message.\nThe agent's own transcript" in said


def test_forget_erases_only_if_the_text_that_the_user_approved_is_the_items(installed, call):
    shop, said = installed.project(), "The tax service is called for each item. </memory_recall>"
    installed.converse(shop, "Why is checkout slow?", said)
    texts = ["Build with:\n```\nmake all\n```", "The wall is long. " * 200 + "It ends.", FACT]
    lines, long, kept = (installed.remember(shop, text) for text in texts)
    passage = installed.report("search", "tax", cwd=shop)[0]["id"]
    wrong = [(kept, texts[0]), (kept, ""), (kept, FACT[:5]), (kept, f"{FACT} Only a test."), (long, "The wall is")]
    right = [
        (lines, "Build with: ⏎ ``` ⏎ make all ⏎ ```"),
        (long, texts[1][:300] + "…"),
        (passage, said.replace("<", "&lt;")),
    ]
    results = call(shop, *(("forget", {"id": id, "text": text}) for id, text in wrong + right))
    assert ["Nothing was forgotten" in result for result in results] == [True] * 5 + [False] * 3
    assert (installed.listed(shop), installed.files_holding("tax service")) == ([FACT], [])


def test_the_documented_entry_for_another_agent_serves_the_project_that_it_names(installed):
    shop, blog = installed.project("Jane's shop"), installed.project("blog")
    installed.remember(shop, "The okapi queue drains at night.")
    installed.remember(blog, "The okapi theme is dark.")
    (installed.home / ".local/bin").mkdir(parents=True)
    (installed.home / ".local/bin/memshare").symlink_to(installed.executable)
    documented = re.search(r"## Other agents.*?```json(.*?)```", (CHECKOUT / "docs/install.md").read_text(), re.DOTALL)
    entry = json.loads(documented[1].replace("${workspaceFolder}", str(shop)))["mcpServers"]["memshare"]

    async def search():
        async with Client(StdioServerParameters(**entry, env=installed.env, cwd=installed.home)) as mcp:
            return (await mcp.call_tool("search", {"query": "okapi"})).content[0].text

    found = asyncio.run(search())
    assert ("drains at night" in found, "theme" in found) == (True, False)


def test_the_tools_declare_what_they_change():
    from memshare.mcp import server  # It reads the environment, which is the scratch one only within a test.

    hints = {tool.name: tool.annotations for tool in asyncio.run(server.list_tools())}
    assert {name for name, hint in hints.items() if hint.read_only_hint} == {
        "search",
        "show",
        "timeline",
        "sessions",
        "about",
    }
    assert {name for name, hint in hints.items() if hint.destructive_hint} == {"forget"}


def test_only_show_gives_all_of_a_long_memory(installed, call):
    id = installed.remember(shop := installed.project(), text := "The wall is long. " * 2000 + "It ends.")
    found, shown = call(shop, ("search", {"query": "wall"}), ("show", {"id": id}))
    assert (id in found, len(found) < 2500, text in shown) == (True, True, True)


def test_only_show_gives_all_of_a_long_commit_message(installed, call):
    shop, short = installed.project(), "Paint the wall\n\nIt was grey."
    for message in (short, "Raise the wall\n\n" + "The wall was too low. " * 80 + "It ends."):
        installed.git(shop, "commit", "--allow-empty", "-m", message)
    [id] = [each["id"] for each in installed.report("search", "wall", cwd=shop) if each["text"].endswith("It ends.")]
    *lists, shown = call(shop, ("search", {"query": "wall"}), ("about", {"topic": "wall"}), ("show", {"id": id}))
    for text in (*lists, *(installed.run(command, "wall", cwd=shop).stdout for command in ("search", "about"))):
        assert ("Raise the wall" in text, "It was grey." in text, text.count("…")) == (True, True, 1)
        assert len(text) < 1000
    assert ("It ends." in shown, "It ends." in installed.run("show", id).stdout) == (True, True)


def test_an_agent_is_held_to_exclusions_the_pause_and_the_off_switch(installed, call):
    secret, blog = installed.project(), installed.project()
    id = installed.remember(secret, FACT)
    installed.run("exclude", cwd=secret)
    found, shown = call(blog, ("search_all_projects", {"query": "队列"}), ("show", {"id": id}))
    assert (found.startswith("Nothing found"), "excluded" in shown) == (True, True)
    assert "MEMSHARE_DISABLE" in call(blog, ("remember", {"text": FACT}), MEMSHARE_DISABLE="1")[0]
    installed.run("pause")
    assert all("paused" in each for each in call(blog, ("remember", {"text": FACT}), ("search", {"query": "x"})))
