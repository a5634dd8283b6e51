"""Detect echoes: an agent repeating what it was given from another's memory. They must not be stored again.

A chat host's side is recalled in every project, so an echo there would also carry one project's past into the others.
"""

import re
import time
from collections.abc import Callable, Iterable, Sequence, Set
from functools import cached_property

from memshare.index.catalog import PASSAGE, Catalog, Passage
from memshare.index.index import Index
from memshare.store import given, recall_log, shown
from memshare.store.database import Database
from memshare.store.memories import CHAT
from memshare.text import passages, statements

_FRESH_SECONDS = 86400
# How much of an item a text must hold to be its echo. Less will do if the same session was given it lately.
_SHARE, _FRESH_SHARE = 0.5, 0.3
_OWN_WORDS = 0.4
_NEAREST = 20
_SENTENCE_BREAK = re.compile(r"(?<=[.!?])\s|(?<=[。！？])")


def record_given(database: Database, session: str, rows: Iterable[Passage]) -> None:
    given.add(database, session, {row.id: row.project not in ("", CHAT) for row in rows})


def from_chat(database: Database, catalog: Catalog, session: str) -> list[str]:
    """Return the texts from a chat that a project's session was given."""
    # The log lags a busy writer, and `shown` lacks what a compaction removed.
    rows = catalog.by_ids({*recall_log.injected_in(database, session), *shown.ids(database, session)})
    return [row.text for row in rows if row.project == CHAT]


def repeats_chat(database: Database, catalog: Catalog, session: str, text: str) -> bool:
    """Tell whether a text retells something from a chat that the session was given."""
    others = from_chat(database, catalog, session)
    return any(statements.retells(statements.subject(text), statements.subject(other), _SHARE) for other in others)


def without_repeats(reply: str, others: Sequence[str]) -> str:
    """Remove the passages that only repeat `others`. A project's replies stay in it, so one that adds more is kept."""

    def is_repeat(text: str) -> bool:
        terms = statements.subject(text)
        return any(
            statements.echoes(terms, other)
            and len(terms - statements.subject(other)) <= _OWN_WORDS * len(terms)
            and statements.is_negative(text) == statements.is_negative(other)
            for other in others
        )

    return _without(reply, is_repeat) if others else reply


def _without(text: str, is_unwanted: Callable[[str], bool]) -> str:
    for span in reversed(passages.split(text[: passages.LONGEST_INDEXED])):
        if is_unwanted(span.text):
            text = text[: span.start] + text[span.end :]
    return text


class Echoes:
    """Finds echoes in one batch of a chat host's texts: from one session, or from its notes if none is named."""

    def __init__(self, database: Database, index: Index, has_all_sessions: bool, session: str = "") -> None:
        self._database = database
        self._index = index
        self._has_all_sessions = has_all_sessions  # Through the links, it has more than it was given.
        self._session = session

    def remove_from(self, text: str) -> str:
        return _without(text, self.is_echo) if self._can_echo else text

    def is_echo(self, text: str) -> bool:
        if not self._can_echo:
            return False
        parts = {statements.subject(part) for part in (text, *_SENTENCE_BREAK.split(text))}
        known = [*self._given, *self._linked(statements.subject(text))]
        return any(statements.retells(part, item, share) for item, share in known for part in parts if part & item)

    @property
    def _can_echo(self) -> bool:
        return self._has_all_sessions or bool(self._given)

    @cached_property
    def _given(self) -> list[tuple[Set[str], float]]:
        database, since = self._database, time.time() - _FRESH_SECONDS
        fresh = given.to_session(database, self._session, since)
        return [
            (statements.subject(row.text), _FRESH_SHARE if self._session and row.id in fresh else _SHARE)
            for row in self._index.catalog.by_ids(given.ids(database))
            # A note on the chat host's own conversation is its memory at work, not an echo.
            if self._session or row.project != CHAT
        ]

    def _linked(self, subject: Set[str]) -> list[tuple[Set[str], float]]:
        catalog = self._index.catalog
        projects = [id for id in catalog.projects() if id != CHAT] if self._has_all_sessions and subject else []
        terms = dict.fromkeys(sorted(subject), 1.0)
        keys = self._index.by_keyword(terms, catalog.term_counts([PASSAGE], projects, terms), _NEAREST)
        return [(statements.subject(row.text), _SHARE) for row in catalog.by_keys(keys)]
