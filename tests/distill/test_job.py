"""Distillation from outside, with a mock of an OpenAI-compatible endpoint."""

import json
import os
import signal
import sqlite3
import subprocess
import threading
import time
from contextlib import closing, suppress

import pytest

from tests.support.answers import answer, memory, new_messages, prompt_of
from tests.support.mock_api import ENDLESS, error, text
from tests.support.sandbox import eventually
from tests.support.transcript import days_ago
from tests.support.work import Session, context_of

FACT = "The staging database listens on port 5544."
RULE = "From now on run the linter before a commit."


def set_state(box, key, value):
    with closing(sqlite3.connect(box.data / "memory.db")) as database, database:
        database.execute("REPLACE INTO state VALUES (?, ?)", (key, value))


def test_only_unread_text_is_sent_and_an_idle_run_makes_no_call(local, api):
    project = local.project()
    session = local.converse(project, FACT, "Noted, with export DB_PASSWORD=hunter2hunter2 as before.")
    api.replies = [answer(memory(FACT), done="Learnt the staging port.")]
    local.run("distill", MEMSHARE_LLM_KEY="dummy")
    assert api.requests[0]["authorization"] == "Bearer dummy"
    assert "hunter2" not in api.last_sent()
    assert "nothing new" in local.run("distill").stdout
    local.converse(project, "ok", "Done.", session=session)
    assert local.report("distill")["calls"] == 0

    local.converse(project, "Now rename the orders table.", session=session)
    local.run("distill")
    assert list(map(new_messages, api.requests[1:])) == [["Now rename the orders table."]]
    assert "Learnt the staging port." in api.last_sent()
    assert local.listed(project) == [FACT]


def test_the_model_later_reads_what_the_rules_have_read_and_refines_their_memory(local, api):
    project = local.project()
    local.converse(project, f"{RULE} Remember: never push to main.")
    assert local.run("distill", MEMSHARE_LLM="none").stdout.count("+ ") == 2
    assert api.requests == []
    first, _ = local.report("list", cwd=project)
    api.replies = [answer(memory(RULE, "Run ruff before each commit.", "preference"))]
    local.run("distill")
    assert sorted(local.listed(project, "--all")) == ["Run ruff before each commit.", "never push to main."]
    assert [event["action"] for event in local.report("show", first["id"])["history"]] == ["added", "refined"]


def test_among_many_memories_the_model_is_shown_the_related_ones(local, api):
    project = local.project()
    notes = [f"- Widget {number} is painted in colour {number * 7} for the catalogue." for number in range(150)]
    (local.data / "memories").mkdir(exist_ok=True)
    (local.data / "memories" / "user.md").write_text("\n".join([*notes[:75], f"- {FACT}", *notes[75:]]))
    local.converse(project, "The staging database has a new port, 6000.")
    local.run("distill")
    assert FACT in api.last_sent()
    assert len(prompt_of(api.requests[0])) < 4000


def test_the_backlog_goes_newest_first_within_the_cap_and_old_history_only_on_request(local, api):
    for days in (3, 1, 2):
        local.write_session(project := local.project(), f"This was said {days} days ago.", when=days_ago(days))
    local.write_session(project, RULE, when=days_ago(15))
    local.run("ingest")
    assert local.report("distill", "--dry-run")["calls"] == 3
    assert (api.requests, local.listed(project)) == ([], [])

    for _ in range(2):
        assert "daily cap" in local.run("distill", MEMSHARE_DAILY_CALLS="2").stdout
    assert "daily cap" in local.run("distill", MEMSHARE_DAILY_CHARS="7000").stdout
    assert [new_messages(request)[0][14] for request in api.requests] == ["1", "2"]
    sent = sum(len(message["content"]) for request in api.requests for message in request["messages"])
    spent = local.report("status")["distill"]
    assert (spent["calls_today"], spent["chars_today"], spent["waiting"]) == (2, sent, 1)
    assert local.listed(project) == [RULE]

    local.run("distill")
    assert len(api.requests) == 3
    local.run("distill", "--history")
    assert new_messages(api.requests[3]) == [RULE]


def test_the_model_is_told_of_the_work_and_its_triggers_are_kept(local, api):
    project = local.project()
    with Session(local, "queue", folder=project) as session:
        session.turn("Get the migrations running.")
        session.edit("db/schema.sql")
        session.run("make migrate", "error: the lock table is held by zebra")
        session.reply(quote := "Run `make unlock` first, since a crashed run keeps the lock.")
    triggers = {"anchors": ["lock table is held"], "situations": ["migrations hang"], "precedes": "migrate"}
    api.replies = [answer(memory(quote, type="procedure") | triggers)]
    local.run("distill")
    sent = prompt_of(api.requests[0])
    assert [text in sent for text in ('"branch":"queue"', "db/schema.sql", "make migrate", "zebra")] == [True] * 3 + [
        False
    ]
    [kept] = local.report("list", cwd=project)
    assert kept.items() >= (triggers | {"type": "procedure"}).items()
    failure = {"tool_name": "Bash", "tool_input": {"command": "./up"}, "error": "Exit code 1\nThe lock table is held."}
    assert f"procedure] {quote}" in context_of(local.hook("PostToolUseFailure", project, **failure))


