"""Read and update TEAM_MEMORY.md, a bullet at a time, so that what people wrote in it stays and diffs are small."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from memshare import files
from memshare.errors import MemshareError
from memshare.memories import markdown_format
from memshare.projects import checkouts
from memshare.store.memories import LONGEST_TEXT, TYPES

NAME = "TEAM_MEMORY.md"
_LARGEST = 1 << 20
_SLOTS = "0123456789abcdefghijklmnopqrstuv"
_EMPTY = (
    "# Team memory\n\n"
    "<!-- Each bullet is recalled for those who have run `memshare team join`. Edit, add or delete bullets freely.\n"
    "`memshare team share` files a bullet under the mark that its id names, so that additions merge cleanly. -->\n\n"
) + "".join(f"<!-- {slot} -->\n" for slot in _SLOTS)
_ROW = re.compile(r"[^\r\n]*(?:\r\n?|\n)")
_TAIL = re.compile(r"(?<!\\)<!--\s*(m[0-9a-v]{9})\b([^<>]{0,60})-->")


class Line(NamedTuple):
    id: str  # The start of the sharer's own id. Empty for a bullet that was added by hand.
    text: str
    type: str
    wordings: tuple[str, ...] = ()  # Of a bullet that was added by hand, without its headings.


def checkout_of(folder: Path) -> Path:
    if checkout := checkouts.around(folder):
        return checkout.top
    raise MemshareError(f"{folder} is in no git repository. A team's memory lives in one.")


def read(path: Path) -> str:
    """Return the file's text, or a template if there is none. Refuse a link, which could lead to a private file."""
    try:
        if path.is_symlink() or (path.exists() and not path.is_file()):
            raise MemshareError("is not a plain file, so it is left alone.")
        if not path.exists():
            return _EMPTY
        if path.stat().st_size > _LARGEST:
            raise MemshareError(f"is larger than {_LARGEST >> 20} MB, so nothing was changed. Shorten it.")
        text = path.read_bytes().decode()
        markdown_format.require_plain_text(text)
        if not text.strip("\ufeff \r\n"):
            raise MemshareError("is empty, so nothing was erased. Restore or delete it.")
        return text
    except UnicodeDecodeError:
        raise MemshareError(f"{path} is not UTF-8 text, so nothing was changed. Save it as UTF-8.") from None
    except OSError as error:
        raise MemshareError(f"{path} cannot be read ({error.strerror}), so nothing was changed.") from None
    except MemshareError as error:
        raise MemshareError(f"{path} {error}") from None


def lines(text: str) -> list[Line]:
    """Return the file's bullets. Paragraphs do not count: in a shared file they are more likely an introduction."""
    types = {id: next((word for word in tail.split() if word in TYPES), "") for id, tail in _TAIL.findall(text)}
    return [
        Line(
            bullet.id,
            bullet.text[:LONGEST_TEXT],
            types.get(bullet.id) or bullet.type or "fact",
            () if bullet.id else tuple(item.wordings),
        )
        for bullet, item in markdown_format.read(text.removeprefix("\ufeff"))
        if item.kind == "bullet" and not item.is_label
    ]


def update(path: Path, add: Collection[Line], remove: Collection[str]) -> None:
    before = read(path)
    line_end = "\r\n" if "\r\n" in before else "\n"
    bom = "\ufeff" if before.startswith("\ufeff") else ""
    rows = _without(before.removeprefix(bom).rstrip("\r\n") + line_end, {*remove, *(line.id for line in add)})
    for line in add:
        bullet = markdown_format.as_bullet(line.text, f"{line.id} {line.type}") + "\n"
        rows.insert(_place(rows, line.id), bullet.replace("\n", line_end))
    is_new = not path.exists()
    files.replace(path, (bom + ("".join(rows) or line_end)).encode())
    if is_new:
        path.chmod(0o644)


def _without(text: str, ids: Collection[str]) -> list[str]:
    """Return the lines, without the bullets that have these ids. All the lines of another bullet make one row."""
    rows = _ROW.findall(text)
    for bullet, item in reversed(markdown_format.read(text)):
        if item.kind == "bullet":
            rows[item.start : item.end] = [] if bullet.id in ids else ["".join(rows[item.start : item.end])]
    return rows


def _place(rows: list[str], id: str) -> int:
    """Return the row for a new bullet. Git merges two insertions cleanly only if an unchanged line is between them."""
    mark = f"<!-- {id[1]} -->"
    place = next((number for number, row in enumerate(rows, 1) if row.rstrip() == mark), len(rows))
    while place < len(rows) and rows[place][:2] == "- " and (tail := _TAIL.search(rows[place])) and tail[1] < id:
        place += 1
    return place
