"""Copy what is new in a Claude Code transcript to its session file."""

import os
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import astuple, dataclass, replace
from pathlib import Path
from typing import BinaryIO

from memshare import layout
from memshare.capture import claude_code, ledger, projects
from memshare.capture.archive import Archive, Written
from memshare.capture.entry import Entry
from memshare.home import Home
from memshare.store.database import Database

LONGEST_LINE = 32 << 20
_BYTES_PER_STEP = 2 << 20
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")

# For a session, a function that takes out of a reply what only repeats OpenClaw's memory.
OwnWords = Callable[[str], Callable[[str], str]]


@dataclass
class _Cursor:
    path: str
    inode: int
    size: int
    offset: int
    session: str
    folder: str
    muted: bool
    skipped_lines: int


class Transcripts:
    def __init__(self, home: Home, database: Database, own_words: OwnWords = lambda _: str) -> None:
        self._own_words = own_words
        self._home = home
        self._database = database
        self._archive = Archive(home, database)

    def register(self, paths: Sequence[Path]) -> None:
        with self._database.transaction():
            self._database.run_many("INSERT OR IGNORE INTO transcripts (path) VALUES (?)", [(str(p),) for p in paths])

    def registered(self) -> list[Path]:
        return [Path(path) for path in self._database.column("SELECT path FROM transcripts")]

    def registered_in(self, folder: Path) -> list[Path]:
        select = "SELECT path FROM transcripts WHERE path > ? AND path < ?"
        return [Path(path) for path in self._database.column(select, f"{folder}/", f"{folder}0")]  # "0" follows "/".

    def has_unread(self, path: Path) -> bool:
        try:
            status = path.stat()
        except OSError:
            return False
        seen = self._database.run("SELECT inode, size FROM transcripts WHERE path = ?", str(path))
        return path.is_file() and os.access(path, os.R_OK) and seen != [(status.st_ino, status.st_size)]

    def read_some(self, path: Path, exclusions: Sequence[str]) -> str:
        """Read the next few megabytes, so that one huge file holds up nothing else. Return the session."""
        self.register([path])
        cursor = _Cursor(*self._database.run("SELECT * FROM transcripts WHERE path = ?", str(path))[0])
        status = path.stat()
        with path.open("rb") as file:
            if status.st_ino != cursor.inode or not _is_between_lines(file, cursor.offset):
                cursor = _Cursor(cursor.path, status.st_ino, 0, 0, "", "", False, 0)
            entries = list(_read_entries(file, cursor))
        if entries and not cursor.session:
            cursor.session = layout.file_name(
                path.stem if _UUID.fullmatch(path.stem) else entries[0].session or path.stem
            )
        cursor.folder = cursor.folder or next((entry.folder for entry in entries if entry.folder), "")
        written = self._store(cursor, entries, exclusions) if entries else None
        with self._database.transaction():
            self._archive.note(cursor.session, entries, written)
            self._database.run("REPLACE INTO transcripts VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *astuple(cursor))
        return cursor.session

    def _store(self, cursor: _Cursor, entries: list[Entry], exclusions: Sequence[str]) -> Written | None:
        project = projects.resolve(self._database, cursor.folder or str(Path(cursor.path).parent))
        if self._home.is_disabled(cursor.session) or project.is_excluded(exclusions):
            return None
        allowed = self._allowed(cursor, entries, exclusions)
        return self._archive.write(claude_code.AGENT, cursor.session, project.ids, allowed)

    def _allowed(self, cursor: _Cursor, entries: list[Entry], exclusions: Sequence[str]) -> Iterator[Entry]:
        record = ledger.read(self._home.forgotten)
        # The shell's `cd` can take a session into an excluded project.
        visited = {entry.folder for entry in entries if entry.folder} if exclusions else set()
        excluded = {folder for folder in visited if projects.resolve(self._database, folder).is_excluded(exclusions)}
        own_words = self._own_words(cursor.session)
        for entry in entries:
            is_hidden = record.was_paused_at(entry.time) or entry.folder in excluded
            if entry.kind in ("user", "hush"):
                cursor.muted = is_hidden or entry.kind == "hush"  # The answer would give a hidden prompt away.
            if not (is_hidden or cursor.muted):
                yield replace(entry, text=own_words(entry.text)) if entry.kind == "assistant" else entry


def _is_between_lines(file: BinaryIO, offset: int) -> bool:
    """If not, the file was cut and written again. A last line is read before its line end has come."""
    file.seek(max(0, offset - 1))
    around = file.read(2)
    return offset == 0 or around == b"}" or b"\n" in around or b"\r" in around


def _read_entries(file: BinaryIO, cursor: _Cursor) -> Iterator[Entry]:
    stop = file.seek(cursor.offset) + _BYTES_PER_STEP
    cursor.size = cursor.offset
    while cursor.offset < stop and (line := file.readline(LONGEST_LINE)):
        is_too_long = len(line) == LONGEST_LINE
        while is_too_long and not line.endswith(b"\n") and (line := file.readline(LONGEST_LINE)):
            pass
        cursor.size = file.tell()
        try:
            if is_too_long:
                raise claude_code.UnreadableLine
            if line.strip() and (entry := claude_code.read_line(line)):
                yield entry
        except claude_code.UnreadableLine:
            if not line.endswith(b"\n"):
                return  # The client is still writing it.
            cursor.skipped_lines += 1
        cursor.offset = cursor.size
