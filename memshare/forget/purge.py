"""Delete all that memshare has stored. MEMSHARE_HOME may name a folder that holds the user's own files too."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from memshare import files, settings
from memshare.capture import session_files
from memshare.errors import MemshareError
from memshare.home import Home

# These names are unlike any other program's. A folder among them is deleted whole.
_BY_NAME = """fallback.sh forgotten.jsonl hub.json hub-drafts memory.db memory.db-wal memory.db-shm memory.db.draft
    memory.db.damaged-* server.lock server.pid server.sock session-ended start.lock
    dreams/backup/draft dreams/backup/memory-*Z.db index/passages.db* index/tables-* secret-rules/*.vscdb
    logs/server.log logs/server.log.1 logs/command.log logs/command.log.1 logs/stderr.log logs/refusal logs/told
    .memshare-* dreams/.memshare-* memories/.memshare-* memories/project/.memshare-*""".split()


def _holds(pattern: bytes) -> Callable[[Path], bool]:
    return lambda path: bool(re.search(pattern, path.read_bytes()))


def _is_empty(path: Path) -> bool:
    return not (os.listdir(path) if path.is_dir() else path.stat().st_size)


_is_page = _holds(rb"<!--\s*(?:revision \d|Written by memshare)")
# Files with names that anyone might use, each with the test that shows it to be ours.
_BY_CONTENT: dict[str, Callable[[Path], object]] = {
    "config.toml": lambda path: not settings.unknown_keys(path),
    "agents/*/sessions/*.jsonl": session_files.read_header,
    "memories/*.md": _is_page,
    "memories/project/*.md": _is_page,
    "dreams/*.md": _is_page,
    "inbox/*.jsonl": Path.is_symlink,
    "disabled/*": _is_empty,
    "waiting/*": _is_empty,
    "waiting/*.briefing": _holds(rb"\A\w*\Z"),
    "outsiders/*": _holds(rb"\Aturn [\w-]*\Z"),
    "spares/*.jsonl": _is_empty,
    "variables/*": lambda path: re.fullmatch(r"[\w-]{8,}", path.name) and _holds(rb"\A(?:(?:\w+=.*)?\n)+\Z")(path),
}


def purge(home: Home) -> list[Path]:
    """Delete memshare's files, and the folders that this leaves empty. Return what else is in the data folder."""
    own = [path for pattern in _BY_NAME for path in home.root.glob(pattern)]
    for pattern, is_ours in _BY_CONTENT.items():
        for path in home.root.glob(pattern):
            with suppress(OSError, MemshareError):
                own += [path] if is_ours(path) else []
    for path in own:
        files.remove(path)
    folders = {folder for pattern in (*_BY_NAME, *_BY_CONTENT) for folder in Path(pattern).parents[:-1]}
    for folder in sorted(folders, reverse=True):
        for path in home.root.glob(str(folder)):
            with suppress(OSError):
                path.rmdir()
    with suppress(OSError):
        home.root.rmdir()
    return sorted(home.root.iterdir()) if home.root.is_dir() else []
