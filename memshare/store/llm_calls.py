"""The calls that were made to language models."""

import time
from collections.abc import Sequence

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list


def add(database: Database, backend: str, purpose: str, characters: int) -> int:
    """Record a call and return its number. Do so before the call, so that repeated crashes cannot exceed the cap."""
    insert = "INSERT INTO model_calls (time, backend, purpose, characters, is_answered) VALUES (?, ?, ?, ?, 0)"
    return int(database.value(f"{insert} RETURNING rowid", time.time(), backend, purpose, characters))


def mark_answered(database: Database, call: int, characters: int) -> None:
    database.run("UPDATE model_calls SET is_answered = 1, answer_characters = ? WHERE rowid = ?", characters, call)


def record_tokens(database: Database, call: int, tokens: int | None) -> None:
    database.run("UPDATE model_calls SET tokens = ? WHERE rowid = ?", tokens, call)


def costs(database: Database, start: float, end: float) -> list[tuple[int | None, int]]:
    """Return each call's tokens, if they were reported, and the characters sent and received, if it was answered."""
    columns = "tokens, is_answered * (characters + answer_characters)"
    return database.run(f"SELECT {columns} FROM model_calls WHERE time >= ? AND time < ?", start, end)


def sizes(database: Database, start: float, end: float, purposes: Sequence[str] | None = None) -> list[int]:
    """Return the characters sent in each call of the span, for these purposes or for any."""
    select = f"SELECT characters FROM model_calls WHERE time >= ? AND time < ? AND (? OR purpose IN {LIST})"
    return database.column(select, start, end, purposes is None, as_list(purposes or ()))


def has_login_answered(database: Database) -> bool:
    return bool(database.value("SELECT 1 FROM model_calls WHERE backend != 'openai' AND is_answered"))
