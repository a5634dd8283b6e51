"""What a forget takes, and what it leaves."""

import shutil
import subprocess
import time
import uuid
from pathlib import Path

import pytest
import time_machine

from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.forget import erasure
from tests.support import transcript
from tests.support.machine import REMOTE, settle, text_in
from tests.support.sandbox import eventually
from tests.support.work import Session

RULE = "From now on, always run the linter before you commit."
NEVER = "From now on, never push to main."
PARTS = [f"The {name} migration " + f"moves the {name} tables in batches. " * 9 for name in ("ant", "bee", "cat")]


def ingest(machine, session, *records):
    transcript.append(path := machine.root / "transcripts" / f"{session}.jsonl", *records)
    machine.call("ingest", paths=[str(path)], wait=True)


def preview(machine, *values, how="ids"):
    return machine.call("forget", how=how, values=list(values), preview=True)


@pytest.mark.parametrize(
    ("memory", "copy", "other"),
    [
        ("My salary is 185000", "Remember that my **salary** is\n185000.", "My salary is 1850000 yen."),
        ("Use tabs", "Note: use tabs!", "Use tabs in Makefiles only."),
        ("Use tabs", 'memshare remember "use tabs"', "We use tabs and they don't."),
        ("我有糖尿病", "记住我有糖尿病", "我有糖"),
        ("Pin it at 1.2", "pin it at 1.2, then", "Pin it at 1.2.3"),
    ],
)
def test_a_short_memory_takes_its_copies_and_not_their_look_alikes(laptop, memory, copy, other):
    first, second = laptop.converse("shop", copy), laptop.converse("shop", other)
    laptop.forget(laptop.remember(memory))
    assert memory.split()[-1] not in laptop.said(first)
    assert laptop.said(second) == other


def test_a_moved_memory_takes_its_copies_where_it_was_and_none_in_a_third_project(laptop):
    text = "The vault code is under the fern."
    sessions = [laptop.converse(project, text) for project in ("shop", "blog", "third")]
    id, duplicate = laptop.remember(text), laptop.remember(text, "third")
    laptop.call("edit", id=id, changes={"scope": "project", "project": laptop.folder("blog"), "type": "fact"})
    assert "2 other places" in laptop.forget(id)["left"][0]
    assert list(map(laptop.said, sessions)) == ["", "", text]
    assert [memory.id for memory in laptop.memories.select()] == [duplicate]


def test_a_memory_leaves_the_rest_of_its_message_a_reply_in_other_words_and_a_memory_that_says_more(laptop):
    session = laptop.converse("shop", f"The logo is teal. {RULE} {NEVER}", "I will run the linter. Bye!")
    laptop.distill()
    longer = laptop.remember(f"{RULE[:-1]} to the docs, or else the site breaks.")
    laptop.forget(laptop.memories.select("text = ?", RULE)[0].id)
    assert laptop.said(session) == f"The logo is teal. {NEVER} I will run the linter. Bye!"
    assert laptop.active() == [laptop.memories.find(longer).text, NEVER]


def test_a_copy_that_arrives_later_is_not_stored_but_what_is_said_anew_is(laptop, desktop):
    text, unread = "The vault code is under the fern.", str(uuid.uuid4())
    records = transcript.conversation(laptop.shop, unread, f"Hello. {text} Goodbye.")
    there = desktop.converse("shop", text)
    desktop.remember(text)
    desktop.sync()
    laptop.forget(laptop.remember(text))
    ingest(laptop, unread, *records)
    laptop.sync()
    assert (laptop.said(unread), laptop.holds("fern")) == ("Hello. Goodbye.", False)
    settle(laptop, desktop)
    assert (desktop.said(there), desktop.holds("fern")) == ("", False)
    assert laptop.said(laptop.converse("shop", text)) == text


