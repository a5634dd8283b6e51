"""Decide what a forget erases. This happens once, on the machine where it was asked, and gives a list of items."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.errors import MemshareError
from memshare.forget import selection
from memshare.forget.selection import Cut, Selection
from memshare.index.catalog import Passage
from memshare.privacy import fingerprints
from memshare.privacy.forgotten import Forgotten, Item, Match, Spans, hash_of, quote_name, summary_name, wording_item
from memshare.projects import projects, remotes
from memshare.projects.projects import Project
from memshare.storage import Storage
from memshare.store import folders, sessions, summaries
from memshare.store.memories import CHAT, TRIGGERS, Event, Memory, Source, by_memory
from memshare.system import file_system
from memshare.text import passages, statements
from memshare.text.terms import terms

# A shorter text, such as "Yes, do that", need not be the same statement wherever it stands.
_SHORTEST_COPY_BYTES = 20
# While a forget is planned, it covers all that is stored, whatever time a wrong clock has given that.
_ALL_TIME = math.inf


@dataclass(frozen=True)
class Plan:
    items: list[Item]
    found: Selection
    texts: list[str]  # The texts whose copies were looked for.


@dataclass
class _Draft:
    storage: Storage
    items: list[Item] = field(default_factory=list)
    spans: dict[str, Spans] = field(default_factory=lambda: defaultdict(list))  # By message.
    texts: list[str] = field(default_factory=list)

    def add_names(self, names: Iterable[str]) -> None:
        self.items += [Item(hash_of(name), _ALL_TIME) for name in names]

    def add_copies(self, text: str, match: Match, ids: Collection[str]) -> None:
        """Add the copies of a text in these projects, or in all if none is given."""
        self.texts.append(text)
        database = self.storage.database
        shared = [projects.shared_id(database, id) for id in ids]
        if match != "phrase":
            self.items.append(wording_item(text, match, shared, _ALL_TIME))
        if match == "phrase" or set(shared) != set(ids):
            self.items.append(wording_item(text, match, ids, _ALL_TIME, is_local=True))

    def find_cuts(self) -> list[Cut]:
        return selection.find_cuts(self.storage, Forgotten(self.items), self.spans, with_phrases=True)

    def to_plan(self, cuts: list[Cut]) -> Plan:
        moment = time.time()
        items = [*self.items, *(Item.of_message(cut.line.entry, cut.spans, _ALL_TIME) for cut in cuts)]
        found = selection.find(self.storage, Forgotten(items), cuts)
        items = [replace(item, time=moment) for item in items]
        return Plan([*items, *found.items(Forgotten(items), moment)], found, self.texts)


def of_items(storage: Storage, excerpts: Sequence[Passage], chosen: Sequence[Memory]) -> Plan:
    """Plan to forget passages, with their copies and memories, and memories, with their past, sources and copies."""
    draft = _Draft(storage)
    for passage in excerpts:
        _add_passage(draft, passage)
    if excerpts:
        draft.add_names(event.memory for event in _quoting(storage, draft.find_cuts()) if "text" in event.changes)
    for memory in chosen:
        _add_memory(draft, memory)
    cuts = draft.find_cuts()
    # Another memory may rest on the same sentence. It loses only its quote.
    draft.add_names(quote_name(event.id) for event in _quoting(storage, cuts))
    return draft.to_plan(cuts)


def of_matches(storage: Storage, text: str, ids: Sequence[str]) -> Plan:
    """Plan to forget each passage and memory in these projects that contains the text."""
    if not fingerprints.of(text).size:
        raise MemshareError("The text to match is empty. To forget a whole project, use --project.")
    draft, in_view = _Draft(storage), [*ids, ""]
    draft.add_copies(text, "phrase", in_view)
    phrase = Forgotten(draft.items)

    def matches(other: str) -> bool:
        return any(phrase.copies(other, None, 0))

    for event in storage.memories.history(memory.id for memory in storage.memories.in_view(ids)):
        quote = event.source.quote if event.source else ""
        is_in_memory = any(matches(event.changes.get(name, "")) for name in ("text", *TRIGGERS))
        if is_in_memory or (matches(quote) and event.action == "added"):
            draft.add_names([event.memory])
        elif matches(quote):
            draft.add_names([quote_name(event.id)])
        # Their duplicates and their sources may be on another machine.
        for wording in filter(matches, (event.changes.get("text", ""), quote)):
            draft.add_copies(wording, _match_for(wording), in_view)
    for summary in summaries.select(storage.database):
        if summary.project in ids and any(map(matches, summary.parts.values())):
            draft.add_names([summary_name(summary.session)])
    cuts = draft.find_cuts()
    draft.add_names(event.memory for event in _quoting(storage, cuts) if "text" in event.changes)
    return replace(draft.to_plan(cuts), texts=[text])


def of_session(storage: Storage, prefix: str) -> Plan:
    """Plan to forget what the session said, but not what it inherited as a fork."""
    database = storage.database
    candidates = sessions.starting_with(database, prefix) if prefix else []
    if prefix not in candidates and len(candidates) != 1:
        problem = "Several sessions start with" if candidates else "No session has the id"
        raise MemshareError(f"{problem} {prefix!r}. `memshare show ID` names a passage's session.")
    session = candidates[0]
    parents = [other for other in sessions.sharing_messages(database, session) if _is_fork_of(storage, session, other)]
    inherited = {id for parent in parents for id in sessions.messages(database, parent)}
    since = max((entry.time for entry in _entries(storage, session) if entry.id in inherited), default=0)
    draft = _Draft(storage, [Item(hash_of(session), _ALL_TIME, since=since)])
    draft.add_names(id for id in sessions.messages(database, session) if id not in inherited)
    return draft.to_plan(draft.find_cuts())


def of_messages(storage: Storage, messages: Iterable[str]) -> Plan:
    draft = _Draft(storage)
    draft.add_names(messages)
    return draft.to_plan(draft.find_cuts())


def of_project(storage: Storage, project: Project) -> Plan:
    """Plan to forget the project's conversations and memories. A memory that the user has moved elsewhere stays."""
    memories, database = storage.memories, storage.database
    former_remotes = [id for id in project.aliases if not id.startswith("/") and remotes.name(id) != project.id]
    own_ids = [id for id in project.ids if id not in former_remotes]
    # A project that is named by its path is another project on another machine.
    draft = _Draft(storage, [Item(hash_of(id), _ALL_TIME, is_local=id.startswith("/")) for id in own_ids])
    # A former remote may live on in a clone that this machine knows nothing of, so only what was said here is taken.
    stored = [session.id for session in sessions.select(database) if session.project in former_remotes]
    draft.add_names(id for id in stored if _was_held_in(storage, id, project))
    draft.add_names(sessions.messages_from_above(database, former_remotes))
    histories = by_memory(memories.events())
    for memory in memories.select():
        history = histories[memory.id]
        if memory.project in own_ids or (memory.project in former_remotes and _was_written_here(storage, history)):
            draft.add_names([memory.id])
        elif memory.project not in project.ids and selection.move_times(history):
            for event in history:
                if event.source and sessions.project_of(database, *event.source[:2]) in project.ids:
                    draft.add_names([quote_name(event.id)])
    return draft.to_plan(draft.find_cuts())


