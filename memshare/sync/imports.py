"""Read a file for `import`: our own export, a host's, or Markdown notes."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from memshare.errors import MemshareError
from memshare.memories import markdown_format
from memshare.memories.mirror import Note
from memshare.privacy.clean import strip_hidden, with_lines, without_private
from memshare.privacy.forgotten import Forgotten
from memshare.store.ids import make_id
from memshare.store.memories import ACTIVE, BY_IMPORT, BY_USER, LONGEST_TEXT, SUPERSEDED, Memories, Memory, default_type
from memshare.text import similarity

if TYPE_CHECKING:  # Pydantic is slow to import, and commands import this module.
    from memshare.sync.records import Record

_LARGEST_EXPORT, _LARGEST_NOTES = 512 << 20, 16 << 20


class Statement(NamedTuple):
    text: str
    type: str  # Empty for the scope's default.
    time: float
    origin: str
    importance: int = 3
    wordings: Sequence[str] = ()  # Of a note, without its headings: whole, and in parts.


class Content(NamedTuple):
    records: Sequence["Record"] = ()
    statements: Sequence[Statement] = ()
    scope: str = "project"  # For the statements, unless the user names one.


def read(path: Path, forgotten: Forgotten, parsers: Iterable[Callable[[str], list[Statement] | None]]) -> Content:
    """Read and check the file. Each of `parsers` reads one host's export, and returns None for anything else."""
    from memshare.sync import exports

    try:
        if not path.is_file():
            raise MemshareError("is not a file.")
        is_notes = path.suffix.lower() in (".md", ".markdown", ".txt")
        if path.stat().st_size > (limit := _LARGEST_NOTES if is_notes else _LARGEST_EXPORT):
            raise MemshareError(f"is larger than {limit >> 20} MB. Split it.")
        text = path.read_text("utf-8-sig")
        if not text.strip():
            raise MemshareError("is empty.")
        if exports.is_export(text):
            return Content(exports.parse(text, forgotten))
        if is_notes:
            return Content(statements=list(_notes(text, path.name, min(time.time(), path.stat().st_mtime))))
        for parse in parsers:
            if (found := parse(text)) is not None:
                return Content(statements=found, scope="user")
        raise MemshareError("is no export. Notes must end in .md.")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise MemshareError(f"{path} is not UTF-8 at line {line}. Save it as UTF-8. Nothing was imported.") from None
    except OSError as error:
        raise MemshareError(f"{path} cannot be read: {error.strerror}.") from None
    except MemshareError as error:
        raise MemshareError(f"{path} {error} Nothing was imported.") from None


def add(
    memories: Memories, forgotten: Forgotten, found: Sequence[Statement], scope: str, projects: Sequence[str]
) -> int:
    """Store the statements and return how many were new. Earlier imports stay edited, retired or forgotten."""
    project = projects[0] if scope == "project" else ""
    here = {memory.id: memory for memory in memories.in_view(projects)}
    known = {*here, *(similarity.key(memory.text) for memory in here.values())}

    def id_of(text: str) -> str:
        return make_id("m", BY_IMPORT, scope, project, similarity.key(text))

    def was_withdrawn(text: str, said_at: float) -> bool:
        earlier = here.get(id_of(text))
        is_changed = earlier and (earlier.status != ACTIVE or similarity.key(earlier.text) != similarity.key(text))
        return bool(is_changed or forgotten.has(id_of(text)) or forgotten.refuses(text, [project], said_at))

    whole, count = {id_of(statement.text) for statement in found}, 0
    with memories.database.transaction():
        for text, type, said_at, origin, importance, wordings in found:
            id, wording = id_of(text), similarity.key(text)
            is_new = wording and not known & {id, wording}
            if is_new and not any(was_withdrawn(each, said_at) for each in (text, *wordings)):
                memory = Memory(id, text, scope, project, type or default_type(scope), said_at, origin, importance)
                memories.add(memory, BY_IMPORT)
                known.add(wording)
                count += 1
                # An earlier release took the same file without its headings, and cut up its code and lists.
                for piece in (here[each] for each in set(map(id_of, wordings)) - whole if each in here):
                    if piece.time == said_at:
                        memories.change(
                            piece, "superseded", BY_IMPORT, status=SUPERSEDED, until=time.time(), superseded_by=id
                        )
    return count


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
