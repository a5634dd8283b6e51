"""forgotten.jsonl: what must not be captured again, and when memshare was paused.

It is apart from memory.db so that it outlives the loss of that file, and it holds hashes, never text.
"""

import hashlib
import math
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

import orjson

from memshare import files


@dataclass
class Ledger:
    pauses: list[tuple[float, float]] = field(default_factory=list)
    forgotten: dict[str, float] = field(default_factory=dict)  # The hash of a message, session or project, and when.
    local: set[str] = field(default_factory=set)  # Those that mean nothing on another machine.

    @property
    def paused_since(self) -> float | None:
        return self.pauses[-1][0] if self.pauses and self.pauses[-1][1] == math.inf else None

    @property
    def shared_mark(self) -> str:
        """Changes when something is forgotten that may be in the hub."""
        moments = [moment for hash, moment in self.forgotten.items() if hash not in self.local]
        return f"{len(moments)} {math.fsum(moments)}"

    def was_paused_at(self, moment: float) -> bool:
        return any(start <= moment <= end for start, end in self.pauses)

    def has_forgotten(self, name: str, moment: float = -math.inf) -> bool:
        """Was this forgotten after the moment? What a session or project says later is kept again."""
        return bool(self.forgotten) and moment < self.forgotten.get(_hash(name), -math.inf)


def read(path: Path) -> Ledger:
    return _read(path, files.version(path))


def revision(path: Path) -> float:
    """A value that changes whenever something is forgotten."""
    return math.fsum(read(path).forgotten.values())


def pause(path: Path) -> None:
    _append(path, [{"event": "pause"}])


def resume(path: Path) -> None:
    _append(path, [{"event": "resume"}])


def forget(path: Path, names: Iterable[str], is_local: bool = False) -> None:
    """A project that is named by its path is another project on another machine."""
    _append(path, [_forgetting(_hash(name), time.time(), is_local or name.startswith("/")) for name in names])


def adopt(path: Path, forgotten: Iterable[tuple[str, float, bool]], pauses: Iterable[tuple[float, float]]) -> None:
    """Add what another ledger has and this one lacks."""
    known = read(path)
    events = [_forgetting(*each) for each in forgotten if each[1] > known.forgotten.get(each[0], -math.inf)]
    events += [
        {"event": "paused", "time": start, "end": end} for start, end in pauses if (start, end) not in known.pauses
    ]
    if events:
        _append(path, events)


def quote_name(event: str) -> str:
    return f"quote {event}"


def summary_name(session: str) -> str:
    return f"summary {session}"


def _forgetting(hash: str, moment: float, is_local: bool) -> dict[str, object]:
    return {"event": "forget", "hash": hash, "time": moment, **({"local": True} if is_local else {})}


def _hash(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def _append(path: Path, events: list[dict[str, object]]) -> None:
    is_torn = path.exists() and path.read_bytes()[-1:] not in (b"", b"\n")
    lines = [orjson.dumps({"time": time.time(), **event}) + b"\n" for event in events]
    files.append(path, b"\n" * is_torn + b"".join(lines))


@lru_cache(maxsize=1)
def _read(path: Path, version: object) -> Ledger:
    ledger = Ledger()
    for line in path.read_bytes().splitlines() if version else []:
        with suppress(ValueError, KeyError, TypeError):  # A crash tore it, so its command never reported success.
            event = orjson.loads(line)
            if event["event"] == "forget":
                ledger.forgotten[event["hash"]] = max(event["time"], ledger.forgotten.get(event["hash"], 0))
                (ledger.local.add if event.get("local") else ledger.local.discard)(event["hash"])
            elif event["event"] == "paused":
                ledger.pauses.insert(0, (float(event["time"]), float(event["end"])))
            elif event["event"] == "pause" and ledger.paused_since is None:
                ledger.pauses.append((event["time"], math.inf))
            elif event["event"] == "resume" and ledger.paused_since is not None:
                ledger.pauses[-1] = (ledger.pauses[-1][0], event["time"])
    return ledger