def test_the_cap_leaves_one_call_for_the_dream(local, api):
    project = local.project()
    local.run("config", "set", "daily_calls", 3)
    for name in ("Postgres", "Redis", "Kafka"):
        local.converse(project, f"We decided to use {name}, because we know it.", "Noted.")
        local.run_job("distill")
    assert (len(api.requests), "Redis" in api.last_sent()) == (2, True)


def test_a_long_session_is_sent_in_parts_and_each_message_once(local, api):
    turns = [f"Message {number}. " + "It goes on and on. " * 50 for number in range(30)]
    local.converse(local.project(), *turns)
    local.run("distill")
    assert len(api.requests) > 3
    assert [message for request in api.requests for message in new_messages(request)] == [t.strip() for t in turns]


def test_an_excluded_project_is_not_sent(local, api):
    project = local.project()
    local.converse(project, FACT)
    local.run("exclude", cwd=project)
    local.run("distill")
    assert api.requests == []


FAILURES = [
    ([text("zebra crossing, no JSON here")], "malformed"),
    ([text('{"memories": "zebra"}')], "malformed"),
    (error(401, "auth", "zebra"), "refused the key"),
    (error(400, "bad", "zebra exceeds the context size"), "too long"),
    (lambda _: time.sleep(3) or [text("zebra")], "timed out"),
]


def test_a_failure_keeps_the_work_tells_the_user_once_and_fails_doctor(local, api):
    for reply, cause in FAILURES:
        local.converse(project := local.project(), FACT)
        api.usual = reply
        for is_first in (True, False):
            done = local.run("distill", check=False, MEMSHARE_LLM_SECONDS="1")
            assert (done.returncode, done.stderr.count("\n"), cause in done.stderr) == (1, 1, True)
            assert (cause in local.briefing(project)) == is_first
        assert cause in local.failures()["distill"]

        api.replies = [answer(memory(FACT))]
        local.run("distill")
        assert local.listed(project) == [FACT]
    assert (local.files_holding("zebra"), local.failures()) == ([], {})


def test_an_answer_that_never_ends_times_out(local, api):
    local.converse(local.project(), FACT)
    api.usual = ENDLESS
    assert "timed out" in local.run("distill", check=False, MEMSHARE_LLM_SECONDS="1").stderr


def test_it_runs_when_a_session_ends_but_not_while_backing_off(local, api):
    project = local.project()
    api.replies = [answer(memory(FACT)), error(429, "rate", "slow down")]
    local.hook("SessionEnd", project, local.write_session(project, FACT))
    assert eventually(lambda: local.listed(project)) == [FACT]

    for _ in range(2):
        local.hook("SessionEnd", project, local.write_session(project, "Something else was said."))
        with suppress(FileNotFoundError):  # The first end has shown that the wait for the last lines runs out.
            os.utime(local.data / "session-ended", (0, 0))
        assert eventually(lambda: not (local.data / "session-ended").exists())
        assert eventually(lambda: local.report("status")["distill"]["failure"])
    local.settle()
    assert len(api.requests) == 2


def test_an_hour_that_was_missed_is_made_up_at_the_next_start(local, api):
    project = local.project()
    local.converse(project, FACT)
    local.run("server", "stop")
    assert api.requests == []
    set_state(local, "last_distilled", time.time() - 3700)
    api.replies = [answer(memory(FACT))]
    assert eventually(lambda: local.listed(project)) == [FACT]


@pytest.fixture
def in_flight(local, api):
    """Start a distillation of FACT, and return once the model has been asked. It answers when told to."""
    project, may_answer = local.project(), threading.Event()
    local.converse(project, FACT, "The staging port is noted, and so is the release train.")
    api.replies = [lambda request: may_answer.wait(60) and answer(memory(FACT), done="Noted port 5544.")(request)]
    command = subprocess.Popen([local.executable, "distill"], env=local.env, cwd=project, stderr=subprocess.DEVNULL)
    assert eventually(lambda: api.requests)

    def finish():
        may_answer.set()
        return command.wait(60)

    yield project, finish
    finish()


def test_a_crash_during_a_call_neither_loses_nor_doubles_anything(local, api, in_flight):
    project, finish = in_flight
    os.kill(local.server_pid(), signal.SIGKILL)
    assert finish() == 1
    api.usual = answer(memory(FACT))
    for _ in range(2):
        local.run("distill")
    assert (local.listed(project, "--all"), len(api.requests)) == ([FACT], 2)
    assert local.report("status")["distill"]["calls_today"] == 2


def test_recall_goes_on_during_a_call_and_what_is_forgotten_meanwhile_stays_forgotten(local, api, in_flight):
    project, finish = in_flight
    assert FACT in local.recall(project, "which port does the staging database listen on?", MEMSHARE_DAILY_CHOICES="0")
    local.run("forget", "--matching", "5544", "--yes", cwd=project)
    assert finish() == 0
    local.run("distill")
    assert "5544" not in json.dumps(api.requests[1])
    assert local.files_holding("port 5544") == []
