"""Escape stored text, so that it stays text in whatever an agent or a language model is given."""

import re
import unicodedata
from functools import lru_cache

import orjson

from memshare.capture.entry import PROGRAM, SUBAGENT

_LONGEST_NAME = 50

_SPEAKERS = {"user": "user said", "assistant": "assistant said", "plan": "approved plan"}
_OTHER_SPEAKERS = {PROGRAM: "script said", SUBAGENT: "subagent reported"}

_CONTROL = re.compile(
    r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069"
    # Unicode's invisible copy of ASCII, which LLMs can read. Its digits and small letters stay: flags use them.
    r"\U000e0020-\U000e002f\U000e003a-\U000e0060]"
)
_BRACKETS = "<\N{FULLWIDTH LESS-THAN SIGN}\N{SMALL LESS-THAN SIGN}\N{NOT LESS-THAN}"
# A match stops at the next bracket, so no character is read twice.
_BRACKET_AND_TEXT = re.compile(f"[{_BRACKETS}]([^{_BRACKETS}]+)")
_OUR_TAGS = re.compile(r"/*(?:memory-recall|memory-briefing|system-reminder)", re.IGNORECASE)
# Unicode files these under letters and symbols, but they are drawn as nothing.
_BLANKS = (
    "\N{HANGUL CHOSEONG FILLER}\N{HANGUL JUNGSEONG FILLER}\N{BRAILLE PATTERN BLANK}"
    "\N{OBJECT REPLACEMENT CHARACTER}\N{MUSICAL SYMBOL NULL NOTEHEAD}"
)


def speaker(kind: str, via: str | None) -> str:
    """Return the label that says who wrote a message."""
    return _OTHER_SPEAKERS.get(via, f"{via} said") if via else _SPEAKERS[kind]


def as_json(value: object) -> str:
    return escape(orjson.dumps(value).decode())


def project_name(project: str) -> str:
    """Return a project's short name: its folder's name, or its remote without the host."""
    name = project.rpartition("/")[2] if project.startswith("/") else project.partition("/")[2] or project
    return escape(name[-_LONGEST_NAME:]).replace("]", ")")


def escape(text: str) -> str:
    """Escape stored text, so that it can neither start a line nor open or close a block."""
    return mark_line_ends(_BRACKET_AND_TEXT.sub(_escape_if_our_tag, _CONTROL.sub(" ", text)))


def mark_line_ends(text: str) -> str:
    """Put a text on one line with a mark between its lines, so that two commands do not read as one."""
    return " ⏎ ".join(filter(str.strip, text.split("\n"))) if "\n" in text else text


def utf16_length(text: str) -> int:
    """Return the length in UTF-16 units, which is how the host counts it."""
    return len(text.encode("utf-16-le")) // 2


def _escape_if_our_tag(match: re.Match[str]) -> str:
    """Escape the bracket if what follows reads as one of our tags, however it is disguised."""
    following = match[1]
    # One character at a time: normalising a whole string sorts each run of combining marks, in quadratic time.
    plain = "".join(map(_plain_form, following))
    return "&lt;" + following if _OUR_TAGS.match(plain) else match[0]


@lru_cache(maxsize=4096)
def _plain_form(character: str) -> str:
    """Return what a character reads as: "m" for "ｍ", "e" for "é", "-" for a dash or underscore, "" if it is unseen."""
    plain = ""
    for part in unicodedata.normalize("NFKD", character):
        category = unicodedata.category(part)
        # C is control, format and unassigned characters, M is combining marks, and Z is spaces.
        if category[0] in "CMZ" or part in _BLANKS:
            continue
        plain += "-" if category in ("Pc", "Pd") else part
    return plain
