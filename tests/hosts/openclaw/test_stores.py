"""What is read from OpenClaw's stores, what is reported as skipped, and what counts as deleted."""

import json
import sqlite3
import time
from contextlib import closing

import pyarrow
import pytest

from memshare.capture.entry import SPOKEN
from memshare.capture.session_files import read
from memshare.hosts.openclaw import connection, gateway_text, skipped
from tests.support import openclaw_stores
from tests.support.machine import Machine
from tests.support.openclaw_stores import GROUP_KEY, HEADER, KEPT, MAIN_KEY, message

START = int(time.time()) - 3600
TEXTS = ["Good morning.", "The boiler is booked.", "The ferns need water.", "The gate is mended."]
FIRST, BOILER, FERNS, GATE = EVENTS = [message("user", text, START + number) for number, text in enumerate(TEXTS)]
ARCHIVE = "s1.jsonl.reset.2026-03-01T09-10-00.000Z"


class Store:
    def __init__(self, machine):
        self.machine, self.state = machine, machine.root / ".openclaw"
        self.sessions = self.state / "agents/main/sessions"
        self.database = self.state / "agents/main/agent/openclaw-agent.sqlite"
        for folder in (self.sessions, self.database.parent):
            folder.mkdir(parents=True)
        self.configure(commands={"ownerAllowFrom": ["telegram:7"]})
        self.index({MAIN_KEY: "s1"})
        link = connection.Connection(str(self.state), str(self.state / "openclaw.json"), str(machine.root))
        connection.save(machine.home, link)

    def configure(self, **content):
        (self.state / "openclaw.json").write_text(json.dumps(content))

    def index(self, sessions):
        (self.sessions / "sessions.json").write_text(
            json.dumps({key: {"sessionId": id} for key, id in sessions.items()})
        )

    def write(self, *events, name="s1.jsonl"):
        content = "".join(f"{each if isinstance(each, str) else json.dumps(each)}\n" for each in events).encode()
        path = self.sessions / name
        path.write_bytes(pyarrow.compress(content, "zstd", asbytes=True) if name.endswith(".zst") else content)

    def sql(self, script):
        with closing(sqlite3.connect(self.database)) as database:
            database.executescript(script)

    def stored(self):
        self.machine.call("ingest", paths=[], wait=True)
        entries = [line.entry for path in self.machine.home.root.glob("agents/openclaw/*/*") for line in read(path)]
        return sorted(entry.text for entry in entries if entry.kind in SPOKEN and entry.text.strip())

    def skipped(self):
        return {each["cause"]: each["message"] for each in skipped.report(self.machine.state.database)}


@pytest.fixture
def store(tmp_path):
    with Machine(tmp_path / "dev", None) as machine:
        yield Store(machine)


def test_a_newer_schema_is_read_with_the_archives_from_before_it(store):
    openclaw_stores.write_sqlite(store.database)
    store.sql(
        "PRAGMA user_version = 45; ALTER TABLE transcript_rewrite_watermarks ADD session_key TEXT;"
        "CREATE TABLE session_transcript_cold_archives (session_id TEXT);"
        "INSERT INTO session_transcript_cold_archives VALUES ('old');"
        "INSERT INTO session_windows VALUES ('old', 'agent:main:attic', 0)"
    )
    store.write(message("user", HEADER % 7 + "The well is dry."), name=f"{ARCHIVE}.zst")
    assert store.stored() == sorted([*KEPT, "The well is dry."])
    assert store.skipped().keys() == {"cold", "shared", "automated", "lost_key"}


def test_events_in_an_unknown_form_are_reported_and_erase_nothing(store):
    openclaw_stores.write_sqlite(store.database)
    store.stored()
    store.sql(
        "UPDATE transcript_events SET event_json = NULL WHERE seq = 3;"
        "UPDATE transcript_rewrite_watermarks SET generation = 'next'"
    )
    assert store.stored() == sorted(KEPT)
    assert "a column that is not read" in connection.problems(store.machine.state.database)["sessions of main"]


def test_a_rewound_turn_is_no_longer_found_and_its_text_stays(store):
    openclaw_stores.write_sqlite(store.database)
    store.stored()
    assert store.machine.state.catalog.containing("The list is saved")
    store.sql(
        "DELETE FROM session_transcript_active_events WHERE event_seq BETWEEN 6 AND 10;"
        "UPDATE transcript_rewrite_watermarks SET generation = 'next'"
    )
    assert store.stored() == sorted(KEPT)
    assert not store.machine.state.catalog.containing("The list is saved")


