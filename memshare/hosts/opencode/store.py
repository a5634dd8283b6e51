"""Read OpenCode's database, and never write to it. Its tables are internal to OpenCode, and may change."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from memshare.errors import MemshareError
from memshare.files import Version
from memshare.hosts import lines

_PATIENCE_SECONDS = 0.05  # Only maintenance locks readers out, and the server has other work meanwhile.
_MESSAGES = "FROM session_message WHERE session_id = ?1"
_ROWS = f"SELECT seq, type, time_created, CAST(data AS BLOB), id {_MESSAGES}"
_SESSION = f"""SELECT coalesce(parent_id, ''), coalesce(fork_session_id, ''), directory, time_created, time_updated,
    (SELECT coalesce(max(seq) + 1, 0) {_MESSAGES}),
    (SELECT seq {_MESSAGES} AND id = json_extract(revert, '$.messageID')),
    (SELECT json_extract(data, '$.previous.location.directory') {_MESSAGES} AND type = 'location-switched' ORDER BY seq)
    FROM session_v2 WHERE id = ?1"""


class Locked(MemshareError):
    pass


class Session(NamedTuple):
    id: str
    parent: str  # Set for a subagent's session.
    forked_from: str
    folder: str  # Where it started.
    created: int  # In milliseconds, like every time here.
    end: int  # The messages before this `seq` stand. Those that /undo hides stay in the table until the next prompt.
    version: Version


class Message(NamedTuple):
    seq: int  # It rises through a session, and is never used again. A fork's copies keep it, and their time.
    type: str
    created: int
    data: lines.Json | None  # None if it is damaged.
    size: int


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute
        self.tables = {name for (name,) in self._run("SELECT name FROM sqlite_master WHERE type = 'table'")}

    def main_sessions(self) -> list[str]:
        return [id for (id,) in self._run("SELECT id FROM session_v2 WHERE parent_id IS NULL")]

    def session(self, id: str) -> Session | None:
        for parent, forked_from, folder, created, updated, end, undone, first_folder in self._run(_SESSION, [id]):
            end = end if undone is None else undone
            version = end, updated, updated * 10**6
            return Session(id, parent, forked_from, first_folder or folder, created, end, version)
        return None

    def fork_line(self, id: str) -> list[str]:
        """Return the session, the one that it is a fork of, and so on. The last may have been deleted."""
        line = [id]
        while (session := self.session(line[-1])) and session.forked_from not in ("", *line):
            line.append(session.forked_from)
        return line

    def messages(self, session: Session, start: int) -> Iterator[Message]:
        return self._select(f"{_ROWS} AND seq >= ?2 AND seq < ?3 ORDER BY seq", session.id, start, session.end)

    def last_of_each(self, session: Session, types: Sequence[str], before: int) -> list[Message]:
        select = f"{_ROWS} AND type = ?2 AND seq < ?3 ORDER BY seq DESC LIMIT 1"
        return sorted(message for type in types for message in self._select(select, session.id, type, before))

    def is_unfinished(self, session: Session, message: Message) -> bool:
        """Tell whether a reply is still being written. One that a crash cut off is over once the session goes on."""
        if message.type != "assistant" or not message.data or "completed" in message.data["time"]:
            return False
        later = f"SELECT 1 {_MESSAGES} AND seq > ?2 AND type IN ('user', 'assistant', 'idle')"
        return not self._run(later, [session.id, message.seq]).fetchone()

    def standing_until(self, session: Session, position: int) -> int:
        """Return the position or, if the messages just before it were undone, the position after those that stand."""
        select = f"SELECT coalesce(max(seq) + 1, 0) {_MESSAGES} AND seq < ?2"
        return int(self._run(select, [session.id, min(position, session.end)]).fetchone()[0])

    def _select(self, select: str, *values: object) -> Iterator[Message]:
        for seq, type, created, text, id in self._run(select, values):
            data = lines.parse(text)
            if data and data.get("content") == [] and "session_part" in self.tables:  # They can be kept in either.
                parts = "SELECT CAST(data AS BLOB) FROM session_part WHERE message_id = ? ORDER BY ordinal"
                data["content"] = [lines.parse(part) for (part,) in self._run(parts, [id])]
            yield Message(seq, type, created, data, len(text))


@contextmanager
def opened(database: Path | str) -> Iterator[Store]:
    """Yield the database as it is at one moment, or raise MemshareError."""
    try:
        address = f"{Path(database).absolute().as_uri()}?mode=ro"
        with closing(sqlite3.connect(address, _PATIENCE_SECONDS, uri=True)) as connection:
            connection.execute("BEGIN")
            store = Store(connection)
            if max((name for name in store.tables if name.startswith("session_v")), default="") != "session_v2":
                raise MemshareError(f"{database} is not in the format of OpenCode 2. Upgrade OpenCode, or memshare.")
            store.session("")  # This fails now if a column is gone.
            yield store
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY"):
            raise Locked(f"{database} is locked by another program. It is read once that ends.") from None
        raise MemshareError(f"{database} cannot be read ({error}). If OpenCode is newer, upgrade memshare.") from None


def sessions(transcripts: Sequence[Path]) -> dict[Path, Session]:
    """Return the sessions that these transcripts stand for, as far as they can be read now."""
    found: dict[Path, Session] = {}
    for database, paths in groupby(transcripts, lambda path: path.parent):
        with suppress(MemshareError), opened(database) as store:
            found |= {path: session for path in paths if (session := store.session(path.stem))}
    return found


def main_session(database: str, id: str) -> str:
    """Return the session in which a subagent was started or, if it is none, the session itself."""
    with suppress(MemshareError), opened(database) as store:
        while (session := store.session(id)) and session.parent:
            id = session.parent
    return id
