"""Find the word-for-word copies of a text without holding the text, which may have been forgotten.

Copies may differ in case, spacing, emphasis and the shape of their quotation marks.
"""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

_OPENING_BYTES = 8
_LOW_BITS = bytes(b"0123"[byte % 4] for byte in range(256))
# Each character must stay one character, so that a place in the folded text leads back to the original.
_SAME_LETTERS = (("i", "İ"), ("σ", "Σς"), ('"', "“”"), ("'", "‘’"))
_EMPHASIS = "*`"


@dataclass(frozen=True)
class Fingerprint:
    size: int  # In bytes, once folded.
    opening: str  # The two lowest bits of each of the first bytes: enough to find candidates, too little to read.
    hash: str


def of(text: str) -> Fingerprint:
    folded = _fold(text)
    return Fingerprint(len(folded), folded[:_OPENING_BYTES].translate(_LOW_BITS).decode(), _hash(folded))


class Finder:
    def __init__(self, fingerprints: Iterable[Fingerprint]) -> None:
        self._by_opening: dict[bytes, set[Fingerprint]] = defaultdict(set)
        for fingerprint in fingerprints:
            if fingerprint.size:
                self._by_opening[fingerprint.opening.encode()].add(fingerprint)

    def find(self, text: str) -> list[tuple[Fingerprint, int, int]]:
        """Return each copy in the text, with its start and end."""
        copies = list(self._in_folded(_fold(text))) if self._by_opening else []
        places = _places(text) if copies else []
        return [(fingerprint, places[at], places[at + fingerprint.size - 1] + 1) for fingerprint, at in copies]

    def _in_folded(self, folded: bytes) -> Iterator[tuple[Fingerprint, int]]:
        low_bits = folded.translate(_LOW_BITS)
        for opening, fingerprints in self._by_opening.items():
            at = -1
            while (at := low_bits.find(opening, at + 1)) >= 0:
                for fingerprint in fingerprints:
                    if _hash(folded[at : at + fingerprint.size]) == fingerprint.hash:
                        yield fingerprint, at


def _fold(text: str) -> bytes:
    for plain, variants in () if text.isascii() else _SAME_LETTERS:
        for variant in variants:
            text = text.replace(variant, plain)
    for mark in _EMPHASIS:
        text = text.replace(mark, "")
    return "".join(text.lower().split()).encode()


def _places(text: str) -> list[int]:
    """Map each byte of the folded text to the position of its character in the original."""
    sizes = {character: len(_fold(character)) for character in set(text)}
    return [place for place, character in enumerate(text) for _ in range(sizes[character])]


def _hash(folded: bytes) -> str:
    return hashlib.sha256(b"copy\0" + folded).hexdigest()[:32]
