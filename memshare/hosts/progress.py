"""How far the known transcripts have been read. Only its host can say whether one exists, and has changed."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from memshare.files import Version
from memshare.home import Home
from memshare.hosts import registry
from memshare.store import cursors
from memshare.store.database import Database


def unread(database: Database, transcripts: Sequence[Path]) -> dict[Path, Version]:
    """Return the version of each transcript that exists and is not as it was when last read to its end."""
    read = cursors.versions_read(database, transcripts)
    return {path: now for path, now in _versions(transcripts).items() if now[:2] != read.get(str(path))}


def count_waiting(home: Home, database: Database) -> int:
    """Count the unread transcripts of the connected hosts."""
    idle = [host for host in registry.OTHERS if not host.is_connected(home)]
    return len(unread(database, [path for path in cursors.registered(database) if registry.owner_of(path) not in idle]))


def problems(database: Database) -> list[str]:
    """Return a sentence for each transcript that still exists and cannot be read on."""
    found = cursors.problems(database)
    return [f"{path} cannot be read: {found[path]}." for path in sorted(_versions(list(found)))]


def _versions(transcripts: Sequence[Path]) -> dict[Path, Version]:
    by_host = defaultdict(list)
    for path in transcripts:
        by_host[registry.owner_of(path)].append(path)
    return {path: version for host, paths in by_host.items() for path, version in host.versions(paths).items()}
