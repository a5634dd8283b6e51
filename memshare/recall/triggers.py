"""Find the memories that a prompt calls for exactly: by the action that it asks for, or by an anchor in it."""

import re
from collections.abc import Iterable
from functools import lru_cache

from memshare.index.catalog import Passage
from memshare.recall import query
from memshare.recall.situation import Situation
from memshare.store import memory_queries
from memshare.store.memories import Memory
from memshare.text import cues, steering
from memshare.text.terms import terms

_LONGEST_REQUEST, _MOST_OTHER_TERMS = 80, 2
_LEAST_IMPORTANCE = 3
_SHORTEST_ERROR_FRAGMENT = 16
_TEXT_SEARCHED = 20_000
_TICKET = re.compile(r"#\d{2,}")


def rule_before(situation: Situation, prompt: str) -> Memory | None:
    """Return the weightiest rule that applies before the action. Of equals, the one that was said last."""
    if len(prompt) > _LONGEST_REQUEST or query.only_asks(prompt):
        return None
    asked, memories, ids = set(terms(prompt)), situation.storage.memories, situation.project.ids
    rules, subject = memory_queries.rules(memories.database, ids, _LEAST_IMPORTANCE), steering.subject_terms(prompt)
    # A prompt with much else in it only mentions the action: "why are these commits missing from the list?"
    fitting = [
        rule.id
        for rule in rules
        for action in _actions(rule.precedes, rule.text)
        if action <= asked and len(subject - action) <= _MOST_OTHER_TERMS
    ]
    overridden = memories.overriders(ids) if fitting else {}
    return next((memories.find(id) for id in fitting if id not in overridden), None)


def anchored(situation: Situation, rows: Iterable[Passage], text: str) -> list[Passage]:
    """Return the memories among the rows that have an anchor in the text."""
    rows = [row for row in rows if row.is_memory]
    memories = situation.storage.memories.get(row.id for row in rows)
    return [row for row in rows if row.id in memories and has_anchor_in(memories[row.id].anchors, text)]


def has_anchor_in(anchors: str, text: str) -> bool:
    """Return whether the text holds an error's phrase or a ticket's number. A path or a symbol proves too little."""
    plain = " ".join(text[:_TEXT_SEARCHED].casefold().split())
    return any(
        re.search(rf"{anchor}(?!\d)", plain) if _TICKET.fullmatch(anchor) else _is_phrase(anchor) and anchor in plain
        for anchor in anchors.casefold().splitlines()
    )


def _is_phrase(anchor: str) -> bool:
    return len(anchor) >= _SHORTEST_ERROR_FRAGMENT and anchor.count(" ") > 1


@lru_cache(maxsize=4096)
def _actions(precedes: str, text: str) -> list[frozenset[str]]:
    """Return the terms of each of a rule's actions. A memory with no triggers may name one in its text."""
    named = None if precedes else cues.BEFORE_ACTION.search(text)
    actions = [named[1] or named[2]] if named else precedes.splitlines()
    return [found for action in actions if (found := frozenset(terms(action)))]
