"""How far each of the hosts' transcripts has been read."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import TypeVar

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list


@dataclass(kw_only=True)
class Turn:
    """The state of the turn at a cursor. See capture/turns.py."""

    muted: bool = False  # The rest of it is not stored.
    request_start: float = 0  # When a request began that may turn out to be one to forget.
    has_asked: bool = False  # The agent's last words held a question.


@dataclass
class FileCursor(Turn):
    """The read position in a transcript that is a file of lines."""

    path: str
    inode: int = 0
    size: int = 0  # Past `cursor` if the last line was half written.
    cursor: int = 0
    session: str = ""
    folder: str = ""  # Where the session started.
    skipped_lines: int = 0
    problem: str = ""  # Why it cannot be read on.


@dataclass
class ChatCursor(Turn):
    """The read position in a chat's transcript, which its host may rewrite."""

    name: str
    audience: str  # A fingerprint of whose messages counted as the owner's.
    version: str = ""  # Of the transcript, once all of it has been read.
    mark: str = ""  # A fingerprint of the text before `position`.
    position: int = 0
    last_reply: float = 0


C = TypeVar("C", FileCursor, ChatCursor)
_TABLES = {FileCursor: "transcripts", ChatCursor: "openclaw_cursors"}


def get(database: Database, kind: type[C], key: str) -> C | None:
    columns, key_column = [field.name for field in fields(kind)], "path" if kind is FileCursor else "name"
    rows = database.run(f"SELECT {', '.join(columns)} FROM {_TABLES[kind]} WHERE {key_column} = ?", key)
    return kind(**dict(zip(columns, rows[0], strict=True))) if rows else None


def save(database: Database, cursor: FileCursor | ChatCursor) -> None:
    database.insert(_TABLES[type(cursor)], [asdict(cursor)], "REPLACE")


def save_session(database: Database, cursor: FileCursor) -> None:
    """Save the transcript's session and folder, and leave the position as it was."""
    update = "UPDATE transcripts SET session = ?, folder = ? WHERE path = ?"
    database.run(update, cursor.session, cursor.folder, cursor.path)


def save_problem(database: Database, path: Path, problem: str) -> None:
    database.run("UPDATE transcripts SET problem = ? WHERE path = ?", problem, str(path))


def save_session_problem(database: Database, session: str, problem: str) -> None:
    database.run("UPDATE transcripts SET problem = ? WHERE session = ?", problem, session)


def problems(database: Database) -> dict[Path, str]:
    rows = database.run("SELECT path, problem FROM transcripts WHERE problem != ''")
    return {Path(path): problem for path, problem in rows}


def register(database: Database, paths: Sequence[Path]) -> None:
    with database.transaction():
        database.insert("transcripts", [{"path": str(path)} for path in paths], "IGNORE")


def registered(database: Database, folder: Path | None = None) -> list[Path]:
    select = "SELECT path FROM transcripts"
    if folder:  # "0" is the character after "/", so this range is all that is in the folder.
        return list(map(Path, database.column(f"{select} WHERE path > ? AND path < ?", f"{folder}/", f"{folder}0")))
    return list(map(Path, database.column(select)))


def versions_read(database: Database, paths: Sequence[Path]) -> dict[str, tuple[int, int]]:
    rows = database.run(f"SELECT path, inode, size FROM transcripts WHERE path IN {LIST}", as_list(map(str, paths)))
    return {path: (inode, size) for path, inode, size in rows}


def count(database: Database) -> int:
    return int(database.value("SELECT count(*) FROM transcripts"))


def count_skipped_lines(database: Database) -> int:
    return int(database.value("SELECT total(skipped_lines) FROM transcripts"))


def finished_chats(database: Database, audience: str) -> set[tuple[str, str]]:
    """Return the name and version of each chat that was read for this audience."""
    return set(database.run("SELECT name, version FROM openclaw_cursors WHERE audience = ?", audience))
