"""Which commits of each project the catalog has read, and the files that they changed."""

from collections.abc import Iterable, Mapping, Sequence
from posixpath import basename
from typing import NamedTuple

from memshare.store.sqlite import LIST, SqliteFile, as_list

SCHEMA = """
    CREATE TABLE commits (project TEXT NOT NULL, hash TEXT NOT NULL, PRIMARY KEY (project, hash)) WITHOUT ROWID;
    CREATE TABLE changes (
        project TEXT NOT NULL, hash TEXT NOT NULL, path TEXT NOT NULL, time REAL NOT NULL, is_deleted INTEGER NOT NULL,
        name TEXT NOT NULL,
        PRIMARY KEY (project, hash, path)
    ) WITHOUT ROWID;
    CREATE INDEX changes_by_name ON changes (project, name, time)
"""


class Change(NamedTuple):
    project: str
    hash: str
    path: str
    time: float
    is_deleted: bool


class Commits:
    def __init__(self, catalog: SqliteFile) -> None:
        self._catalog = catalog

    def add(self, project: str, hash: str, time: float, files: Mapping[str, bool]) -> None:
        """Record a commit. `files` says of each path whether the commit deleted it."""
        self._catalog.run("INSERT OR IGNORE INTO commits VALUES (?, ?)", project, hash)
        rows = ((project, hash, path, time, is_deleted, basename(path)) for path, is_deleted in files.items())
        self._catalog.run_many("INSERT OR IGNORE INTO changes VALUES (?, ?, ?, ?, ?, ?)", rows)

    def remove(self, project: str, hashes: Iterable[str]) -> None:
        listed = as_list(hashes)
        for table in ("commits", "changes"):
            self._catalog.run(f"DELETE FROM {table} WHERE project = ? AND hash IN {LIST}", project, listed)

    def projects(self) -> list[str]:
        return self._catalog.column("SELECT DISTINCT project FROM commits")

    def hashes(self, project: str) -> set[str]:
        return set(self._catalog.column("SELECT hash FROM commits WHERE project = ?", project))

    def files(self, project: str, hash: str) -> list[str]:
        return self._catalog.column("SELECT path FROM changes WHERE project = ? AND hash = ?", project, hash)

    def changing(self, projects: Sequence[str], path: str, since: float = 0, limit: int = 200) -> list[Change]:
        """Return the changes to the files whose paths end in this one, newest first."""
        ends_in_path = "(path = ?3 OR substr(path, -length(?3) - 1) = '/' || ?3)"
        condition = f"project IN {LIST} AND name = ?2 AND {ends_in_path} AND time > ?4 ORDER BY time DESC LIMIT ?5"
        return self._catalog.rows(Change, "changes", condition, as_list(projects), basename(path), path, since, limit)