def test_matching_covers_queued_and_unread_history_and_lists_the_queued(laptop):
    unread = transcript.conversation(laptop.shop, "unread", "Okapis again.", "Fine.")
    for number in range(30):
        laptop.converse("shop", f"The Okapi deal {number} is off.", "Noted.", wait=False)
    assert laptop.forget(laptop.shop, "okapi", how="matching")["count"] == 30
    ingest(laptop, "unread", *unread)
    assert (laptop.holds("kapi"), laptop.said("unread")) == (False, "Fine.")


def test_a_part_of_a_message_stays_a_part_however_it_travels(laptop, desktop, machine):
    for each in (laptop, desktop):
        each.configure(sync_conversations="true")
    session = laptop.converse("shop", "\n\n".join(PARTS))
    settle(laptop, desktop)
    before = laptop.export()
    laptop.forget(laptop.passage("ant migration"))
    desktop.forget(desktop.passage("cat migration"))
    settle(laptop, desktop)
    newcomer = machine("newcomer")
    for each in (laptop, desktop, newcomer):
        each.take(laptop.export())
        each.take(before)
        assert each.said(session) == PARTS[1].strip()

    laptop.home.session_file("claude-code", session).unlink()
    for table in ("transcripts", "messages", "sessions"):
        laptop.state.database.run(f"DELETE FROM {table}")
    ingest(laptop, session)
    assert laptop.said(session) == PARTS[1].strip()


def test_a_session_leaves_what_older_sessions_said(laptop, desktop):
    old, new = (f"From now on, use {name} for the billing database." for name in ("Postgres", "MySQL"))
    older = laptop.converse("shop", f"{old} {RULE}")
    session = laptop.converse("shop", new, "Noted.", RULE)
    laptop.distill()
    settle(laptop, desktop)
    laptop.forget(session, how="session")
    settle(laptop, desktop)
    assert laptop.said(older) == f"{old} {RULE}"
    for each in (laptop, desktop):
        assert sorted(memory.text for memory in each.memories.select()) == [RULE, old]
        assert not any(event.source.quote for event in each.memories.heard_in(session))


@pytest.mark.parametrize("first", ["parent", "fork"])
def test_a_fork_leaves_what_it_inherited(laptop, first):
    shared = transcript.conversation(laptop.shop, "parent", "Inherited words.", when=transcript.days_ago(1))
    own = {"parent": [], "fork": transcript.conversation(laptop.shop, "fork", "The fork's own words.")}
    for name, records in own.items():
        inherited = ({**each, "sessionId": name} for each in shared)
        transcript.append(laptop.root / "transcripts" / f"{name}.jsonl", *inherited, *records)
        time.sleep(0.02)
    for name in sorted(own, key=lambda name: name != first):
        ingest(laptop, name)
    laptop.forget("fork", how="session")
    assert laptop.said("parent") + laptop.said("fork") == "Inherited words."
    laptop.forget("parent", how="session")
    assert not laptop.holds("Inherited")


def test_a_session_leaves_the_logged_prompts_of_those_that_recalled_it(laptop):
    session = laptop.converse("shop", "The staging database listens on port 5544.")
    assert "5544" in laptop.recall("shop", "which port does the staging database listen on?")
    laptop.forget(session, how="session")
    assert laptop.call("list_recalls", project="", outcome="", query="", agent="", start=0, limit=9)["total"] == 1


def test_a_project_leaves_what_was_moved_out_and_what_another_project_says_too(laptop, desktop):
    habit = "From now on, in all projects, keep commit messages short."
    sessions = [laptop.converse(project, f"{RULE} {habit} {NEVER}") for project in ("shop", "blog")]
    laptop.distill()
    [moved] = laptop.memories.select("project = ? AND text = ?", REMOTE, NEVER)
    laptop.call("edit", id=moved.id, changes={"scope": "core", "project": "", "type": "preference"})
    settle(laptop, desktop)
    laptop.forget(laptop.shop, how="project")
    desktop.forget(desktop.remember("An unrelated note.", scope="user"))
    settle(laptop, desktop)
    assert laptop.active() == desktop.active() == [RULE, habit, NEVER, NEVER]
    assert [bool(laptop.said(session)) for session in sessions] == [False, True]


