"""Each line of the session files, and what has distilled it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list

_LISTED = "coalesce((SELECT stop FROM distill_queue WHERE session = id ORDER BY start DESC LIMIT 1), 0)"


class Work(NamedTuple):
    """What one session did in one project."""

    session: str
    project: str


class QueuedLine(NamedTuple):
    session: str
    start: int
    stop: int
    time: float
    reader: int  # What has distilled it, or 0 if nothing has. See distill.queue.
    project: str
    failures: int = 0


def add(database: Database, lines: Iterable[QueuedLine]) -> None:
    with database.transaction():
        database.insert("distill_queue", [line._asdict() for line in lines], "IGNORE")


def listed_size(database: Database, session: str) -> int:
    return int(database.value("SELECT max(stop) FROM distill_queue WHERE session = ?", session) or 0)


def unlisted(database: Database) -> dict[str, str]:
    """Return the agent of each session that has lines which are not listed yet."""
    return dict(database.run(f"SELECT id, agent FROM sessions WHERE size > {_LISTED}"))


def waiting(database: Database, reader: int, since: float, until: float) -> list[Work]:
    """Return the work that has lines to distill, newest first. What has failed goes last, to hold up nothing else."""
    select = "SELECT session, project FROM distill_queue WHERE reader < ? AND time >= ? AND time < ? GROUP BY 1, 2"
    rows = database.run(f"{select} ORDER BY max(failures), max(time) DESC", reader, since, until)
    return list(map(Work._make, rows))


def waiting_lines(database: Database, work: Work, reader: int, since: float, until: float) -> list[QueuedLine]:
    condition = "session = ? AND project = ? AND +reader < ? AND time >= ? AND time < ? ORDER BY start"
    return database.rows(QueuedLine, "distill_queue", condition, *work, reader, since, until)


def starts_before(database: Database, work: Work, start: int, limit: int) -> list[int]:
    select = (
        "SELECT start FROM distill_queue WHERE session = ? AND project = ? AND start < ? ORDER BY start DESC LIMIT ?"
    )
    return database.column(select, *work, start, limit)[::-1]


def readers(database: Database, session: str) -> dict[int, int]:
    return dict(database.run("SELECT start, reader FROM distill_queue WHERE session = ?", session))


def mark_read(database: Database, session: str, starts: Sequence[int], reader: int) -> None:
    update = f"UPDATE distill_queue SET reader = max(reader, ?), failures = 0 WHERE session = ? AND start IN {LIST}"
    database.run(update, reader, session, as_list(starts))


def mark_failed(database: Database, session: str, starts: Sequence[int]) -> None:
    update = f"UPDATE distill_queue SET failures = failures + 1 WHERE session = ? AND start IN {LIST}"
    database.run(update, session, as_list(starts))
