"""Which project a folder belongs to, and which other projects it may recall from.

A project's id is its git remote, else the top of its main checkout, else the folder itself.
"""

import hashlib
import math
import os
import sqlite3
import time
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from memshare import files
from memshare.projects import checkouts, remotes
from memshare.store import aliases, folders, links
from memshare.store.database import Database
from memshare.store.folders import Folder
from memshare.store.memories import Memories, Memory
from memshare.store.sqlite import WAIT_SECONDS
from memshare.system import file_system

_URGENT_SECONDS = 0.05


@dataclass(frozen=True)
class Project:
    id: str  # Such as github.com/acme/shop, or /home/dev/notes.
    root: Path
    folder: Path  # The one that was asked about.
    aliases: tuple[str, ...] = ()  # Its former ids that no other project uses, and other spellings of its remote.
    tops: tuple[Path, ...] = ()  # Of its clones and worktrees, including those that are gone.

    @property
    def ids(self) -> tuple[str, ...]:
        """The ids that are its own. It may change and erase what is stored under these."""
        return (self.id, *self.aliases)

    def relative(self, path: str) -> str | None:
        """Return a file's name within the project, whichever clone or worktree it is in, or None if it is in none."""
        names = [Path(path).relative_to(top) for top in (self.root, *self.tops) if Path(path).is_relative_to(top)]
        return str(min(names, key=lambda name: len(name.parts))) if names else None  # A worktree can be in the root.

    def memories(self, memories: Memories, with_links: bool = False) -> list[Memory]:
        """Return the memories in view, in any status, with the core and user ones."""
        until = in_view(memories.database, self, with_links)
        return [
            memory for memory in memories.in_view(list(until)) if memory.time <= until.get(memory.project, math.inf)
        ]


def resolve(database: Database, folder: str, remote: str = "", is_urgent: bool = False) -> Project:
    """Return a folder's project. The answer is recorded, so that it still holds when the folder is gone.

    `remote` is the URL that a transcript names. It counts only if the folder was gone before it was first seen.
    A caller that stores nothing under the answer may be urgent. If memory.db is locked, a later call then records it.
    """
    path, spelt = real_path(folder), ""
    known, exists = folders.get(database, str(path)), os.path.isdir(path)
    if remote and not exists and not (known and known.identity):
        _add_spelling(database, remotes.spelling(remote))
        project = named(database, remotes.name(remotes.spelling(remote)))
        found = Folder(str(path), str(path), str(project.root if project.tops else path), None, project.id)
    elif known and not exists:
        found = known
    else:
        found, spelt = _inspect(database, path)
    if found != known or _is_new_spelling(database, spelt):
        _record(database, found, spelt, is_urgent)
    return _project(database, found.project, Path(found.root), path)


def named(database: Database, id: str) -> Project:
    """Return the project of something that is stored, under the name that it has now."""
    roots = folders.roots(database, id)
    for owner in aliases.owners(database, id):
        is_successor = owner == remotes.name(id) or (not roots and folders.roots(database, owner))
        if is_successor and id in (project := named(database, owner)).aliases:
            return project
    root = Path(max(roots, key=os.path.isdir, default=id))
    return _project(database, id, root, root)


def in_view(database: Database, project: Project, with_links: bool = True) -> dict[str, float]:
    """Map each id that the project may recall from to the time until which it may. Its own ids come first.

    Besides its own, these are the ids that it inherits, the repositories below it in which its sessions have worked,
    and the projects that are linked to it. A link is not followed any further.
    """
    view = dict.fromkeys(project.ids, math.inf)
    others = [*inherited(database, project).items()]
    for id, until in links.visited(database, project.ids).items():
        others += [(each, until) for each in named(database, id).ids]
    for id in links.of_projects(database, project.ids) if with_links else ():
        ids = aliases.stored_ids(database) if id == links.ALL else named(database, id).ids
        others += [(each, math.inf) for each in ids]
    for id, until in others:
        view[id] = max(until, view.get(id, until))
    return view


def inherited(database: Database, project: Project) -> dict[str, float]:
    """Return the ids whose past the project shares, each with the time until which it does.

    These are its former remotes that another clone still uses and, for a submodule, the repository around it.
    """
    until = aliases.of_project(database, project.id)
    if top := checkouts.superproject(project.folder):
        outer = resolve(database, str(top), is_urgent=True)
        until = inherited(database, outer) | until | dict.fromkeys(outer.ids, math.inf)
    return {id: moment for id, moment in until.items() if id not in project.ids}


def names(database: Database, id: str) -> tuple[str, ...]:
    """Return the ids by which a forget can name the project of something stored.

    A former remote and its successor are not among each other's: on another machine they may be two projects.
    """
    if id.startswith("/"):
        return id, named(database, id).id, shared_id(database, id)
    name = remotes.name(id)
    spellings = [alias for alias in aliases.of_project(database, name) if remotes.name(alias) == name]
    return tuple(dict.fromkeys([id, name, *spellings]))