def test_a_memory_that_was_made_elsewhere_meanwhile_goes_with_its_session(laptop, desktop):
    for each in (laptop, desktop):
        each.configure(sync_conversations="true")
    session = laptop.converse("shop", RULE)
    settle(laptop, desktop)
    laptop.distill()
    laptop.sync()
    desktop.forget(session, how="session")
    desktop.sync()
    assert not desktop.holds("linter")
    laptop.sync()
    assert not laptop.holds("linter")


def test_a_memory_takes_its_sentence_from_the_machine_that_alone_has_the_conversation(laptop, desktop):
    session = laptop.converse("shop", f"{RULE} The logo is teal.")
    laptop.distill()
    settle(laptop, desktop)
    left = desktop.forget(desktop.memories.select()[0].id)["left"]
    assert ["until each machine has synced" in left[0], "in other words" in left[1]] == [True, True]
    settle(desktop, laptop)
    assert (laptop.said(session), laptop.holds("linter")) == ("The logo is teal.", False)


def test_the_list_is_whole_and_is_what_goes(laptop):
    texts = [f"Okapi number {number} " + "is far away. " * 12 + "The end." for number in range(15)]
    for text in texts:
        laptop.remember(text)
    shown = preview(laptop, laptop.shop, "okapi", how="matching")
    assert sorted(item["text"] for item in shown["items"]) == sorted(texts)
    laptop.remember("An okapi that came later.")
    confirm = {"how": "matching", "values": [laptop.shop, "okapi"], "preview": False, "shown": shown["id"]}
    again = laptop.call("forget", **confirm)
    assert (again["is_done"], len(again["items"]), len(laptop.active())) == (False, 16, 16)
    assert laptop.call("forget", **confirm | {"shown": again["id"]})["is_done"]
    assert laptop.active() == []


@pytest.mark.parametrize("change", ["move", "edit", "pin", "elsewhere"])
def test_a_list_is_stale_once_what_it_names_has_changed(laptop, change):
    id = laptop.remember(RULE)
    shown = preview(laptop, laptop.shop, how="project")["id"]
    {
        "move": lambda: laptop.call("edit", id=id, changes={"scope": "core", "project": "", "type": "preference"}),
        "edit": lambda: laptop.edit("linter", "tests"),
        "pin": lambda: laptop.call("pin", id=id, pinned=True),
        "elsewhere": lambda: laptop.converse("blog", "The logo is teal."),
    }[change]()
    result = laptop.call("forget", how="project", values=[laptop.shop], preview=False, shown=shown)
    assert result["is_done"] == (laptop.active() == []) == (change == "elsewhere")


def test_a_word_leaves_the_name_of_a_branch_on_every_machine(laptop, desktop, hub):
    for each in (laptop, desktop):
        each.configure(sync_conversations="true")
    said = "Book the hall.", "The hall is booked for all of Friday, and the caterer has confirmed the order for forty."
    for name in ("read", "unread"):
        records = [{**each, "gitBranch": "okapi-launch"} for each in transcript.conversation(laptop.shop, name, *said)]
        if name == "read":
            ingest(laptop, name, *records)
    laptop.distill()
    settle(laptop, desktop)
    assert desktop.holds("okapi")
    listed = laptop.forget(laptop.shop, "Okapi", how="matching")["items"]
    assert ("branch name", "okapi-launch") in [(item["kind"], item["text"]) for item in listed]
    ingest(laptop, "unread", *records)
    settle(laptop, desktop)
    assert (laptop.holds("okapi"), desktop.holds("okapi"), "okapi" in text_in(hub)) == (False, False, False)
    assert laptop.said("read") == laptop.said("unread") == " ".join(said)


