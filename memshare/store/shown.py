"""What each session has been shown since its context was last emptied."""

import sqlite3
import time
from collections.abc import Collection
from contextlib import suppress

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list


def ids(database: Database, session: str) -> set[str]:
    return set(database.column("SELECT item FROM shown WHERE session = ?", session))


def at_start(session: str) -> str:
    """Return the name under which the lines that a session was given at its last start are listed once more."""
    return f"{session} start"


def add(database: Database, session: str, items: Collection[str]) -> None:
    rows = [{"session": session, "item": id, "time": time.time()} for id in items]
    # A prompt must not wait for a lock. At worst a line is shown twice.
    with suppress(sqlite3.OperationalError), database.transaction(wait_seconds=0.2):
        database.insert("shown", rows, "IGNORE")


def reset(database: Database, session: str, moment: float) -> None:
    with database.transaction():
        database.run("DELETE FROM shown WHERE session IN (?, ?)", session, at_start(session))
        database.insert("context_resets", [{"session": session, "time": moment}], "REPLACE")


def last_reset(database: Database, session: str) -> float:
    return float(database.value("SELECT time FROM context_resets WHERE session = ?", session) or 0)


def remove(database: Database, session: str, items: Collection[str]) -> None:
    if items:  # Even a statement that deletes nothing waits for the write lock.
        database.run(f"DELETE FROM shown WHERE session = ? AND item IN {LIST}", session, as_list(items))
