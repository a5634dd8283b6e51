"""Read what is given to `import`: our own export, a host's, Markdown notes, or a folder of notes."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memshare import files
from memshare.errors import MemshareError
from memshare.memories import markdown_format
from memshare.memories.mirror import Note
from memshare.privacy.clean import strip_hidden, with_lines, without_private
from memshare.privacy.forgotten import Forgotten
from memshare.store.ids import make_id
from memshare.store.memories import ACTIVE, BY_IMPORT, BY_USER, LONGEST_TEXT, SUPERSEDED, Memories, Memory, default_type
from memshare.sync.undo import UNDONE
from memshare.text import similarity

if TYPE_CHECKING:  # Pydantic is slow to import, and commands import this module.
    from memshare.sync.records import Record

_LARGEST_EXPORT, _LARGEST_NOTES = 512 << 20, 16 << 20
_MOST_FOLDERS = 10_000
_MARKDOWN = (".md", ".markdown")
UNKNOWN_KIND = "is not a kind of file that memshare reads: its own export, memory-lancedb-pro's, or .md notes."


class Statement(NamedTuple):
    text: str
    type: str  # Empty for the scope's default.
    time: float
    origin: str
    importance: int = 3
    wordings: Sequence[str] = ()  # Of a note, without its headings: whole, and in parts.


Parser = Callable[[str], list[Statement] | None]  # It reads one host's export, and returns None for anything else.


class Content(NamedTuple):
    records: Sequence["Record"] = ()
    statements: Sequence[Statement] = ()
    scope: str = "project"  # For the statements, unless the user names one.


class NewMemory(NamedTuple):
    memory: Memory
    replaces: Sequence[Memory]  # What was taken from the same file before, under fewer headings or in pieces.


def read(path: Path, forgotten: Forgotten, parsers: Sequence[Parser]) -> Content:
    """Read and check it all, so that nothing is imported if any of it is bad."""
    if path.is_dir():
        contents = [_read_file(file, forgotten, ()) for file in _notes_in(path)]
        return Content(statements=[statement for content in contents for statement in content.statements])
    return _read_file(path, forgotten, parsers)


def _read_file(path: Path, forgotten: Forgotten, parsers: Sequence[Parser]) -> Content:
    from memshare.sync import exports

    try:
        if not path.is_file():
            raise MemshareError("is not a file.")
        is_notes = path.suffix.lower() in (*_MARKDOWN, ".txt")
        if path.stat().st_size > (limit := _LARGEST_NOTES if is_notes else _LARGEST_EXPORT):
            raise MemshareError(f"is larger than {limit >> 20} MB. Split it.")
        text = path.read_text("utf-8-sig")
        if not text.strip() and parsers:  # In a folder, an empty file is just passed over.
            raise MemshareError("is empty.")
        if exports.is_export(text):
            return Content(exports.parse(text, forgotten))
        if is_notes:
            return Content(statements=list(_notes(text, path.name, min(time.time(), path.stat().st_mtime))))
        for parse in parsers:
            if (found := parse(text)) is not None:
                return Content(statements=found, scope="user")
        raise MemshareError(UNKNOWN_KIND)
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        is_text = is_notes or error.object[:100].replace(b"\0", b"").lstrip(b"\xff\xfe \r\n")[:1] in b"{["
        problem = f"is not UTF-8 at line {line}. Save it as UTF-8." if is_text else UNKNOWN_KIND
        raise MemshareError(f"{path} {problem} Nothing was imported.") from None
    except OSError as error:
        raise MemshareError(f"{path} cannot be read: {error.strerror}.") from None
    except MemshareError as error:
        raise MemshareError(f"{path} {error} Nothing was imported.") from None


def new_memories(
    memories: Memories, forgotten: Forgotten, content: Content, projects: Sequence[str]
) -> list[NewMemory]:
    """Return the statements that are new. Earlier imports stay edited, retired or forgotten, unless undone."""
    scope, project = content.scope, projects[0] if content.scope == "project" else ""
    here = {memory.id: memory for memory in memories.in_view(projects)}
    last_events = {event.memory: event for event in memories.history(id for id in here if here[id].status != ACTIVE)}
    for id in (id for id, event in last_events.items() if (event.action, event.actor) == (UNDONE, BY_IMPORT)):
        del here[id]
    known = {*here, *(similarity.key(memory.text) for memory in here.values())}

    def id_of(text: str) -> str:
        return make_id("m", BY_IMPORT, scope, project, similarity.key(text))

    def was_withdrawn(text: str, said_at: float) -> bool:
        earlier = here.get(id_of(text))
        is_changed = earlier and (earlier.status != ACTIVE or similarity.key(earlier.text) != similarity.key(text))
        return bool(is_changed or forgotten.has(id_of(text)) or forgotten.refuses(text, [project], said_at))

    whole, new = {id_of(statement.text) for statement in content.statements}, []
    for text, type, said_at, origin, importance, wordings in content.statements:
        id, wording = id_of(text), similarity.key(text)
        if wording and not known & {id, wording} and not any(was_withdrawn(e, said_at) for e in (text, *wordings)):
            known.add(wording)
            memory = Memory(id, text, scope, project, type or default_type(scope), said_at, origin, importance)
            pieces = (here[each] for each in set(map(id_of, wordings)) - whole if each in here)
            new.append(NewMemory(memory, [piece for piece in pieces if piece.time == said_at]))
    return new


def add(memories: Memories, new: Sequence[NewMemory]) -> int:
    stored = memories.get(each.memory.id for each in new)
    with memories.database.transaction():
        for memory, replaced in new:
            if memory.id in stored:
                memories.change(stored[memory.id], "restored", BY_IMPORT, status=ACTIVE, until=0)
            else:
                memories.add(memory, BY_IMPORT)
            for old in replaced:
                memories.change(
                    old, "superseded", BY_IMPORT, status=SUPERSEDED, until=time.time(), superseded_by=memory.id
                )
    return len(new)


def _notes_in(folder: Path) -> list[Path]:
    """Return the Markdown files in and below a folder, without hidden ones, links and installed packages."""

    def refuse(error: OSError) -> None:
        raise MemshareError(f"{error.filename} cannot be read: {error.strerror}. Nothing was imported.")

    found, size = [], 0
    for number, (parent, folders, names) in enumerate(os.walk(folder, onerror=refuse)):
        folders[:] = [name for name in folders if name[0] != "." and name not in ("node_modules", "site-packages")]
        for path in (Path(parent, name) for name in names if name[0] != "." and name.lower().endswith(_MARKDOWN)):
            if path.is_file() and not path.is_symlink():
                files.require_utf8(path)
                found.append(path)
                size += path.stat().st_size
        if size > _LARGEST_NOTES or number > _MOST_FOLDERS:
            limits = f"{_LARGEST_NOTES >> 20} MB of notes or {_MOST_FOLDERS:,} folders"
            raise MemshareError(f"{folder} has more than {limits}. Import a folder within it.")
    if not found:
        raise MemshareError(f"{folder} has no Markdown notes. To import an export, name its file.")
    return sorted(found)


def _notes(text: str, name: str, saved: float) -> Iterator[Statement]:
    markdown_format.require_plain_text(text)
    # A private part can span several notes.
    for bullet, item in markdown_format.read(without_private(text), [name]):
        if len(bullet.text) > LONGEST_TEXT:
            line = item.lines[0] + 1
            raise MemshareError(f"has a note of over {LONGEST_TEXT:,} characters near line {line}. Split it.")
        if not bullet.is_history and strip_hidden(item.text).strip():
            note = Note(item.text, (*item.headings, item.lead_in), item.parts)
            wordings = [with_lines(each) for each in note.wordings if each != bullet.text]
            yield Statement(with_lines(bullet.text), bullet.type, saved, BY_USER, wordings=wordings)
