"""Link the default host's session files into a JSONL-era OpenClaw, for memory-lancedb-pro's jsonl_distill.py.

That script starts at the end of a file that it has not seen before, so it would miss the first hour of each session. It
knows a file by its path and inode. So empty placeholders are linked ahead of time, under their inode's number, and a
new session file is a placeholder that has been renamed.
"""

import time
from contextlib import suppress
from functools import cache
from pathlib import Path

from memshare import files
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hosts import NAMES
from memshare.hosts.openclaw import stores
from memshare.hosts.openclaw.config import Config
from memshare.privacy.policy import Policy
from memshare.store import sessions
from memshare.store.database import Database

_LINKED = NAMES[0]  # The host whose sessions are linked.
_PLACEHOLDERS = 32
_PREFIX = "memshare-"


def folder_of(state: Path) -> Path:
    """Return the folder for the links, under an agent unknown to OpenClaw: it prunes its own agents' folders."""
    return state / "agents" / _LINKED / "sessions"


def require_jsonl(config: Config) -> None:
    if any(map(stores.uses_sqlite, config.agents().values())):
        raise MemshareError(
            "This OpenClaw keeps its sessions in SQLite, and imports and moves the JSONL files that it finds, so "
            "sessions cannot be linked. The plugin does not need them: use --no-link-sessions."
        )


def update(home: Home, database: Database, state: Path, policy: Policy) -> None:
    for _ in range(_PLACEHOLDERS - len(list(home.placeholders.glob(f"{_LINKED}-*.jsonl")))):
        files.append(home.placeholders / f"{_LINKED}-{time.time_ns()}.jsonl", b"")
    stored = [each.id for each in sessions.select(database) if each.agent == _LINKED]
    is_excluded = cache(policy.excludes)
    allowed = [id for id in stored if not any(map(is_excluded, sessions.projects_of(database, id)))]
    paths = [home.session_file(_LINKED, id) for id in allowed]
    targets = [*home.placeholders.glob("*.jsonl"), *filter(Path.exists, paths)]
    _link(folder_of(state), {f"{_PREFIX}{path.stat().st_ino}.jsonl": path for path in targets})


def remove(home: Home, state: Path) -> None:
    folder = folder_of(state)
    _link(folder, {})
    for placeholder in home.placeholders.glob("*.jsonl"):
        placeholder.unlink()
    for emptied in (folder, folder.parent, home.placeholders):
        with suppress(OSError):
            emptied.rmdir()


def _link(folder: Path, targets: dict[str, Path]) -> None:
    for link in folder.glob(f"{_PREFIX}*.jsonl"):
        if link.is_symlink() and link.readlink() != targets.get(link.name):
            link.unlink()
    for name, target in targets.items():
        if not (folder / name).is_symlink():
            folder.mkdir(parents=True, exist_ok=True)
            (folder / name).symlink_to(target)
