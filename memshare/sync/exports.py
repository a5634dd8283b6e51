"""The export file: a header, then one record on each line."""

import re
import time
from collections.abc import Iterator, Sequence
from functools import cache

import orjson

from memshare.errors import MemshareError
from memshare.forget.selection import Coverage
from memshare.lenient_json import object_in
from memshare.privacy import ledger
from memshare.privacy.clean import clean, one_line, with_lines
from memshare.privacy.forgotten import Forgotten
from memshare.privacy.policy import Policy
from memshare.store import sessions, summaries
from memshare.store.memories import TRIGGERS, Memories, by_memory, replay
from memshare.sync import old_formats, records
from memshare.sync.outgoing import Outgoing
from memshare.sync.records import FORMAT, Record

HEADER, _END = "memshare-export", "end"


def lines(policy: Policy) -> Iterator[bytes]:
    yield orjson.dumps({"record": HEADER, "version": FORMAT, "time": time.time()}) + b"\n"
    for record in Outgoing(policy, Memories(policy.database)).for_export():
        yield records.encode(record).encode() + b"\n"
    yield orjson.dumps({"record": _END}) + b"\n"


def is_export(text: str) -> bool:
    return object_in(text.lstrip().partition("\n")[0]).get("record") == HEADER


def parse(text: str, forgotten: Forgotten) -> list[Record]:
    """Parse and check the whole file, so that nothing of a bad one is imported."""
    by_line = {number: object_in(line) for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    header, *body = by_line.values()
    version = _version(header.get("version"))
    if not body or body.pop().get("record") != _END:
        raise MemshareError(f'is cut short: its last line is not {{"record":"{_END}"}}. Copy it again.')
    parsed = []
    current = old_formats.from_1(body, forgotten) if version == 1 else body
    for number, fields in zip(list(by_line)[1:-1], current, strict=True):
        try:
            parsed += [] if fields is None else [_masked(records.parse(fields))]
        except MemshareError as error:
            cause = error if fields else "it is no JSON object"
            raise MemshareError(f"has a bad line {number} ({cause}). Correct or remove it.") from None
    return parsed


def unknown(policy: Policy, arrived: Sequence[Record]) -> tuple[list[str], dict[str, int]]:
    """Return the text of each memory that the records would add or change, and count the new summaries and messages."""
    database, forgotten = policy.database, ledger.read(policy.home.forgotten).forgotten.without_phrases
    is_excluded, coverage = cache(policy.excludes), Coverage(database, forgotten, {})
    histories = by_memory(each.as_stored() for each in arrived if isinstance(each, records.Event))
    known = {event.id for event in Memories(database).history(histories)}
    texts = [
        memory.text
        for id, history in histories.items()
        if not known.issuperset(event.id for event in history) and (memory := replay(history).get(id))
        if not (is_excluded(memory.project) or coverage.has_memory(memory, history))
    ]
    counts = {"summaries": 0, "messages": 0}
    for record in (each for each in arrived if isinstance(each, records.Summary | records.Message)):
        if is_excluded(record.project):
            continue
        if isinstance(record, records.Message):
            counts["messages"] += not sessions.has_seen(database, record.id)
        else:
            stored = summaries.get(database, record.session, record.project)
            counts["summaries"] += not stored or stored.time < record.time
    return texts, counts


def _version(version: object) -> int:
    """Return the format's number, which some tools write in quotes."""
    match = re.fullmatch(r"([1-9][0-9]{0,8})(?:\.0)?", str(version).strip())
    if not match:
        given = "no version" if version is None else f"the version {orjson.dumps(version).decode():.40}"
        raise MemshareError(f'has {given} in its first line, which needs a format\'s number, as in "version":{FORMAT}.')
    if int(match[1]) > FORMAT:
        raise MemshareError(f"has format {match[1]}, and this memshare reads up to {FORMAT}. Upgrade memshare.")
    return int(match[1])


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
