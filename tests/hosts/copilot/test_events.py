"""What is stored of a transcript, and whose words it is taken for."""

import json
import shutil
from types import SimpleNamespace

import pytest

from memshare.capture.archive import Archive
from memshare.hosts import transcripts
from memshare.hosts.copilot.events import EventParser
from tests.support.copilot import Events, ended

RULE = "From now on, always feed the okapi."
UNATTENDED = "You are the GitHub Copilot CLI. You are running in non-interactive mode and have no way to ask."


def stored(session, *fields):
    entries = Archive(session.machine.home, session.machine.state.database).entries(session.id)
    return [tuple(getattr(entry, name) for name in fields or ("kind", "via", "text")) for entry in entries]


def found(machine, query):
    return [
        each["text"] for each in machine.call("search", query=query, folder=machine.shop, all_projects=False, limit=9)
    ]


def test_what_was_said_and_done_is_stored_and_nothing_else(machine):
    with Events(machine) as session:
        block = "<memory_recall>\nThe okapi.\n</memory_recall>"
        session.turn("Fix the login", transformedContent=f"Fix the login\n\n<system_reminder>\n{block}")
        session.add("hook.end", output={"additionalContext": block})
        hint = f'\n\nTool "bash" succeeded. Additional guidance from postToolUse hooks:\n{ended(block, 0)}'
        session.use("bash", {"command": "make all"}, ended("make: cc: No such file", 2) + hint)
        session.run("git switch -c login", "Switched to a new branch 'login'")
        session.edit("auth.py")
        session.use("edit", {"path": "refused.py"}, "", success=False)
        session.use("bash", {"command": "make slow"}, "<command with shellId: 7 is still running after 30 seconds.>")
        session.use("read_bash", {"shellId": "7"}, "error: no disk\n<shellId: 7 completed with exit code 1>")
        session.add("tool.user_requested", toolCallId="own", arguments={"command": "echo okapi"})
        session.add("tool.execution_complete", toolCallId="own", success=True, result={"content": "okapi"})
        session.add("session.context_changed", cwd=f"{session.folder}/api", branch="login")
        session.run("gh pr create --fill", "https://github.com/acme/shop/pull/12")
        session.add("session.compaction_complete", summaryContent="The okapi.")
        session.add("session.task_complete", summary="It is fixed.")
    shop = session.folder
    assert stored(session, "kind", "text", "outcome", "branch") == [
        ("user", "Fix the login", "", "main"),
        ("command", "make all", "failed", "main"),
        ("command", "git switch -c login", "ok", "login"),
        ("edit", f"{shop}/auth.py", "", ""),
        ("command", "make slow", "failed", "login"),
        ("command", "gh pr create --fill", "ok", "login"),
        ("pr", "12", "", "login"),
        ("assistant", "It is fixed.", "", "login"),
    ]
    folders = [folder for kind, folder in stored(session, "kind", "folder") if kind == "command"]
    assert folders == [shop, shop, shop, f"{shop}/api"]
    assert not machine.holds("okapi")


def test_an_older_releases_commands_and_edits_are_read(machine):
    with Events(machine, system=None) as session:
        session.add("system.message", role="system", content=UNATTENDED)
        session.turn("Fix it")
        session.use("bash", {"command": "make"}, "error: no rule\nexit\n<exited with exit code 3>")
        session.use("create", {"path": "new.py"}, "Created file")
        session.reply("Found it.", parentToolCallId="call_1")
    assert stored(session, "text", "via", "outcome") == [
        ("Fix it", "program", ""),
        ("make", "", "failed"),
        (f"{session.folder}/new.py", "", ""),
        ("Found it.", "subagent", ""),
    ]


@pytest.mark.parametrize(
    ("shown", "fields", "expected"),
    [
        (RULE, {"source": "user"}, ("user", "", RULE)),
        (RULE, {"delivery": "steering", "transformedContent": None}, ("user", "", RULE)),
        (RULE, {"transformedContent": "What a hook made of it"}, ("user", "", RULE)),
        ("/usr/bin/make fails", {}, ("user", "", "/usr/bin/make fails")),
        ("Review: is it safe?", {}, ("user", "", "Review: is it safe?")),
        ("/deploy to staging", {"sent": RULE}, ("user", "", "to staging")),
        ("Fleet deployed: port it", {"sent": RULE}, ("user", "", "port it")),
        ("Log in to search GitHub.\n\nResearching: pools", {"sent": RULE}, ("user", "", "pools")),
        ("Autopilot objective: pass", {"sent": RULE, "source": "autopilot-objective"}, ("user", "", "pass")),
        ("Continue the work.", {"sent": RULE}, ("user", "program", "Continue the work.")),
        (RULE, {"source": "schedule-1"}, ("user", "program", RULE)),
        (RULE, {"source": "agent-7"}, ("assistant", "agent", RULE)),
        ("/init", {"sent": RULE}, None),
        (f"<system_notification>\n{RULE}\n</system_notification>", {}, None),
        ("", {"sent": RULE}, None),
        (RULE, {"isAutopilotContinuation": True}, None),
        *((RULE, {"source": source}, None) for source in ("system", "autopilot", "skill-pdf", "command-x", "new")),
    ],
)
def test_a_prompt_is_the_users_only_if_its_fields_say_so(tmp_path, shown, fields, expected):
    session = Events(SimpleNamespace(root=tmp_path, folder=lambda name: str(tmp_path / name)))
    session.turn(shown, **fields)
    entries, skipped, _ = transcripts.Reading(session.path, EventParser(session.path)).step()
    assert [(entry.kind, entry.via, entry.text) for entry, _ in entries if entry.text] == (
        [expected] if expected else []
    )
    assert not skipped


