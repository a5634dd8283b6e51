"""Tell which bytes of the transcripts were written during a pause. Their timestamps cannot, if the clock was changed.

The sizes are noted in memory.db when a pause starts. When it ends, what has been added to them goes into the ledger.
"""

from collections.abc import Collection
from pathlib import Path
from typing import TypedDict

from memshare import files
from memshare.home import Home
from memshare.hosts import connections
from memshare.hosts.claude_code import settings_file
from memshare.privacy import ledger
from memshare.store import cursors
from memshare.store.database import SIZES_AT_PAUSE, Database

_NO_END = 1 << 62
_ROLLOUTS = "sessions"


class _Start(TypedDict):
    since: float
    folders: list[str]  # Where the hosts keep transcripts. One in them that has no size here is new.
    sizes: dict[str, int]


def note_start(home: Home, database: Database) -> None:
    since = ledger.read(home.forgotten).paused_since
    if since is None or _start(home, database):
        return
    known = [*cursors.registered(database), *map(files.real, home.inbox.glob("*"))]
    used = {path.parent.parent for path in known if path.parent.parent.name == "projects"}
    used |= {files.real(Path(link["folder"], _ROLLOUTS))} if (link := connections.read(home, "codex")) else set()
    folders = sorted(map(str, {files.real(settings_file.config_folder() / "projects"), *used}))
    database.put_json(SIZES_AT_PAUSE, _Start(since=since, folders=folders, sizes=_sizes(folders, known)))


def note_end(home: Home, database: Database) -> None:
    if start := _start(home, database):
        now = _sizes(start["folders"], list(map(Path, start["sizes"])))
        added = {Path(path).name: range(start["sizes"].get(path, 0), size) for path, size in now.items()}
        ledger.add_paused_bytes(home.forgotten, {name: span for name, span in added.items() if span})


def bytes_of(home: Home, database: Database, transcript: Path) -> list[range]:
    """Return the offsets in a transcript that were written during any pause, also one that goes on."""
    start = _start(home, database)  # First, so that a pause which ends meanwhile is in one or the other.
    spans = ledger.read(home.forgotten).paused_bytes_of(transcript.name.removesuffix(".zst"))
    if start and (str(transcript) in start["sizes"] or _is_listed(transcript, start["folders"])):
        return [*spans, range(start["sizes"].get(str(transcript), 0), _NO_END)]
    return spans


def _start(home: Home, database: Database) -> _Start | None:
    since = ledger.read(home.forgotten).paused_since
    start: _Start | None = None if since is None else database.get_json(SIZES_AT_PAUSE, None)
    return start if start and start["since"] == since else None


def _pattern(folder: str) -> str:
    return "*/*/*/*.jsonl" if Path(folder).name == _ROLLOUTS else "*/*.jsonl"


def _is_listed(transcript: Path, folders: Collection[str]) -> bool:
    inside = [folder for folder in folders if transcript.is_relative_to(folder)]
    return any(Path("/", transcript.relative_to(folder)).match(f"/{_pattern(folder)}") for folder in inside)


def _sizes(folders: Collection[str], others: Collection[Path]) -> dict[str, int]:
    paths = {*others, *(path for folder in folders for path in Path(folder).glob(_pattern(folder)))}
    return {str(path): version[1] for path in filter(files.is_utf8, paths) if (version := files.version(path))}
