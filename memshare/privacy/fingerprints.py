"""Find the word-for-word copies of a text without holding the text, which may have been forgotten.

Copies may differ in case, spacing, emphasis and the shape of their quotation marks.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from hashlib import sha256
from itertools import accumulate

from memshare.text.terms import CJK

_HEAD_BYTES = 32
# Each character must stay one character, so that a place in the folded text leads back to the original.
_SAME_LETTERS = (("i", "İ"), ("σ", "Σς"), ('"', "“”"), ("'", "‘’"))
_EMPHASIS = "*`"
_LETTER = rf"[^\W_{CJK}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"  # Of a script that has spaces.
_INSIDE_WORD = re.compile(rf"(?<={_LETTER})(?={_LETTER})|(?<=\d)(?=[.,]\d)|(?<=\d[.,])(?=\d)")
_WORD_OR_SIGN = re.compile(rf"{_LETTER}+|\S")


@dataclass(frozen=True)
class Fingerprint:
    size: int  # In bytes, once folded.
    hash: str
    head: str = ""  # The hash of a long text's start. With it, one pass looks for texts of any number of sizes.


def of(text: str) -> Fingerprint:
    folded = _fold(text)
    return Fingerprint(len(folded), _hash(folded), _hash(folded[:_HEAD_BYTES]) if len(folded) > _HEAD_BYTES else "")


class Finder:
    """Finds copies as whole words, so that "port 4100" is not in "port 41000", unless `in_words` is set."""

    def __init__(self, fingerprints: Iterable[Fingerprint], in_words: bool = False, known: Iterable[str] = ()) -> None:
        """`known` has the texts of some fingerprints. Those are found far more quickly."""
        wanted = {fingerprint for fingerprint in fingerprints if fingerprint.size}
        self._in_words = in_words
        self._known = {fingerprint: _fold(text) for text in known if (fingerprint := of(text)) in wanted}
        self._by_head: dict[int, dict[str, list[Fingerprint]]] = defaultdict(lambda: defaultdict(list))
        for each in wanted - self._known.keys():
            self._by_head[_HEAD_BYTES if each.head else each.size][each.head or each.hash].append(each)

    def find(self, text: str) -> list[tuple[Fingerprint, int, int]]:
        """Return each copy in the text, with its start and end."""
        copies = list(self._in_folded(text)) if self._known or self._by_head else []
        places = _places(text) if copies else []
        found = [(fingerprint, places[at], places[at + fingerprint.size - 1] + 1) for fingerprint, at in copies]
        return [each for each in found if self._in_words or not any(_INSIDE_WORD.match(text, at) for at in each[1:])]

    def _in_folded(self, text: str) -> Iterator[tuple[Fingerprint, int]]:
        folded = _fold(text)
        for fingerprint, wanted in self._known.items():
            at = -1
            while (at := folded.find(wanted, at + 1)) >= 0:
                yield fingerprint, at
        starts = range(len(folded) + 1) if self._in_words or not self._by_head else _word_starts(text)
        for size, by_head in self._by_head.items():
            for at in (at for at in starts if size == _HEAD_BYTES or at + size in starts):
                for fingerprint in by_head.get(_hash(folded[at : at + size]), ()):
                    if _hash(folded[at : at + fingerprint.size]) == fingerprint.hash:
                        yield fingerprint, at


def spans_of(copy: str, text: str) -> list[tuple[int, int]]:
    """Return where the text has the copy, even within a word."""
    return [(start, end) for _, start, end in Finder([of(copy)], True, [copy]).find(text)]


def _fold(text: str) -> bytes:
    for plain, variants in () if text.isascii() else _SAME_LETTERS:
        for variant in variants:
            text = text.replace(variant, plain)
    for mark in _EMPHASIS:
        text = text.replace(mark, "")
    return "".join(text.lower().split()).encode()


def _word_starts(text: str) -> set[int]:
    """Return where in the folded text each word or sign starts, and where the last ends."""
    words = _fold("\0".join(_WORD_OR_SIGN.findall(text.replace("\0", "?")))).split(b"\0")
    return set(accumulate(map(len, words), initial=0))


def _places(text: str) -> list[int]:
    """Map each byte of the folded text to the position of its character in the original."""
    sizes = {character: len(_fold(character)) for character in set(text)}
    return [place for place, character in enumerate(text) for _ in range(sizes[character])]


def _hash(folded: bytes) -> str:
    return sha256(b"copy\0" + folded).hexdigest()[:32]
