"""Put what was said into the session files, once, whichever agent it was said to.

The session file is written first and the reader's cursor second. After a crash between the two, `recover` lists the
lines that were written, and reading them again changes nothing.
"""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from memshare.capture import forgetting, session_files
from memshare.capture.entry import Entry
from memshare.capture.session_files import Header
from memshare.home import Home
from memshare.privacy import ledger
from memshare.privacy.clean import clean
from memshare.privacy.private_words import PrivateWords
from memshare.projects import projects
from memshare.store import links, sessions
from memshare.store.database import Database
from memshare.store.sessions import Session

_ROUNDING_SECONDS = 0.001  # A session file has times to the millisecond.


class Archive:
    def __init__(self, home: Home, database: Database) -> None:
        self._home = home
        self._database = database
        self._stored_ids = cache(lambda id: {entry.id for entry in self.entries(id) if entry.text.strip()})

    def write(
        self, agent: str, session: str, project: str, entries: Iterable[Entry], are_copies: bool = False
    ) -> list[Session]:
        """Append the new entries, cleaned and without what was forgotten. Return the session if it has grown.

        `project` is the one in which the session started. Copies come from another machine's session file.
        """
        path = self._home.session_file(agent, session)
        self.recover(path)
        forgotten = ledger.read(self._home.forgotten).forgotten
        start = stored.project if (stored := sessions.get(self._database, session)) else project
        names = cache(lambda id: self._names(id, are_copies))
        kept = {}
        for entry in (entry for entry in entries if not self.has_seen(entry)):
            if entry.kind == "rewind" and entry.text.strip():  # It has only ids, which can look like secrets.
                kept[entry.id] = entry
                continue
            # A forget's offsets count in the text as it was first stored, so a copy keeps its length if it can.
            original = entry if are_copies else replace(entry, text=clean(entry.text))
            places = {session, *names(start), *names(project), *names(entry.project or start)}
            left, _ = forgetting.cut(original, forgotten.without_phrases if are_copies else forgotten, places)
            if are_copies and (cleaned := clean(left.text)) != left.text.strip():
                left = replace(left, text=cleaned)
            if left.text.strip():
                kept[entry.id] = left
        if not kept:
            return []
        if not path.exists():
            self._take_placeholder(agent, path)
        size = session_files.append(path, Header(session, start), list(kept.values()), self._known_size(path))
        with self._database.transaction():
            self._record_projects(session, start, kept.values())
        return [Session(session, agent, start, size, time.time())]

    def entries(self, session: str) -> list[Entry]:
        """Return what is stored of a session. A message that was forgotten has only spaces."""
        path = self._home.session_file(sessions.agent_of(self._database, session), session)
        return [line.entry for line in session_files.read(path)] if path.exists() else []

    def private_words(self, session: str) -> PrivateWords:
        return PrivateWords(self._database, session, lambda: (entry.text for entry in self.entries(session)))

    def has_seen(self, entry: Entry) -> bool:
        return sessions.has_seen(self._database, entry.id)

    def was_left_out(self, entry: Entry) -> bool:
        """Tell whether a message was seen before, and either not kept or since forgotten."""
        holders = sessions.holding(self._database, entry.id) if entry.text.strip() else []
        return bool(holders) and not any(entry.id in self._stored_ids(session) for session in holders)

    def record_seen(self, session: str, seen: Sequence[Entry], written: Iterable[Session]) -> None:
        """Record entries as seen, in the transaction that moves the cursor. One not kept now is never stored later."""
        sessions.add_messages(self._database, session, (entry.id for entry in seen))
        for each in written:
            sessions.save(self._database, each)

    def recover(self, path: Path) -> None:
        """Record in memory.db the lines of a session file that it does not know of yet."""
        size = self._known_size(path)
        if not path.exists() or path.stat().st_size <= size:
            return
        end = session_files.cut_torn_line(path, size)
        if header := session_files.read_header(path):
            entries = [line.entry for line in session_files.read(path, size)]
            written = Session(header.session, path.parent.parent.name, header.project, end, time.time())
            with self._database.transaction():
                self.record_seen(header.session, entries, [written])
                self._record_projects(header.session, header.project, entries)

    def _names(self, project: str, is_for_copies: bool) -> tuple[str, ...]:
        """Return the ids by which a forget can name the project. Its former remotes count only for this machine."""
        former = () if is_for_copies else projects.named(self._database, project).aliases
        return *projects.names(self._database, project), *former

    def _record_projects(self, session: str, start: str, entries: Iterable[Entry]) -> None:
        """Record which of the stored entries belong to a repository below the project in which the session started."""
        below = [entry for entry in entries if entry.project not in ("", start)]
        sessions.add_messages(self._database, session, (entry.id for entry in below))
        sessions.set_projects(self._database, session, {entry.id: entry.project for entry in below})
        for entry in below:
            links.add_visit(self._database, start, entry.project, entry.time + _ROUNDING_SECONDS)

    def _known_size(self, path: Path) -> int:
        return stored.size if (stored := sessions.get(self._database, path.stem)) else 0

    def _take_placeholder(self, agent: str, path: Path) -> None:
        """Start the file from an empty one that a host has seen already, if any host keeps such files ready."""
        if placeholder := min(self._home.placeholders.glob(f"{agent}-*.jsonl"), default=None):
            path.parent.mkdir(parents=True, exist_ok=True)
            placeholder.rename(path)
