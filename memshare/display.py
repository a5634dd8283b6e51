"""Format values for people, in the terminal and in the viewer."""

import re
from collections.abc import Collection
from datetime import datetime

CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")
_LONGEST_RESULT, _LONGEST_COMMIT = 2000, 480  # A commit gets the room of a passage.


def printable(text: str) -> str:
    """Escape control and text-direction characters, so that they are shown and not obeyed."""
    return CONTROL.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def count(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def suggestion(typed: str, known: Collection[str]) -> str:
    """Return a sentence, after a space, with the word that a typo or an abbreviation may stand for, if there is one."""
    from difflib import get_close_matches  # Only a mistake needs it.

    start = typed.lower().lstrip("-")
    longer = [word for word in known if start and word.lstrip("-").startswith(start)]
    near = longer[:3] or get_close_matches(typed.lower(), known, 1, cutoff=0.65)
    return f" Did you mean {' or '.join(map(repr, near))}?" if near else ""


def local_time(iso_time: str) -> str:
    return f"{datetime.fromisoformat(iso_time).astimezone():%Y-%m-%d %H:%M}"


def shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - 1].rstrip() + "…"


def in_brief(text: str, kind: str = "") -> str:
    """Cut a text for a list of results, given its item's kind. `show` has the rest."""
    return shortened(text, _LONGEST_COMMIT if kind == "commit" else _LONGEST_RESULT)


def two_ends(text: str, length: int, gap: str) -> str:
    """Keep this many characters at each end of a long text, with `gap` in place of its middle."""
    return text if len(text) <= 2 * length else text[:length] + gap + text[-length:]