def _add_passage(draft: _Draft, passage: Passage) -> None:
    for entry in _entries(draft.storage, passage.session):
        if entry.id == passage.message:
            draft.spans[entry.id] += [(a, b) for a, b, _, text in passages.split(entry.text) if text == passage.text]
    if len(passage.text.encode()) >= _SHORTEST_COPY_BYTES:
        draft.add_copies(passage.text, "passage", ())
    elif terms(passage.text) and _match_for(passage.text) == "statement":
        draft.add_copies(passage.text, "statement", _in_view_of(draft.storage, [passage.project]))


def _add_memory(draft: _Draft, chosen: Memory) -> None:
    storage, database = draft.storage, draft.storage.database
    versions = storage.memories.with_predecessors(chosen)
    history = storage.memories.history(versions)
    texts = {event.changes["text"] for event in history if "text" in event.changes}
    sources = [event.source for event in history if event.source]
    # Copies are sought wherever the memory has ever been. For a core or a user memory, that is everywhere.
    homes = {event.changes["project"] for event in history if "project" in event.changes}
    heard_in = {sessions.project_of(database, source.session, source.message) for source in sources}
    ids = () if "" in homes else _in_view_of(storage, homes | heard_in)
    draft.add_names(versions)
    for text in texts | {source.quote for source in sources if len(source.quote.encode()) >= _SHORTEST_COPY_BYTES}:
        draft.add_copies(text, _match_for(text), ids)
    for session in {source.session for source in sources}:
        others = [event for event in storage.memories.heard_in(session) if event.memory not in versions]
        spared = {event.source.quote for event in others if event.source}
        for message, spans in _sources_and_echoes(_entries(storage, session), sources, texts, spared):
            draft.spans[message] += spans


