"""Write MEMORY.md, the diary and the daily notes. All come from memory.db, so a crash or forget only redraws them."""

import bisect
import hashlib
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from itertools import groupby
from pathlib import Path

from memshare import files
from memshare.display import shortened
from memshare.dream.headings import HEADINGS
from memshare.dream.snapshot import CHANGES, DAY
from memshare.home import Home
from memshare.recall.render import escape, project_name
from memshare.store import dreams
from memshare.store.database import DREAM_REVISION
from memshare.store.dreams import Dream, Note
from memshare.store.kinds import SCOPES, TYPES
from memshare.store.memories import Memories, Memory

MOST_LINES, MOST_BYTES = 199, 24_000
_DRAWN = "dream_revision_drawn"
_MOST_LISTED = 25
_NOTE_DAYS = 30
_LONGEST_MEMORY = 400
_MARK = (
    "<!-- Written by memshare, which does not read it back. To change a memory, edit the files in memories/. {} -->\n"
)
# The start of a tag, the second half of a link, or an ASCII symbol that could open a block.
_MARKUP = re.compile(r"<(?=[A-Za-z/!?])|(?<=\])[(\[:]|^(?=[\x00-\x7f])[^\w`]")


class Pages:
    def __init__(self, home: Home, memories: Memories) -> None:
        self._home = home
        self._memories = memories
        self._database = memories.database
        self._synced: object = None

    def sync(self) -> None:
        database = self._database
        revisions = self._memories.revision(), database.get(DREAM_REVISION)
        if revisions != self._synced and dreams.last(database):
            if dreams.last(database, "deep") or dreams.last(database, "promote"):
                self._write(self._home.promoted, _index(self._memories.promoted()))
            if revisions[1] != database.get(_DRAWN) or not (self._home.dreams / "DREAMS.md").exists():
                self._draw_diary()
                database.put(_DRAWN, revisions[1])
        self._synced = revisions

    def _draw_diary(self) -> None:
        listed = dreams.with_entries(self._database)
        notes = {dream: dreams.notes_of(self._database, dream) for dream in listed}
        entries = (_entry(dream, notes[dream], _MOST_LISTED) for dream in listed)
        pages = {"DREAMS.md": "# Dreams\n" + "".join(entries)}
        recent = [dream for dream in listed if dream.time > time.time() - _NOTE_DAYS * DAY]
        for dream in reversed(recent):
            day = date.fromtimestamp(dream.time)
            staged = _section("Staged: new or recalled, with what is related", "staged", notes[dream])
            pages[f"{day}.md"] = pages.get(f"{day}.md", f"# {day}\n") + _entry(dream, notes[dream]) + staged
        if listed and listed[0].outcome == dreams.PROPOSED:
            pages["PROPOSAL.md"] = "# Proposal\n" + _entry(listed[0], notes[listed[0]])
        for path in self._home.dream_pages():
            if path.name not in pages:
                self._keep_if_edited(path)
                path.unlink()
        for name, text in pages.items():
            self._write(self._home.dreams / name, text)

    def _write(self, path: Path, text: str) -> None:
        content = _marked(text.encode())
        if not path.exists() or path.read_bytes() != content:
            self._keep_if_edited(path)
            files.replace(path, content)

    def _keep_if_edited(self, path: Path) -> None:
        if path.exists() and (content := path.read_bytes()) != _marked(content.partition(b"\n")[2]):
            files.replace(self._home.backups / f"edited-{path.name}", content)


def _index(promoted: Iterable[Memory]) -> str:
    """Render MEMORY.md with as many memories as fit, preferring the latest promoted."""
    ranked = sorted(promoted, key=lambda memory: (-memory.promoted, memory.id))

    def page(count: int) -> str:
        rest = f"\n{len(ranked) - count:,} more did not fit.\n" if count < len(ranked) else ""
        return "# Promoted memories\n" + _grouped(ranked[:count]) + rest

    def is_too_long(count: int) -> bool:
        return (text := page(count)).count("\n") >= MOST_LINES or len(text.encode()) > MOST_BYTES

    return page(bisect.bisect_left(range(min(len(ranked), MOST_LINES) + 1), True, key=is_too_long) - 1)


def _grouped(memories: Sequence[Memory]) -> str:
    places = defaultdict(list)
    for memory in sorted(memories, key=lambda m: (SCOPES.index(m.scope), m.project, TYPES.index(m.type), m.time)):
        places[memory.scope, memory.project].append(memory)
    text = ""
    for (scope, project), members in places.items():
        text += f"\n## {scope.title()}{f' {_as_text(project_name(project))}' if project else ''}\n"
        for type, alike in groupby(members, lambda memory: memory.type):
            lines = (f"- {_as_text(shortened(each.text, _LONGEST_MEMORY))} ({each.id[:10]})\n" for each in alike)
            text += f"\n### {type.title()}\n\n{''.join(lines)}"
    return text


def _entry(dream: Dream, notes: Sequence[Note], most: int | None = None) -> str:
    title = f"{datetime.fromtimestamp(dream.time):%Y-%m-%d %H:%M}"
    title += f" · {dream.phases}" if dream.phases != "light rem deep" else ""
    title += f" · {dream.outcome}" if dream.outcome != dreams.DONE else ""
    paragraph = "".join(f"\n{_as_text(note.text)}\n" for note in notes if note.kind == "diary")
    unchanged = "" if any(note.kind in CHANGES for note in notes) else "\nNo memory was changed.\n"
    sections = (_section(heading, kind, notes, most) for kind, heading in HEADINGS.items())
    return f"\n## {title}\n{paragraph}{unchanged}{''.join(sections)}"


def _section(heading: str, kind: str, notes: Sequence[Note], most: int | None = None) -> str:
    lines = [f"- {_as_text(note.text)}\n" for note in notes if note.kind == kind]
    rest = f"- and {len(lines) - most:,} more\n" if most and len(lines) > most else ""
    return f"\n### {heading}\n\n{''.join(lines[:most])}{rest}" if lines else ""


def _as_text(text: str) -> str:
    """Escape the text so that a Markdown viewer finds no tag, link or image in it."""
    return _MARKUP.sub(r"\\\g<0>", escape(text))


def _marked(content: bytes) -> bytes:
    return _MARK.format(hashlib.sha256(content).hexdigest()[:12]).encode() + content
