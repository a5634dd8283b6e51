"""The export file: a header, then one record on each line."""

import re
import time
from collections.abc import Iterator

import orjson

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.lenient_json import object_in
from memshare.privacy.clean import clean, one_line, with_lines
from memshare.store.memories import TRIGGERS, Memories
from memshare.sync import records
from memshare.sync.outgoing import Outgoing
from memshare.sync.records import FORMAT, Record

_HEADER, _END = "memshare-export", "end"


def lines(home: Home, memories: Memories) -> Iterator[bytes]:
    yield orjson.dumps({"record": _HEADER, "version": FORMAT, "time": time.time()}) + b"\n"
    for record in Outgoing(home, memories).for_export():
        yield records.encode(record).encode() + b"\n"
    yield orjson.dumps({"record": _END}) + b"\n"


def is_export(text: str) -> bool:
    return object_in(text.lstrip().partition("\n")[0]).get("record") == _HEADER


def parse(text: str) -> list[Record]:
    """Parse and check the whole file, so that nothing of a bad one is imported."""
    [(_, header), *numbered] = [(number, line) for number, line in enumerate(text.split("\n"), 1) if line.strip()]
    _check_version(object_in(header).get("version"))
    is_whole = bool(numbered) and object_in(numbered[-1][1]).get("record") == _END
    parsed = []
    for number, line in numbered[:-1] if is_whole else numbered:
        try:
            parsed.append(_masked(records.parse(line)))
        except MemshareError as error:
            raise MemshareError(f"has a bad line {number} ({error}). Correct or remove it.") from None
    if not is_whole:
        raise MemshareError(f'is cut short: its last line is not {{"record":"{_END}"}}. Copy it again.')
    return parsed


def _check_version(version: object) -> None:
    """Accept our format's number, also in quotes, as some tools write it."""
    match = re.fullmatch(r"([1-9][0-9]{0,8})(?:\.0)?", str(version).strip())
    if not match:
        given = "no version" if version is None else f"the version {orjson.dumps(version).decode():.40}"
        raise MemshareError(f'has {given} in its first line, which needs a format\'s number, as in "version":{FORMAT}.')
    if int(match[1]) != FORMAT:
        raise MemshareError(f"has format {match[1]}, and this memshare reads {FORMAT}. Upgrade memshare.")


def _masked(record: Record) -> Record:
    """Mask secrets, since the file may have been written by hand. Messages are masked later, as they are stored."""
    if isinstance(record, records.Event):
        if "text" in record.changes:
            record.changes["text"] = with_lines(record.changes["text"]) or "[REDACTED]"
        for name in TRIGGERS:
            if name in record.changes:
                record.changes[name] = clean(record.changes[name])
        if record.source:
            record.source.quote = clean(record.source.quote)
    elif isinstance(record, records.Summary):
        record.goal = one_line(record.goal)
        record.done, record.open, record.next = map(one_line, (record.done, record.open, record.next))
    return record
