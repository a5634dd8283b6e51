"""The items that a forget consists of, and what they take from a text.

An item holds hashes, never text. The same items are applied to what is stored and to what arrives later, on every
machine. Text arrives through two doors: `Forgotten.spans` checks a message, and `Forgotten.refuses` a memory.

A method's `places` are the ids of the session and the project that the text belongs to, in all their spellings.
"""

import hashlib
import re
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache, partial
from typing import Literal

from memshare.privacy import fingerprints
from memshare.privacy.fingerprints import Finder, Fingerprint
from memshare.store import clock
from memshare.text import passages, similarity

Spans = list[tuple[int, int]]

# copy    The same words, wherever they stand in a message. A memory goes only if it says nothing else.
# phrase  Each passage and memory that contains the text, even within a word.
Match = Literal["copy", "phrase"]

BEFORE_ANY_FORGET = 1.0  # The time to give a text from a file, whose own time changes with each edit.
LONG_BYTES = 20  # A text of this size is the same statement wherever it stands.
_SHOWN_ID_LENGTH = 10
_OPENING = re.compile(r"""(?:^|[\n.!?:。！？："“「]| ')[\s*`"'“「>•-]*\Z""")
_CLOSING = re.compile(r"""[ \t*`]*(?:[\r\n.!?。！？"”」]|'(?!\w)|\Z)""")
_CLOSING_MARKS = re.compile(r"[*`]*[.!。！]*(?!\S)")


@dataclass(frozen=True)
class Span:
    start: int
    end: int
    fingerprint: Fingerprint | None = None


@dataclass(frozen=True)
class Part:
    """The spans to erase from a message, when the rest of it stays."""

    length: int  # Of the message. A copy of another length was masked by other rules, and has other offsets.
    spans: tuple[Span, ...]


@dataclass(frozen=True)
class Wording:
    """A text whose copies are erased, if they were said before the forget."""

    fingerprint: Fingerprint
    match: Match
    projects: tuple[str, ...]  # Their hashes. With none, it holds in every project.


@dataclass(frozen=True)
class Item:
    hash: str  # Of a message's, memory's, session's or project's id, or of one of the names below.
    time: float  # Of the forget. What a session or a project says later is kept.
    is_local: bool = False  # It means nothing on another machine.
    since: float = 0  # For a fork: what it inherited up to this time is its parent's.
    part: Part | None = None
    wording: Wording | None = None
    keeps_memories: bool = False  # The memories that were made from these words stay, unless they are named too.
    is_unconfirmed: bool = False  # It was imported without a question, so it is not sent to the hub.

    @property
    def is_shared(self) -> bool:
        return not (self.is_local or self.is_unconfirmed)

    @classmethod
    def of_message(cls, id: str, text: str, spans: Spans, moment: float) -> "Item":
        """Return the item that erases these spans, or the whole message if they leave nothing."""
        erased = tuple(Span(start, end, fingerprints.of(text[start:end])) for start, end in spans)
        return cls(hash_of(id), moment, part=Part(len(text), erased) if blank(text, spans).strip() else None)

    @classmethod
    def of_wording(cls, text: str, match: Match, projects: Collection[str], moment: float, is_local: bool) -> "Item":
        wording = Wording(fingerprints.of(text), match, tuple(sorted(map(hash_of, set(projects)))))
        name = " ".join(["wording", wording.fingerprint.hash, match, *wording.projects])
        return cls(hash_of(name), moment, is_local, wording=wording)


@lru_cache(maxsize=2048)  # Each message and memory asks about its session and its project.
def hash_of(name: str) -> str:
    return hashlib.sha256(name.encode()).hexdigest()[:32]


def is_before(said: float, moment: float, corrections: Mapping[float, float]) -> bool:
    """Was a text said before the ledger's `moment`? While that lies ahead, its correction counts for texts of today.

    Once the clock has passed it, it counts again: it may have been right, and the clock behind.
    """
    if moment in corrections and moment > time.time() and not clock.is_ahead(said):
        return said < corrections[moment]
    return said < moment


def quote_name(event: str) -> str:
    return f"quote {event}"


def summary_name(session: str) -> str:
    return f"summary {session}"


def bullet_name(memory: str, text: str) -> str:
    """Name a memory's line in a Markdown file, of which an editor or a repository may have a copy."""
    return f"bullet {memory[:_SHOWN_ID_LENGTH]} {similarity.key(text)}"


def bare(text: str) -> str:
    """Return a statement without its closing mark, which its copies need not have."""
    return text.strip().rstrip(".。!！")


def is_distinctive(text: str) -> bool:
    """Is this the same statement even within a sentence? A word or two, such as "Use tabs", is not."""
    size = len(text.encode())
    is_long_in_chinese = size >= 12 and not text.isascii()  # Four characters.
    has_number = size >= 6 and any(map(str.isdigit, text))
    return size >= LONG_BYTES or len(text.split()) >= 3 or is_long_in_chinese or has_number