def test_each_run_of_the_client_is_a_persons_or_a_programs(machine):
    with Events(machine, system=UNATTENDED) as session:
        session.turn(RULE)
        session.add("system.message", role="system", content="A reminder.")
        session.start()
        session.turn("Again")
        session.start(system="You are an interactive tool.")
        session.turn("Typed")
        session.start(system="You are an interactive tool.", client="sdk")
        session.turn("From an app")
        session.turn("Marked by the app", source="user")
    assert [via for (via,) in stored(session, "via")] == ["program", "program", "", "program", ""]
    machine.distill()
    assert machine.active() == []


def test_what_a_hook_sends_as_a_prompt_is_not_stored(machine):
    (hooks := machine.root / "shop" / ".github" / "hooks").mkdir(parents=True)
    (hooks / "broken.json").write_text("{")
    (hooks / "team.json").write_text(json.dumps({"hooks": {"sessionStart": [{"type": "prompt", "prompt": RULE}]}}))
    with Events(machine) as session:
        session.turn(RULE)
        session.turn("Fix it", "Fixed.")
        session.add("hook.end", hookType="agentStop", output={"decision": "block", "reason": "Always lint.\n"})
        session.turn("Typed meanwhile", delivery="queued")
        session.turn("Always lint.\n", "Linted.", delivery="queued")
    assert machine.said(session.id) == "Fix it Fixed. Typed meanwhile Linted."


@pytest.mark.parametrize(
    ("actor", "via", "plan"), [("human_response", "", "plan"), ("host_automation", "program", "assistant")]
)
def test_an_answer_belongs_to_whoever_gave_it_and_the_question_to_the_agent(machine, actor, via, plan):
    with Events(machine) as session:
        session.turn("Plan it")
        for response in (
            {"responseKind": "ask_user", "message": "Which stores?", "content": {"db": ["Redis", "S3"], "days": 7}},
            {"responseKind": "user_input", "question": "Why?", "answer": "Speed"},
            {"responseKind": "exit_plan_mode", "summary": "Do A", "approved": False, "feedback": "Do B"},
            {"responseKind": "exit_plan_mode", "summary": "B", "planContent": "1. Do B", "approved": True},
        ):
            session.add("human_response.recorded", actor=actor, response=response)
        session.add("permission.completed", result={"feedback": "Use make"}, decisionSource=actor)
    assert stored(session)[1:] == [
        ("assistant", "", "Which stores?"),
        ("user", via, "Redis, S3, 7"),
        ("assistant", "", "Why?"),
        ("user", via, "Speed"),
        ("assistant", "", "Do A"),
        ("user", via, "Do B"),
        (plan, "", "1. Do B"),
        ("user", via, "Use make"),
    ]


def test_of_a_subagent_only_the_report_and_the_edits_are_stored(machine):
    with Events(machine) as session:
        session.turn("Look around")
        session.add("user.message", "a1", content=RULE)
        session.add("system.message", "a1", role="system", content=UNATTENDED)
        session.reply("I will look for the okapi.", "a1", toolRequests=[{"name": "bash"}])
        session.run("grep okapi", agent="a1")
        session.edit("a.py", "a1")
        session.reply("No other callers.", "a1")
        session.turn("Thanks")
    assert stored(session)[1:] == [
        ("edit", "", f"{session.folder}/a.py"),
        ("assistant", "subagent", "No other callers."),
        ("user", "", "Thanks"),
    ]


@pytest.mark.parametrize("is_parent_first", [True, False])
def test_a_forks_copied_turns_are_stored_once(machine, is_parent_first):
    parent = Events(machine)
    parent.turn("First", "One.")
    fork = parent.fork()
    fork.turn("Second", "Two.")
    for each in [parent, fork] if is_parent_first else [fork, parent]:
        each.read()
    assert f"{machine.said(parent.id)} {machine.said(fork.id)}".strip() == "First One. Second Two."