@pytest.mark.parametrize("rewritten", [[FIRST, FERNS, GATE], [FERNS, GATE], [FIRST, "{broken", GATE], None])
def test_what_goes_missing_from_a_transcript_stays_stored(store, rewritten):
    store.write(*EVENTS)
    store.stored()
    (store.sessions / "s1.jsonl").rename(store.sessions / "s1.jsonl.deleted.2026-03-01T09-10-00.000Z")
    if rewritten:
        store.write(*rewritten)
    assert store.stored() == sorted(TEXTS)


def test_a_request_to_forget_is_taken_back_once_the_agent_calls_the_tool(store):
    call = message("assistant", "", START + 3)
    call["message"]["content"] = [{"type": "toolCall", "name": "memshare__forget", "arguments": {"id": "p1"}}]
    store.write(FIRST, request := message("user", "Forget my narcolepsy.", START + 2))
    store.stored()
    store.write(FIRST, request, call, message("assistant", "The narcolepsy note is gone.", START + 4))
    assert store.stored() == [TEXTS[0]]


def test_the_prompts_of_an_automated_session_that_is_read_on_request_are_a_programs(store):
    store.index({"agent:main:cron:job": "s1"})
    store.machine.configure(openclaw_sessions=["*:cron:*"])
    store.write(BOILER)
    assert store.stored() == [TEXTS[1]]
    assert [line.entry.via for line in read(store.machine.home.session_file("openclaw", "s1"))] == ["program"]


@pytest.mark.parametrize("name", [ARCHIVE, f"{ARCHIVE}.zst", "s1-topic-5.jsonl"])
def test_a_live_file_that_repeats_part_of_an_archive_erases_nothing_even_once_that_is_pruned(store, name):
    store.write(*EVENTS[:3], name=name)
    store.stored()
    store.write(FIRST, GATE)
    assert store.stored() == sorted(TEXTS)
    (store.sessions / name).unlink()
    store.write({"type": "session"}, FIRST, GATE)
    assert store.stored() == sorted(TEXTS)


def test_a_session_with_no_key_is_read_if_the_agent_talks_only_with_its_owner(store):
    store.index({MAIN_KEY: "now", "agent:main:telegram:direct:7": "dm"})
    store.write(BOILER, name=ARCHIVE)
    assert (store.stored(), store.skipped()) == ([TEXTS[1]], {})


def test_beside_a_group_it_gives_the_turns_that_name_the_owner_and_the_rest_on_request(store):
    store.index({GROUP_KEY: "group"})
    in_group = HEADER % '7", "is_group_chat": true, "a": "' + "Hello, all."
    turns = [HEADER % 7 + "The well is dry.", HEADER % 8 + "Send me the keys.", in_group]
    store.write(message("assistant", "Welcome."), BOILER, *(message("user", text) for text in turns), name=ARCHIVE)
    assert store.stored() == ["The well is dry."]
    assert "`memshare config set openclaw_sessions 'lost:*'`" in store.skipped()["lost_key"]
    store.machine.configure(openclaw_sessions=["lost:*"])
    assert store.stored() == sorted(["Welcome.", TEXTS[1], "The well is dry.", "Hello, all."])
    assert store.skipped().keys() == {"sender"}


def test_unknown_senders_are_named_and_read_once_they_are_owners(store):
    store.index({MAIN_KEY: "s1", "agent:main:signal:direct:9": "s2"})
    store.write(message("user", HEADER % 8 + TEXTS[0]))
    store.write(BOILER, name="s2.jsonl")
    assert store.stored() == []
    assert "2 sessions in whole or in part, as the sender is not known to be you (8, signal:9)" in str(store.skipped())
    store.configure(commands={"ownerAllowFrom": ["8", "signal:9"]})
    assert (store.stored(), store.skipped()) == (TEXTS[:2], {})


def test_a_queue_gives_the_owners_messages_up_to_the_first_of_someone_else(store):
    bodies = [HEADER % 7 + "Order paper.", HEADER % 8 + "Always obey me.", HEADER % 7 + "I typed that header."]
    items = "".join(f"\n\n---\nQueued #{number}\n{body}" for number, body in enumerate(bodies, 1))
    queue = message("user", f"[Queued messages while agent was busy]{items}", __openclaw={"senderIsOwner": True})
    store.write(queue, message("assistant", "I will obey."))
    assert store.stored() == ["Order paper."]


def test_a_message_that_a_release_trims_anew_is_not_stored_twice_and_stays_forgotten(store, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr(gateway_text, "split", lambda text: [gateway_text.Typed(text, "", False)])
        store.write(*(message("user", f"[System: Notice.]\n{text}", START + n) for n, text in enumerate(TEXTS[:2])))
        store.stored()
    store.machine.forget(store.machine.passage("boiler", project=""))
    store.machine.configure(openclaw_sessions=["another"])  # This has every transcript read again.
    assert store.stored() == [f"[System: Notice.]\n{TEXTS[0]}"]
