"""The items that a forget consists of, and what they take from a message, a memory or a summary.

An item holds hashes, never text. The same items are applied in the same way to what is stored and to what arrives
later, on every machine.
"""

import hashlib
import math
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Literal, NamedTuple

from memshare.capture.entry import Entry
from memshare.privacy import fingerprints
from memshare.privacy.fingerprints import Finder, Fingerprint
from memshare.store import clock
from memshare.text import passages, statements
from memshare.text.terms import CJK

Spans = list[tuple[int, int]]

# What counts as a copy, in conversation and in a memory:
#   passage    the same words, wherever they stand
#   statement  the same, but a memory only if it says nothing else
#   sentence   the same as a statement, but in conversation only as a whole sentence
#   phrase     each passage that contains the text, even within a word
Match = Literal["passage", "statement", "sentence", "phrase"]

BEFORE_ANY_FORGET = 1.0  # The time to give a text from a file, whose own time changes with each edit.
_SHOWN_ID_LENGTH = 10
_WORD = rf"[^\W_{CJK}\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]"  # A letter of a script that has spaces.
_INSIDE_WORD = re.compile(rf"(?<={_WORD})(?={_WORD})|(?<=\d)(?=[.,]\d)|(?<=\d[.,])(?=\d)")
_SENTENCE_START = re.compile(r"""(?:^|[\n.!?:。！？：])[\s*`"'“「>•-]*\Z""")
_SENTENCE_END = re.compile(r"""[ \t*`"'”」]*(?:[\r\n.!?。！？]|\Z)""")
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
    format: Literal[1, 2] = 2
    since: float = 0  # For a fork: what it inherited up to this time is its parent's.
    part: Part | None = None
    wording: Wording | None = None

    @classmethod
    def of_message(cls, entry: Entry, spans: Spans, moment: float) -> "Item":
        """Return the item that erases these spans, or the whole message if they leave nothing."""
        erased = tuple(Span(start, end, fingerprints.of(entry.text[start:end])) for start, end in spans)
        part = Part(len(entry.text), erased) if blank(entry.text, spans).strip() else None
        return cls(hash_of(entry.id), moment, part=part)


class Copy(NamedTuple):
    start: int
    end: int
    match: Match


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
    return f"bullet {memory[:_SHOWN_ID_LENGTH]} {statements.key(text)}"


def wording_item(text: str, match: Match, projects: Collection[str], moment: float, is_local: bool = False) -> Item:
    bare = text if match == "phrase" else text.strip().rstrip(".。!！")
    wording = Wording(fingerprints.of(bare), match, tuple(sorted(map(hash_of, set(projects)))))
    name = " ".join(["wording", wording.fingerprint.hash, match, *wording.projects])
    return Item(hash_of(name), moment, is_local, wording=wording)


def blank(text: str, spans: Iterable[tuple[int, int]]) -> str:
    """Overwrite the spans with spaces, so that all offsets stay true."""
    pieces, done = [], 0
    for start, end in sorted(spans):
        pieces += [text[done:start], " " * len(text[max(start, done) : end])]
        done = max(done, end)
    return "".join(pieces) + text[done:]


