"""Which project a folder belongs to: its git remote, else its main git root, else the folder itself."""

import hashlib
import math
import os
import time
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from memshare import files
from memshare.projects import checkouts, project_ids, remotes
from memshare.store import aliases, folders
from memshare.store.database import LINKED_IDS, Database
from memshare.store.folders import Folder
from memshare.store.memories import Memories, Memory
from memshare.system import file_system


@dataclass(frozen=True)
class Project:
    id: str  # Such as github.com/acme/shop, or /home/dev/notes.
    root: Path
    folder: Path  # The one that was asked about.
    # Ids that it had before it was moved or given a remote, and that are its alone, and those of project_ids.py.
    aliases: tuple[str, ...]
    # Former ids that another project still has, each with the time when the two split. This project may recall
    # what was said there until then, and changes none of it. A submodule has its superproject here, with no end.
    ancestors: tuple[tuple[str, float], ...] = ()

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, *self.aliases)

    def relative(self, path: str) -> str | None:
        """Return a path as seen from the project's root, or None if it lies outside."""
        return str(Path(path).relative_to(self.root)) if Path(path).is_relative_to(self.root) else None

    def memories(self, memories: Memories) -> list[Memory]:
        """Return all that it can see, in any status: its own, the core and user ones, and those that it inherited."""
        until = dict(self.ancestors)
        visible = memories.in_view([*self.ids, *until])
        return [memory for memory in visible if memory.time <= until.get(memory.project, memory.time)]

    def is_excluded(self, exclusions: Sequence[str]) -> bool:
        names = [name for name in (*self.ids, *dict(self.ancestors)) if not project_ids.is_joint(name)]
        for exclusion in exclusions:
            if exclusion.startswith(("/", "~")):
                excluded = files.real(os.path.expanduser(exclusion))
                paths = [self.root, self.folder, *(Path(name) for name in names[1:] if name.startswith("/"))]
                if any(_is_inside(path, excluded) for path in paths):
                    return True
            else:
                spelt = remotes.spelling(exclusion)
                prefixes = f"{spelt}/", f"{remotes.name(spelt)}/"
                if any(f"{each}/".startswith(prefixes) for name in names for each in (name, remotes.name(name))):
                    return True
        return False


def resolve(database: Database, folder: str) -> Project:
    """Return a folder's project. The answer is recorded, so that it still holds when the folder is gone."""
    if not database.get(LINKED_IDS):
        project_ids.link_stored(database, aliases.stored_ids(database))
        database.put(LINKED_IDS, True)
    project = _resolve(database, Path(files.as_utf8(os.path.realpath(folder))))  # As the client spells it.
    if not (top := checkouts.superproject(project.folder)):
        return project
    outer = resolve(database, str(top))
    inherited = {**dict(outer.ancestors), **dict(project.ancestors), **dict.fromkeys(outer.ids, math.inf)}
    return replace(project, ancestors=tuple((id, until) for id, until in inherited.items() if id not in project.ids))


def named(database: Database, id: str) -> Project:
    """Return the project of a stored session or memory, under the name that it has now."""
    owners = aliases.owners(database, id)
    if owners and (main := project_ids.main(id)) in owners and id in (project := named(database, main)).aliases:
        return project
    if not folders.roots(database, id):
        for owner in owners:
            if folders.roots(database, owner) and id in (project := named(database, owner)).aliases:
                return project
    root = Path(next(iter(folders.roots(database, id)), id))
    return with_former_ids(database, id, root, root)


def names(database: Database, id: str) -> tuple[str, ...]:
    """Return the ids by which a forget can name the project of something stored.

    A former remote and its successor are not among each other's: on another machine they may be two projects.
    """
    main = project_ids.main(id)
    if id.startswith("/"):
        return id, named(database, id).id, shared_id(database, id), shared_id(database, main)
    others = [alias for alias in aliases.of_project(database, main) if remotes.name(alias) == main]
    return tuple(dict.fromkeys([id, main, *(alias for alias in others if not project_ids.is_joint(alias))]))


def is_home(folder: Path) -> bool:
    return folder == files.real(Path.home())


