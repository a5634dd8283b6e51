"""Read and update TEAM_MEMORY.md, a bullet at a time, so that what people wrote in it stays and diffs are small."""

import re
from collections.abc import Collection
from pathlib import Path
from typing import NamedTuple

from memshare import files
from memshare.errors import MemshareError
from memshare.memories import markdown_format, outline
from memshare.projects import checkouts
from memshare.store.kinds import TYPES
from memshare.store.memories import LONGEST_TEXT

NAME = "TEAM_MEMORY.md"
_TITLE = "Team memory"
_LARGEST = 1 << 20
_SLOTS = "0123456789abcdefghijklmnopqrstuv"
_EMPTY = (
    f"# {_TITLE}\n\n"
    "<!-- Each bullet is recalled for those who have run `memshare team join`. Edit, add or delete bullets freely.\n"
    "`memshare team share` files a bullet under the mark that its id names, so that additions merge cleanly. -->\n\n"
) + "".join(f"<!-- {slot} -->\n" for slot in _SLOTS)
_TAIL = re.compile(r"(?<!\\)<!--\s*(m[0-9a-v]{9})\b([^<>]{0,60})-->")


class Line(NamedTuple):
    id: str  # The start of the sharer's own id. Empty for a bullet that was added by hand.
    text: str
    type: str
    context: tuple[str, ...] = ()  # The headings and the lead-in of a bullet that was added by hand.

    @property
    def whole(self) -> str:
        return outline.introduced(self.context, self.text)[:LONGEST_TEXT]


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
        Line(bullet.id, bullet.text, types.get(bullet.id) or bullet.type or "fact")
        if bullet.id
        else Line("", item.text, bullet.type or "fact", tuple(filter(None, (*item.headings, item.lead_in))))
        for bullet, item in markdown_format.read(text.removeprefix("\ufeff"), (_TITLE, NAME))
        if item.kind == "bullet"
    ]


def update(path: Path, add: Collection[Line], remove: Collection[str]) -> None:
    file, gone = markdown_format.Rows(read(path)), {*remove, *(line.id for line in add)}
    marks = {row.rstrip(): number for number, row in enumerate(file.rows)}
    # Git merges two insertions cleanly only if an unchanged line is between them.
    last_rows = {line.id: marks.get(f"<!-- {line.id[1]} -->", len(file.rows) - 1) for line in add}
    for bullet, item in markdown_format.read(file.content):
        if bullet.id in gone:
            file.replace(item.lines, "")
        for id, row in last_rows.items():
            if row + 1 == item.lines[0] and bullet.id and bullet.id <= id:
                last_rows[id] = item.lines[-1]
    for line in sorted(add):
        file.add_after(last_rows[line.id], markdown_format.as_bullet(line.text, f"{line.id} {line.type}") + "\n")
    is_new = not path.exists()
    files.replace(path, str(file).encode())
    if is_new:
        path.chmod(0o644)
