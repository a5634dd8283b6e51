"""Track which lines of the session files have been distilled, and read those that have not."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import takewhile
from typing import NamedTuple

from memshare.capture import session_files
from memshare.capture.entry import SPOKEN, Entry
from memshare.home import Home
from memshare.storage import Storage
from memshare.store import distill_queue, sessions
from memshare.store.database import Database
from memshare.store.distill_queue import QueuedLine, Work

# A line is waiting for each reader above the last one that read it.
RULES, LLM = 1, 2
RECENT_DAYS = 14  # Older text goes to an LLM only when the user asks.
_LINES_AT_ONCE = 1000


class Line(NamedTuple):
    work: Work
    start: int
    failures: int  # Of the calls that began with it.
    entry: Entry | None  # None if there is nothing to distil: a tool call, or what was forgotten or rewound.


def fill(home: Home, database: Database) -> None:
    """Queue the lines that were captured since the last time."""
    for session, agent in distill_queue.unlisted(database).items():
        add_read(home, database, agent, session, {})


def add_read(home: Home, database: Database, agent: str, session: str, readers: Mapping[str, int]) -> None:
    """Queue a session's new lines. `readers` says what read each message on the machine that it came from."""
    path = home.session_file(agent, session)
    lines = session_files.read(path, distill_queue.listed_size(database, session)) if path.exists() else ()
    rows = [
        QueuedLine(session, start, end, entry.time, readers.get(entry.id, 0), entry.project)
        for entry, start, end in lines
    ]
    distill_queue.add(database, rows)


def waiting(storage: Storage, work: Work, reader: int, since: float) -> Iterator[list[Line]]:
    """Yield the lines that wait for a reader, some at a time. Those that are not indexed yet wait for the next run."""
    after = -1
    while True:
        indexed = storage.catalog.cursor(work.session)
        queued = distill_queue.waiting_lines(storage.database, work, reader, since, after, indexed, _LINES_AT_ONCE)
        said = read(storage, work.session, [line.start for line in queued])
        if not storage.catalog.turns.has_user_prompt(work.session):  # A script's run holds nothing of the user's.
            said = {}
        if not queued or storage.catalog.cursor(work.session) < indexed:  # The index may be rebuilt at any time.
            return
        yield [Line(work, line.start, line.failures, said.get(line.start)) for line in queued]
        after = queued[-1].start


def read(storage: Storage, session: str, starts: Sequence[int]) -> dict[int, Entry]:
    """Return what was said in these lines of a session, by offset, without what was forgotten or rewound."""
    path, wanted = storage.home.session_file(sessions.agent_of(storage.database, session), session), set(starts)
    lines = session_files.read(path, starts[0]) if starts and path.exists() else ()
    spoken = {
        start: entry
        for entry, start, _ in takewhile(lambda line: line.start <= starts[-1], lines)
        if start in wanted and entry.kind in SPOKEN
    }
    indexed = _indexed(storage, list(spoken.values()))
    return {start: entry for start, entry in spoken.items() if entry.id in indexed}


def is_current(storage: Storage, lines: Sequence[Line]) -> bool:
    """Return whether none of the lines was rewound since it was read."""
    said = entries(lines)
    return _indexed(storage, said).issuperset(entry.id for entry in said)


def entries(lines: Sequence[Line]) -> list[Entry]:
    return [line.entry for line in lines if line.entry]


def by_work(lines: Sequence[Line]) -> dict[Work, list[Line]]:
    groups: dict[Work, list[Line]] = {}
    for line in lines:
        groups.setdefault(line.work, []).append(line)
    return groups


def mark_read(database: Database, lines: Sequence[Line], reader: int) -> None:
    for work, own in by_work(lines).items():
        distill_queue.mark_read(database, work.session, [line.start for line in own], reader)


def mark_failed(database: Database, lines: Sequence[Line]) -> None:
    """Count a failed call against the first line of each session in it."""
    for work, own in by_work(lines).items():
        distill_queue.mark_failed(database, work.session, own[0].start)


def _indexed(storage: Storage, said: Sequence[Entry]) -> set[str]:
    """Return the ids of the messages that are in the index. A rewind or a forget takes a message out of it."""
    return {row.message for row in storage.catalog.of_messages(entry.id for entry in said)}
