"""Find a quote in the conversation, and tell whether the words are the user's own."""

import re
from collections.abc import Sequence
from difflib import SequenceMatcher
from typing import NamedTuple

from memshare.capture.entry import Entry
from memshare.text import statements

_SHORTEST_QUOTE_BYTES = 6
_LONGEST_QUOTE = 600
_LONGEST_FUZZY_MESSAGE = 20_000
_TYPO_SHARE = 0.08
_OWN_SHARE = 0.3
_FENCE = r"```.*?(?:```|\Z)"
_PASTED = r"<pasted_content\b.*?(?:</pasted_content[^>]*>|\Z)|^[ \t]*>[^\n]*|^<([\w-]{2,40})[^<>\n]*>$.{0,20000}?^</\1>"
# What the user pasted or quoted is in their message, and is not what they say.
_BORROWED = re.compile(f"{_FENCE}|{_PASTED}", re.DOTALL | re.MULTILINE)
_IGNORED = re.compile(r"```[\w+-]*(?=\s)|[\s*`]")
_STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")


class Located(NamedTuple):
    entry: Entry
    quote: str  # As the message has it, on one line.
    is_users: bool


def own_words(entry: Entry) -> str:
    """Return what a person wrote in a message. That is nothing if it is the assistant's, or a program's."""
    return _BORROWED.sub("\n", entry.text) if entry.kind == "user" and not entry.via else ""


def locate(quote: str, entries: Sequence[Entry]) -> Located | None:
    """Find a quote, in the user's words if it is there.

    Spacing, case, emphasis, quotation marks and code fences may differ, and a typo may have been corrected.
    """
    sought = _folded(quote)[0].strip("\"'.。…")
    messages = [(entry, *_folded(entry.text)) for entry in entries]
    for search in (_exactly, _but_for_typos) if len(sought.encode()) >= _SHORTEST_QUOTE_BYTES else ():
        found = []
        for entry, text, places in messages:
            for start, end in search(sought, text):
                start, end = places[start], places[end - 1] + 1
                original = " ".join(entry.text[start:end].split())
                if search is _exactly or _means_the_same(quote, original):
                    found.append(Located(entry, original[:_LONGEST_QUOTE], _is_own(entry, start, end)))
        if found:
            return max(found, key=lambda each: each.is_users)
    return None


def _folded(text: str) -> tuple[str, list[int]]:
    """Return the characters that count, in one case, and the place of each in the text."""
    blanked = _IGNORED.sub(lambda match: " " * len(match[0]), text)
    places = [place for place, character in enumerate(blanked) if character != " "]
    # Only İ would grow in lower case.
    return blanked.replace(" ", "").replace("İ", "i").lower().translate(_STRAIGHT_QUOTES), places


def _exactly(sought: str, text: str) -> list[tuple[int, int]]:
    return [match.span() for match in re.finditer(re.escape(sought), text)]


def _but_for_typos(sought: str, text: str) -> list[tuple[int, int]]:
    slack = max(2, int(_TYPO_SHARE * len(sought)))
    if len(sought) < 16 or len(sought) > _LONGEST_QUOTE or len(text) > _LONGEST_FUZZY_MESSAGE:
        return []
    for at in range(0, len(sought) - 7, 8):  # A few typos leave some piece of the quote whole.
        for piece in re.finditer(re.escape(sought[at : at + 8]), text):
            start = max(0, piece.start() - at - slack)
            near = text[start : piece.start() - at + len(sought) + slack]
            blocks = SequenceMatcher(None, sought, near, autojunk=False).get_matching_blocks()[:-1]
            same, first, last = sum(each.size for each in blocks), blocks[0].b, blocks[-1].b + blocks[-1].size
            if max(len(sought), last - first) - same <= slack:
                return [(start + first, start + last)]
    return []


def _means_the_same(quote: str, original: str) -> bool:
    """Tell a corrected typo from a changed number, negation or word."""
    if re.findall(r"\d+", quote) != re.findall(r"\d+", original):
        return False
    quoted, written = (set(re.findall(r"\w+", text.lower().replace("'", ""))) for text in (quote, original))
    is_close = all(any(SequenceMatcher(None, a, b).ratio() > 0.6 for b in written) for a in quoted - written)
    return is_close and statements.is_negative(quote) == statements.is_negative(original.replace("dont", "don't"))


def _is_own(entry: Entry, start: int, end: int) -> bool:
    """Tell whether a span is the user's words. Those may lead into a code fence, as in "Always run: ```make```"."""
    if entry.kind != "user" or entry.via:
        return False
    borrowed = [each for each in _BORROWED.finditer(entry.text) if each.start() < end and start < each.end()]
    fenced = sum(min(end, each.end()) - max(start, each.start()) for each in borrowed)
    is_code = all(each[0].startswith("```") for each in borrowed)
    return is_code and end - start - fenced >= _OWN_SHARE * (end - start)