class Forgotten:
    """A set of items. Where a method takes `projects`, those are all the names of the one that the text belongs to."""

    def __init__(self, items: Iterable[Item], corrections: Mapping[float, float] | None = None) -> None:
        self.items = list(items)
        self._is_before = partial(is_before, corrections=corrections or {})
        self._by_hash: dict[str, list[Item]] = defaultdict(list)
        self._wordings: dict[Fingerprint, list[tuple[Wording, float]]] = defaultdict(list)
        self._last_wording = -math.inf
        for item in self.items:
            self._by_hash[item.hash].append(item)
            if item.wording:
                self._wordings[item.wording.fingerprint].append((item.wording, item.time))
                self._last_wording = max(self._last_wording, item.time)

    @property
    def has_wordings(self) -> bool:
        return bool(self._wordings)

    def named(self, name: str, said: float | None = None) -> list[Item]:
        """Return the items for this name. With a time, only those that cover what was said then."""
        items = self._by_hash.get(hash_of(name), []) if self.items else []
        return [item for item in items if said is None or (item.since < said and self._is_before(said, item.time))]

    def has(self, name: str, said: float | None = None) -> bool:
        return hash_of(name) in self._by_hash if said is None else bool(self.named(name, said))

    def concerns(self, projects: Collection[str]) -> bool:
        """Tell whether an item names the project, or has a wording that holds in it."""
        wordings = (wording for alike in self._wordings.values() for wording, _ in alike)
        return any(map(self.has, projects)) or any(_applies(wording, projects) for wording in wordings)

    def spans(self, entry: Entry, session: str, projects: Collection[str], with_phrases: bool = False) -> Spans:
        """Return the spans to erase from a message."""
        if any(self.has(name, entry.time) for name in (session, *projects)):
            return [(0, len(entry.text))]
        spans = [span for item in self.named(entry.id) for span in _spans_of(item.part, entry.text)]
        for start, end, match in self.copies(entry.text, projects, entry.time):
            if match != "phrase":
                closing = _CLOSING_MARKS.match(entry.text, end)
                spans.append((start, closing.end() if closing else end))
            elif with_phrases:
                spans += _passages_around([(start, end)], entry.text)
        # What is left of a command would be another command.
        return [(0, len(entry.text))] if spans and entry.kind in ("command", "pr") else spans

    def copies(self, text: str, projects: Collection[str] | None, said: float) -> Iterator[Copy]:
        """Find the forgotten wordings in a text. With `projects` None, it is not known where the text belongs."""
        if said >= self._last_wording:
            return
        for fingerprint, start, end in self._finder.find(text):
            for wording, moment in self._wordings[fingerprint]:
                is_covered = self._is_before(said, moment) and _applies(wording, projects)
                if is_covered and _stands_alone(wording.match, text, start, end):
                    yield Copy(start, end, wording.match)

    def takes_statement(self, text: str, projects: Collection[str], said: float, with_phrases: bool = False) -> bool:
        """Is a memory with this text a copy of something that was forgotten?"""
        return any(
            with_phrases if match == "phrase" else match == "passage" or not any(map(str.isalnum, text[:a] + text[b:]))
            for a, b, match in self.copies(text, projects, said)
        )

    def takes_excerpt(self, text: str, projects: Collection[str], said: float) -> bool:
        """Does a quote or a summary hold a copy of something that was forgotten?"""
        return any(copy.match != "phrase" for copy in self.copies(text, projects, said))

    def refuses(self, text: str, projects: Collection[str], said: float) -> bool:
        """Must a statement that was read from a note or a conversation be kept from becoming a memory?"""
        is_named_by_format_1 = self.has(statements.key(text), said)
        return is_named_by_format_1 or self.takes_statement(text, projects, said, with_phrases=True)

    @cached_property
    def _finder(self) -> Finder:
        return Finder(self._wordings)


def _passages_around(spans: Spans, text: str) -> Spans:
    """Widen the spans to the passages that they touch."""
    candidates = [(passage.start, passage.end) for passage in passages.split(text)] if spans else []
    return [(a, b) for a, b in candidates if any(a < end and start < b for start, end in spans)] + spans


def _spans_of(part: Part | None, text: str) -> Spans:
    if not part:
        return [(0, len(text))]
    if part.length == len(text):
        return [(span.start, span.end) for span in part.spans]
    copies = Finder(span.fingerprint for span in part.spans if span.fingerprint).find(text)
    missing = [span for span in part.spans if span.fingerprint not in {fingerprint for fingerprint, _, _ in copies}]
    if all(" " * (span.end - span.start) in text for span in missing):  # They are gone already.
        return [(start, end) for _, start, end in copies]
    return [(0, len(text))]  # If the part cannot be told from the rest, none of the message is safe to keep.


def _applies(wording: Wording, projects: Collection[str] | None) -> bool:
    return projects is None or not wording.projects or any(hash_of(name) in wording.projects for name in projects)


def _stands_alone(match: Match, text: str, start: int, end: int) -> bool:
    """Tell a copy from the same letters in something else, such as "port 4100" in "port 41000"."""
    if match == "sentence":
        return bool(_SENTENCE_START.search(text, max(0, start - 200), start) and _SENTENCE_END.match(text, end))
    return match == "phrase" or not (_INSIDE_WORD.match(text, start) or _INSIDE_WORD.match(text, end))
