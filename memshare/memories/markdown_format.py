"""Parse and update the files in memories/. Our own data is in comments, which a Markdown viewer hides."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from memshare.errors import MemshareError
from memshare.memories import outline
from memshare.privacy.clean import with_lines
from memshare.store.kinds import TYPES
from memshare.store.memories import ACTIVE, Memory
from memshare.text import similarity

ID_LENGTH = 10
_HISTORY = "history"
# A section is named by a type of memory, or is the history.
_HEADINGS = {section: f"{section.title()}s" for section in TYPES} | {"feedback": "Feedback", _HISTORY: "History"}
_SECTION_OF_HEADING = {name: section for section in _HEADINGS for name in (section, _HEADINGS[section].lower())}
_ADVICE = "Each bullet is a memory. Edit, add, move or delete bullets, and save. Keep the comments."

_OUR_COMMENT = re.compile(r"(?<!\\)<!--\s*(m[0-9a-v]{6,25})\b([^<>]{0,60})-->")
_REVISION = re.compile(r"(?<!\\)<!--\s*revision (\d{1,15})\b")
_TITLE = re.compile(r"\s*# (.*)")
_ROW = re.compile(r"[^\r\n]*(?:\r\n?|\n)")


class Bullet(NamedTuple):
    id: str  # A prefix; empty for a bullet that the user added.
    text: str
    type: str  # Empty under a heading that names none.
    is_history: bool
    is_pinned: bool


class Document(NamedTuple):
    revision: int | None  # The memories' revision when the file was written.
    bullets: list[Bullet]


class Rows:
    """A file's lines, to be edited in place. Their numbers stay, since a row may become empty or hold several lines."""

    def __init__(self, content: str) -> None:
        self._mark = "\ufeff" if content.startswith("\ufeff") else ""
        self._line_end = "\r\n" if "\r\n" in content else "\n"
        self.content = content.removeprefix(self._mark).rstrip("\r\n") + self._line_end
        self.rows: list[str] = _ROW.findall(self.content)

    def replace(self, numbers: Sequence[int], text: str) -> None:
        for number in numbers:
            self.rows[number] = ""
        self.add_after(numbers[0], text)

    def add_after(self, number: int, text: str) -> None:
        self.rows[number] += text.replace("\n", self._line_end)

    def __str__(self) -> str:
        return self._mark + "".join(self.rows).rstrip("\r\n") + self._line_end


@lru_cache(maxsize=30_000)
def bullet_of(memory: Memory) -> Bullet:
    is_history = memory.status != ACTIVE
    type = "" if is_history else memory.type
    # Reading unwraps a paragraph, which is no edit.
    text = parse(_line(memory)).bullets[0].text if "\n" in memory.text else memory.text
    return Bullet(memory.id[:ID_LENGTH], text, type, is_history, bool(memory.pinned))


def update(content: str, titles: Sequence[str], memories: Iterable[Memory], revision: int) -> str:
    """Return the file with these memories as its bullets. All else stays, and so does each bullet that is right.

    The first of the `titles` replaces any of the others.
    """
    file = Rows(_with_head(content, titles, revision))
    waiting = {memory.id[:ID_LENGTH]: memory for memory in sorted(memories, key=lambda each: (each.time, each.id))}
    unsaid = _unsaid_headings(file.content, [_HISTORY])
    found = [(_bullet(item, unsaid), item) for item in outline.with_headings(file.content, _OUR_COMMENT)]
    _edit_in_place(file, found, waiting)
    by_section = defaultdict(list)
    for memory in waiting.values():
        by_section[_section_of(memory)].append(_line(memory))
    _add_to_sections(file, [item for _, item in found if item.kind == "heading"], by_section)
    return str(file)


def _with_head(content: str, titles: Sequence[str], revision: int) -> str:
    title = " ".join(titles[0].split())
    if _REVISION.search(content):
        if (old := own_title(content)) in titles[1:]:
            content = content.replace(f"# {old}", f"# {title}", 1)
        return _REVISION.sub(f"<!-- revision {revision}", content, count=1)
    file = Rows(content)
    body = outline.split_front_matter(file.content)[1]
    start = min(len(body) - len(body.lstrip("\n")), len(file.rows) - 1) if content else 0
    first = file.rows[start].rstrip("\r\n")
    rest = "" if first == f"# {title}" else f"\n{first}\n"
    file.replace([start], f"# {title}\n\n<!-- revision {revision}. {_ADVICE} -->\n{rest}")
    return str(file)


def _edit_in_place(file: Rows, found: Sequence[tuple[Bullet, outline.Item]], waiting: dict[str, Memory]) -> None:
    """Keep, rewrite or delete each bullet, and take the memories that have a place out of `waiting`."""
    ids: dict[str, str] = {}
    # Those with an id go first, so that a copy without one cannot take the original's memory.
    for bullet, item in sorted((each for each in found if each[1].kind != "heading"), key=lambda each: not each[0].id):
        if not bullet.id:
            ids = ids or {similarity.key(memory.text): id for id, memory in waiting.items()}
        id = bullet.id or ids.get(similarity.key(with_lines(bullet.text)), "")
        memory, section = waiting.get(id), _section_at(item)
        if not memory or _section_of(memory) != (section or memory.type):
            file.replace(item.lines, "")
        elif bullet_of(waiting.pop(id))._replace(type=bullet.type) != bullet:
            file.replace(item.lines, _line(memory))


