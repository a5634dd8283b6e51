"""Which project a folder belongs to: its git remote, else its main git root, else the folder itself."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from memshare import files, system
from memshare.store.database import Database

_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?(?P<host>[^/:@]+)(?::\d+(?=/))?[:/]+(?P<path>.+)", re.IGNORECASE)


@dataclass(frozen=True)
class Project:
    id: str  # Such as github.com/acme/shop, or /home/dev/notes.
    root: Path
    folder: Path  # The one that was asked about.
    aliases: tuple[str, ...]  # Ids that it had before it was moved or given a remote.

    @property
    def ids(self) -> tuple[str, ...]:
        return (self.id, *self.aliases)

    def is_excluded(self, exclusions: Sequence[str]) -> bool:
        for exclusion in exclusions:
            if exclusion.startswith(("/", "~")):
                excluded = files.real(os.path.expanduser(exclusion))
                paths = [self.root, self.folder, *(Path(name) for name in self.aliases if name.startswith("/"))]
                if any(path.is_relative_to(excluded) for path in paths):
                    return True
            elif any(f"{name}/".startswith(f"{normalise_remote(exclusion)}/") for name in self.ids):
                return True
        return False


def resolve(database: Database, folder: str) -> Project:
    """The answer is recorded, so that it still holds when the folder is gone."""
    path = Path(files.as_utf8(os.path.realpath(folder)))  # As the client spells it.
    known = next(iter(database.run("SELECT root, identity, project FROM folders WHERE path = ?", str(path))), None)
    if known and not os.path.isdir(path):
        root, _, project = known
    else:
        root, identity, project = found = _inspect(path)
        if found != known:
            _record(database, path, root, identity, project)
    aliases = database.column("SELECT alias FROM project_aliases WHERE project = ?", project)
    return Project(project, Path(root), path, tuple(aliases))


def named(database: Database, id: str) -> Project:
    """The project of a stored session or memory, under the name that it has now."""
    has_folder = "SELECT root FROM folders WHERE project = ?"
    if not database.value(has_folder, id):
        heirs = "SELECT project FROM project_aliases JOIN folders USING (project) WHERE alias = ?"
        id = database.value(heirs, id) or id
    root = Path(database.value(has_folder, id) or id)
    aliases = database.column("SELECT alias FROM project_aliases WHERE project = ?", id)
    return Project(id, root, root, tuple(aliases))


def normalise_remote(url: str) -> str:
    """Give every spelling of a remote the same name, with no credentials in it."""
    url = url.strip().rstrip("/").removesuffix(".git").rstrip("/")
    if url.startswith(("/", "file://")):
        return url.removeprefix("file://")
    match = _REMOTE.fullmatch(url)
    return f"{match['host']}/{match['path']}".lower() if match else url.lower()


def _record(database: Database, path: Path, root: str, identity: str | None, project: str) -> None:
    with database.transaction():
        # Aliases point one way. When a clone of a template gets a remote of its own, it keeps what it knew, and the
        # template's other clones learn nothing.
        earlier = "SELECT DISTINCT project FROM folders WHERE project != ? AND (identity = ? OR project = ?)"
        for alias in database.column(earlier, project, identity, root):
            inherited = database.column("SELECT alias FROM project_aliases WHERE project = ?", alias)
            rows = [(project, name) for name in (alias, *inherited) if name != project]
            database.run_many("INSERT OR IGNORE INTO project_aliases VALUES (?, ?)", rows)
        database.run("UPDATE folders SET project = ? WHERE identity = ?", project, identity)
        database.run("REPLACE INTO folders VALUES (?, ?, ?, ?)", str(path), root, identity, project)


def _inspect(path: Path) -> tuple[str, str | None, str]:
    """Return the root, its identity and the project's id. This runs on every prompt, so it starts no git of its own."""
    root, config = path, None
    if repository := _repository(path):
        root, config = repository
    if not os.path.isdir(root):
        return str(root), None, str(root)
    status = root.stat()
    identity = _identity(str(root), status.st_ino, status.st_ctime_ns)
    remote = _remote(config, files.version(config)) if config else None
    if remote and remote.startswith("/") and Path(remote) != root and (source := _repository(Path(remote))):
        remote = _remote(source[1], files.version(source[1])) or remote  # A clone of a clone on this machine.
    return str(root), identity, remote or str(root)


def _repository(path: Path) -> tuple[Path, Path] | None:
    """Return the main root and the git config file of the repository around the path."""
    for folder in (path, *path.parents):
        # A repository of dotfiles does not make everything in the home folder one project.
        if folder != path and folder == Path.home():
            break
        git = folder / ".git"
        try:
            if git.is_file():
                git = folder / git.read_text().removeprefix("gitdir:").strip()
                if (git / "commondir").is_file():  # A worktree. Without this file it is a submodule.
                    git = files.real(git / (git / "commondir").read_text().strip())
                    return git.parent if git.name == ".git" else git, git / "config"
                return folder, git / "config"
            if git.is_dir():
                return folder, git / "config"
        except (OSError, ValueError):
            break
    return None


@lru_cache(maxsize=256)
def _identity(root: str, _inode: int, _changed: int) -> str | None:
    return system.folder_identity(root)


@lru_cache(maxsize=256)
def _remote(config: Path, _version: object) -> str | None:
    if not config.is_file():
        return None
    command = ["git", "config", "--file", str(config), "--get-regexp", r"^remote\..*\.url$"]
    try:
        output = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=5).stdout
    except FileNotFoundError:  # No git on this machine.
        return None
    urls = {key: url for key, _, url in (line.partition(" ") for line in output.splitlines()) if url}
    url = urls.get("remote.origin.url") or next(iter(urls.values()), None)
    if url and url.startswith("."):
        url = os.path.realpath(config.parent.parent / url)
    return normalise_remote(url) if url else None
