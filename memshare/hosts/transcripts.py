"""What all transcripts have in common that are files of lines, to which a host appends."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from memshare.capture.entry import Entry
from memshare.hosts import lines
from memshare.hosts.lines import Json, Line

BYTES_PER_STEP = 2 << 20
WRONG_SHAPE = (ValueError, LookupError, TypeError, AttributeError, RecursionError)  # What an unknown line can raise.


class Parser(ABC):
    """Turns one transcript's lines into entries, in their order."""

    record_start = b""  # See `lines.read`.
    needs_every_line = False  # What a line means depends on those before it, so reading starts at the top.
    session = folder = ""  # Set once they are known. The folder is the one in which the session started.
    remote = ""  # Of that folder's repository, if the transcript says.
    is_done = False  # Nothing more of this transcript is wanted.

    @abstractmethod
    def read(self, record: Json, offset: int) -> list[Entry]:
        """Return the entries of a line, or raise one of WRONG_SHAPE to have it counted as skipped."""


class Step(NamedTuple):
    entries: list[tuple[Entry, int]]  # Each with the offset of its line.
    skipped: list[int]  # The offsets of the lines that could not be read.
    is_last: bool


class Reading:
    """A position in a transcript. In a compressed one, offsets count the unpacked bytes."""

    def __init__(self, path: Path, parser: Parser, position: int = 0) -> None:
        self.path, self.parser = path, parser
        self.position = 0 if parser.needs_every_line or path.suffix == lines.COMPRESSED else position
        self._lines: Iterator[Line] | None = None  # Kept between steps only for a file that cannot seek.

    def step(self) -> Step:
        """Read the next few megabytes, so that one huge file holds up nothing else."""
        if self.path.suffix == lines.COMPRESSED:
            self._lines = self._lines or self._unpacked()
            return self._step(self._lines)
        with self.path.open("rb") as file:
            return self._step(lines.read(file, file.seek(self.position), self.parser.record_start))

    def _unpacked(self) -> Iterator[Line]:
        with lines.opened(self.path) as file:
            try:
                yield from lines.read(file, 0, self.parser.record_start)
            except OSError:  # The rest of it is damaged.
                yield Line(self.position, self.position + 1, None)

    def _step(self, source: Iterator[Line]) -> Step:
        found: list[tuple[Entry, int]] = []
        skipped: list[int] = []
        stop, is_last = self.position + BYTES_PER_STEP, True
        for start, end, records in source:
            self.position = end
            try:
                found += [(entry, start) for record in records or () for entry in self.parser.read(record, start)]
            except WRONG_SHAPE:
                records = None
            skipped += [start] if records is None else []
            if self.position >= stop or self.parser.is_done:
                is_last = self.parser.is_done
                break
        return Step(found, skipped, is_last)


def parse_time(timestamp: str) -> float:
    moment = datetime.fromisoformat(timestamp)
    if not 1970 < moment.year < 9000:  # Other years cannot be shown in every time zone.
        raise ValueError(timestamp)
    return moment.timestamp()


def usable_path(path: str) -> str:
    """Return a path that the system's calls accept."""
    return path.replace("\0", "")[:1000]
