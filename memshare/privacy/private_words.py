"""Keep what a session's user put in <private> out of the rest of that session, where the agent may repeat it.

The text is never stored. Each telling word and each pair of neighbouring words leaves a short hash, in no order.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from itertools import pairwise

from memshare.privacy import clean
from memshare.privacy.redact import MASK
from memshare.store import private_hashes
from memshare.store.database import Database
from memshare.text.terms import CJK, is_cjk, terms

# A number with its separators, a Chinese character, or a run of letters.
_WORD = re.compile(rf"\d+(?:[.,]\d+)*|[{CJK}]|[^\W\d_{CJK}]+")
_SHORTEST_TELLING = 3  # Characters. A shorter word or number is hidden only beside its neighbour.
_HASH_BYTES = 4


class PrivateWords:
    """The private words of one session. `said_openly` returns what is stored of the session, and is seldom called."""

    def __init__(self, database: Database, session: str, said_openly: Callable[[], Iterable[str]] = tuple) -> None:
        self._database, self._session, self._said_openly = database, session, said_openly
        self._hashes = private_hashes.of_session(database, session)

    def learn(self, message: str, earlier: Iterable[str] = ()) -> None:
        """Note the private parts of a message. A word that was also said openly before gives nothing away alone."""
        if not (blocks := clean.private_blocks(message)):
            return
        texts = [clean.without_private(message), *earlier, *self._said_openly()]
        public = {mark for text in texts for word in _WORD.findall(text) for mark in _marks(word)}
        marks: set[str] = set()
        for words in map(_WORD.findall, blocks):
            telling = [word for word in words if len(word) >= _SHORTEST_TELLING or len(words) == 1]
            marks |= {mark for word in telling for mark in _marks(word)} - public
            marks |= {_pair(*pair) for pair in pairwise(words)} - {""}
        if new := set(map(self._hash, marks)) - self._hashes:
            private_hashes.add(self._database, self._session, new)
            self._hashes |= new

    def hide(self, text: str) -> str:
        """Return the text with the private words masked. With none, it is returned as it is."""
        if not self._hashes:
            return text
        text, pieces, done = clean.without_private(text), list[str](), 0
        for start, end in sorted(self._spans(text)):
            is_joined = bool(pieces) and not _WORD.search(text, done, max(done, start))
            pieces += [] if is_joined and "\n" not in text[done:start] else [text[done:start], MASK]
            done = max(done, end)
        return "".join([*pieces, text[done:]])

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        words = list(_WORD.finditer(text))
        yield from (word.span() for word in words if any(self._hash(mark) in self._hashes for mark in _marks(word[0])))
        for first, second in pairwise(words):
            if (pair := _pair(first[0], second[0])) and self._hash(pair) in self._hashes:
                yield first.start(), second.end()

    def _hash(self, mark: str) -> bytes:
        return hashlib.blake2s(f"{self._session} {mark}".encode(errors="replace"), digest_size=_HASH_BYTES).digest()


def _marks(word: str) -> list[str]:
    """Return the forms by which a word is known, whatever its case or ending. A stop word has none."""
    return [re.sub(r"[.,]", "", word)] if word[0].isdigit() else terms(word)


def _pair(first: str, second: str) -> str:
    if is_cjk(first) and is_cjk(second):
        return " ".join(terms(first + second))
    marks = [_marks(word) for word in (first, second)]
    return " ".join(each[0] for each in marks) if all(marks) else ""