def shared_id(database: Database, id: str) -> str:
    """Return the project's id on other machines, where the same path need not be the same project."""
    return f"{Memories(database).machine()}:{id}" if id.startswith("/") else id


def is_home(folder: Path) -> bool:
    return folder == files.real(Path.home())


def real_path(path: str) -> Path:
    """Resolve a path that was read from a transcript, and may hold characters that no file's name can."""
    usable = path.replace("\0", "")
    try:
        return Path(files.as_utf8(os.path.realpath(usable)))
    except UnicodeError:
        return files.real(usable.encode(errors="replace").decode())


def _add_spelling(database: Database, spelt: str) -> None:
    """Record that what is stored under this spelling of a remote belongs to the remote's usual name."""
    if _is_new_spelling(database, spelt):
        with database.transaction():
            _add_alias(database, name := remotes.name(spelt), spelt)
            folders.rename_project(database, spelt, name)


def add_spellings(database: Database, ids: Iterable[str]) -> None:
    """Do that for ids from another machine, except for one that a renamed project has taken along."""
    for id in set(ids):
        if not aliases.owners(database, id) or any(folders.roots(database, each) for each in (id, remotes.name(id))):
            _add_spelling(database, id)


def _is_new_spelling(database: Database, spelt: str) -> bool:
    return (name := remotes.name(spelt)) != spelt and name not in aliases.owners(database, spelt)


def _project(database: Database, id: str, root: Path, folder: Path) -> Project:
    own = own_aliases(database, id)
    return Project(id, root, folder, own, tuple(map(Path, folders.tops(database, [id, *own]))))


def own_aliases(database: Database, id: str) -> tuple[str, ...]:
    """Return the project's former ids that no other project uses."""
    former = aliases.of_project(database, id)

    def is_in_use(alias: str) -> bool:
        """Does another project use the id? A changed remote may be a rename, or a clone that has gone its own way."""
        other_roots = set(folders.roots(database, alias)) - set(folders.roots(database, id))
        return (
            any(map(os.path.isdir, other_roots))
            or not {id, *former}.issuperset(aliases.owners(database, alias))
            or (not alias.startswith("/") and aliases.was_used_after(database, alias, former[alias]))
        )

    # If one spelling of a former remote is in use, they all are.
    in_use = {remotes.name(alias) for alias in former if remotes.name(alias) != id and is_in_use(alias)}
    return tuple(alias for alias in former if remotes.name(alias) not in in_use)


def _inspect(database: Database, path: Path) -> tuple[Folder, str]:
    """Return a folder's project, and its remote as it is spelt. This runs on every prompt, so slow steps are cached."""
    checkout = checkouts.around(path)
    top, root = (checkout.top, checkout.root) if checkout else (path, path)
    version = files.version(root)
    identity = _identity(str(root), version) if version else None
    remote = remotes.of_repository(checkout.common / "config") if checkout else None
    if remote and remote.startswith("/") and Path(remote) != root and (source := checkouts.around(Path(remote))):
        remote = remotes.of_repository(source.common / "config") or remote  # A clone of a clone on this machine.
    project = remotes.name(remote) if remote else str(root)
    if project == str(root) and identity and _is_reused(database, project, identity):
        project = f"{root}~{hashlib.sha256(identity.encode()).hexdigest()[:4]}"
    return Folder(str(path), str(top), str(root), identity, project), remote or ""


def _is_reused(database: Database, root: str, identity: str) -> bool:
    """Is this a new folder in the place of one that was moved away, and whose past is filed under the path?"""
    owners = aliases.owners(database, root)
    return bool(owners) and {root, *owners}.isdisjoint(folders.projects_of(database, identity))


def _record(database: Database, folder: Folder, spelt: str, is_urgent: bool) -> None:
    """Save the folder. The ids under which it was known before become aliases of its project."""
    # One of those ids may be excluded, so no answer is safe without them.
    may_skip = is_urgent and not _former_ids(database, folder)
    try:
        with database.transaction(_URGENT_SECONDS if may_skip else WAIT_SECONDS):
            _add_spelling(database, spelt)
            for alias in _former_ids(database, folder):
                _add_alias(database, folder.project, alias)
            folders.save(database, folder)
    except sqlite3.OperationalError:
        if not may_skip:
            raise


def _former_ids(database: Database, folder: Folder) -> list[str]:
    return sorted(set(folders.projects_of(database, folder.identity, folder.root)) - {folder.project})


def _add_alias(database: Database, project: str, alias: str) -> None:
    for name, until in {**aliases.of_project(database, alias), alias: time.time()}.items():
        aliases.add(database, project, name, until)


@lru_cache(maxsize=4096)  # More than anyone has projects. A backfill goes round them all, and a miss starts a process.
def _identity(root: str, _version: object) -> str | None:
    return file_system.folder_identity(root)
