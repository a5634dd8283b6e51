"""Which commits of each project the catalog has read, and the files and functions that they changed."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from posixpath import basename
from typing import NamedTuple

from memshare.store.sqlite import LIST, SqliteFile, as_list

SCHEMA = """
    CREATE TABLE histories (project TEXT PRIMARY KEY, tips TEXT NOT NULL);
    CREATE TABLE commits (project TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (project, hash)) WITHOUT ROWID;
    CREATE TABLE changes (
        project TEXT NOT NULL, hash TEXT NOT NULL, path TEXT NOT NULL, time REAL NOT NULL, is_deleted INTEGER NOT NULL,
        name TEXT NOT NULL,
        PRIMARY KEY (project, hash, path)
    ) WITHOUT ROWID;
    CREATE INDEX changes_by_name ON changes (project, name, time);
    CREATE TABLE symbols (
        project TEXT NOT NULL, hash TEXT NOT NULL, name TEXT NOT NULL, time REAL NOT NULL,
        PRIMARY KEY (project, hash, name)
    ) WITHOUT ROWID;
    CREATE INDEX symbols_by_name ON symbols (project, name, time)
"""

_MESSAGE = "commit:"


def message_of(hash: str) -> str:
    """Return the id of a commit's message, which is also the session of its row."""
    return _MESSAGE + hash


def hash_of(message: str) -> str:
    return message.removeprefix(_MESSAGE)


class Change(NamedTuple):
    project: str
    hash: str
    path: str
    time: float
    is_deleted: bool


class Commits:
    def __init__(self, catalog: SqliteFile) -> None:
        self._catalog = catalog

    def add(self, project: str, hash: str, time: float, files: Mapping[str, bool], symbols: Iterable[str]) -> None:
        """Record a commit. `files` says of each path whether the commit deleted it."""
        self._catalog.run("INSERT OR IGNORE INTO commits VALUES (?, ?)", project, hash)
        rows = ((project, hash, path, time, is_deleted, basename(path)) for path, is_deleted in files.items())
        self._catalog.run_many("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?, ?)", rows)
        named = ((project, hash, name, time) for name in symbols)
        self._catalog.run_many("INSERT OR IGNORE INTO symbols VALUES (?, ?, ?, ?)", named)

    def remove(self, project: str, hashes: Iterable[str], stay_read: bool = False) -> None:
        listed = as_list(hashes)
        for table in ("changes", "symbols") if stay_read else ("changes", "symbols", "commits"):
            self._catalog.run(f"DELETE FROM {table} WHERE project = ? AND hash IN {LIST}", project, listed)

    def tips(self) -> dict[str, str]:
        """Return the projects whose commits are read, each with a digest of its branches once that is complete."""
        return dict(self._catalog.run("SELECT project, tips FROM histories"))

    def set_tips(self, project: str, tips: str | None) -> None:
        self._catalog.run("DELETE FROM histories WHERE project = ?", project)
        self._catalog.insert("histories", [] if tips is None else [{"project": project, "tips": tips}])

    def hashes(self, project: str) -> set[str]:
        return set(self._catalog.column("SELECT hash FROM commits WHERE project = ?", project))

    def files(self, project: str, hash: str) -> list[str]:
        return self._catalog.column("SELECT path FROM changes WHERE project = ? AND hash = ?", project, hash)

    def all_files(self, project: str) -> list[tuple[str, str]]:
        """Return each change of a file, as a hash and a path."""
        return self._catalog.run("SELECT hash, path FROM changes WHERE project = ?", project)

    def touching(self, project: str, hashes: Iterable[str], paths: Iterable[str]) -> set[str]:
        """Return those of the commits that changed any of the files."""
        select = f"SELECT hash FROM changes WHERE project = ? AND hash IN {LIST} AND +path IN {LIST}"
        return set(self._catalog.column(select, project, as_list(hashes), as_list(paths)))

    def changing(self, projects: Sequence[str], path: str, limit: int = 200) -> list[Change]:
        """Return the changes to the files whose paths end in this one, newest first."""
        ends_in_path = "(path = ?3 OR substr(path, -length(?3) - 1) = '/' || ?3)"
        condition = f"project IN {LIST} AND name = ?2 AND {ends_in_path} ORDER BY time DESC LIMIT ?4"
        table = "changes INDEXED BY changes_by_name"
        return self._catalog.rows(Change, table, condition, as_list(projects), basename(path), path, limit)

    def within(self, project: str, path: str, limit: int) -> list[str]:
        """Return the last commits that changed a file, or anything in a folder."""
        is_within = "(path = ?2 OR substr(path, 1, length(?2) + 1) = ?2 || '/')"
        select = f"SELECT hash FROM changes WHERE project = ? AND {is_within} GROUP BY hash ORDER BY time DESC LIMIT ?3"
        return self._catalog.column(select, project, path, limit)

    def by_symbol(self, projects: Iterable[str], names: Iterable[str]) -> dict[str, list[str]]:
        """Return the commits that changed a function or class, newest first, for each of these names that has any."""
        table, found = "symbols INDEXED BY symbols_by_name", defaultdict(list)
        select = f"SELECT name, hash FROM {table} WHERE project IN {LIST} AND name IN {LIST} ORDER BY time DESC"
        for name, hash in self._catalog.run(select, as_list(projects), as_list(names)):
            found[name].append(hash)
        return found