def _sources_and_echoes(
    entries: Iterable[Entry], sources: Sequence[Source], texts: Collection[str], spared: Collection[str]
) -> Iterator[tuple[str, Spans]]:
    """Find the quoted words, and the sentences that repeat the memory. Other memories' quotes are `spared`."""
    is_in_source_turn = False
    for entry in entries:
        quotes = [fingerprints.of(source.quote) for source in sources if source.message == entry.id]
        is_in_source_turn = bool(quotes) or (is_in_source_turn and entry.kind != "user")
        repeats = statements.touches if is_in_source_turn and not quotes else statements.echoes
        spans = [(start, end) for _, start, end in fingerprints.Finder(quotes).find(entry.text)]
        for passage in passages.split(entry.text):
            repeated = [statements.subject(text) for text in texts if repeats(statements.subject(passage.text), text)]
            for start, end in passages.sentences(entry.text, passage) if repeated else ():
                sentence = " ".join(entry.text[start:end].split())
                if sentence not in spared and any(subject & statements.subject(sentence) for subject in repeated):
                    spans.append((start, end))
        yield entry.id, spans


def _match_for(text: str) -> Match:
    """Choose how copies of a text are matched. A word or two, such as "Use tabs", must be the whole sentence."""
    size = len(text.encode())
    is_long = size >= _SHORTEST_COPY_BYTES or len(text.split()) >= 3
    is_long_in_chinese = size >= 12 and not text.isascii()  # Four characters.
    has_number = size >= 6 and any(map(str.isdigit, text))
    return "statement" if is_long or is_long_in_chinese or has_number else "sentence"


def _in_view_of(storage: Storage, ids: Iterable[str]) -> set[str]:
    """Return all that these projects recall from. The empty id stands for the core and user memories."""
    return {"", CHAT, *(name for id in ids for name in projects.named(storage.database, id).ids)}


def _quoting(storage: Storage, cuts: Sequence[Cut]) -> list[Event]:
    """Return the events whose quotes lose words to the cuts."""
    left = {cut.line.entry.id: " ".join(cut.remainder.split()) for cut in cuts}
    events = storage.memories.quoting(left)
    return [event for event in events if event.source and event.source.quote not in left[event.source.message]]


def _entries(storage: Storage, session: str) -> list[Entry]:
    return Archive(storage.home, storage.database).entries(session)


def _is_fork_of(storage: Storage, session: str, other: str) -> bool:
    """Is the session a fork of the other? The client names no parent, but a fork's transcript is the younger file.

    Failing that, the parent is the one that holds the shared messages, as it does if it was captured while it ran.
    """
    database = storage.database
    sources = [sessions.transcript(database, id) for id in (session, other)]
    created, other_created = (source and file_system.birth_time(str(source[0])) for source in sources)
    if created and other_created and created != other_created:
        return created > other_created
    return not {entry.id for entry in _entries(storage, other)}.isdisjoint(sessions.messages(database, session))


def _was_held_in(storage: Storage, session: str, project: Project) -> bool:
    database = storage.database
    source = sessions.transcript(database, session)
    return bool(source and any(map(Path(source[1]).is_relative_to, folders.roots(database, project.id))))


def _was_written_here(storage: Storage, history: Sequence[Event]) -> bool:
    """Did the user add the memory in the only clone on this machine? One that has a source goes with that."""
    added = min(history, key=lambda event: event.order)
    had_other_clones = folders.roots(storage.database, added.changes["project"])
    return added.machine == storage.memories.machine() and not added.source and not had_other_clones
