"""What each dream did and why, and the links that it drew between memories."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import orjson

from memshare.store.database import DREAM_REVISION, Database
from memshare.store.sqlite import LIST, as_list

DONE, QUIET, PROPOSED, REJECTED, UNDONE = "done", "quiet", "proposed", "rejected", "undone"
ACCEPTED = "accepted"  # Of a proposal. The dream after it made its changes.
_KEPT = 366
_PROPOSAL_REPORTED = "told_of_proposal"


class Dream(NamedTuple):
    number: int
    time: float
    phases: str  # Names, with spaces between.
    outcome: str
    # Its changes are the events after `revision`, up to `last_event`.
    revision: int
    last_event: int


class Note(NamedTuple):
    """A line of the diary. It is erased when anything that it is about is forgotten."""

    kind: str
    text: str
    about: tuple[str, ...] = ()  # Ids of memories and sessions. For a change, the changed memory is first.


class Links(NamedTuple):
    concepts: list[str]
    related: list[str]


def select(database: Database, condition: str = "1", *parameters: object) -> list[Dream]:
    """Return the dreams that meet an SQL condition, newest first."""
    return database.rows(Dream, "dreams", f"{condition} ORDER BY number DESC", *parameters)


def get(database: Database, number: int) -> Dream | None:
    return database.row(Dream, "dreams", "number = ?", number)


def last_undoable(database: Database) -> Dream | None:
    return next(iter(select(database, "outcome = ? AND last_event > revision", DONE)), None)


def with_entries(database: Database) -> list[Dream]:
    """Return the dreams that have an entry in the diary, newest first."""
    return select(database, "outcome != ?", QUIET)


def last(database: Database, phase: str = "") -> Dream | None:
    return next((dream for dream in select(database) if not phase or phase in dream.phases.split()), None)


def has_unreported_proposal(database: Database) -> bool:
    """Is a dream being held back? For a series of held dreams, only the first call returns True."""
    is_held = database.column("SELECT outcome FROM dreams ORDER BY number DESC LIMIT 1") == [PROPOSED]
    if is_held == bool(database.get(_PROPOSAL_REPORTED)):
        return False
    database.put(_PROPOSAL_REPORTED, is_held)
    return is_held


def save(database: Database, dream: Dream, notes: Iterable[Note]) -> None:
    database.insert("dreams", [dream._asdict() | {"number": None}])
    number = database.value("SELECT last_insert_rowid()")
    database.insert("dream_notes", [note._asdict() | {"dream": number, "about": as_list(note.about)} for note in notes])
    database.run("DELETE FROM dreams WHERE number <= ?", number - _KEPT)
    database.run("DELETE FROM dream_notes WHERE dream <= ?", number - _KEPT)
    _bump_revision(database)


def set_outcome(database: Database, dream: Dream, outcome: str) -> None:
    database.run("UPDATE dreams SET outcome = ? WHERE number = ?", outcome, dream.number)
    _bump_revision(database)


def notes_of(database: Database, dream: Dream) -> list[Note]:
    rows = database.run("SELECT kind, text, about FROM dream_notes WHERE dream = ? ORDER BY rowid", dream.number)
    return [Note(kind, text, tuple(orjson.loads(about))) for kind, text, about in rows]


def all_notes(database: Database) -> list[tuple[int, float, str, list[str]]]:
    """Return the row of each note, the time of its dream, its text, and the ids that it is about."""
    rows = database.run("SELECT dream_notes.rowid, time, text, about FROM dream_notes JOIN dreams ON number = dream")
    return [(row, moment, text, orjson.loads(about)) for row, moment, text, about in rows]


def erase(database: Database, rows: Iterable[int]) -> None:
    database.run(f"DELETE FROM dream_notes WHERE rowid IN {LIST}", as_list(rows))
    _bump_revision(database)


def links(database: Database, memory: str | None = None) -> dict[str, Links]:
    rows = database.run("SELECT memory, concepts, related FROM links WHERE ?1 IS NULL OR memory = ?1", memory)
    return {memory: Links(orjson.loads(concepts), orjson.loads(related)) for memory, concepts, related in rows}


def save_links(database: Database, changed: Mapping[str, Links]) -> None:
    rows = [(memory, as_list(concepts), as_list(related)) for memory, (concepts, related) in changed.items()]
    database.run_many("REPLACE INTO links (memory, concepts, related) VALUES (?, ?, ?)", rows)


def _bump_revision(database: Database) -> None:
    database.put(DREAM_REVISION, int(str(database.get(DREAM_REVISION) or 0)) + 1)
