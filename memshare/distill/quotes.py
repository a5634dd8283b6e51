"""Find a quote in the conversation, and tell whether the words are the user's own."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from rapidfuzz import fuzz

from memshare.capture.entry import Entry
from memshare.capture.roles import BORROWED
from memshare.text import similarity

_SHORTEST_QUOTE_BYTES = 6
_SHORTEST_WITH_TYPOS, _LONGEST_QUOTE = 16, 600
_LONGEST_FUZZY_MESSAGE = 20_000
_SAME_QUOTE, _SAME_WORD = 90, 60  # Similarities, out of 100.
_OWN_SHARE = 0.3
_MOST_PLACES, _LONGEST_WORD = 10, 40
_IGNORED = re.compile(r"```[\w+-]*(?=\s)|[\s*`]")
_INSIDE_A_WORD = re.compile(r"(?<=\w)\w", re.ASCII)
_STRAIGHT_QUOTES = str.maketrans("“”‘’", "\"\"''")


class Located(NamedTuple):
    entry: Entry
    quote: str  # As the message has it, on one line.
    is_users: bool


def locate(quote: str, entries: Sequence[Entry]) -> Located | None:
    """Find where a quote was last said: in the user's own words, if it is there.

    Spacing, case, emphasis, quotation marks and code fences may differ, and a typo may have been corrected.
    """
    sought = _folded(quote).strip("\"'.。…")
    messages = [(entry, _folded(entry.text)) for entry in reversed(entries) if sought]
    if len(sought.encode()) < _SHORTEST_QUOTE_BYTES:  # "Yes" proves something only as a whole message.
        messages = [(entry, text) for entry, text in messages if text.strip(".!。！") == sought]
    for search in (_exactly, _but_for_typos):
        found = [each for entry, text in messages for each in _in_message(entry, search(sought, text))]
        if found := [each for each in found if search is _exactly or _means_the_same(quote, each.quote)]:
            return max(found, key=lambda each: each.is_users)
    return None


def _in_message(entry: Entry, spans: Sequence[tuple[int, int]]) -> Iterator[Located]:
    """Yield the message's own words for spans of its folded text."""
    places = [place for place, character in enumerate(_blanked(entry.text)) if character != " "] if spans else []
    for first, stop in spans:
        start, end = _word_edge(entry.text, places[first], -1), _word_edge(entry.text, places[stop - 1] + 1, 1)
        yield Located(entry, " ".join(entry.text[start:end].split())[:_LONGEST_QUOTE], _is_own(entry, start, end))


def _word_edge(text: str, place: int, step: int) -> int:
    """Move out of the middle of a word, so that a quote cannot make port 25 of port 255."""
    nearby = range(place, place + step * _LONGEST_WORD, step)
    return next((each for each in nearby if not _INSIDE_A_WORD.match(text, each)), place)


def _folded(text: str) -> str:
    """Return the characters that count, in one case. Only İ would grow in lower case."""
    return _blanked(text).replace(" ", "").replace("İ", "i").lower().translate(_STRAIGHT_QUOTES)


def _blanked(text: str) -> str:
    return _IGNORED.sub(lambda match: " " * len(match[0]), text)


def _exactly(sought: str, text: str) -> list[tuple[int, int]]:
    return [match.span() for match in islice(re.finditer(re.escape(sought), text), _MOST_PLACES)]


def _but_for_typos(sought: str, text: str) -> list[tuple[int, int]]:
    is_comparable = _SHORTEST_WITH_TYPOS <= len(sought) <= _LONGEST_QUOTE and len(text) <= _LONGEST_FUZZY_MESSAGE
    best = fuzz.partial_ratio_alignment(sought, text, score_cutoff=_SAME_QUOTE) if is_comparable else None
    # A message that is shorter than the quote is aligned the other way round, and may be only a part of it.
    is_whole = best and fuzz.ratio(sought, text[best.dest_start : best.dest_end]) >= _SAME_QUOTE
    return [(best.dest_start, best.dest_end)] if best and is_whole else []


def _means_the_same(quote: str, original: str) -> bool:
    """Tell a corrected typo from a changed number, negation or word."""
    quoted, written = (set(re.findall(r"\w+", text.lower().replace("'", ""))) for text in (quote, original))
    is_close = all(any(fuzz.ratio(word, other) > _SAME_WORD for other in written) for word in quoted - written)
    return is_close and re.findall(r"\d+", quote) == re.findall(r"\d+", original) and similarity.agree(quote, original)


def _is_own(entry: Entry, start: int, end: int) -> bool:
    """Return whether a span is the user's words. Those may lead into a code fence, as in "Always run: ```make```"."""
    if entry.kind != "user" or entry.via:
        return False
    borrowed = [each for each in BORROWED.finditer(entry.text) if each.start() < end and start < each.end()]
    fenced = sum(min(end, each.end()) - max(start, each.start()) for each in borrowed)
    is_code = all(each[0].startswith("```") for each in borrowed)
    return is_code and end - start - fenced >= _OWN_SHARE * (end - start)
