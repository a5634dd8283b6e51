"""Mirror the notes that Claude Code keeps for itself. They are only ever read."""

import logging
import re
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import yaml

from memshare.hosts.claude_code import transcript_lines
from memshare.hosts.claude_code.accounts import CLAUDE_CONFIG
from memshare.memories import outline
from memshare.privacy import ledger
from memshare.privacy.clean import clean, one_line, with_lines
from memshare.privacy.forgotten import BEFORE_ANY_FORGET, Forgotten
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.store import folders
from memshare.store.database import HOOK_FILES, Database
from memshare.store.ids import make_id
from memshare.store.memories import ACTIVE, ARCHIVED, BY_AUTO_MEMORY, LONGEST_TEXT, Memories, Memory
from memshare.text import passages, statements

_LARGEST_NOTE = 100_000
_LONGEST_WHOLE = 1000
_TYPES = {"user": "preference", "feedback": "feedback", "reference": "reference"}
_INDEX_LINE = re.compile(r"^[ \t]*(?:[-*+][ \t]*)?\[[^\]\n]*\]\([^)\n]*\.md\).*", re.MULTILINE)
_HEADING = re.compile(r"^#.*", re.MULTILINE)

_log = logging.getLogger(__name__)


def mirror(memories: Memories, policy: Policy) -> None:
    database = memories.database
    configs = _config_folders(database)
    # A folder's name cannot be decoded to a path, so the root of each known project is encoded instead.
    notes: dict[str, list[Path]] = {}
    for root, id in sorted({(folder.root, folder.project) for folder in folders.select(database)}):
        pattern = f"projects/{transcript_lines.folder_pattern(root)}/memory/*.md"
        paths = [path for config in configs for path in sorted(config.glob(pattern))]
        notes.setdefault(projects.named(database, id).id, []).extend(paths)
    for id, paths in notes.items():
        project = projects.named(database, id)
        if not policy.refusal(project):
            _mirror_project(policy, memories, project, paths)


def _config_folders(database: Database) -> list[Path]:
    """Return each config folder of Claude Code's that memshare has been installed into or run with."""
    hook_files = map(Path, database.get_json(HOOK_FILES, []))
    last_used = Path(str(database.get(CLAUDE_CONFIG) or "~/.claude")).expanduser()
    return sorted({last_used, *(path.parent for path in hook_files if path.name == "settings.json")})


def _mirror_project(policy: Policy, memories: Memories, project: projects.Project, paths: Sequence[Path]) -> None:
    forgotten = ledger.read(policy.home.forgotten).forgotten
    current: dict[str, Memory] = {}
    for path in paths:
        try:
            changed = path.stat().st_mtime
            if not policy.may_store(changed) or any(forgotten.has(id, changed) for id in project.ids):
                continue
            for type, text in _notes(path, partial(_is_forgotten, forgotten, project)):
                id = _id_of(project, text)
                current[id] = Memory(id, text, "project", project.id, type, changed, BY_AUTO_MEMORY)
        except OSError as error:
            _log.warning("One of Claude Code's own notes could not be read: %s", error.strerror)
            return
    known = {m.id: m for m in memories.from_origin(BY_AUTO_MEMORY, project.ids)}
    with memories.database.transaction():
        for id, memory in current.items():
            if id in known:
                memories.change(known[id], "restored", BY_AUTO_MEMORY, status=ACTIVE, until=0, text=memory.text)
            else:
                memories.add(memory, BY_AUTO_MEMORY)
        for memory in known.values():
            if memory.id not in current and memory.status == ACTIVE:
                memories.change(memory, "deleted", BY_AUTO_MEMORY, status=ARCHIVED, until=time.time())


def _id_of(project: projects.Project, text: str) -> str:
    return make_id("m", BY_AUTO_MEMORY, project.id, " ".join(text.split()))


def _is_forgotten(forgotten: Forgotten, project: projects.Project, text: str) -> bool:
    is_named = forgotten.has(_id_of(project, text))
    return is_named or forgotten.takes_statement(text, project.ids, BEFORE_ANY_FORGET, with_phrases=True)


def _notes(path: Path, is_forgotten: Callable[[str], bool]) -> Iterator[tuple[str, str]]:
    """Yield the type and text of each note in a file. MEMORY.md is an index, but may hold notes between its links."""
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        front_matter, body = outline.split_front_matter(file.read(_LARGEST_NOTE))
    type, description = _describe(front_matter)
    is_index = path.name == "MEMORY.md"
    body = clean(_INDEX_LINE.sub("", body) if is_index else body)

    def described(text: str) -> str:
        return with_lines(text if description in text else outline.introduced([description], text).rstrip(": "))

    if len(body) <= _LONGEST_WHOLE and not is_index:
        texts = [body if outline.has_layout(body) else one_line(body)]
    else:
        # An earlier release cut the file by length alone. What was forgotten of those pieces stays so.
        pieces = _pieces(clean(_HEADING.sub("", body)) if is_index else body)
        erased = [statements.key(piece) for piece in pieces if is_forgotten(described(piece))]
        texts = [
            outline.introduced([*item.headings, item.lead_in], text)
            for item in outline.items(body)
            for text in ([item.text] if "\n" in item.text else _pieces(item.text))
            if not item.is_label and not _overlaps(item.wordings if "\n" in text else [text], erased)
        ]
    for text in map(described, texts):
        if text and not is_forgotten(text):
            yield type, text[:LONGEST_TEXT]


def _pieces(text: str) -> list[str]:
    return [text] if len(text) <= _LONGEST_WHOLE else [span.text for span in passages.split(text)]


def _overlaps(texts: Sequence[str], keys: Sequence[str]) -> bool:
    return any(own in key or key in own for key in filter(None, keys) for own in map(statements.key, texts))


def _describe(front_matter: str) -> tuple[str, str]:
    try:
        fields = yaml.load(front_matter, yaml.BaseLoader)  # Makes nothing but strings, lists and dictionaries.
        type, description = fields.get("metadata", fields).get("type"), fields.get("description")
        return _TYPES.get(type, "fact"), description[:300] if isinstance(description, str) else ""
    except (yaml.YAMLError, AttributeError, TypeError, RecursionError):
        return "fact", ""