def shared_id(database: Database, id: str) -> str:
    """Return the project's id on other machines, where the same path need not be the same project."""
    return f"{Memories(database).machine()}:{id}" if id.startswith("/") else id


def with_former_ids(database: Database, id: str, root: Path, folder: Path) -> Project:
    former = aliases.of_project(database, id)

    def is_in_use(alias: str) -> bool:
        """Does another project use the id? A changed remote may be a rename, or a clone that has gone its own way."""
        other_roots = set(folders.roots(database, alias)) - set(folders.roots(database, id))
        return (
            any(map(os.path.isdir, other_roots))
            or not {id, *former}.issuperset(aliases.owners(database, alias))
            or (not alias.startswith("/") and aliases.was_used_after(database, alias, former[alias]))
        )

    # The ids that stand for one remote share its fate.
    mains = {alias: project_ids.main(alias) for alias in former}
    in_use = {main for alias, main in mains.items() if main != id and is_in_use(alias)}
    ancestors = {alias: until for alias, until in former.items() if mains[alias] in in_use}
    own = [alias for alias in former if alias not in ancestors]
    own += [each for each in project_ids.joints_of_folder(database, [id, *own]) if each not in own]
    return Project(id, root, folder, tuple(own), tuple(ancestors.items()))


def _resolve(database: Database, path: Path) -> Project:
    known = folders.get(database, str(path))
    if known and not os.path.isdir(path):
        root, project = known.root, known.project
    else:
        root, identity, spelt = _inspect(path)
        if (project := remotes.name(spelt)) != spelt:
            project_ids.link(database, spelt)
        if project == root and identity and _is_reused(database, root, identity):
            project = f"{root}~{hashlib.sha256(identity.encode()).hexdigest()[:4]}"
        if (current := Folder(str(path), root, identity, project)) != known:
            _record(database, current)
    return with_former_ids(database, project, Path(root), path)


def _is_inside(path: Path, folder: Path) -> bool:
    """Is the path in the folder? Letter case and Unicode form count only where they tell two real folders apart."""
    start = Path(*path.parts[: len(folder.parts)])
    if len({unicodedata.normalize("NFD", str(each)).casefold() for each in (start, folder)}) > 1:
        return False
    return not (os.path.exists(start) and os.path.exists(folder)) or start.samefile(folder)


def _is_reused(database: Database, root: str, identity: str) -> bool:
    """Is this a new folder in the place of one that was moved away, and whose past is filed under the path?"""
    owners = aliases.owners(database, root)
    return bool(owners) and {root, *owners}.isdisjoint(folders.projects_of(database, identity))


def _record(database: Database, folder: Folder) -> None:
    with database.transaction():
        for alias in sorted(set(folders.projects_of(database, folder.identity, folder.root)) - {folder.project}):
            for name, until in {**aliases.of_project(database, alias), alias: time.time()}.items():
                aliases.add(database, folder.project, name, until)
        folders.save(database, folder)


def _inspect(path: Path) -> tuple[str, str | None, str]:
    """Return the root, its identity and its remote or path. This runs on every prompt, so it starts no git."""
    root, config = path, None
    if repository := _repository(path):
        root, config = repository
    if not os.path.isdir(root):
        return str(root), None, str(root)
    status = root.stat()
    identity = _identity(str(root), status.st_ino, status.st_ctime_ns)
    remote = remotes.of_repository(config) if config else None
    if remote and remote.startswith("/") and Path(remote) != root and (source := _repository(Path(remote))):
        remote = remotes.of_repository(source[1]) or remote  # A clone of a clone on this machine.
    return str(root), identity, remote or str(root)


def _repository(path: Path) -> tuple[Path, Path] | None:
    """Return the main root and the git config file of the repository around the path."""
    if not (checkout := checkouts.around(path)):
        return None
    try:
        shared = files.real(checkout.git / (checkout.git / "commondir").read_text().strip())
    except (OSError, ValueError):  # Only a worktree has that file.
        return checkout.top, checkout.git / "config"
    return shared.parent if shared.name == ".git" else shared, shared / "config"


@lru_cache(maxsize=4096)  # More than anyone has projects. A backfill goes round them all, and a miss starts a process.
def _identity(root: str, _inode: int, _changed: int) -> str | None:
    return file_system.folder_identity(root)
