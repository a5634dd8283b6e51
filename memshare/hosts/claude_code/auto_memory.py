"""Find the notes that Claude Code keeps for itself."""

import logging
import mmap
import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path

import yaml

from memshare import files
from memshare.home import Home
from memshare.hook import layout
from memshare.hosts.claude_code import transcript_lines
from memshare.memories import mirror, outline
from memshare.memories.mirror import Note
from memshare.privacy.clean import clean, one_line, with_lines
from memshare.privacy.policy import Policy
from memshare.store import folders
from memshare.store.database import CLAUDE_CONFIG, CREATED, HOOK_FILES, Database
from memshare.store.memories import BY_AUTO_MEMORY, Memories

_LARGEST_NOTE = 100_000
_LAG_SECONDS = 120  # The client can write a note in the background, after the session's last line.
_TYPES = {"user": "preference", "feedback": "feedback", "reference": "reference"}
_INDEX_LINE = re.compile(r"^[ \t]*(?:[-*+][ \t]*)?\[[^\]\n]*\]\([^)\n]*\.md\).*", re.MULTILINE)
_INDEX_TITLES = ("memory", "memory.md", "memory index")

_log = logging.getLogger(__name__)


def update(memories: Memories, policy: Policy) -> None:
    if policy.is_paused:
        return
    database, configs = memories.database, _config_folders(memories.database)
    # A folder's name cannot be decoded to a path, so the root of each known project is encoded instead.
    project_of = {transcript_lines.folder_pattern(each.root): each.project for each in folders.select(database)}
    notes = []
    for path in sorted(path for config in configs for path in config.glob("projects/*/memory/*.md")):
        place = path.parent.parent.name
        project = project_of.get(place) or project_of.get(f"{place[:200]}*", "")
        try:
            notes += [note._replace(project=project, place=place) for note in notes_in(path)]
        except OSError as error:
            _log.warning("One of Claude Code's own notes could not be read: %s", error.strerror)
            return
    disabled = cache(lambda: list(_disabled_sessions(policy.home, configs)))

    @cache
    def had_disabled_session(place: str, since: float, until: float) -> bool:
        return any(start <= until and since <= end and _worked_in(path, place) for path, start, end in disabled())

    def is_kept_out(note: Note, since: float) -> bool:
        return had_disabled_session(note.place, since, note.changed)

    created = float(str(database.get(CREATED)))
    mirror.update(memories, policy, BY_AUTO_MEMORY, notes, followed_since=created, is_kept_out=is_kept_out)


@files.cached_until_changed(maxsize=4096)
def notes_in(path: Path, version: files.Version | None) -> list[Note]:
    """Return the notes in a file. MEMORY.md is an index, but may hold notes between its links."""
    if not version or not path.is_file():
        return []
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        front_matter, body = outline.split_front_matter(file.read(_LARGEST_NOTE))
    type, description, session = _describe(front_matter)
    is_index, changed = path.name == "MEMORY.md", version[2] / 1e9
    body = clean(_INDEX_LINE.sub("", body) if is_index else body)
    if is_index or len(body) > mirror.LONGEST_WHOLE:
        notes = [
            note
            for item in outline.items(body.replace("\0", " "))
            for note in mirror.notes_of(item, [each for each in item.headings if each.lower() not in _INDEX_TITLES])
        ]
    else:
        notes = [Note((with_lines(body) if outline.has_layout(body) else one_line(body)) or description)]
    common = Note("", type=type, time=changed, changed=changed, session=session)
    return [
        common._replace(text=text, context=context if description in text else (description, *context), parts=parts)
        for text, context, parts, *_ in notes
    ]


def _describe(front_matter: str) -> tuple[str, str, str]:
    """Return the type, the description and the session that the front matter gives."""
    try:
        fields = yaml.load(front_matter, yaml.BaseLoader)  # Makes nothing but strings, lists and dictionaries.
        fields |= fields.get("metadata") or {}
        description = one_line(fields["description"])[:300] if isinstance(fields.get("description"), str) else ""
        return _TYPES.get(fields.get("type"), "fact"), description, str(fields.get("originSessionId", ""))
    except (yaml.YAMLError, AttributeError, TypeError, ValueError, RecursionError):
        session = re.search(r"originSessionId\W+([\w-]+)", front_matter)
        return "fact", "", session[1] if session else ""


def _config_folders(database: Database) -> list[Path]:
    """Return each config folder of Claude Code's that memshare has been installed into or run with."""
    hook_files = map(Path, database.get_json(HOOK_FILES, []))
    last_used = Path(str(database.get(CLAUDE_CONFIG) or "~/.claude")).expanduser()
    return sorted({last_used, *(path.parent for path in hook_files if path.name == "settings.json")})


def _disabled_sessions(home: Home, configs: list[Path]) -> Iterator[tuple[Path, float, float]]:
    """Yield the transcript of each session that was kept out, with the span in which it can have written notes."""
    marked = {path.name: files.modified(path) for path in home.root.glob(f"{layout.DISABLED}/*")}
    for path in (path for config in configs for path in config.glob("projects/*/*.jsonl")) if marked else ():
        if path.stem in marked:
            yield path, marked[path.stem], files.modified(path) + _LAG_SECONDS


def _worked_in(transcript: Path, place: str) -> bool:
    """Did the session run in or below the notes' folder, or name the notes, as one in a worktree does to write them?"""
    if transcript.parent.name.startswith(place):
        return True
    with suppress(OSError, ValueError), transcript.open("rb") as file:  # An empty file cannot be mapped.
        return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ).find(f"{place}/memory/".encode()) >= 0
    return False
