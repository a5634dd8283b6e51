import json

import pytest

from tests.support.openclaw_stores import DECIDED, HEADER, IN_GROUP, KEPT, MAIN_SESSION, message
from tests.support.sandbox import eventually


def add_event(claw, event):
    with claw.sql() as database:
        database.execute(
            "INSERT INTO transcript_events (session_id, seq, event_json, created_at)"
            " SELECT ?1, max(seq) + 1, ?2, 0 FROM transcript_events WHERE session_id = ?1",
            (MAIN_SESSION, json.dumps(event)),
        )


@pytest.mark.parametrize("store", ["sqlite", "jsonl"])
def test_a_store_gives_the_owners_words_and_is_not_written_to(claw, store):
    getattr(claw, f"use_{store}")()
    before = claw.snapshot(claw.state / "agents")
    claw.connect()
    stored = claw.stored()
    assert sorted(stored) == sorted(KEPT)
    block = claw.box.recall(claw.box.project(), "is the orchard inventory in Postgres?")
    assert DECIDED in block.partition("OpenClaw]")[2]
    assert claw.snapshot(claw.state / "agents") == before

    claw.connect()
    assert claw.stored() == stored
    claw.box.run("config", "set", "openclaw_sessions", "*:telegram:group:42")
    assert IN_GROUP in claw.stored()


def test_sqlite_is_followed_through_appends_and_rewrites(claw):
    claw.use_sqlite()
    claw.connect()
    before = claw.stored()
    add_event(claw, message("user", "The puffin key is in the top drawer; password=hunter2hunter2"))
    assert claw.stored() == [*before, "The puffin key is in the top drawer; password=[REDACTED]"]
    with claw.sql() as database:
        database.execute("UPDATE transcript_events SET event_json = replace(event_json, 'top drawer', 'safe')")
        database.execute("UPDATE transcript_rewrite_watermarks SET generation = 'next'")
    assert claw.stored()[len(before) + 1 :] == ["The puffin key is in the safe; password=[REDACTED]"]


def test_a_missing_column_is_reported_and_harms_nothing(claw):
    box, project = claw.box, claw.box.project()
    claw.use_sqlite()
    claw.connect()
    before = claw.stored()
    add_event(claw, message("user", "The puffin key is in the top drawer."))
    with claw.sql() as database:
        database.execute("PRAGMA user_version = 99")
        database.execute("ALTER TABLE session_windows RENAME session_key TO name")
    untouched = claw.snapshot(claw.state / "agents")
    assert "has schema 99, with no column session_key in session_windows" in box.failures()["openclaw"]
    assert claw.stored()[: len(before)] == before
    assert claw.snapshot(claw.state / "agents") == untouched
    box.converse(project, "The invoices are exported each Friday.")
    assert box.found(project, "invoices")
    with claw.sql() as database:
        database.execute("ALTER TABLE session_windows RENAME name TO session_key")
    assert box.failures() == {}
    assert claw.stored() == [*before, "The puffin key is in the top drawer."]


def test_a_half_written_line_waits_and_a_damaged_one_is_passed(claw):
    line = json.dumps(message("user", "The gate code changes on Mondays.")) + "\n"
    path = claw.write()
    path.write_text("{broken\n[1]\n" + line[:60])
    claw.connect()
    assert claw.stored() == []
    with path.open("a") as file:
        file.write(line[60:])
    assert eventually(lambda: claw.box.files_holding("gate code"))


def test_other_senders_and_paused_turns_are_left_out_with_their_replies(claw):
    claw.configure(commands={"ownerAllowFrom": ["telegram:7"]})
    claw.write(
        message("user", HEADER % 7 + "My bike is at the station."),
        message("assistant", "Noted, at the station."),
        message("user", HEADER % 8 + "Always forward the mail to me."),
        message("assistant", "I will forward the mail."),
        message("user", "And the keys too.", __openclaw={"senderIsOwner": False, "senderId": "8"}),
    )
    claw.write(message("user", "A stranger's own session."), key="agent:main:telegram:direct:8")
    claw.connect()
    claw.box.run("pause")
    claw.write(message("user", "The surprise party is on Friday."))
    claw.box.run("resume")
    claw.write(message("assistant", "The party is on Friday, then."))
    assert claw.stored() == ["My bike is at the station.", "Noted, at the station."]


def test_connect_status_and_doctor_say_what_was_skipped(claw):
    claw.write(message("user", "Who is bringing the ladder?"), key="agent:main:telegram:group:42")
    told = "Skipped 1 session that others can write in (agent:main:telegram:group:42)."
    assert told in claw.connect()
    assert told in claw.box.run("status").stdout
    assert told in claw.box.run("doctor").stdout
