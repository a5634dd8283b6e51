"""What is stored of a session, and as whose."""

import json
from pathlib import Path

import pytest

from memshare.capture.archive import Archive
from tests.support.mock_api import text
from tests.support.opencode import Chat, tool_part

REVIEW = "You are a code reviewer. Your job is to review code changes and provide actionable feedback.\n\n---\n\nInput:"
REPORT = '<subagent sessionID="ses_1" state="{}" description="Look">\nThe okapi module has no callers.\n</subagent>'
GOAL = "A goal is now active.\n\n<untrusted_objective>\nKeep a &lt; b\n</untrusted_objective>\n\nStart now."


def entries(chat, *fields):
    chat.read()
    stored = Archive(chat.machine.home, chat.machine.state.database).entries(chat.id)
    return [tuple(getattr(entry, field) for field in fields or ("kind", "via", "text")) for entry in stored]


@pytest.mark.parametrize(
    ("fields", "via"),
    [
        ({"agents": []}, ""),
        ({"agents": [{"name": "plan"}], "metadata": {"memshare": {"branch": "main"}}}, ""),
        ({"files": []}, "program"),
        ({"metadata": {"schedule": {"id": "s1"}}}, "program"),
        ({"agents": [], "metadata": {"source": "a plugin"}}, "program"),
    ],
    ids=["terminal", "mention", "run", "schedule", "plugin"],
)
def test_a_prompt_is_the_users_only_if_its_fields_say_so(machine, fields, via):
    chat = Chat(machine)
    chat.turn("Remember that we deploy on Fridays.", **fields)
    assert entries(chat) == [("user", via, "Remember that we deploy on Fridays.")]


def test_only_the_quotes_that_run_adds_are_taken_off(machine):
    chat = Chat(machine)
    chat.turn('"Say \\"hello\\" twice"', "Hello.", files=[])
    chat.turn('"a" or "b"')
    assert chat.stored() == 'Say "hello" twice Hello. "a" or "b"'


def test_the_notes_that_the_app_adds_to_a_prompt_are_not_the_users(machine):
    chat = Chat(machine)
    chat.turn("Fix it\nThe user attached okapi.py", agents=[], metadata={"displayText": "Fix it"})
    assert entries(chat) == [("user", "", "Fix it")]


def test_what_the_client_and_our_plugin_add_is_not_stored(machine):
    chat = Chat(machine)
    chat.add("synthetic", text="memshare knows of an okapi")
    chat.add("synthetic", text="The editor has okapi.py open")
    chat.add("system", text="The briefing changed: okapi")
    chat.add("skill", text="An okapi skill")
    chat.turn("Fix it", agents=[], skills=[{"text": "An okapi skill"}], files=[{"name": "okapi.txt"}])
    chat.step({"type": "reasoning", "text": "An okapi?"}, tool_part("read", {"path": "a"}, "An okapi"))
    refusal = tool_part("shell", {"command": "rm okapi"}, status="error")
    refusal["state"]["error"] = {"type": "permission.rejected", "message": "This okapi run cannot ask the user."}
    chat.step(refusal)
    chat.reply("Fixed. <memory_recall>An okapi</memory_recall>")
    chat.add("shell", command="echo okapi", exit=0)
    chat.add("compaction", summary="All about the okapi")
    assert chat.read()["skipped_lines"] == 0
    assert chat.stored() == "Fix it Fixed."
    assert not machine.holds("okapi")


@pytest.mark.parametrize(
    ("sent", "stored"),
    [
        (f"{REVIEW} abc", "/review"),
        ("Always run the whole suite first.\n\nthe login bug", "/git/fix the login bug"),
        ("Always run the whole suite first.", "/git/fix"),
        ("the cache is to be explained to a newcomer.", "/explain the cache"),
        ("Summarise this log:\nNever use tabs, says the log\nBe brief.", "/log"),
        ("Ship version 2 to the staging cluster", "/ship"),
        ("Explain the cache to a newcomer.", None),
        ("Go on", None),
        (f"Why does it say: {REVIEW}", None),
    ],
)
def test_a_slash_commands_template_is_not_the_users(machine, config, sent, stored):
    written = {
        config / "commands/git/fix.md": "---\r\ndescription: Fix\r\n---\r\n\r\nAlways run the whole suite first.\r\n",
        config / "command/go.md": "Go $ARGUMENTS",
        config / "opencode.json": '{"template": broken',
        Path(machine.shop, ".opencode/command/explain.md"): "$ARGUMENTS is to be explained to a newcomer.",
        Path(machine.shop, ".opencode/commands/log.md"): "Summarise this log:\n!`cat log`\nBe brief.",
        Path(machine.shop, "opencode.jsonc"): '{"command": {"ship": {"template": "Ship version $1 to the staging"},}}',
    }
    for path, content in written.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content)
    chat = Chat(machine, "shop/src")
    chat.turn(sent)
    assert entries(chat, "text") == [(stored or sent,)]