def blank(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Overwrite the spans with spaces, so that all offsets stay true."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        pieces += [text[done:start], " " * len(text[max(start, done) : end])]
        done = max(done, end)
    return "".join(pieces) + text[done:]


class Forgotten:
    """A set of items. `known` has the texts of its wordings, if the caller still has them."""

    def __init__(
        self, items: Iterable[Item], corrections: Mapping[float, float] | None = None, known: Collection[str] = ()
    ) -> None:
        self.items, self._corrections, self._known = list(items), corrections or {}, known
        self._is_before = partial(is_before, corrections=self._corrections)
        self._by_hash: dict[str, list[Item]] = defaultdict(list)
        for item in self.items:
            self._by_hash[item.hash].append(item)
        self._wordings = [(item.wording, item.time) for item in self.items if item.wording]
        self._last_wording = max((moment for _, moment in self._wordings), default=0)
        self._projects = {project for wording, _ in self._wordings for project in wording.projects}
        self._finder = cache(self._make_finder)

    @property
    def has_wordings(self) -> bool:
        return bool(self._wordings)

    @cached_property
    def without_phrases(self) -> "Forgotten":
        """The items for text that some machine has stored already. A phrase is for this machine's unread history."""
        items = (item for item in self.items if not (item.wording and item.wording.match == "phrase"))
        return Forgotten(items, self._corrections, self._known)

    def named(self, name: str, said: float | None = None) -> list[Item]:
        """Return the items for this name. With a time, only those that cover what was said then."""
        items = self._by_hash.get(hash_of(name), []) if self.items else []
        return [item for item in items if said is None or (item.since < said and self._is_before(said, item.time))]

    def has(self, name: str, said: float | None = None) -> bool:
        return bool(self.named(name, said))

    def has_bullet(self, memory: str, text: str) -> bool:
        """Is this a forgotten memory's line in a Markdown file? An item may also name a memory by its wording."""
        return self.has(bullet_name(memory, text)) or self.has(similarity.key(text))

    def spans(self, id: str, text: str, places: Collection[str], said: float) -> Spans:
        """Return the spans to erase from the message with this id."""
        if any(self.has(name, said) for name in places):
            return [(0, len(text))]
        spans = [span for item in self.named(id) for span in _spans_of(item.part, text)]
        for start, end in self._find("copy", text, places, said):
            closing = _CLOSING_MARKS.match(text, end)
            spans.append((start, closing.end() if closing else end))
        return spans + _with_passages(list(self._find("phrase", text, places, said)), text)

    def refuses(self, text: str, places: Collection[str], said: float) -> bool:
        """Is a memory with this text forgotten?"""
        copies = self._find("copy", text, places, said)
        return (
            self.has(similarity.key(text), said)
            or any(not any(map(str.isalnum, text[:start] + text[end:])) for start, end in copies)
            or any(self._find("phrase", text, places, said))
        )

    def is_in(self, text: str, places: Collection[str] | None, said: float) -> bool:
        """Does the text hold any forgotten wording? With `places` None, it is not known where the text belongs."""
        return any(self._find("copy", text, places, said)) or any(self._find("phrase", text, places, said))

    def _find(self, match: Match, text: str, places: Collection[str] | None, said: float) -> Iterator[tuple[int, int]]:
        if text and said < self._last_wording:
            projects = self._projects if places is None else self._projects.intersection(map(hash_of, places))
            finder, moments = self._finder(match, frozenset(projects))
            for fingerprint, start, end in finder.find(text):
                is_covered = any(self._is_before(said, moment) for moment in moments[fingerprint])
                if is_covered and (match == "phrase" or _stands_alone(text, start, end)):
                    yield start, end

    def _make_finder(self, match: Match, projects: frozenset[str]) -> tuple[Finder, dict[Fingerprint, list[float]]]:
        moments = defaultdict(list)
        for wording, moment in self._wordings:
            if wording.match == match and (not wording.projects or not projects.isdisjoint(wording.projects)):
                moments[wording.fingerprint].append(moment)
        return Finder(moments, match == "phrase", self._known), moments


def _with_passages(spans: Spans, text: str) -> Spans:
    """Add the passages that the spans touch."""
    whole = [(passage.start, passage.end) for passage in passages.split(text)] if spans else []
    ends = [end for _, end in whole]
    touched = {n for start, end in spans for n in range(bisect_right(ends, start), bisect_right(ends, end - 1) + 1)}
    return spans + [whole[number] for number in touched if number < len(whole)]


def _spans_of(part: Part | None, text: str) -> Spans:
    if not part:
        return [(0, len(text))]
    if part.length == len(text):
        return [(span.start, span.end) for span in part.spans]
    copies = Finder((span.fingerprint for span in part.spans if span.fingerprint), in_words=True).find(text)
    missing = [span for span in part.spans if span.fingerprint not in {fingerprint for fingerprint, _, _ in copies}]
    if all(" " * (span.end - span.start) in text for span in missing):  # They are gone already.
        return [(start, end) for _, start, end in copies]
    return [(0, len(text))]  # If the part cannot be told from the rest, none of the message is safe to keep.


def _stands_alone(text: str, start: int, end: int) -> bool:
    """A copy of a word or two counts only as a whole sentence or quotation."""
    is_whole = _OPENING.search(text, max(0, start - 200), start) and _CLOSING.match(text, end)
    return bool(is_whole) or is_distinctive(text[start:end])
