"""The daily cap on language model calls, and backing off when they fail."""

import time
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import NamedTuple

import orjson

from memshare.store.database import BACK_OFF, Database

_FIRST_WAIT_SECONDS = 900
_LONGEST_WAIT_SECONDS = 8 * 3600


class Spend(NamedTuple):
    calls: int
    characters: int


@dataclass(frozen=True)
class BackOff:
    cause: str
    failures: int
    until: float
    was_told: bool


def today(database: Database) -> Spend:
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    [(calls, characters)] = database.run(
        "SELECT count(*), total(characters) FROM model_calls WHERE time >= ?", midnight
    )
    return Spend(calls, int(characters))


def note_call(database: Database, backend: str, characters: int) -> int:
    """Before the call is made, so that crashing over and over cannot pass the cap."""
    insert = "INSERT INTO model_calls VALUES (?, ?, ?, 0) RETURNING rowid"
    return int(database.value(insert, time.time(), backend, characters))


def note_answer(database: Database, call: int) -> None:
    database.run("UPDATE model_calls SET is_answered = 1 WHERE rowid = ?", call)
    clear_back_off(database)


def has_answered(database: Database, backend: str) -> bool:
    return bool(database.value("SELECT 1 FROM model_calls WHERE backend = ? AND is_answered", backend))


def back_off(database: Database) -> BackOff | None:
    stored = database.get(BACK_OFF)
    return BackOff(**orjson.loads(str(stored))) if stored else None


def note_failure(database: Database, cause: str) -> None:
    last = back_off(database) or BackOff(cause, 0, 0, False)
    wait = min(_FIRST_WAIT_SECONDS << min(last.failures, 10), _LONGEST_WAIT_SECONDS)
    _save(database, BackOff(cause, last.failures + 1, time.time() + wait, last.was_told and last.cause == cause))


def untold_failure(database: Database) -> str | None:
    """The cause of a run of failures, the first time that it is asked for."""
    last = back_off(database)
    if not last or last.was_told:
        return None
    _save(database, replace(last, was_told=True))
    return last.cause


def clear_back_off(database: Database) -> None:
    if back_off(database):
        database.put(BACK_OFF, None)


def _save(database: Database, value: BackOff) -> None:
    database.put(BACK_OFF, orjson.dumps(asdict(value)).decode())
