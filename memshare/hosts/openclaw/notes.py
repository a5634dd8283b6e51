"""Read the notes in an OpenClaw workspace, one item for each statement."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import product
from pathlib import Path
from typing import NamedTuple

from memshare import files
from memshare.hosts.openclaw.connection import reading
from memshare.memories import outline
from memshare.privacy.clean import clean
from memshare.text import passages

ALWAYS_LOADED = ("MEMORY.md", "USER.md")
_LARGEST_FILE = 1_000_000
_LONGEST_WHOLE = 600
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NOT_NOTES = {"dreaming", ".dreams", "imports"}

_DREAMING = re.compile(r"<!-- openclaw:dreaming:\w+:start -->.*?(?:<!-- openclaw:dreaming:\w+:end -->|\Z)", re.DOTALL)
_SUPERSEDED = re.compile(r"<!--[^>\n]*status: superseded[^>\n]*-->\s*[^\n]*")
_COMMENT = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
_CODE_OR_COMMENT = re.compile(rf"(```.{{0,4000}}?```)|{_COMMENT.pattern}", re.DOTALL)
_BY_PRODUCT_HEADING = re.compile(r"Promoted From Short-Term Memory|(?:Light|REM|Deep) Sleep|Dream Diary", re.IGNORECASE)
# What is left of OpenClaw's templates when nobody has filled them in.
_BLANK_FORM = re.compile(r"[\W_]*|.*[:：][*\s]*(?:_\(.*\)_)?|_[^_]+_|\[[^\]]*\]\(/[^)]*\)|.*\.\.\.")
_TEMPLATE = re.compile(
    r"Store stable user|Use one directive|```md|Begin each directive|Record the observation|When a preference changes"
    r"|Keep stable communication|Save this file at|Replace the example|The more you know"
)


class Note(NamedTuple):
    """One of OpenClaw's own notes or table rows."""

    text: str  # Cleaned.
    time: float
    changed: float
    heading: str = ""  # With those above it, and its lead-in.
    type: str = "fact"
    former: tuple[tuple[str, str], ...] = ()  # Each heading and text by which an earlier release may have known it.


def paths(workspace: Path) -> list[Path]:
    dated = sorted(path for path in workspace.glob("memory/**/*.md") if _DATE.match(path.name))
    daily = [path for path in dated if not _NOT_NOTES & set(path.relative_to(workspace).parts)]
    return [path for path in (*(workspace / name for name in ALWAYS_LOADED), *daily) if path.is_file()]


@files.cached_until_changed(maxsize=4096)
def items(path: Path, version: files.Version | None) -> list[Note]:
    if not version:
        return []
    with reading(path), path.open(encoding="utf-8-sig", errors="replace") as file:
        content = file.read(_LARGEST_FILE)
    if "**Session Key**" in content[:300]:  # An excerpt of a conversation, which may have been a group's.
        return []
    changed = written = version[2] / 1e9
    with suppress(ValueError):
        written = min(changed, (datetime.fromisoformat(path.name[:10]) + timedelta(hours=12)).timestamp())
    type = "preference" if path.name == "USER.md" else "fact"
    notes = []
    content = clean(_CODE_OR_COMMENT.sub(r"\1", _SUPERSEDED.sub("", _DREAMING.sub("", content))))
    for item in filter(_is_note, outline.items(content)):
        headings = [each for each in item.headings if not _DATE.fullmatch(each)]
        context = ": ".join(filter(None, [*headings, item.lead_in]))
        if "\n" in item.text:
            pieces = {item.text: [piece for each in item.wordings for piece in _pieces(_COMMENT.sub("", each))]}
        else:
            pieces = {piece: [piece] for piece in _pieces(item.text)}
        for text, wordings in pieces.items():
            former = tuple(product({"", *(each[:100] for each in headings[-1:])}, wordings))
            notes.append(Note(text, written, changed, context, type, former))
    return notes


def _is_note(item: outline.Item) -> bool:
    is_blank = all(map(_BLANK_FORM.fullmatch, item.parts or [item.text]))
    is_by_product = any(map(_BY_PRODUCT_HEADING.match, (item.title, *item.headings)))
    return not (is_blank or is_by_product or _TEMPLATE.match(item.text))


def _pieces(text: str) -> list[str]:
    """Put a text on one line, and cut it if it is long."""
    text = " ".join(text.split())
    return [text] if len(text) <= _LONGEST_WHOLE else [span.text for span in passages.split(text)]
