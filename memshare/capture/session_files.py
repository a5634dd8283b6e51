"""The normalised session files, in OpenClaw's JSONL format.

Outside readers keep byte cursors into them, so lines are only appended, or overwritten at the same length.
"""

import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import orjson

from memshare import files
from memshare.capture.entry import ACTIONS, PROGRAM, Entry

_PREFIX = "memshare:"
_FORMER_PROGRAMS = ("sdk", "pipe")  # Release 0.2.0 wrote these. No migration can change them: lines keep their length.
_DETAILS = ("branch", "outcome", "signature", "folder")


class Header(NamedTuple):
    session: str
    project: str


class Line(NamedTuple):
    entry: Entry
    start: int
    end: int


def append(path: Path, header: Header, entries: Sequence[Entry], known_size: int) -> int:
    """Append entries and return the new size. A file that was deleted or cut short is padded, to keep cursors valid."""
    size, content = path.stat().st_size if path.exists() else 0, b""
    if not size:
        first = {"type": "session", "version": 3, "id": header.session, "timestamp": iso_time(entries[0].time)}
        content = files.json_line({**first, "cwd": entries[0].folder, "memshare": {"project": header.project}})
    if (missing := known_size - size - len(content)) > 0:
        content += b"\n".rjust(missing)
    files.append(path, content + b"".join(files.json_line(_record(entry, header)) for entry in entries))
    return path.stat().st_size


def read_header(path: Path) -> Header | None:
    with path.open("rb") as file:
        return _header(file.readline())


def read(path: Path, start: int = 0) -> Iterator[Line]:
    with path.open("rb") as file:
        header = _header(file.readline())
        file.seek(start)
        for line in file:
            if line.endswith(b"\n") and (entry := _entry(line, header.project if header else "")):
                yield Line(entry, start, start + len(line))
            start += len(line)


def cut_torn_line(path: Path, start: int) -> int:
    """Remove what a crash left of a line after `start`, and return the file's size."""
    with path.open("r+b") as file:
        file.seek(start)
        return file.truncate(start + file.read().rfind(b"\n") + 1)


def overwrite(path: Path, lines: Sequence[Line]) -> None:
    with path.open("r+b") as file:
        header = _header(file.readline())
        for entry, start, end in lines:
            content = files.json_line(_record(entry, header)).removesuffix(b"\n").ljust(end - start - 1)
            if len(content) != end - start - 1:
                raise ValueError("the new line is longer than the old one")
            file.seek(start)
            file.write(content)
        file.flush()
        os.fsync(file.fileno())


def iso_time(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def _record(entry: Entry, header: Header | None) -> dict[str, Any]:
    place = {} if entry.project in ("", header and header.project) else {"project": entry.project}
    common = {"id": entry.id, "timestamp": iso_time(entry.time)}
    if entry.kind in ACTIONS:
        details = {name: value for name in _DETAILS if (value := getattr(entry, name))}
        data = {"file": entry.text} if entry.kind == "edit" else {"text": entry.text, **details}
        return {"type": "custom", "customType": _PREFIX + entry.kind, **common, "data": data | place}
    message = {
        "role": "user" if entry.kind == "user" else "assistant",
        "content": [{"type": "text", "text": entry.text}],
        "timestamp": round(entry.time * 1000),
    }
    ours = {"kind": entry.kind, "branch": entry.branch, **({"via": entry.via} if entry.via else {})}
    return {"type": "message", **common, "message": message, "memshare": ours | place}


def _header(line: bytes) -> Header | None:
    try:
        record = orjson.loads(line)
        return Header(record["id"], record["memshare"]["project"])
    except (ValueError, LookupError, TypeError):
        return None


def _entry(line: bytes, project: str) -> Entry | None:
    try:
        record = orjson.loads(line)
        moment = datetime.fromisoformat(record["timestamp"]).timestamp()
        if (kind := record.get("customType", "").removeprefix(_PREFIX)) in ACTIONS:
            data = record["data"]
            details = {name: data.get(name, "") for name in _DETAILS} | {"project": data.get("project", project)}
            return Entry(record["id"], kind, data["file" if kind == "edit" else "text"], moment, **details)
        ours, text = record["memshare"], record["message"]["content"][0]["text"]
        via = PROGRAM if ours.get("via") in _FORMER_PROGRAMS else ours.get("via", "")
        details = {"branch": ours["branch"], "via": via, "project": ours.get("project", project)}
        return Entry(record["id"], ours["kind"], text, moment, **details)
    except (ValueError, LookupError, TypeError, AttributeError):  # The header, or a damaged line.
        return None
