"""Following a database in which sessions are forked and undone, and which may be locked or of another release."""

import json
import sqlite3
from contextlib import closing

import pytest

from memshare.capture.archive import Archive
from memshare.hosts import lines, progress
from memshare.hosts.opencode import reader
from memshare.hosts.opencode.host import HOST
from memshare.server.api import status
from memshare.store import cursors
from tests.support.opencode import Chat


def found(machine, word):
    return [row.text for row in machine.state.index.catalog.containing(word)]


@pytest.mark.parametrize("first_read", ["parent", "fork", "neither"])
def test_a_forks_copied_turns_are_stored_once(machine, first_read):
    parent = Chat(machine)
    parent.turn("Name the okapi", "Bert.")
    fork = Chat(machine, fork_of=parent)
    fork.turn("Name the tapir", "Ernie.")
    parent.turn("Name the walrus", "Oscar.")
    second = Chat(machine, fork_of=fork)
    for chat in {"parent": [parent], "fork": [fork], "neither": []}[first_read]:
        chat.read()
    machine.call("ingest", paths=[second.path, fork.path, parent.path], wait=True)
    assert [len(found(machine, word)) for word in ("okapi", "tapir", "walrus")] == [1, 1, 1]
    assert ("okapi" in machine.said(parent.id)) == (first_read != "fork")


def test_a_fork_keeps_the_turns_of_a_session_that_was_deleted_unread(machine):
    parent = Chat(machine)
    parent.turn("Name the okapi", "Bert.")
    fork = Chat(machine, fork_of=parent)
    parent.delete()
    assert fork.stored() == "Name the okapi Bert."


@pytest.mark.parametrize("is_read_between", [False, True])
def test_an_undone_turn_is_not_recalled(machine, is_read_between):
    with Chat(machine) as chat:
        chat.turn("Name the okapi", "Bert.")
        undone = chat.turn("Name the tapir", "The tapir is Ernie.")
    chat.undo(undone)
    if is_read_between:
        chat.read()
        assert not found(machine, "tapir")
    chat.commit_undo(undone)
    with chat:
        chat.turn("Name the walrus", "Oscar.")
    assert [len(found(machine, word)) for word in ("okapi", "tapir", "walrus")] == [1, 0, 1]


def test_a_turn_that_is_undone_before_it_is_read_is_stored_only_if_it_is_redone(machine):
    chat = Chat(machine)
    chat.undo(chat.turn("Name the tapir", "Ernie."))
    assert chat.stored() == ""
    chat.undo(None)
    assert chat.stored() == "Name the tapir Ernie."


def test_redo_brings_a_turn_back_each_time_without_what_was_forgotten(machine):
    with Chat(machine) as chat:
        first = chat.turn("Name the okapi", "The zebra knows.")
        second = chat.turn("Name the tapir", "Ernie.")
    machine.forget(machine.passage("zebra"))
    for hidden, counts in [(first, [0, 0]), (second, [1, 0]), (None, [1, 1]), (second, [1, 0]), (None, [1, 1])]:
        with chat:
            chat.undo(hidden)
        assert [len(found(machine, word)) for word in ("okapi", "tapir")] == counts
    assert not machine.holds("zebra")
    machine.forget(machine.passage("tapir"))
    assert not machine.holds("tapir")


def test_a_deleted_session_stays_stored(machine):
    with Chat(machine) as chat:
        chat.turn("Name the okapi", "Bert.")
    chat.delete()
    chat.read()
    assert found(machine, "okapi")


def test_reading_on_parses_only_a_few_old_messages(machine, monkeypatch):
    monkeypatch.setattr(reader, "BYTES_PER_STEP", 1000)
    with Chat(machine) as chat:
        for number in range(20):
            chat.turn(f"Question {number}", f"Answer {number}")
    assert machine.said(chat.id) == " ".join(f"Question {number} Answer {number}" for number in range(20))
    parsed, parse = [], lines.parse
    monkeypatch.setattr(lines, "parse", lambda line: parsed.append(line) or parse(line))
    monkeypatch.setattr(Archive, "entries", None)
    chat.read()
    assert not parsed
    with chat:
        chat.turn("Name the okapi", "Bert.")
    assert (len(parsed), len(found(machine, "okapi"))) == (6, 1)


