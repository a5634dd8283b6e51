"""Bring the candidates up to date: memories replace the passages they came from, and new memories replace old."""

from collections.abc import Sequence

from memshare.index import partitions
from memshare.index.catalog import Catalog, Passage
from memshare.recall.candidates import Candidate, Pool
from memshare.store import memory_queries
from memshare.store.memories import ACTIVE, Memories, Memory
from memshare.text import statements

_FILLER_TERMS = 3  # "Understood, will do."


class _Revision:
    """The candidates of one pool, while they are being revised."""

    def __init__(self, pool: Pool, memories: Memories, projects: Sequence[str], here: Sequence[str]) -> None:
        self.memories = memories
        self.projects = projects
        self.overriders = memories.overriders(here)
        self.passages = {c.passage.id: c for c in pool.candidates if not c.passage.is_memory}
        self.kept: dict[str, Candidate] = {}  # The memories, by id.

    def holds(self, memory: Memory) -> bool:
        return memory.status == ACTIVE and memory.id not in self.overriders

    def pass_on(self, candidate: Candidate, memory: Memory) -> None:
        """Give the candidate's match to what now stands for the memory, if anything in view does."""
        successor = self.memories.latest(memory)
        successor = self.overriders.get(successor.id, successor)
        if successor.status != ACTIVE or successor.project not in ("", *self.projects):
            return
        if successor.id not in self.kept:
            row = candidate.passage if candidate.passage.id == successor.id else partitions.as_row(successor)
            self.kept[successor.id] = Candidate(row, None, None, 0, candidate.topic, importance=successor.importance)
        kept = self.kept[successor.id]
        kept.bm25 = max(kept.bm25, candidate.bm25)
        kept.margin = max((margin for margin in (kept.margin, candidate.margin) if margin is not None), default=None)

    def replace(self, candidate: Candidate, memory: Memory) -> None:
        del self.passages[candidate.passage.id]
        self.pass_on(candidate, memory)


def revise(
    pool: Pool, catalog: Catalog, memories: Memories, projects: Sequence[str], here: Sequence[str], merge: bool
) -> None:
    """Revise the pool in place. `projects` are those in view, and `here` those whose overrides apply.

    With `merge`, what a passage and a current memory both say is left to the memory.
    """
    revision = _Revision(pool, memories, projects, here)
    matched = {candidate.passage.id: candidate for candidate in pool.candidates if candidate.passage.is_memory}
    rows = [candidate.passage for candidate in revision.passages.values()]
    sessions, messages = {row.session for row in rows}, {row.message for row in rows}
    sources = memory_queries.quotes(memories.database, sessions, messages, revision.overriders)
    known = memories.get([*matched, *(source.memory for source in sources)])

    for memory in (known[id] for id in matched if id in known):
        revision.pass_on(matched[memory.id], memory)
    for id, session, message, quote, is_edited in sources:
        if id in known and (is_edited or not revision.holds(known[id])):
            exchange = next((passage.exchange for passage in catalog.of_messages([message])), None)
            _drop_exchange(revision, known[id], quote, session, exchange)
        elif id in known and merge and quote:
            _merge_source(revision, known[id], quote, message)
    _drop_echoes(revision, [known[id] for id in matched if id in known], merge)
    pool.candidates[:] = [*revision.kept.values(), *revision.passages.values()]


def _drop_exchange(revision: _Revision, memory: Memory, quote: str, session: str, exchange: int | None) -> None:
    for candidate in list(revision.passages.values()):
        passage = candidate.passage
        if passage.session == session and passage.exchange == exchange:
            terms = statements.subject(passage.text)
            if (quote and quote in passage.text) or any(statements.touches(terms, s) for s in (quote, memory.text)):
                revision.replace(candidate, memory)


def _merge_source(revision: _Revision, memory: Memory, quote: str, message: str) -> None:
    for candidate in [each for each in revision.passages.values() if each.passage.message == message]:
        text = candidate.passage.text
        if quote in text and statements.subject(quote) <= statements.subject(memory.text):
            rest = text.replace(quote, "…")
            if len(statements.subject(rest)) < _FILLER_TERMS - 1:
                revision.replace(candidate, memory)
            else:
                revision.pass_on(candidate, memory)
                candidate.passage = candidate.passage._replace(text=rest)


def _drop_echoes(revision: _Revision, matched: Sequence[Memory], merge: bool) -> None:
    """Replace the passages that repeat a retired memory from when it was true, or any memory with nothing added."""
    retired = [memory for memory in matched if not revision.holds(memory)] + revision.memories.before_edits(matched)
    current = [(memory, statements.subject(memory.text)) for memory in matched if merge and revision.holds(memory)]
    for candidate in list(revision.passages.values()) if retired or current else ():
        passage = candidate.passage
        terms = set(passage.terms.split())
        echoed = [memory for memory in retired if _is_outdated(passage, terms, memory)]
        echoed += [memory for memory, subject in current if subject <= terms and _adds_nothing(passage, memory)]
        if echoed:
            revision.replace(candidate, echoed[0])


def _is_outdated(passage: Passage, terms: set[str], retired: Memory) -> bool:
    if passage.time <= retired.until:
        return statements.echoes(terms, retired.text)
    return statements.subject(retired.text) <= terms and _adds_nothing(passage, retired)


def _adds_nothing(passage: Passage, memory: Memory) -> bool:
    subject = statements.subject(memory.text)
    added = statements.subject(passage.text) - subject
    if not subject or statements.is_negative(passage.text) != statements.is_negative(memory.text):
        return False
    # One extra word from the user can be news. From the assistant, a few are only an acknowledgement.
    is_filler = passage.kind != "user" and len(added) < _FILLER_TERMS and not any(term[0].isdigit() for term in added)
    return is_filler or (not added and (memory.status == ACTIVE or passage.kind != "user"))
