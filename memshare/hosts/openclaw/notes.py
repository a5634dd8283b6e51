"""Read the notes in an OpenClaw workspace, one item for each statement."""

import re
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from memshare import files
from memshare.hosts.openclaw.connection import PROJECT, reading
from memshare.memories import mirror, outline
from memshare.memories.mirror import Note
from memshare.privacy.clean import clean

ALWAYS_LOADED = ("MEMORY.md", "USER.md")
_LARGEST_FILE = 1_000_000
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_NOT_NOTES = {"dreaming", ".dreams", "imports"}

_DREAMING = re.compile(r"<!-- openclaw:dreaming:\w+:start -->.*?(?:<!-- openclaw:dreaming:\w+:end -->|\Z)", re.DOTALL)
_SUPERSEDED = re.compile(r"<!--[^>\n]*status: superseded[^>\n]*-->\s*[^\n]*")
_COMMENT = re.compile(r"<!--.{0,2000}?-->", re.DOTALL)
_CODE_OR_COMMENT = re.compile(rf"(```.{{0,4000}}?```)|{_COMMENT.pattern}", re.DOTALL)
_BY_PRODUCT_HEADING = re.compile(r"Promoted From Short-Term Memory|(?:Light|REM|Deep) Sleep|Dream Diary", re.IGNORECASE)
# What is left of OpenClaw's templates when nobody has filled them in.
_BLANK_FORM = re.compile(r"[\W_]*|.*[:：][*\s]*(?:_\(.*\)_)?|_[^_]+_|\[[^\]]*\]\(/[^)]*\)|.*\.\.\.")
_BLANK_FIELD = re.compile(r"^- \*\*[^*\n]+:\*\*[ \t]*\n(?![ \t])", re.MULTILINE)
_TEMPLATE = re.compile(
    r"Store stable user|Use one directive|```md|Begin each directive|Record the observation|When a preference changes"
    r"|Keep stable communication|Save this file at|Replace the example|The more you know"
)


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
    content = _CODE_OR_COMMENT.sub(r"\1", _SUPERSEDED.sub("", _DREAMING.sub("", content)))
    return [
        note._replace(type=type, time=written, changed=changed, project=PROJECT)
        for item in filter(_is_note, outline.items(clean(_BLANK_FIELD.sub("", content))))
        for note in mirror.notes_of(item, [each for each in item.headings if not _names_file(each, path)])
    ]


def _names_file(heading: str, path: Path) -> bool:
    return heading.startswith(path.name) or bool(_DATE.fullmatch(heading))


def _is_note(item: outline.Item) -> bool:
    is_blank = "```" not in item.text and all(map(_BLANK_FORM.fullmatch, item.parts or [item.text]))
    return not (is_blank or any(map(_BY_PRODUCT_HEADING.match, item.headings)) or _TEMPLATE.match(item.text))