def test_history_is_counted_and_read_newest_first_without_subagents(machine):
    chats = [Chat(machine, days_ago=days) for days in (2, 1, 3)]
    for chat in [*chats, Chat(machine, parent=chats[0])]:
        chat.turn("Name the okapi")
    history, follower = HOST.setup(machine.home).history(), machine.writer.readers["opencode"]

    def read():
        follower.rescan(history)
        waiting = status.gather(machine.home)["pending"]["transcripts"]
        return waiting, [file.stem for _ in range(4) for file in follower.read_backlog()]

    assert machine.writer.submit(read).result() == (3, [chats[number].id for number in (1, 0, 2)])


def test_a_locked_database_holds_up_nothing_and_is_read_later(machine):
    machine.remember("Never push to main.")
    chat = Chat(machine)
    chat.turn("Name the okapi", "Bert.")
    with closing(sqlite3.connect(chat.database, isolation_level=None)) as other:
        other.execute("BEGIN EXCLUSIVE")
        assert "Never push" in chat.hook("start", source="startup")
        assert chat.stored() == ""
        assert machine.said(machine.converse("shop", "Name the tapir")) == "Name the tapir"
        assert "is locked" in HOST.problems(machine.home)[0]
        path = cursors.registered(machine.state.database, chat.database)[0]
        machine.writer.write(lambda: machine.writer.readers["opencode"].read_batch(path))  # As if it locked just then.
    machine.call("ingest", paths=[], wait=True)
    assert machine.said(chat.id) == "Name the okapi Bert."


@pytest.mark.parametrize(
    ("change", "back"),
    [
        ("ALTER TABLE session_v2 RENAME TO session", "ALTER TABLE session RENAME TO session_v2"),
        ("CREATE TABLE session_v3 (id)", "DROP TABLE session_v3"),
        ("ALTER TABLE session_message RENAME seq TO place", "ALTER TABLE session_message RENAME place TO seq"),
    ],
    ids=["older", "newer", "renamed"],
)
def test_a_database_of_another_release_is_named_and_waits(machine, change, back):
    with Chat(machine) as chat:
        chat.turn("Before", "Yes.")
    chat.turn("After")
    chat.sql(change)
    assert (chat.stored(), HOST.setup(machine.home).history()) == ("Before Yes.", [])
    assert "pgrade" in HOST.problems(machine.home)[0]
    chat.sql(back)
    assert (chat.stored(), HOST.problems(machine.home)) == ("Before Yes. After", [])


def test_a_missing_database_is_not_made_and_a_damaged_one_is_named(machine):
    chat = Chat(machine)
    chat.turn("Name the okapi")
    whole = chat.database.read_bytes()
    chat.database.unlink()
    assert (chat.stored(), HOST.problems(machine.home), chat.database.exists()) == ("", [], False)
    chat.database.write_bytes(b"not a database" * 100)
    assert (chat.stored(), len(HOST.problems(machine.home))) == ("", 1)
    chat.database.write_bytes(whole)
    assert chat.stored() == "Name the okapi"


def test_a_prompt_of_a_new_form_waits_while_a_damaged_or_unknown_message_is_skipped(machine):
    chat = Chat(machine)
    chat.rewrite(chat.turn("Lost"), '{"text": "Lo')
    chat.add("hologram")
    chat.turn("Before", "Yes.")
    assert chat.read()["skipped_lines"] == 2
    newer = chat.add("user", parts=["After"])
    assert chat.stored() == "Before Yes."
    assert chat.id in progress.problems(machine.state.database)[0]
    chat.rewrite(newer, json.dumps({"text": "After"}))
    assert (chat.stored(), progress.problems(machine.state.database)) == ("Before Yes. After", [])
