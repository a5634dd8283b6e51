"""memory-lancedb-pro's table: where it is, what its rows mean, and its lock."""

import math
import os
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import orjson

from memshare import files
from memshare.errors import MemshareError
from memshare.hosts.openclaw.config import Config
from memshare.hosts.openclaw.connection import PROJECT
from memshare.lenient_json import dig, object_in
from memshare.memories.mirror import Note
from memshare.privacy.clean import one_line
from memshare.store.memories import BY_IMPORT, LONGEST_TEXT
from memshare.sync.imports import UNKNOWN_KIND, Statement

PLUGIN = "memory-lancedb-pro"
NAME = "memories"
MARK = "memshare"  # A key of our own in the metadata, since the plugin rewrites a `source` that it does not know.
_COLUMNS = ["id", "text", "category", "scope", "timestamp", "metadata"]
_TYPES = ("preference", "decision")  # The categories that are types of ours too.
_STALE_SECONDS = 10
_LOCK_WAIT_SECONDS = 15


@dataclass(frozen=True)
class Row:
    id: str
    text: str
    category: str
    scope: str
    time: float
    metadata: dict[str, Any]

    @property
    def memory(self) -> str:
        """The memory's id, if the row is ours. A row that the plugin derived from ours has the mark, but another id."""
        id = dig(self.metadata, str, MARK)
        return id if id and self.id == row_id(id) else ""

    @property
    def type(self) -> str:
        return self.category if self.category in _TYPES else "fact"

    @property
    def is_current(self) -> bool:
        """Whether the row holds, by the plugin's rules. A `user:` scope is about some sender, not about the owner."""
        facts, now = self.metadata, time.time() * 1000
        ends = [facts.get("invalidated_at"), facts.get("valid_until")]
        return not (
            facts.get("state", "confirmed") != "confirmed"
            or facts.get("memory_layer") in ("archive", "reflection")
            or facts.get("openclaw_corpus")
            or facts.get("type") == "session-summary"
            or self.category == "reflection"
            or self.scope.startswith(("reflection:", "user:"))
            or any(isinstance(end, int | float) and 0 < end <= now for end in ends)
        )


def row_id(memory: str) -> str:
    """Return the id of a memory's row. The plugin's tools take only UUIDs."""
    return str(uuid.uuid5(uuid.NAMESPACE_URL, f"memshare:{memory}"))


def options(config: Config) -> dict[str, Any]:
    return config.get(dict, "plugins", "entries", PLUGIN, "config")


def folder_of(config: Config) -> Path | None:
    """Return the table's folder, or None if the plugin is not in use. The default is under ~, not the state folder."""
    if config.is_off("plugins", "entries", PLUGIN, "enabled"):
        return None
    if named := dig(options(config), str, "dbPath"):
        return config.path(named)
    default = Path.home() / ".openclaw" / "memory" / "lancedb-pro"
    is_named = options(config) or config.get(str, "plugins", "slots", "memory") == PLUGIN
    return default if is_named or (default.is_relative_to(config.state) and exists(default)) else None


def exists(folder: Path) -> bool:
    return (folder / f"{NAME}.lance").is_dir()


def version(folder: Path) -> object:
    """Return a value that changes with each write, and each hour, since rows expire."""
    return files.version(folder / f"{NAME}.lance" / "_versions"), time.time() // 3600


@contextmanager
def opened(folder: Path) -> Iterator[Any]:
    """Open the table. Do not keep the handle, since it does not see what other processes write."""
    import lancedb

    try:
        table = lancedb.connect(folder).open_table(NAME)
        if missing := {*_COLUMNS, "vector", "importance"} - set(table.schema.names):
            problem = f"The table in {folder} has no column {min(missing)!r}"
            raise MemshareError(f"{problem}, so it is left alone. Upgrade memshare.")
        yield table
    except MemshareError:
        raise
    except Exception as error:  # LanceDB raises whatever its Rust core met.
        raise MemshareError(f"The table in {folder} cannot be used ({type(error).__name__}).") from None


def rows(table: Any) -> list[Row]:
    return list(map(row_of, table.search().select(_COLUMNS).limit(None).to_list()))


