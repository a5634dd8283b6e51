"""Copies of memory.db, taken daily and before a dream changes it."""

import os
import sqlite3
import time
from contextlib import closing, suppress
from datetime import UTC, datetime
from pathlib import Path

from memshare.home import Home
from memshare.store import recall_log
from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list

_KEPT = 5


def of(home: Home) -> list[Path]:
    """Return the backups, oldest first."""
    return sorted(home.backups.glob("memory-*.db"))


def is_due(home: Home, database: Database) -> bool:
    """Tell whether a memory has changed since a backup that is a day old. A new store's first hour needs none."""
    last, now = max((path.stat().st_mtime for path in of(home)), default=0), time.time()
    changed = "SELECT 1 FROM memory_events WHERE time BETWEEN ? AND ? LIMIT 1"
    return now - last > 86400 and bool(database.value(changed, last, now - 3600))


def take(home: Home, database: Database) -> None:
    home.backups.mkdir(parents=True, exist_ok=True)
    draft = home.backups / "draft"
    draft.unlink(missing_ok=True)
    database.run("VACUUM INTO ?", str(draft))
    draft.rename(home.backups / f"memory-{datetime.fromtimestamp(time.time(), UTC):%Y%m%dT%H%M%S.%fZ}.db")
    for old in of(home)[:-_KEPT]:
        old.unlink()


def drop_expired_prompts(home: Home, database: Database) -> None:
    """Delete from each backup the old prompts that the recall log no longer has."""
    oldest = time.time() - recall_log.KEPT_DAYS * 86400
    marked = as_list(database.column("SELECT time FROM recalls WHERE time < ?", oldest))
    for path in of(home):
        taken = path.stat()
        with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(path, isolation_level=None)) as backup:
            if backup.execute(f"DELETE FROM recalls WHERE time < ? AND time NOT IN {LIST}", (oldest, marked)).rowcount:
                backup.execute("VACUUM")
        os.utime(path, ns=(taken.st_atime_ns, taken.st_mtime_ns))  # The file's time says when the backup was taken.


def drop_all(home: Home) -> bool:
    """Delete the backups, and return whether there were any."""
    taken = of(home)
    for path in (*taken, *home.backups.glob("draft")):
        path.unlink()
    return bool(taken)
