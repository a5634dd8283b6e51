"""Read OpenClaw's conversations through one interface, from SQLite or the older JSONL files. Nothing is written."""

import hashlib
import io
import json
import re
import sqlite3
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import BinaryIO

from memshare import files
from memshare.errors import MemshareError
from memshare.hosts import lines
from memshare.hosts.lines import Json
from memshare.hosts.openclaw.config import Agent
from memshare.hosts.openclaw.connection import reading
from memshare.hosts.openclaw.skipped import Skip
from memshare.lenient_json import dig

LOST = "lost:"  # With the session's id, this stands in for a key that is not known.

_FIRST_WITH_SESSIONS = 4  # Of the schemas. Their numbers rise with most releases, for tables that are not read here.
_ARCHIVES, _COLD = "session_transcript_archives", "session_transcript_cold_archives"
_COLUMNS = {
    "session_windows": "session_id session_key updated_at",
    "transcript_events": "session_id seq event_json",
    "session_transcript_active_events": "session_id event_seq",
    "transcript_rewrite_watermarks": "session_id generation",
    _ARCHIVES: "archive_name session_id session_key reason created_at archive_blob encoding",
    _COLD: "session_id",
}
_NO_CONVERSATION = re.compile(r"\.(?:trajectory|checkpoint|acp-stream|lock|tmp)\b")
_FILE_NAME = re.compile(r"(?P<session>[^.]+?)(?:-topic-\d+)?\.jsonl(?:\.(?P<end>reset|deleted)\.[\w.-]+)?")
_MARKED_BYTES = 256
# Events that a rewind has left on a side branch. The list of the live branch can lag the newest events.
_LIVE_BRANCH = "FROM session_transcript_active_events WHERE session_id = ?1"
_ABANDONED = f"""(
    seq BETWEEN 1 AND (SELECT coalesce(max(event_seq), 0) {_LIVE_BRANCH})
    AND seq NOT IN (SELECT event_seq {_LIVE_BRANCH})
)"""

Events = Generator[tuple[Json, int, int]]


@dataclass(frozen=True)
class Transcript:
    name: str  # Unique. A session can have several transcripts over time.
    session: str
    key: str
    version: str  # Changes when the transcript does.
    changed: float
    path: Path
    is_live: bool  # Not an archive.

    @property
    def has_lost_key(self) -> bool:
        return self.key.startswith(LOST)

    def abandoned(self) -> list[Json]:
        """Return the events that a rewind has left on a side branch."""
        return []

    def events(self, position: int) -> Events:
        """Yield each event from the position on, with its size and the position after it."""
        with self._open() as file:
            for start, end, records in lines.read(file, file.seek(position)):
                yield records[0] if records else {}, end - start, end

    def mark(self, position: int) -> str:
        """Return a value that stays the same as long as nothing before the position is rewritten."""
        with self._open() as file:
            start = file.seek(max(0, position - _MARKED_BYTES))
            return hashlib.sha256(file.read(position - start)).hexdigest()[:16]

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        with reading(self.path), self.path.open("rb") as file:
            yield io.BytesIO(_decompress(file.read())) if self.path.suffix == ".zst" else file


@dataclass(frozen=True)
class _Archived(Transcript):
    """A JSONL file in a row of the database."""

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        with _database(self.path) as database:
            select = "SELECT archive_blob, encoding FROM session_transcript_archives WHERE archive_name = ?"
            blob, encoding = database.execute(select, [self.version]).fetchone() or (b"", "zstd")
        if encoding not in ("identity", "zstd"):
            raise MemshareError(f"{self.path} has an archive in {encoding!r}, which is not read. Upgrade memshare.")
        yield io.BytesIO(_decompress(blob) if encoding == "zstd" else blob)


@dataclass(frozen=True)
class _Rows(Transcript):
    generation: str

    def events(self, position: int) -> Events:
        return self._select(position, f"NOT {_ABANDONED}")

    def abandoned(self) -> list[Json]:
        return [event for event, *_ in self._select(0, _ABANDONED)]

    def _select(self, position: int, condition: str) -> Events:
        with _database(self.path) as database:
            zstd = "event_zstd" if "event_zstd" in _columns(database, "transcript_events") else "NULL"
            rows = database.execute(
                f"SELECT seq, CAST(event_json AS TEXT), {zstd} FROM transcript_events"
                f" WHERE session_id = ?1 AND seq >= ?2 AND {condition} ORDER BY seq",
                [self.session, position],
            )
            for seq, text, compressed in rows:
                if text is None and compressed is None:
                    raise MemshareError(f"{self.path} keeps events in a column that is not read. Upgrade memshare.")
                line = text.encode() if text else _decompress(compressed or b"")
                yield lines.parse(line) or {}, len(line), seq + 1

    def mark(self, position: int) -> str:
        with _database(self.path) as database:
            select = f"SELECT count(*) FROM transcript_events WHERE session_id = ?1 AND seq < ?2 AND {_ABANDONED}"
            return f"{self.generation} {database.execute(select, [self.session, position]).fetchone()[0]}"


@dataclass
class Listing:
    transcripts: list[Transcript] = field(default_factory=list)
    deleted: set[str] = field(default_factory=set)
    keys: set[str] = field(default_factory=set)
    skips: list[Skip] = field(default_factory=list)


def version(agent: Agent) -> object:
    """Return a value that changes when the listing may have. A reset or a deletion changes only a file's name."""
    paths = [agent.database, Path(f"{agent.database}-wal"), *agent.sessions.glob("*.json*")]
    return {path.name: files.version(path) for path in paths if ".trajectory" not in path.name}


