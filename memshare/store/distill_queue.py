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


class Waiting(NamedTuple):
    session: str
    project: str
    failures: int

    @property
    def work(self) -> Work:
        return Work(self.session, self.project)


class QueuedLine(NamedTuple):
    session: str
    start: int
    stop: int
    time: float
    reader: int  # What has distilled it, or 0 if nothing has. See distill.queue.
    project: str
    failures: int = 0  # Of the calls that began with it.


def add(database: Database, lines: Iterable[QueuedLine]) -> None:
    with database.transaction():
        database.insert("distill_queue", [line._asdict() for line in lines], "IGNORE")


def listed_size(database: Database, session: str) -> int:
    return int(database.value("SELECT max(stop) FROM distill_queue WHERE session = ?", session) or 0)


def unlisted(database: Database) -> dict[str, str]:
    """Return the agent of each session that has lines which are not listed yet."""
    return dict(database.run(f"SELECT id, agent FROM sessions WHERE size > {_LISTED}"))


def waiting(database: Database, reader: int, since: float) -> list[Waiting]:
    """Return the work that has lines to distil, newest first. What has failed goes last, to hold up nothing else."""
    select = "SELECT session, project, max(failures) FROM distill_queue WHERE reader < ? AND time >= ? GROUP BY 1, 2"
    return list(map(Waiting._make, database.run(f"{select} ORDER BY 3, max(time) DESC", reader, since)))


def waiting_lines(
    database: Database, work: Work, reader: int, since: float, after: int, stop: int, limit: int
) -> list[QueuedLine]:
    """Return the first lines that wait for a reader, of those that start after one offset and end by another."""
    condition = "session = ? AND project = ? AND +reader < ? AND time >= ? AND start > ? AND stop <= ?"
    values = *work, reader, since, after, stop, limit
    return database.rows(QueuedLine, "distill_queue", f"{condition} ORDER BY start LIMIT ?", *values)


def starts_before(database: Database, work: Work, start: int, limit: int) -> list[int]:
    """Return the offsets of the lines before one, without those that have made a call fail."""
    select = "SELECT start FROM distill_queue WHERE session = ? AND project = ? AND start < ? AND NOT failures"
    return database.column(f"{select} ORDER BY start DESC LIMIT ?", *work, start, limit)[::-1]


def readers(database: Database, session: str) -> dict[int, int]:
    return dict(database.run("SELECT start, reader FROM distill_queue WHERE session = ?", session))


def mark_read(database: Database, session: str, starts: Sequence[int], reader: int) -> None:
    update = f"UPDATE distill_queue SET reader = max(reader, ?) WHERE session = ? AND start IN {LIST}"
    database.run(update, reader, session, as_list(starts))


def mark_failed(database: Database, session: str, start: int) -> None:
    database.run("UPDATE distill_queue SET failures = failures + 1 WHERE session = ? AND start = ?", session, start)
