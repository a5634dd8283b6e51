"""Find and parse rollouts, which are Codex's transcripts, one for each thread."""

import os
import re
import time
from contextlib import suppress
from pathlib import Path

from memshare.capture.entry import Entry
from memshare.hosts import lines
from memshare.hosts.codex.thread import Thread
from memshare.hosts.lines import COMPRESSED, Json
from memshare.hosts.transcripts import WRONG_SHAPE, Parser, Reading, parse_time
from memshare.lenient_json import dig
from memshare.projects import checkouts

_ID = r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}"
_FRESH_SECONDS = 30


class RolloutParser(Parser):
    record_start, needs_every_line = b'{"timestamp":"', True

    def __init__(self, path: Path | None = None) -> None:
        """Given the rollout's path, start with what the user took back from the thread's earlier rollouts."""
        self._path = path
        self._thread: Thread | None = None

    def read(self, record: Json, offset: int) -> list[Entry]:
        said = parse_time(record["timestamp"])
        if not (thread := self._thread):
            self._thread = thread = Thread(record["payload"], said)
            self.is_done = thread.is_subagent
            if self.is_done:
                return []
            self.session, self.folder, self.remote = thread.id, thread.folder, thread.remote
            return _rewind(self._path) if self._path else []
        # A rollout names only the branch that it started on. For a line that was just written, git knows better.
        is_fresh = abs(time.time() - said) < _FRESH_SECONDS
        if is_fresh and record["type"] == "event_msg" and (checkout := checkouts.around(Path(thread.folder))):
            thread.branch = checkout.branch or thread.branch
        return thread.read(record["type"], record["payload"], said)


def thread_id(path: Path) -> str:
    """Return the thread that a rollout's name stands for. Its first line has the last word."""
    return next(iter(_ids(path)), "")


def first_line(path: Path) -> Json:
    """Return what a rollout says about its thread, or nothing if it cannot be read."""
    with suppress(OSError, ValueError), lines.opened(path) as file:
        return dig(lines.parse(file.readline(lines.LONGEST_LINE)), dict, "payload")
    return {}


def earlier_ones(path: Path) -> list[Path]:
    """Return the same thread's earlier rollouts, oldest first. Going back to an earlier prompt starts a new one."""
    ids = _ids(path)  # The thread's and, unless it is the first, the rollout's own. They sort by time.
    home = next((folder.parent for folder in path.parents if folder.name in ("sessions", "archived_sessions")), None)
    found = in_home(home, ids[0]) if home and len(ids) > 1 else []
    return sorted((each for each in found if _ids(each)[-1] < ids[-1]), key=_ids)


def _rewind(path: Path) -> list[Entry]:
    """Return the entry that names what the user took back by starting this rollout, if they took back anything."""
    undone: list[str] = []
    with suppress(OSError, *WRONG_SHAPE):
        meta = first_line(path)
        base = meta.get("history_base") or {"thread_id": ""}  # Where the part that still counts ends.
        for earlier in (each for each in earlier_ones(path) if _ids(each)[-1] >= base["thread_id"]):
            start = base["end_byte_offset"] if _ids(earlier)[-1] == base["thread_id"] else 0
            reading, is_last = Reading(earlier, RolloutParser()), False
            while not is_last:
                entries, _, is_last = reading.step()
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
