"""Read a file of JSON lines that another program is writing, may have torn, or has compressed."""

import io
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple

import orjson

Json = dict[str, Any]

LONGEST_LINE = 32 << 20  # In bytes.
COMPRESSED = ".zst"
_LOOK_BACK_BYTES = (1 << 16, 1 << 20, 16 << 20)


class Line(NamedTuple):
    start: int
    end: int
    records: list[Json] | None  # None if it is damaged or too long.


def opened(path: Path) -> IO[bytes]:
    """Open a file. A compressed one is unpacked as it is read, and cannot seek."""
    if path.suffix != COMPRESSED:
        return path.open("rb")
    import pyarrow  # Commands have no use for it.

    return io.BufferedReader(pyarrow.input_stream(str(path), compression="zstd"))


def read(file: IO[bytes], start: int, record_start: bytes = b"") -> Iterator[Line]:
    """Yield the lines from the file's position, which is `start`. A last line that is half written is left for later.

    A writer that was killed starts its next record on the same line. `record_start` is how every record begins.
    """
    while line := file.readline(LONGEST_LINE):
        end, is_too_long = start + len(line), len(line) == LONGEST_LINE
        while len(line) == LONGEST_LINE and not line.endswith(b"\n"):
            end += len(line := file.readline(LONGEST_LINE))
        records = None if is_too_long else _records(line, record_start)
        if records is None and not line.endswith(b"\n"):
            return
        yield Line(start, end, records)
        start = end


def before(path: Path, offset: int, containing: str = "") -> Iterator[Json]:
    """Yield the records in the megabytes before an offset, nearest first."""
    with path.open("rb") as file:
        for size in _LOOK_BACK_BYTES:
            start = file.seek(max(0, offset - size))
            cut, *lines = file.read(offset - start).split(b"\n")
            wanted = (line for line in reversed(lines if start else [cut, *lines]) if containing.encode() in line)
            yield from filter(None, map(parse, wanted))
            if not start:
                return
            offset = start + len(cut)


def parse(line: bytes) -> Json | None:
    """Return the object on a line, if there is one."""
    try:
        record = orjson.loads(line)
    except orjson.JSONDecodeError:
        record = None
        # A client that cuts an emoji in half writes a lone surrogate, which orjson, files and SQLite all refuse.
        with suppress(ValueError, RecursionError):
            lenient = json.loads(line.decode("utf-8-sig", errors="replace"))
            record = orjson.loads(json.dumps(lenient, ensure_ascii=False).encode(errors="replace"))
    return record if isinstance(record, dict) else None


def is_between_lines(path: Path, offset: int) -> bool:
    """Check that the offset is at a line's end; if not, the file was rewritten. A last line may lack its newline."""
    if not offset or path.suffix == COMPRESSED:
        return True
    with path.open("rb") as file:
        file.seek(offset - 1)
        return (around := file.read(2)) == b"}" or b"\n" in around or b"\r" in around


def _records(line: bytes, record_start: bytes) -> list[Json] | None:
    if not line.strip():
        return []
    if (record := parse(line)) is not None:
        return [record]
    is_split = record_start and line.endswith(b"\n")
    pieces = re.split(b"(?=%s)" % re.escape(record_start), line) if is_split else []
    return list(filter(None, map(parse, pieces))) or None
