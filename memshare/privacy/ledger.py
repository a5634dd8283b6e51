"""forgotten.jsonl: what was forgotten, and when memshare was paused.

It is apart from memory.db so that it outlives the loss of that file. Lines are only appended.
"""

import math
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import orjson

from memshare import files
from memshare.privacy.fingerprints import Fingerprint
from memshare.privacy.forgotten import Forgotten, Item, Part, Span, Wording, is_before
from memshare.store import clock
from memshare.store.database import APPLIED_FORGETS, Database
from memshare.store.migrations.m006_forgets import FORMAT, current_item


@dataclass
class Ledger:
    pauses: list[tuple[float, float]] = field(default_factory=list)
    items: list[Item] = field(default_factory=list)  # In the order in which they are carried out.
    # For each time here that was found to lie ahead of the clock, the one to go by instead.
    corrections: dict[float, float] = field(default_factory=dict)

    @property
    def paused_since(self) -> float | None:
        return self.pauses[-1][0] if self.pauses and self.pauses[-1][1] == math.inf else None

    @cached_property
    def forgotten(self) -> Forgotten:
        return Forgotten(self.items, self.corrections)

    @cached_property
    def _uncorrected(self) -> set[float]:
        moments = {*(item.time for item in self.forgotten.items), *(end for pause in self.pauses for end in pause)}
        return moments - {math.inf, *self.corrections}

    @property
    def times_ahead(self) -> list[float]:
        """Return the times of forgets and pauses that lie ahead of the clock, and have no correction yet."""
        horizon = clock.horizon()
        return sorted(moment for moment in self._uncorrected if moment > horizon)

    @property
    def shared_mark(self) -> str:
        """Return a value that changes when something is forgotten that may be in the hub."""
        moments = [item.time for item in self.items if item.is_shared]
        return f"{len(moments)} {math.fsum(moments)}"

    def was_paused_between(self, first: float, last: float) -> bool:
        """Tell whether memshare was paused at any moment from `first` to `last`."""
        is_earlier = partial(is_before, corrections=self.corrections)
        return any(
            not is_earlier(last, start) and (is_earlier(first, end) or first == end) for start, end in self.pauses
        )


@files.cached_until_changed(maxsize=1)
def read(path: Path, version: object) -> Ledger:
    ledger = Ledger()
    for line in path.read_bytes().splitlines() if version else []:
        with suppress(ValueError, KeyError, TypeError):  # Cut short by a crash, so never reported as done.
            event = orjson.loads(line)
            if event["event"] == "forget":
                ledger.items.append(_decode(event if event.get("format") == FORMAT else current_item(event, {})))
            elif event["event"] == "paused":
                ledger.pauses.insert(0, (float(event["time"]), float(event["end"])))
            elif event["event"] == "corrected":
                ledger.corrections |= dict.fromkeys(event["times"], float(event["time"]))
            elif event["event"] == "pause" and ledger.paused_since is None:
                ledger.pauses.append((event["time"], math.inf))
            elif event["event"] == "resume" and ledger.paused_since is not None:
                ledger.pauses[-1] = (ledger.pauses[-1][0], event["time"])
    return ledger


def revision(path: Path) -> int:
    """Return a number that grows whenever something is forgotten."""
    return len(read(path).items)


def pause(path: Path) -> None:
    _append(path, [{"event": "pause", "time": time.time()}])


def resume(path: Path) -> None:
    _append(path, [{"event": "resume", "time": time.time()}])


def add(path: Path, items: Iterable[Item]) -> None:
    known = set(read(path).items)
    _append(path, [_encode(item) for item in dict.fromkeys(items) if item not in known])


@contextmanager
def applying(path: Path, database: Database, items: Iterable[Item]) -> Iterator[None]:
    """Add items that the block carries out. If it fails, or earlier items are waiting, the next catch-up does."""
    was_current = database.get_json(APPLIED_FORGETS, 0) >= revision(path)
    add(path, items)
    yield
    if was_current:
        database.put(APPLIED_FORGETS, revision(path))


def add_pauses(path: Path, pauses: Iterable[tuple[float, float]]) -> None:
    """Add the pauses that came with an export."""
    new = sorted(set(pauses).difference(read(path).pauses))
    _append(path, [{"event": "paused", "time": start, "end": end} for start, end in new])


def correct_times(path: Path, moment: float) -> None:
    """Take what is dated ahead to have happened at `moment`. A pause that ends ahead may have lasted until now."""
    ahead, ends = set(read(path).times_ahead), {end for _, end in read(path).pauses}
    corrected = {moment: ahead - ends, max(moment, time.time()) + 0.001: ahead & ends}
    _append(
        path, [{"event": "corrected", "time": to, "times": sorted(times)} for to, times in corrected.items() if times]
    )


def _encode(item: Item) -> dict[str, object]:
    return {"event": "forget", "format": FORMAT, **{name: value for name, value in asdict(item).items() if value}}


def _decode(event: dict[str, Any]) -> Item:
    fields = {name: value for name, value in event.items() if name not in ("event", "format")}
    if part := event.get("part"):
        spans = [(span["start"], span["end"], span["fingerprint"]) for span in part["spans"]]
        fields["part"] = Part(part["length"], tuple(Span(a, b, each and Fingerprint(**each)) for a, b, each in spans))
    if wording := event.get("wording"):
        fields["wording"] = Wording(Fingerprint(**wording["fingerprint"]), wording["match"], tuple(wording["projects"]))
    return Item(**{"time": 0, **fields})


def _append(path: Path, events: list[dict[str, object]]) -> None:
    if events:
        is_torn = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
        files.append(path, (b"\n" if is_torn else b"") + b"".join(orjson.dumps(event) + b"\n" for event in events))
