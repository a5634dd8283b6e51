"""The folders that sessions and commands were run in, each with its project."""

from collections.abc import Sequence
from typing import NamedTuple

from memshare.store.database import Database
from memshare.store.sqlite import LIST, as_list


class Folder(NamedTuple):
    path: str
    top: str  # Of the clone or worktree that holds it.
    root: str
    identity: str | None  # Identifies the root folder, even after a move.
    project: str


def select(database: Database) -> list[Folder]:
    return database.rows(Folder, "folders")


def get(database: Database, path: str) -> Folder | None:
    return database.row(Folder, "folders", "path = ?", path)


def roots(database: Database, project: str) -> list[str]:
    """Return the root folders that had this id when they were last seen."""
    return database.column("SELECT DISTINCT root FROM folders WHERE project = ?", project)


def tops(database: Database, projects: Sequence[str]) -> list[str]:
    return database.column(f"SELECT DISTINCT top FROM folders WHERE project IN {LIST} ORDER BY top", as_list(projects))


def projects_of(database: Database, identity: str | None, or_named: str | None = None) -> list[str]:
    return database.column("SELECT DISTINCT project FROM folders WHERE identity = ? OR project = ?", identity, or_named)


def rename_project(database: Database, old: str, new: str) -> None:
    database.run("UPDATE folders SET project = ? WHERE project = ?", new, old)


def save(database: Database, folder: Folder) -> None:
    database.run("UPDATE folders SET project = ? WHERE identity = ?", folder.project, folder.identity)
    database.insert("folders", [folder._asdict()], "REPLACE")
