"""The hashes of each session's private words. See privacy.private_words. They are never exported or synced."""

from collections.abc import Iterable

from memshare.store.database import Database


def of_session(database: Database, session: str) -> set[bytes]:
    return set(database.column("SELECT hash FROM private_hashes WHERE session = ?", session))


def add(database: Database, session: str, hashes: Iterable[bytes]) -> None:
    with database.transaction():
        database.insert("private_hashes", [{"session": session, "hash": each} for each in sorted(hashes)], "IGNORE")
