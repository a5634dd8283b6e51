"""Render and parse the files in memories/. Our own data is in comments, which a Markdown viewer hides."""

import re
from collections.abc import Collection, Iterable
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from memshare.errors import MemshareError
from memshare.memories import outline
from memshare.store.memories import ACTIVE, TYPES, Memory

ID_LENGTH = 10
_HISTORY = "history"
_HEADINGS = dict(
    zip(TYPES, ("Preferences", "Feedback", "Decisions", "Facts", "Lessons", "References", "Procedures"), strict=True)
)
_TYPE_OF_HEADING = {name: type for type in TYPES for name in (type, _HEADINGS[type].lower())}
_ADVICE = "Each bullet is a memory. Edit, add, move or delete bullets, and save. Keep the comments."

_OUR_COMMENT = re.compile(r"(?<!\\)<!--\s*(m[0-9a-v]{6,25})\b([^<>]{0,60})-->")
_REVISION = re.compile(r"(?<!\\)<!--\s*revision (\d{1,15})\b")


class Bullet(NamedTuple):
    id: str  # A prefix; empty for a bullet that the user added.
    text: str
    type: str  # Empty under a heading that names none.
    is_history: bool
    is_pinned: bool


class Document(NamedTuple):
    revision: int | None  # The memories' revision when the file was written.
    bullets: list[Bullet]


@lru_cache(maxsize=30_000)
def bullet_of(memory: Memory) -> Bullet:
    is_history = memory.status != ACTIVE
    type = "" if is_history else memory.type
    # Reading unwraps a paragraph, which is no edit.
    text = parse(_line(memory)).bullets[0].text if "\n" in memory.text else memory.text
    return Bullet(memory.id[:ID_LENGTH], text, type, is_history, bool(memory.pinned))


def render(title: str, memories: Iterable[Memory], revision: int) -> str:
    sections: dict[str, list[str]] = {heading: [] for heading in (*_HEADINGS.values(), _HISTORY.title())}
    for memory in sorted(memories, key=lambda memory: (memory.time, memory.id)):
        sections[_HEADINGS[memory.type] if memory.status == ACTIVE else _HISTORY.title()].append(_line(memory))
    head = f"# {' '.join(title.split())}\n\n<!-- revision {revision}. {_ADVICE} -->\n"
    return head + "".join(f"\n## {heading}\n\n{''.join(lines)}" for heading, lines in sections.items() if lines)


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
    return content.partition("\n")[0].removeprefix("# ") if _REVISION.search(content) else ""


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
    """Return each statement as a bullet, with the item behind it. `own_headings` are no part of a statement."""
    if content.startswith("# ") and _REVISION.search(content):  # The title is ours.
        content = re.sub(r"[^\r\n]+", "", content, count=1)
    found = ((_bullet(item, own_headings), item) for item in outline.items(content, _OUR_COMMENT))
    return [(bullet, item) for bullet, item in found if bullet.text]


def _bullet(item: outline.Item, own_headings: Collection[str]) -> Bullet:
    comment = _OUR_COMMENT.search(item.text)
    lines = _OUR_COMMENT.sub(" ", item.text).replace("\\<!--", "<!--").strip().split("\n")
    text = "\n".join([" ".join(lines[0].split()), *map(str.rstrip, lines[1:])])
    names = [heading.lower() for heading in item.headings]
    type = next((_TYPE_OF_HEADING[name] for name in reversed(names) if name in _TYPE_OF_HEADING), "")
    if comment:  # It is a memory already, and stands alone.
        return Bullet(comment[1], text, type, _HISTORY in names, "pinned" in comment[2])
    context = [each for each in item.headings if each.lower() not in (*_TYPE_OF_HEADING, *own_headings)]
    # A bullet that was added at the end of the file lands under History, but is a current memory.
    return Bullet("", text and outline.introduced([*context, item.lead_in], text), type, False, False)
