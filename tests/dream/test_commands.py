"""Dreaming from outside, with a real server."""

import os
import signal
import sqlite3
import subprocess
import time
from contextlib import closing, suppress

from tests.support.mock_api import text, tool
from tests.support.sandbox import eventually


def add_bullets(box, *texts):
    box.run("list")
    with (box.data / "memories" / "user.md").open("a") as file:
        file.write("\n## Facts\n\n" + "".join(f"- {text}\n" for text in texts))
    box.run("list")


def test_the_commands_say_what_happened(installed):
    box, project = installed, installed.project()
    add_bullets(
        box,
        "The heron cluster was resized yesterday.",
        "Lunch is at noon.",
        "Parking is free.",
        "Parking is always free.",
    )
    assert "No dream is due" in box.run("dream").stdout
    assert "would make 1 change" in box.run("dream", "--dry-run").stdout
    assert "Merged" in box.run("dream", "--force").stdout
    assert "done: 1 merged" in box.run("dream", "status").stdout
    assert "Reversed 1 change" in box.run("dream", "undo").stdout
    assert "nothing to undo" in box.run("dream", "undo", check=False).stderr
    box.recall(project, "when was the heron cluster resized?")
    assert "needs a score of 0.8, 3 recalls, 3 different prompts" in box.run("promote").stdout
    assert box.report("dream", "off")["on"] is False
    box.run("ingest")
    assert box.report("status")["passages"] == 0
    assert box.failures() == {}


def test_a_missed_night_runs_at_the_next_start(installed):
    box, project = installed, installed.project()
    for number in range(5):
        box.write_session(project, f"Remember that tenant{number} is on shard{number}.")
    box.run("ingest")
    box.run("server", "stop")
    with closing(sqlite3.connect(box.data / "memory.db")) as database, database:
        for key in ("last_distilled", *(f"dream_handled:{phase}" for phase in ("light", "rem", "deep"))):
            database.execute("REPLACE INTO state VALUES (?, ?)", (key, time.time() - 2 * 86400))
    box.run("server", "start")
    assert eventually(lambda: any("tenant4" in path.read_text() for path in box.data.glob("dreams/2*.md")))


def test_a_kill_during_the_commit_leaves_all_or_nothing(installed):
    box = installed
    add_bullets(box, *(f"Shard {n} was {what}." for n in range(500) for what in ("always resized", "resized", "moved")))
    pid = box.server_pid()
    with (
        subprocess.Popen([box.executable, "dream", "--force"], env=box.env, stdout=subprocess.DEVNULL) as dream,
        closing(sqlite3.connect(box.data / "memory.db", timeout=0, isolation_level=None)) as database,
    ):
        # The backup is the last step before the transaction, which then holds the lock.
        with suppress(sqlite3.OperationalError):
            while dream.poll() is None:
                if any(box.data.glob("dreams/backup/memory-*.db")):
                    database.executescript("BEGIN IMMEDIATE; ROLLBACK")
                time.sleep(0.002)
        os.kill(pid, signal.SIGKILL)
    assert eventually(lambda: box.server_pid() != pid)
    left = len(box.listed(box.home)) - 1000
    has_dreamt = box.report("dream", "status")["last"] is not None
    assert (left, (box.data / "dreams" / "DREAMS.md").exists()) == ((0, True) if has_dreamt else (500, False))
    box.run("dream", "--force")
    assert len(box.listed(box.home)) == 1000


def test_the_slash_command_switches_it_and_is_not_stored(box, api, ask):
    api.replies = [[tool("mcp__memshare__dreaming", action="off")], [text("The nightly pelican is off.")]]
    ask(box.project(), "/dreaming off")
    assert "dreaming  off" in api.last_sent()
    assert box.report("dream", "status")["on"] is False
    box.run("ingest")
    assert box.files_holding("pelican") == []