def row_of(columns: dict[str, Any]) -> Row:
    id, text, category, scope, moment, metadata = map(columns.get, _COLUMNS)
    metadata = metadata if isinstance(metadata, dict) else object_in(metadata or "")
    return Row(id or "", text or "", category or "", scope or "", _seconds(moment), metadata)


def items(folder: Path) -> list[Note]:
    if not exists(folder):
        return []
    with opened(folder) as table:
        theirs = [row for row in rows(table) if row.is_current and MARK not in row.metadata]
    common = Note("", project=PROJECT, is_dated=True)
    return [common._replace(text=_cleaned(row.text), type=row.type, time=row.time, changed=row.time) for row in theirs]


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold the plugin's write lock. As in proper-lockfile, it is a directory whose holder keeps updating its mtime."""
    lock, deadline = folder / ".memory-write.lock.lock", time.monotonic() + _LOCK_WAIT_SECONDS
    while True:
        with suppress(FileExistsError):
            lock.mkdir()
            break
        with suppress(FileNotFoundError):
            if time.time() - lock.stat().st_mtime > _STALE_SECONDS:
                lock.rmdir()
        if time.monotonic() > deadline:
            raise MemshareError(f"{PLUGIN} has held its lock for over {_LOCK_WAIT_SECONDS} s.")
        time.sleep(0.1)
    released = threading.Event()

    def keep_fresh() -> None:
        while not released.wait(_STALE_SECONDS / 4):
            os.utime(lock)

    keeper = threading.Thread(target=keep_fresh, daemon=True)
    keeper.start()
    try:
        yield
    finally:
        released.set()
        keeper.join()
        lock.rmdir()


@lru_cache(maxsize=50_000)
def _cleaned(text: str) -> str:
    """Clean a row's text. It is cached because the plugin writes to the table at each recall, and changes no text."""
    return one_line(text[: 10 * LONGEST_TEXT])


def _seconds(milliseconds: float | None) -> float:
    return min(time.time(), milliseconds / 1000) if milliseconds and milliseconds > 0 else time.time()


def statements_in_export(text: str) -> Iterator[Statement]:
    """Read the plugin's JSON export. Error messages are worded to follow the file's name."""
    try:
        content = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if text.lstrip().startswith("{") and '"memories"' in text[:1000]:
            raise MemshareError(f"is not valid JSON at line {error.lineno}. Export it again.") from None
        raise MemshareError(UNKNOWN_KIND) from None
    entries = content.get("memories") if isinstance(content, dict) else content
    if not isinstance(entries, list) or (entries and not any(map(_is_row, entries))):
        raise MemshareError(UNKNOWN_KIND)
    for number, entry in enumerate(entries, 1):
        try:
            yield from _exported_row(entry)
        except MemshareError as error:
            raise MemshareError(
                f"has a bad memory, number {number} in its list: {error}. Correct or remove it."
            ) from None
        except (ValueError, LookupError, TypeError, AttributeError):
            raise MemshareError(f"has a bad memory, number {number} in its list. Correct or remove it.") from None


def _is_row(entry: object) -> bool:
    """A chat app's message may have a text too, but none of the plugin's other columns."""
    return isinstance(entry, dict) and "text" in entry and bool(entry.keys() & {"category", "importance", "scope"})


def _exported_row(entry: dict[str, Any]) -> Iterator[Statement]:
    weight = _number(entry, "importance") or 0.6
    row = row_of({**entry, "timestamp": _number(entry, "timestamp")})
    if not 0 < len(row.text.strip()) <= LONGEST_TEXT:
        raise ValueError
    if row.is_current and MARK not in row.metadata:
        # Its projects are names that it made up, which cannot be matched to ours.
        place = f" (project {row.scope.partition(':')[2]})" if row.scope.startswith("project:") else ""
        importance = round(min(5, max(1, 5 * weight)))
        yield Statement(one_line(row.text + place), row.type, row.time, BY_IMPORT, importance)


def _number(entry: dict[str, Any], name: str) -> float:
    """Return a field's number, which may be in quotes, or 0 if it is not set."""
    with suppress(ValueError, TypeError):
        if math.isfinite(number := float(entry.get(name) or 0)):
            return number
    raise MemshareError(f"its {name} is not a number")
