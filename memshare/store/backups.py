"""Copies of memory.db, taken before a dream changes it."""

import shutil
import time
from datetime import UTC, datetime

from memshare.home import Home
from memshare.store.database import Database

_KEPT = 5


def take(home: Home, database: Database) -> None:
    home.backups.mkdir(parents=True, exist_ok=True)
    draft = home.backups / "draft"
    draft.unlink(missing_ok=True)
    database.run("VACUUM INTO ?", str(draft))
    draft.rename(home.backups / f"memory-{datetime.fromtimestamp(time.time(), UTC):%Y%m%dT%H%M%S.%fZ}.db")
    for old in sorted(home.backups.glob("memory-*.db"))[:-_KEPT]:
        old.unlink()


def drop_all(home: Home) -> bool:
    """Return whether there were any."""
    if had_any := home.backups.exists():
        shutil.rmtree(home.backups)
    return had_any
