"""Follow Claude Code's transcripts in the server."""

import os
import re
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from memshare import files
from memshare.capture.entry import Entry
from memshare.hook import layout
from memshare.hosts.base import LONGEST_LINE, Event, PolicyMaker
from memshare.hosts.claude_code import accounts, auto_memory, channels, transcript_lines
from memshare.hosts.claude_code.actions import Actions
from memshare.hosts.claude_code.transcript_lines import AGENT
from memshare.hosts.following import Follower
from memshare.hosts.transcripts import BYTES_PER_STEP, Batch, is_between_lines, redated
from memshare.privacy.policy import Policy
from memshare.storage import Storage
from memshare.store import cursors
from memshare.store.cursors import FileCursor
from memshare.store.database import INSTALLED

_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class TranscriptReader(Follower):
    agent = AGENT

    def __init__(self, storage: Storage, policy: PolicyMaker) -> None:
        super().__init__(storage, policy)
        self._swept_folders: dict[Path, float] = {}

    def admit(self, event: Event) -> None:
        with suppress(sqlite3.OperationalError):  # The disk is full, say. Without an account, nothing is sent.
            accounts.settle(self._policy({}), event.session, event.folder, Path(event.transcript))

    def mirror_notes(self) -> None:
        auto_memory.update(self._storage.memories, self._policy(None))

    def _read(self, path: Path) -> Batch:
        cursors.register(self._database, [path])
        cursor, inode = cursors.get(self._database, FileCursor, str(path)), path.stat().st_ino
        with path.open("rb") as file:
            if not cursor or inode != cursor.inode or not is_between_lines(file, cursor.cursor):
                cursor = FileCursor(str(path), inode)
            found = [(entry, cursor.cursor) for entry in _read_entries(file, cursor)]
            entries = redated([entry for entry, _ in found], min(time.time(), os.fstat(file.fileno()).st_mtime))
        if entries and not cursor.session:
            name = path.stem if _UUID.fullmatch(path.stem) else entries[0].session or path.stem
            cursor.session = layout.file_name(name)
        cursor.folder = cursor.folder or next((entry.folder for entry in entries if entry.folder), "")
        cursors.save_session(self._database, cursor)  # The policy finds a session's transcript by this.
        if cursor.session:
            accounts.settle(self._policy({}), cursor.session, cursor.folder, path, cursor.cursor)
        return Batch(cursor, entries, [offset for _, offset in found])

    def _credited(self, entries: Sequence[Entry], path: Path, policy: Policy) -> Sequence[Entry]:
        return channels.credit_owner(entries, path, policy.settings)

    def _unreported_beside(self, transcript: Path) -> list[Path]:
        """Register and return the transcripts since the install that no hook reported, as happens during an upgrade."""
        installed, folder = self._database.get(INSTALLED), transcript.parent
        changed = files.modified(folder)
        if not isinstance(installed, float) or self._swept_folders.get(folder) == changed:
            return []
        self._swept_folders[folder] = changed
        known = set(cursors.registered(self._database, folder))
        paths = filter(files.is_utf8, folder.glob("*.jsonl"))
        unreported = [path for path in paths if path not in known and files.modified(path) > installed]
        cursors.register(self._database, unreported)
        return unreported


def _read_entries(file: BinaryIO, cursor: FileCursor) -> Iterator[Entry]:
    stop = file.seek(cursor.cursor) + BYTES_PER_STEP
    cursor.size, actions = cursor.cursor, Actions(file)
    while cursor.cursor < stop and (line := file.readline(LONGEST_LINE)):
        is_too_long = len(line) == LONGEST_LINE
        while is_too_long and not line.endswith(b"\n") and (line := file.readline(LONGEST_LINE)):
            pass
        cursor.size = file.tell()
        try:
            if is_too_long:
                raise transcript_lines.UnreadableLine
            if line.strip():
                record, entry = transcript_lines.parse(line)
                yield from actions.read(record, entry, cursor.cursor)
                if entry:
                    yield entry
        except transcript_lines.UnreadableLine:
            if not line.endswith(b"\n"):
                return  # The client is still writing it.
            cursor.skipped_lines += 1
        cursor.cursor = cursor.size