def test_a_goal_is_the_users_and_its_reminders_are_not(machine):
    chat = Chat(machine)
    chat.add("synthetic", text=GOAL, description="Goal: Keep a < b", metadata={"source": "goal"})
    chat.reply("On it.")
    chat.add("synthetic", text=GOAL, metadata={"source": "goal"})
    chat.add("user", text=GOAL.replace("Keep", "Test"), agents=[], metadata={"source": "goal"})
    assert entries(chat) == [("user", "", "Keep a < b"), ("assistant", "", "On it."), ("user", "", "Test a < b")]


def test_a_question_is_the_agents_and_its_answer_the_users(machine):
    chat = Chat(machine)
    chat.turn("Add a cache")
    chat.read()
    asked = {"questions": [{"question": "Which store?"}, {"question": "How long?"}]}
    chat.step(tool_part("question", asked, "User has answered", answers=[["Redis"], []]))
    assert entries(chat)[1:] == [
        ("assistant", "", "Which store?"),
        ("user", "", "Redis"),
        ("assistant", "", "How long?"),
    ]


def test_of_a_subagent_only_its_report_is_stored(machine):
    chat = Chat(machine)
    chat.turn("Clean up")
    chat.step(tool_part("subagent", {"prompt": "Look for a tapir"}, REPORT.format("completed")))
    for state in ("completed", "cancelled"):
        chat.add("synthetic", text=REPORT.format(state), metadata={"source": "subagent"})
    chat.step(tool_part("subagent", {}, "It runs in the background."))
    assert entries(chat)[1:] == 2 * [("assistant", "subagent", "The okapi module has no callers.")]


def test_work_has_its_folder_and_branch_however_it_is_split_into_batches(machine):
    chat, shop, moved = Chat(machine), machine.shop, machine.folder("shop/api")
    steps = [
        lambda: chat.turn("Ship it", agents=[], metadata={"memshare": {"branch": "main"}}),
        lambda: chat.run("make test", "error: no fixtures", 2, workdir="web"),
        lambda: chat.run("git switch -c fix", "Switched to a new branch 'fix'\n"),
        lambda: chat.step(tool_part("write", {"path": "a.py"}), tool_part("edit", {"path": "b.py"}, status="error")),
        lambda: chat.step(tool_part("patch", {}, files=[{"file": "../c.py"}]), tool_part("patch", {"odd": 1})),
        lambda: chat.run("make build"),
        lambda: chat.step(tool_part("shell", {"command": "sleep 999"}, timeout=True)),
        lambda: chat.add(
            "location-switched", location={"directory": moved}, previous={"location": {"directory": shop}}
        ),
        lambda: chat.sql("UPDATE session_v2 SET directory = ?", moved),
        lambda: chat.run("gh pr create", "https://github.com/acme/shop/pull/7\n"),
    ]
    for step in steps:
        step()
        chat.read()
    assert entries(chat, "kind", "text", "folder", "branch", "outcome") == [
        ("user", "Ship it", "", "main", ""),
        ("command", "make test", f"{shop}/web", "main", "failed"),
        ("command", "git switch -c fix", shop, "fix", "ok"),
        ("edit", f"{shop}/a.py", "", "", ""),
        ("edit", f"{machine.root}/c.py", "", "", ""),
        ("command", "make build", shop, "fix", "ok"),
        ("command", "gh pr create", moved, "", "ok"),
        ("pr", "7", moved, "", ""),
    ]
    [found] = machine.call("find_sessions", query="Ship it", folder=shop, all_projects=False, limit=5)
    assert found["resume"] == f"cd {shop} && opencode --session {chat.id}"


def test_a_reply_is_read_once_it_is_whole_or_was_cut_off(machine):
    chat = Chat(machine)
    chat.turn("Why?")
    reply = chat.add("assistant", content=[text("Beca")], time={})
    chat.add("shell", command="ls")
    assert chat.stored() == "Why?"
    chat.rewrite(reply, json.dumps({"content": [], "time": {"completed": chat._now()}}))
    chat.sql("INSERT INTO session_part VALUES (?, 0, ?)", reply, json.dumps(text("Because \ud83d.")))
    chat.add("assistant", content=[text("And")], time={})
    assert chat.stored() == "Why? Because ?."
    chat.turn("Go on")
    assert chat.stored() == "Why? Because ?. And Go on"
