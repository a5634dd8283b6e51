"""A wrong clock decides neither what is current, nor what a pause or a forget covers."""

import os
import time
import uuid
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import pytest
import time_machine
from click.testing import CliRunner

from memshare.cli.commands import cli
from tests.support import transcript
from tests.support.machine import settle

YEAR = 365 * 86400
OLD, NEW = (f"From now on, always use port {port} for the billing database." for port in (5432, 5544))


@pytest.fixture(autouse=True)
def environment(laptop, monkeypatch):
    monkeypatch.setenv("MEMSHARE_HOME", str(laptop.home.root))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(laptop.root / ".claude"))


@contextmanager
def clock_off(machine, seconds):
    """Run with a wrong clock, which also dates the ledger's file."""
    with time_machine.travel(time.time() + seconds):
        yield
        if machine.home.forgotten.exists():
            os.utime(machine.home.forgotten, (time.time(),) * 2)


def write(machine, text, session=None, off=0):
    path = Path(machine.root, ".claude/projects/shop", f"{session or uuid.uuid4()}.jsonl")
    when = datetime.fromtimestamp(time.time() + off, UTC)
    transcript.append(path, *transcript.conversation(machine.shop, path.stem, text, when=when))
    time.sleep(0.01)
    return path.stem


def read(machine):
    machine.call("ingest", paths=list(map(str, machine.root.glob(".claude/projects/*/*.jsonl"))), wait=True)
    machine.distill()


def run(command):
    assert CliRunner().invoke(cli, [command], catch_exceptions=False).exit_code == 0
    time.sleep(0.01)


@pytest.mark.parametrize("is_one_session", [False, True])
def test_a_decision_that_is_stamped_ahead_gives_way_to_the_next(laptop, is_one_session):
    session = write(laptop, OLD, off=YEAR)
    write(laptop, NEW, session if is_one_session else None)
    read(laptop)
    assert laptop.active() == [NEW]


def test_a_decision_that_was_stored_while_the_clock_was_ahead_gives_way_too(laptop):
    write(laptop, NEW, off=-100)
    with clock_off(laptop, YEAR):
        write(laptop, OLD)
        read(laptop)
    assert laptop.active() == [OLD]
    write(laptop, NEW)
    read(laptop)
    assert laptop.active() == [NEW]


@pytest.mark.parametrize("off", [-120, -YEAR, YEAR])
@pytest.mark.parametrize("is_read_in_the_pause", [False, True])
def test_a_pause_covers_what_is_written_in_it_and_no_more(laptop, off, is_read_in_the_pause):
    running = write(laptop, "Before.")
    run("pause")
    write(laptop, "During.", running, off)
    new = write(laptop, "During.", off=off)
    run("pause")
    if is_read_in_the_pause:
        laptop.call("ingest", paths=list(map(str, laptop.root.glob(".claude/projects/*/*.jsonl"))), wait=True)
    run("resume")
    write(laptop, "After.", running)
    read(laptop)
    assert (laptop.said(running), laptop.said(new)) == ("Before. After.", "")


@pytest.mark.parametrize("wrong", ["pause", "resume"])
def test_a_pause_that_starts_or_ends_with_the_clock_ahead_is_no_shorter_and_does_end(laptop, wrong):
    for name in ("pause", "resume"):
        with clock_off(laptop, YEAR if name == wrong else 0):
            run(name)
        write(laptop, f"After the {name}.", "session")
    read(laptop)
    time.sleep(0.01)
    write(laptop, "Later.", "session")
    read(laptop)
    assert laptop.said("session") == ("After the resume. Later." if wrong == "pause" else "Later.")


def test_a_pause_leaves_history_that_is_read_during_it(laptop):
    session = write(laptop, "Long before.", off=-YEAR)
    run("pause")
    laptop.call("ingest", paths=list(map(str, laptop.root.glob(".claude/projects/*/*.jsonl"))), wait=True)
    assert laptop.said(session) == "Long before."


@pytest.mark.parametrize("how", ["project", "session", "ids"])
def test_a_forget_made_with_the_clock_ahead_leaves_what_is_said_later(laptop, desktop, how):
    session = write(laptop, OLD)
    read(laptop)
    with clock_off(laptop, YEAR):
        laptop.forget({"project": laptop.shop, "session": session, "ids": laptop.memories.select()[0].id}[how], how=how)
    write(laptop, OLD, session)
    unread = write(laptop, OLD, session if how == "session" else None, off=-86400)
    read(laptop)
    settle(laptop, desktop)
    assert laptop.said(session) == OLD
    assert unread == session or not laptop.said(unread)
    assert laptop.active() == desktop.active() == [OLD]


def test_a_clock_that_was_behind_for_a_while_does_not_weaken_a_forget(laptop):
    laptop.forget(laptop.shop, how="project")
    with time_machine.travel(time.time() - YEAR):
        assert laptop.said(laptop.converse("shop", NEW)) == NEW
    history = write(laptop, OLD, off=-86400)
    read(laptop)
    assert not laptop.said(history)