def test_a_rewind_outlives_a_word_in_its_ids(laptop):
    rewind = Entry("r", "rewind", "aaaa-4821-bbbb", time.time())
    laptop.writer.write(lambda: Archive(laptop.home, laptop.state.database).write("claude-code", "s", REMOTE, [rewind]))
    laptop.converse("shop", "The door code is 4821.")
    assert laptop.forget(laptop.shop, "4821", how="matching")["count"] == 1
    assert laptop.holds(rewind.text)


@pytest.mark.parametrize("how", ["matching", "ids"])
def test_a_commits_message_leaves_the_index_and_is_not_read_again(laptop, how):
    Path(laptop.shop, "okapi.txt").touch()
    for message in ("Ship the first order to Okapi", "Paint the logo teal"):
        identity = ["-c", "user.name=dev", "-c", "user.email=dev@example.com"]
        for arguments in (["add", "."], [*identity, "commit", "--allow-empty", "-m", message]):
            subprocess.run(["git", *arguments], cwd=laptop.shop, check=True, capture_output=True)

    def read():
        laptop.briefing("shop")
        laptop.call("ingest", paths=[], wait=True)
        assert eventually(lambda: laptop.state.catalog.containing("logo teal"))

    read()
    values = [laptop.shop, "okapi"] if how == "matching" else [laptop.passage("to Okapi")]
    assert [item["kind"] for item in laptop.forget(*values, how=how)["items"]] == ["commit message"]
    assert not laptop.holds("kapi")
    laptop.call("reindex")
    read()
    assert not laptop.holds("kapi")


def test_a_command_goes_with_the_name_of_its_folder_and_a_memory_with_its_logged_line(laptop):
    with Session(laptop) as session:
        session.turn("Build both.")
        session.run("make all")
        session.folder += "/okapi"
        session.run("make clean")
    laptop.remember("The okapi gateway listens on port 7311.")
    assert "7311" in laptop.recall("shop", "which port does the gateway listen on?")
    laptop.forget(laptop.shop, "okapi", how="matching")
    assert (laptop.said(session.id), laptop.holds("7311")) == ("Build both. make all", False)
    assert b"okapi" not in laptop.home.session_file("claude-code", session.id).read_bytes()


def test_it_says_where_the_words_stay_in_the_users_own_heading_or_a_folders_name(laptop):
    laptop.remember("Okapi pays on time.", "okapi-site")
    laptop.remember("The logo is teal.")
    laptop.edit("## Facts\n", "## Facts\n\n### Okapi only\n")
    left = " ".join(laptop.forget(laptop.folder("okapi-site"), "okapi", how="matching")["left"])
    assert ("shop.md has the words" in left, "okapi-site stays" in left, "site.md" in left) == (True, True, False)


def test_what_a_wrong_clock_has_dated_ahead_goes_too(laptop):
    with time_machine.travel(time.time() + 9e6):
        session = laptop.converse("shop", RULE, "I will run the linter, and tell you of each thing that it finds. " * 2)
        laptop.distill()
    laptop.forget(laptop.shop, how="project")
    assert (laptop.said(session), laptop.holds("linter")) == ("", False)


def test_a_forget_that_was_cut_short_is_carried_out_at_the_next_start(laptop, machine, monkeypatch, tmp_path):
    laptop.converse("shop", RULE)
    laptop.distill()
    with monkeypatch.context() as patch:
        patch.setattr(erasure, "erase", lambda *_: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            laptop.forget(laptop.memories.select()[0].id)
    laptop.writer.stop(timeout=10)
    shutil.copytree(laptop.home.root, tmp_path / "again" / ".memshare")
    again = machine("again")
    again.call("ingest", paths=[], wait=True)
    assert not again.holds("linter")


def test_it_says_that_the_teams_file_has_a_copy(laptop):
    id = laptop.remember(RULE)
    for action, ids in (("join", []), ("share", [id])):
        laptop.call("manage_team", folder=laptop.shop, action=action, ids=ids)
    assert "TEAM_MEMORY.md has a copy" in laptop.forget(laptop.shop, how="project")["left"][0]
    assert laptop.active() == []
