"""What a host was given from others' conversations: in blocks and by tools (`loans`), and as published rows."""

import time
from collections.abc import Iterable, Mapping

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list


def add(database: Database, session: str, is_private: Mapping[str, bool]) -> None:
    """Record items by their ids. One is private if it belongs to a project."""
    rows = [{"item": id, "session": session, "time": time.time(), "is_private": is_private[id]} for id in is_private]
    with database.transaction(wait_seconds=0.4):
        database.insert("loans", rows)


def had_private(database: Database, session: str, after: float, until: float) -> bool:
    select = "SELECT 1 FROM loans WHERE session = ? AND time > ? AND time <= ? AND is_private"
    return bool(database.value(select, session, after, until))


def ids(database: Database) -> list[str]:
    return database.column("SELECT item FROM loans UNION SELECT memory FROM published")


def to_session(database: Database, session: str) -> list[str]:
    return database.column("SELECT item FROM loans WHERE session = ?", session)


def published(database: Database) -> dict[str, str]:
    """Return a hash of each row as it was written, by its memory's id."""
    return dict(database.run("SELECT memory, content FROM published"))


def add_published(database: Database, hashes: Mapping[str, str]) -> None:
    database.insert("published", [{"memory": id, "content": hash} for id, hash in hashes.items()], "REPLACE")


def drop_published(database: Database, memories: Iterable[str]) -> None:
    database.run(f"DELETE FROM published WHERE memory IN {LIST}", as_list(memories))
