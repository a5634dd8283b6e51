"""Ids that stand for another project's: other spellings of its remote, and joint ids.

A joint id holds the work that was done in a repository by sessions that started in a folder above it. Both projects
have it among their ids, and see nothing else of each other.
"""

import hashlib
import time
from collections.abc import Iterable

from memshare.projects import remotes
from memshare.store import aliases, folders
from memshare.store.database import Database

_FROM = "#from-"
_DIGEST_LENGTH = 12


def joint(repository: str, folder: str) -> str:
    return repository + _suffix(folder)


def is_joint(id: str) -> bool:
    return id[:-_DIGEST_LENGTH].endswith(_FROM)


def joints_of_folder(database: Database, ids: Iterable[str]) -> list[str]:
    """Return the joint ids that a folder with these ids has with the repositories below it."""
    return [each for id in ids if id.startswith("/") for each in aliases.ending_with(database, _suffix(id))]


def main(id: str) -> str:
    """Return the id that this one stands for, or else itself."""
    return remotes.name(id.rpartition(_FROM)[0] if is_joint(id) else id)


def link(database: Database, id: str) -> None:
    """Record an id as an alias of the one that it stands for, if there is one."""
    if (project := main(id)) != id and project not in aliases.owners(database, id):
        with database.transaction():
            for alias, until in {**aliases.of_project(database, id), id: time.time()}.items():
                aliases.add(database, project, alias, until)
            folders.rename_project(database, id, project)


def link_stored(database: Database, ids: Iterable[str]) -> None:
    """Link the ids of what is stored. One that a renamed project has taken along stays with that."""
    for id in set(ids):
        is_taken = aliases.owners(database, id) and not any(folders.roots(database, each) for each in (id, main(id)))
        if not is_taken:
            link(database, id)


def _suffix(folder: str) -> str:
    return _FROM + hashlib.sha256(folder.encode()).hexdigest()[:_DIGEST_LENGTH]
