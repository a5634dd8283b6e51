"""Follow Copilot's transcripts in the server: those that a hook or a command has named, while Copilot is connected."""

from dataclasses import replace
from pathlib import Path
from typing import cast

from memshare.capture.archive import Archive
from memshare.capture.entry import Entry, rewound_ids
from memshare.hook import layout
from memshare.hosts.copilot.events import EventParser
from memshare.hosts.following import Batch, LineFollower
from memshare.hosts.transcripts import Parser
from memshare.store.cursors import FileCursor


class EventReader(LineFollower):
    def _parser(self, path: Path) -> Parser:
        return EventParser(path, (_line_of(entry) for entry in self._undoable(self._session_of(path))))

    def _session_of(self, path: Path) -> str:
        return layout.file_name(path.parent.name)

    def _read(self, path: Path, cursor: FileCursor) -> Batch:
        cursor, entries = super()._read(path, cursor)
        parser = cast(EventParser, self._open[path].parser)
        # A fork has a copy of its parent's turns. If the parent is switched off, they are only noted as seen.
        off = set(filter(self._storage.home.is_disabled, {entry.session for entry in entries}))
        entries = [replace(entry, text="") if entry.session in off else entry for entry in entries]
        is_whole = cursor.size and not cursor.skipped_lines
        return Batch(cursor, entries + (self._rewind(parser) if is_whole and parser.missing else []))

    def _rewind(self, parser: EventParser) -> list[Entry]:
        """Name the stored entries that the user took back. Copilot deletes their lines, and goes on without them."""
        missing = [entry for entry in self._undoable(parser.session) if _line_of(entry) in parser.missing]
        parser.missing = set(map(_line_of, missing))
        gone = [entry.id for entry in missing if entry.time < parser.time]  # A file that was cut short does not go on.
        return [Entry(f"{gone[0]}:rewind", "rewind", " ".join(gone), parser.time)] if gone else []

    def _undoable(self, session: str) -> list[Entry]:
        stored = Archive(self._storage.home, self._database).entries(session)
        undone = rewound_ids(stored)
        return [entry for entry in stored if entry.kind not in ("rewind", "command", "pr") and entry.id not in undone]


def _line_of(entry: Entry) -> str:
    return entry.id.partition(":")[0]