def uses_sqlite(agent: Agent) -> bool:
    """Return whether the transcripts are in SQLite. Releases that keep JSONL have the same file, with other tables."""
    if not agent.database.exists():
        return False
    with _database(agent.database) as database:
        return bool(_schema(database) >= _FIRST_WITH_SESSIONS or "transcript_events" in _tables(database))


def list_agent(agent: Agent, is_shared: Callable[[str], bool]) -> Listing:
    """List an agent's transcripts. One whose key is lost counts as the main one, unless some session is shared."""
    if uses_sqlite(agent):
        listing = _list_database(agent.database)
        # An upgrade to SQLite leaves the earlier reset archives where they were.
        known = {transcript.session for transcript in listing.transcripts} | listing.deleted
        left = _list_files(agent.sessions, {}).transcripts
        listing.transcripts += [each for each in left if not each.is_live and each.session not in known]
    else:
        listing = _list_files(agent.sessions, _keys(agent.sessions / "sessions.json"))
    if not any(map(is_shared, listing.keys | {transcript.key for transcript in listing.transcripts})):
        listing.transcripts = [replace(each, key="main") if each.has_lost_key else each for each in listing.transcripts]
    return listing


def _list_database(path: Path) -> Listing:
    listing = Listing()
    with _database(path) as database:
        _require_columns(database, path)
        tables = _tables(database)
        cold = {id for (id,) in database.execute(f"SELECT session_id FROM {_COLD}")} if _COLD in tables else set()
        for session, key, changed, generation, last in database.execute(
            "SELECT w.session_id, w.session_key, w.updated_at, coalesce(m.generation, ''),"
            " (SELECT max(e.seq) FROM transcript_events e WHERE e.session_id = w.session_id)"
            " FROM session_windows w LEFT JOIN transcript_rewrite_watermarks m USING (session_id)"
        ):
            listing.keys.add(key)
            if last is not None:
                name, state = f"{path}#{session}", f"{generation} {last}"
                listing.transcripts.append(_Rows(name, session, key, state, changed / 1000, path, True, generation))
            elif session in cold:
                listing.skips.append(Skip("cold", session, key))
        select = f"SELECT archive_name, session_id, session_key, reason, created_at FROM {_ARCHIVES}"
        for name, session, key, reason, moment in database.execute(select) if _ARCHIVES in tables else ():
            if reason == "deleted":
                listing.deleted.add(session)
            else:
                listing.transcripts.append(_Archived(f"{path}#{name}", session, key, name, moment / 1000, path, False))
    return listing


def _require_columns(database: sqlite3.Connection, path: Path) -> None:
    for table, needed in _COLUMNS.items():
        found = _columns(database, table)
        if (missing := sorted(set(needed.split()) - found)) and (found or table not in (_ARCHIVES, _COLD)):
            lack = f"column {missing[0]} in {table}" if found else f"table {table}"
            raise MemshareError(
                f"{path} has schema {_schema(database)}, with no {lack}, so it is not read. "
                "Upgrade memshare, or OpenClaw if it is older than 2026.8.1."
            )


def _list_files(folder: Path, keys: dict[str, str]) -> Listing:
    listing = Listing(keys=set(keys.values()))
    for path in folder.glob("*.jsonl*"):
        name, status = _FILE_NAME.fullmatch(path.name), files.version(path)
        if not status or _NO_CONVERSATION.search(path.name):
            continue
        if not name or path.is_symlink():
            listing.skips.append(Skip("file", path.name, path.name))
        elif name["end"] != "deleted":
            session = name["session"]
            key = keys.get(session) or _traced_key(folder, session) or LOST + session
            # A reset renames the file, and it goes on being the same transcript.
            full_name, changed = f"{folder}#{session}#{status[0]}", status[2] / 1e9
            listing.transcripts.append(Transcript(full_name, session, key, str(status), changed, path, not name["end"]))
    return listing


def _keys(index: Path) -> dict[str, str]:
    """Return each session's key, including sessions from before a reset."""
    try:
        with reading(index):
            entries = json.loads(index.read_bytes()) if index.exists() else {}
    except ValueError:
        raise MemshareError(f"{index} is not valid JSON, so the conversations beside it are not read.") from None
    return {
        session: key
        for key, entry in dig(entries, dict).items()
        for session in (
            dig(entry, str, "sessionId"),
            Path(dig(entry, str, "sessionFile")).stem,
            *dig(entry, list, "usageFamilySessionIds"),
        )
    }


def _traced_key(folder: Path, session: str) -> str:
    trace = folder / f"{session}.trajectory.jsonl"
    if not trace.is_file():
        return ""
    with reading(trace), trace.open("rb") as file:
        match = re.search(rb'"sessionKey":"([^"]+)"', file.read(2000))
    return match[1].decode(errors="replace") if match else ""


@contextmanager
def _database(path: Path) -> Iterator[sqlite3.Connection]:
    # While OpenClaw is not running, even a read-only connection would leave -wal and -shm files behind.
    mode = "mode=ro" if Path(f"{path}-wal").exists() else "immutable=1"
    with reading(path), closing(sqlite3.connect(f"{path.as_uri()}?{mode}", uri=True, timeout=1)) as database:
        yield database


def _schema(database: sqlite3.Connection) -> int:
    return int(database.execute("PRAGMA user_version").fetchone()[0])


def _tables(database: sqlite3.Connection) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM sqlite_master")}


def _columns(database: sqlite3.Connection, table: str) -> set[str]:
    return {name for (name,) in database.execute("SELECT name FROM pragma_table_xinfo(?)", [table])}


def _decompress(data: bytes) -> bytes:
    """Decompress zstd. A damaged frame gives nothing, so it is skipped like a damaged line."""
    import pyarrow

    try:
        return bytes(pyarrow.input_stream(pyarrow.py_buffer(data), compression="zstd").read())
    except OSError:
        return b""
