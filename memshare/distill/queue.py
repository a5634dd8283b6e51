"""Track which lines of the session files have been distilled, and by which reader."""

from collections.abc import Mapping, Sequence
from itertools import takewhile

from memshare.capture import session_files
from memshare.capture.entry import SPOKEN, Entry
from memshare.home import Home
from memshare.storage import Storage
from memshare.store import distill_queue, sessions
from memshare.store.database import Database
from memshare.store.distill_queue import QueuedLine

# A line is waiting for each reader above the last one that read it.
RULES, LLM = 1, 2
RECENT_DAYS = 14  # Older text goes to an LLM only when the user asks.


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


def read(storage: Storage, session: str, starts: Sequence[int]) -> dict[int, Entry]:
    """Return what was said in these lines of a session, by offset, without what was forgotten or rewound."""
    path, wanted = storage.home.session_file(sessions.agent_of(storage.database, session), session), set(starts)
    lines = session_files.read(path, starts[0]) if starts and path.exists() else ()
    said = {
        start: entry for entry, start, _ in takewhile(lambda line: line.start <= starts[-1], lines) if start in wanted
    }
    spoken = {start: entry for start, entry in said.items() if entry.kind in SPOKEN and entry.text.strip()}
    indexed = {row.message for row in storage.catalog.of_messages(entry.id for entry in spoken.values())}
    return {start: entry for start, entry in spoken.items() if entry.id in indexed}
