"""Read a rollout, which is Codex's transcript of one thread, a few megabytes at a time."""

import io
import os
import re
import time
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import IO, NamedTuple

import orjson

from memshare.capture.entry import Entry
from memshare.hosts.base import LONGEST_LINE
from memshare.hosts.codex.actions import Json
from memshare.hosts.codex.thread import Thread
from memshare.hosts.transcripts import BYTES_PER_STEP, WRONG_SHAPE, parse_time
from memshare.projects import checkouts

COMPRESSED = ".zst"
_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_RECORD_START = re.compile(rb'(?=\{"timestamp":")')
_FRESH_SECONDS = 30


class Step(NamedTuple):
    entries: list[tuple[Entry, int]]  # Each with the offset of its line.
    skipped: list[int]  # The offsets of the lines that could not be read.
    is_last: bool


class Rollout:
    """A position in a rollout. What a line means depends on those before it, so reading starts at the top."""

    def __init__(self, path: Path) -> None:
        self.path, self.position = path, 0  # In a compressed rollout, offsets count the unpacked bytes.
        self.thread: Thread | None = None
        self._unpacking: IO[bytes] | None = None

    def read(self) -> Step:
        entries: list[tuple[Entry, int]] = []
        skipped: list[int] = []
        stop = self.position + BYTES_PER_STEP
        with self._open() as file:
            while self.position < stop:
                try:
                    line, length = _next_line(file)
                except OSError:
                    if not self._unpacking:
                        raise
                    return Step(entries, [*skipped, self.position], True)  # The rest of it is damaged.
                try:
                    entries += [(entry, self.position) for record in _records(line) for entry in self._entries(record)]
                except WRONG_SHAPE:
                    if not line.endswith(b"\n"):
                        return Step(entries, skipped, True)  # Codex is still writing it.
                    skipped.append(self.position)
                self.position += length
                if not length or (self.thread and self.thread.is_subagent):
                    return Step(entries, skipped, True)
        return Step(entries, skipped, False)

    def _entries(self, record: Json) -> list[Entry]:
        said = parse_time(record["timestamp"])
        if not self.thread:
            self.thread = Thread(record["payload"], said)
        if self.thread.is_subagent:
            return []
        # A rollout names only the branch that it started on. For a line that was just written, git knows better.
        is_fresh = abs(time.time() - said) < _FRESH_SECONDS
        if is_fresh and record["type"] == "event_msg" and (checkout := checkouts.around(Path(self.thread.folder))):
            self.thread.branch = checkout.branch or self.thread.branch
        return self.thread.read(record["type"], record["payload"], said)

    def _open(self) -> IO[bytes] | nullcontext[IO[bytes]]:
        if self.path.suffix == COMPRESSED:
            self._unpacking = self._unpacking or _open(self.path)
            return nullcontext(self._unpacking)
        file = self.path.open("rb")
        file.seek(self.position)
        return file


def thread_id(path: Path) -> str:
    """Return the thread that a rollout's name stands for. Its first line has the last word."""
    return next(iter(_ids(path)), "")


def first_line(path: Path) -> Json:
    """Return what a rollout says about its thread, or nothing if it cannot be read."""
    with suppress(OSError, *WRONG_SHAPE), _open(path) as file:
        return dict(orjson.loads(file.readline(LONGEST_LINE))["payload"])
    return {}


def earlier_ones(path: Path) -> list[Path]:
    """Return the same thread's earlier rollouts, oldest first. Going back to an earlier prompt starts a new one."""
    ids = _ids(path)  # The thread's and, unless it is the first, the rollout's own. They sort by time.
    home = next((folder.parent for folder in path.parents if folder.name in ("sessions", "archived_sessions")), None)
    found = in_home(home, ids[0]) if home and len(ids) > 1 else []
    return sorted((each for each in found if _ids(each)[-1] < ids[-1]), key=_ids)


def rewind(path: Path) -> list[Entry]:
    """Return the entry that names what the user took back by starting this rollout, if they took back anything."""
    undone: list[str] = []
    with suppress(OSError, *WRONG_SHAPE):
        meta = first_line(path)
        base = meta.get("history_base") or {"thread_id": ""}  # Where the part that still counts ends.
        for earlier in (each for each in earlier_ones(path) if _ids(each)[-1] >= base["thread_id"]):
            start = base["end_byte_offset"] if _ids(earlier)[-1] == base["thread_id"] else 0
            reading, is_last = Rollout(earlier), False
            while not is_last:
                entries, _, is_last = reading.read()
                undone += [entry.id for entry, offset in entries if offset >= start]
        if undone:
            return [Entry(f"{_ids(path)[-1]}:rewind", "rewind", " ".join(undone), parse_time(meta["timestamp"]))]
    return []


def in_home(folder: Path, thread: str = "") -> list[Path]:
    """List the rollouts in Codex's home, archived and compressed ones too, or only those of one thread."""
    name = f"rollout-*{thread}*.jsonl" if thread else "rollout-*.jsonl"
    patterns = [f"{place}/{name}{end}" for place in ("sessions/*/*/*", "archived_sessions") for end in ("", COMPRESSED)]
    return [Path(os.path.realpath(path)) for pattern in patterns for path in sorted(folder.glob(pattern))]


def _ids(path: Path) -> list[str]:
    return re.findall(_ID, path.name)


def _open(path: Path) -> IO[bytes]:
    if path.suffix != COMPRESSED:
        return path.open("rb")
    import pyarrow  # Commands have no use for it.

    return io.BufferedReader(pyarrow.input_stream(str(path), compression="zstd"))


def _next_line(file: IO[bytes]) -> tuple[bytes, int]:
    """Return a line and its length. Of one that is too long, only the two ends are returned, which do not parse."""
    line = piece = file.readline(LONGEST_LINE)
    length = len(line)
    while len(piece) == LONGEST_LINE and not piece.endswith(b"\n"):
        piece = file.readline(LONGEST_LINE)
        line, length = b"{" + piece[-1:].strip(b"}"), length + len(piece)
    return line, length


def _records(line: bytes) -> list[Json]:
    """Parse a line. A client that was killed and then resumed starts its next record on the same line."""
    try:
        return [orjson.loads(line)] if line.strip() else []
    except orjson.JSONDecodeError:
        if not line.endswith(b"\n"):
            raise
        *earlier, last = _RECORD_START.split(line)
        records = []
        for piece in earlier:
            with suppress(orjson.JSONDecodeError):
                records.append(orjson.loads(piece))
        return [*records, orjson.loads(last)]