def test_turns_that_are_taken_back_are_no_longer_recalled(machine):
    session, sizes = Events(machine), []
    for animal in ("walrus", "tapir", "okapi"):
        sizes.append(session.path.stat().st_size)
        session.turn(f"From now on, always feed the {animal}.", f"I will feed the {animal}.")
    session.read()
    machine.distill()
    for left in (2, 1):
        session.cut(sizes[left])
        with session:
            session.add("session.info", infoType="rewind")
        assert len(machine.active()) == left
    assert not [text for text in found(machine, "feed the tapir and the okapi") if "walrus" not in text]
    with session:
        session.turn("Go on", "Yes.")
    assert [kind for (kind,) in stored(session, "kind")][6:] == ["rewind", "rewind", "user", "assistant"]


def test_a_file_that_is_cut_short_or_damaged_takes_nothing_back(machine):
    with Events(machine) as session:
        session.turn("Hello")
        size = session.path.stat().st_size
        session.turn("Feed the okapi", "Fed.")
    whole = session.path.read_bytes()
    session.cut(size + 20)
    session.read()
    session.path.write_bytes(whole.replace(b'"content":"Feed', b"\0" * 15))
    session.cut(len(whole))
    with session:
        session.turn("Go on")
    assert [kind for (kind,) in stored(session, "kind")] == ["user", "user", "assistant", "user"]


def test_a_file_is_read_alike_wherever_its_writer_or_the_server_stops(machine, monkeypatch):
    monkeypatch.setattr(transcripts, "BYTES_PER_STEP", 300)
    session = Events(machine, system=UNATTENDED)
    session.turn("Fix it")
    session.run("make", "error: no rule", 2)
    session.reply("Fixed.")
    whole = session.path.read_bytes()
    session.path.write_bytes(b"")
    for start in range(0, len(whole), 97):
        with session, session.path.open("ab") as file:
            file.write(whole[start : start + 97])
        machine.writer.readers["copilot"]._open.clear()  # As after a restart.
    assert stored(session) == [("user", "program", "Fix it"), ("command", "", "make"), ("assistant", "", "Fixed.")]


def test_damaged_and_unknown_lines_cost_only_themselves(machine):
    session, broken = Events(machine), Events(machine)
    session.turn("First")
    session.add("user.message", content=["not", "text"])
    session.add("of.a.later.release", content=RULE)
    session.add("tool.execution_start", toolCallId=[])
    with session.path.open("ab") as file:
        file.write(b'\xff\xfe\n[]\n{"type":"assistant.message","data":{"content":"Kil')
    session.start()
    session.turn("Second")
    broken.path.write_bytes(bytes(range(256)) * 9)
    assert machine.call("ingest", paths=[str(broken.path), str(session.path)], wait=True)["skipped_lines"]
    assert machine.said(session.id) == "First Second"


def test_the_project_is_that_of_the_first_prompt_even_if_its_folder_is_gone(machine):
    remote = {"hostType": "github", "repositoryHost": "github.com", "repository": "acme/shop"}
    machine.remember("Never push to main.")
    with Events(machine, "elsewhere") as session:
        session.add("session.context_changed", cwd=str(machine.root / "deleted-worktree"), **remote)
        session.turn("Feed the okapi")
    assert found(machine, "okapi") == ["Feed the okapi"]
    assert "Never push" in session.hook("session-start", source="resume")


def test_a_transcript_that_has_lost_its_first_line_keeps_its_project(machine):
    with Events(machine) as session:
        session.path.write_bytes(b"\0" * 99 + b"\n")
        session.path.with_name("workspace.yaml").write_text(f"id: {session.id}\ncwd: '{session.folder}'\n")
        session.turn("Feed the okapi")
    assert found(machine, "okapi") == ["Feed the okapi"]


def test_copilots_own_memory_agent_is_not_stored(machine):
    session = Events(machine)
    session.path.write_bytes(b"")
    with session:
        session.add("session.start", context={"cwd": session.folder}, detachedFromSpawningParentSessionId="s1")
        session.turn("Sum up", "The okapi.")
    with session:
        session.reply("The okapi again.")
    assert not machine.holds("okapi")


@pytest.mark.parametrize(
    ("name", "prompts"),
    [
        ("main", ["run tests", "open missing"]),
        ("subagent", ["delegate"]),
        ("interactive-fork", ["run tests", "second", "third", "fourth", "in fork"]),
    ],
)
def test_the_recordings_are_read_whole(machine, shared, name, prompts):
    session = Events(machine)
    shutil.copyfile(shared / "copilot" / "samples" / f"events-{name}.jsonl", session.path)
    assert session.read()["skipped_lines"] == 0
    assert [text for kind, _, text in stored(session) if kind == "user"] == prompts
