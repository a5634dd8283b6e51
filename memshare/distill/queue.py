"""Track which lines of the session files have been distilled, and by which reader."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from memshare.capture import authors, session_files
from memshare.capture.entry import PROGRAM, SPOKEN, Entry
from memshare.home import Home
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.store import distill_queue, sessions
from memshare.store.database import Database
from memshare.store.distill_queue import QueuedLine, Work

# A line is waiting for each reader above the last one that read it.
RULES, LLM = 1, 2
RECENT_DAYS = 14  # Older text goes to an LLM only when the user asks.
LINES_AT_ONCE = 1000
_CONTEXT_LINES = 8


@dataclass(frozen=True)
class Batch:
    """A run of one session's lines in one project, held as offsets. `read` gets their text."""

    work: Work
    path: Path
    project: Project
    starts: list[int]
    failures: int

    @property
    def session(self) -> str:
        return self.work.session

    def read(self) -> dict[int, Entry]:
        """Return what was said, by offset, without what was forgotten or rewound.

        Of the user's messages, only those that a program wrote have a `via`.
        """
        starts = set(self.starts)
        lines = list(session_files.read(self.path)) if starts and self.path.exists() else []
        rewound = {id for line in lines if line.entry.kind == "rewind" for id in line.entry.text.split()}
        scripted = authors.scripted([line.entry for line in lines])
        return {
            start: replace(entry, via=PROGRAM if entry in scripted else "") if entry.kind == "user" else entry
            for entry, start, _ in lines
            if start in starts and entry.kind in SPOKEN and entry.text.strip() and entry.id not in rewound
        }


class Queue:
    def __init__(self, home: Home, database: Database) -> None:
        self._home = home
        self._database = database

    def fill(self) -> None:
        """Queue the lines that were captured since the last time."""
        for session, agent in distill_queue.unlisted(self._database).items():
            self.add_read(agent, session, {})

    def add_read(self, agent: str, session: str, readers: Mapping[str, int]) -> None:
        """Queue a session's new lines. `readers` says what read each message on the machine that it came from."""
        path = self._home.session_file(agent, session)
        lines = session_files.read(path, distill_queue.listed_size(self._database, session)) if path.exists() else ()
        rows = [
            QueuedLine(session, start, end, entry.time, readers.get(entry.id, 0), entry.project)
            for entry, start, end in lines
        ]
        distill_queue.add(self._database, rows)

    def batch(self, work: Work, reader: int, since: float, until: float) -> Batch:
        lines = distill_queue.waiting_lines(self._database, work, reader, since, until)
        path = self._home.session_file(sessions.agent_of(self._database, work.session), work.session)
        project = projects.named(self._database, work.project)
        return Batch(work, path, project, [line.start for line in lines], lines[0].failures if lines else 0)

    def before(self, batch: Batch) -> list[Entry]:
        starts = distill_queue.starts_before(self._database, batch.work, batch.starts[0], _CONTEXT_LINES)
        return list(replace(batch, starts=starts).read().values())
