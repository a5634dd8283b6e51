"""Bring the candidates up to date: memories replace the passages they came from, and new memories replace old."""

from collections.abc import Collection, Sequence

from memshare.index import memory_rows
from memshare.index.catalog import Passage
from memshare.recall.candidates import Candidate
from memshare.storage import Storage
from memshare.store import memory_queries
from memshare.store.memories import ACTIVE, Memory
from memshare.text import similarity

_RETELLS = 0.7  # How much of a memory a passage must hold to count as saying it.
_TOUCHES = 0.34  # The same, in the turn that the memory came from.
_ADDS_NOTHING = 0.75


def revised(
    storage: Storage, found: Sequence[Candidate], projects: Collection[str], here: Sequence[str], merge: bool
) -> list[Candidate]:
    """Return the candidates that still hold. `projects` are those in view, and `here` those whose overrides apply.

    With `merge`, what a passage and a current memory both say is left to the memory.
    """
    memories, overriders = storage.memories, storage.memories.overriders(here)
    matched = {each.row.id: each for each in found if each.row.is_memory}
    passages = [each for each in found if not each.row.is_memory]
    sessions, messages = {each.row.session for each in passages}, {each.row.message for each in passages}
    quotes = memory_queries.quotes(storage.database, sessions, messages, overriders)
    known = memories.get([*matched, *(quote.memory for quote in quotes)])
    kept: dict[str, Candidate] = {}

    def holds(memory: Memory) -> bool:
        return memory.status == ACTIVE and memory.id not in overriders

    def pass_on(candidate: Candidate, memory: Memory) -> None:
        """Give the candidate's match to what now stands for the memory, if anything in view does."""
        successor = memories.latest(memories.get([memory.id])[memory.id] if memory.status != ACTIVE else memory)
        successor = overriders.get(successor.id, successor)
        if successor.status == ACTIVE and successor.project in ("", *projects):
            row = candidate.row if candidate.row.id == successor.id else memory_rows.as_row(successor)
            best = kept.setdefault(row.id, Candidate(row, topic=candidate.topic, importance=successor.importance))
            best.bm25 = max(best.bm25, candidate.bm25)
            best.margin = max((each for each in (best.margin, candidate.margin) if each is not None), default=None)

    for id in matched.keys() & known.keys():
        pass_on(matched[id], known[id])

    outdated = [
        quote for quote in quotes if quote.memory in known and (quote.is_edited or not holds(known[quote.memory]))
    ]
    turns = {
        row.message: (row.session, row.turn) for row in storage.catalog.of_messages(each.message for each in outdated)
    }
    retired = [memory for memory in known.values() if not holds(memory)] + memories.before_edits(known.values())
    current = [memory for memory in known.values() if holds(memory)] if merge else []

    def replacement(row: Passage) -> Memory | None:
        for quote in (quote for quote in outdated if turns.get(quote.message) == (row.session, row.turn)):
            if any(similarity.coverage(row.text, said) > _TOUCHES for said in (quote.quote, known[quote.memory].text)):
                return known[quote.memory]
        stale = (each for each in retired if row.time <= (each.until or row.time) and _retells(row, each))
        same = (each for each in current if _retells(row, each) and _adds_nothing(row, each))
        return next(stale, None) or next(same, None)

    remaining = []
    for candidate in passages:
        if memory := replacement(candidate.row):
            pass_on(candidate, memory)
            continue
        remaining.append(candidate)
        # A memory is as good a match as the words that it was made from.
        for quote in (quote for quote in quotes if merge and quote.message == candidate.row.message):
            if quote.memory in known and quote.quote and quote.quote in candidate.row.text:
                pass_on(candidate, known[quote.memory])
    return [*kept.values(), *remaining]


def _retells(row: Passage, memory: Memory) -> bool:
    """Return whether a passage has most of a memory's words, and each of its numbers."""
    wanted = similarity.term_set(memory.text)
    missing = wanted.difference(row.terms.split())
    return len(missing) < (1 - _RETELLS) * len(wanted) and not any(term[0].isdigit() for term in missing)


def _adds_nothing(row: Passage, memory: Memory) -> bool:
    return similarity.coverage(memory.text, row.text) >= _ADDS_NOTHING and similarity.agree(row.text, memory.text)