def _add_to_sections(file: Rows, headings: Sequence[outline.Item], waiting: dict[str, list[str]]) -> None:
    """Add lines at the end of their sections, make the sections that are missing, and drop those left empty."""
    starts = [*(heading.lines[0] for heading in headings), len(file.rows)]
    before_history = len(file.rows)
    for number, heading in enumerate(headings):
        section = _SECTION_OF_HEADING.get(heading.text.lower())
        if section != _section_at(heading):
            continue
        filled = [row for row in range(heading.lines[-1] + 1, starts[number + 1]) if file.rows[row].strip()]
        has_subheading = any(len(each.headings) > len(heading.headings) for each in headings[number + 1 : number + 2])
        if lines := waiting.pop(section or "", None):
            file.add_after(max(filled or heading.lines), "".join(lines if filled else ["\n", *lines]))
        elif not filled and not has_subheading:
            file.replace(range(starts[number], starts[number + 1]), "")
        if section == _HISTORY:
            before_history = min(before_history, starts[number])
    if sections := [f"## {_HEADINGS[name]}\n\n{''.join(waiting[name])}\n" for name in _HEADINGS if name in waiting]:
        last = max(row for row in range(before_history) if file.rows[row].strip())
        file.replace(range(last, before_history), file.rows[last].replace("\r\n", "\n") + "\n" + "".join(sections))


def _section_of(memory: Memory) -> str:
    return memory.type if memory.status == ACTIVE else _HISTORY


def _section_at(item: outline.Item) -> str:
    """Return the section that the item stands in, or "" if none of its headings names one."""
    sections = [_SECTION_OF_HEADING[name] for name in map(str.lower, item.headings) if name in _SECTION_OF_HEADING]
    return _HISTORY if _HISTORY in sections else sections[-1] if sections else ""


@lru_cache(maxsize=30_000)
def _line(memory: Memory) -> str:
    pinned = " pinned" if memory.pinned else ""
    return as_bullet(memory.text, f"{memory.id[:ID_LENGTH]} {date.fromtimestamp(memory.time)}{pinned}") + "\n"


def as_bullet(text: str, comment: str) -> str:
    """Return a bullet with our comment on its first line. Further lines are indented, to stay within it."""
    escaped = text.replace("<!--", "\\<!--")
    if outline.starts_with_block(text):
        return outline.indented(f"- <!-- {comment} -->\n{escaped}")
    first, line_end, rest = escaped.partition("\n")
    return outline.indented(f"- {first} <!-- {comment} -->{line_end}{rest}")


def own_title(content: str) -> str:
    """Return the file's title if we wrote the file, or else ""."""
    title = _TITLE.match(outline.split_front_matter(content)[1]) if _REVISION.search(content) else None
    return title[1].strip() if title else ""


def own_text(content: str) -> str:
    """Return what the user has put around the bullets."""
    file = Rows(content)
    for _, item in read(file.content):
        file.replace(item.lines, "")
    ours = {f"# {own_title(file.content)}", *(f"## {heading}" for heading in _HEADINGS.values())}
    return "".join(row for row in file.rows if row.strip() not in ours and not _REVISION.match(row))


def require_plain_text(content: str) -> None:
    """Refuse binary text and merge conflicts. The caller puts the file's name before the error message."""
    if "\0" in content:
        raise MemshareError("is not UTF-8 text, so nothing was changed. Save it as UTF-8.")
    if re.search(r"^<{7} ", content, re.MULTILINE):
        raise MemshareError("has merge conflict markers, so nothing was changed. Resolve them.")


def parse(content: str) -> Document:
    """Parse one of the user's files. A paragraph counts as a bullet: what they write there is meant to stay."""
    revision = _REVISION.search(content)
    return Document(int(revision[1]) if revision else None, [bullet for bullet, _ in read(content, (_HISTORY,))])


def read(content: str, own_headings: Collection[str] = ()) -> list[tuple[Bullet, outline.Item]]:
    """Return each item with its bullet. The item's headings leave out types, and `own_headings` in any case."""
    unsaid = _unsaid_headings(content, own_headings)
    return [
        (bullet, item._replace(headings=tuple(each for each in item.headings if each.lower() not in unsaid)))
        for item in outline.with_headings(content, _OUR_COMMENT)
        if item.kind != "heading" and (bullet := _bullet(item, unsaid)).text
    ]


def _unsaid_headings(content: str, own_headings: Collection[str]) -> set[str]:
    return {*map(str.lower, (*own_headings, own_title(content))), *_SECTION_OF_HEADING.keys() - {_HISTORY}}


def _bullet(item: outline.Item, unsaid: Collection[str]) -> Bullet:
    lines = _OUR_COMMENT.sub(" ", item.text).replace("\\<!--", "<!--").strip().split("\n")
    text = "\n".join([" ".join(lines[0].split()), *map(str.rstrip, lines[1:])])
    section = _section_at(item)
    type = section if section in TYPES else ""
    if comment := _OUR_COMMENT.search(item.text):  # It is a memory already, and stands alone.
        return Bullet(comment[1], text, type, section == _HISTORY, "pinned" in comment[2])
    context = [*(each for each in item.headings if each.lower() not in unsaid), item.lead_in]
    # A bullet that was added at the end of the file lands under History, but is a current memory.
    return Bullet("", text and outline.introduced(context, text), type, False, False)
