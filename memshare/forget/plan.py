"""Decide what a forget erases. This happens once, on the machine where it was asked, and gives a list of items."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.errors import MemshareError
from memshare.forget import selection
from memshare.forget.selection import Cut, Selection
from memshare.index.catalog import Passage
from memshare.privacy import fingerprints
from memshare.privacy.forgotten import (
    LONG_BYTES,
    Forgotten,
    Item,
    Match,
    Spans,
    bare,
    hash_of,
    is_distinctive,
    quote_name,
)
from memshare.projects import projects, remotes
from memshare.projects.projects import Project
from memshare.storage import Storage
from memshare.store import folders, links, sessions
from memshare.store.memories import Event, Memory, by_memory
from memshare.system import file_system
from memshare.text import passages
from memshare.text.terms import terms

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

    @property
    def forgotten(self) -> Forgotten:
        return Forgotten(self.items, known=self.texts)

    def add_names(self, names: Iterable[str]) -> None:
        self.items += [Item(hash_of(name), _ALL_TIME) for name in names]

    def add_wording(self, text: str, ids: Collection[str], match: Match = "copy") -> None:
        """Add the copies of a text in these projects, or in all if none is given."""
        self.texts.append(text := bare(text) if match == "copy" else text)
        shared = {projects.shared_id(self.storage.database, id) for id in ids}
        if match == "copy":
            self.items.append(Item.of_wording(text, match, shared, _ALL_TIME, is_local=False))
        if match == "phrase" or shared != set(ids):
            self.items.append(Item.of_wording(text, match, ids, _ALL_TIME, is_local=True))

    def find_cuts(self) -> list[Cut]:
        return selection.find_cuts(self.storage, self.forgotten, self.spans)

    def find(self, cuts: list[Cut]) -> Selection:
        entries = [(cut.line.entry, cut.spans) for cut in cuts if cut.spans]
        self.items += [Item.of_message(entry.id, entry.text, spans, _ALL_TIME) for entry, spans in entries]
        return selection.find(self.storage, self.forgotten, cuts)

    def to_plan(self, found: Selection | None = None) -> Plan:
        found, moment = found or self.find(self.find_cuts()), time.time()
        items = [replace(item, time=moment) for item in self.items]
        return Plan([*items, *found.items(Forgotten(items), moment)], found, self.texts)


def of_items(storage: Storage, excerpts: Sequence[Passage], chosen: Sequence[Memory]) -> Plan:
    """Plan to forget passages, with their copies and memories, and memories, with their past, sources and copies."""
    draft, cuts = _Draft(storage), []
    if excerpts:
        for passage in excerpts:
            _add_passage(draft, passage)
        cuts = draft.find_cuts()
        draft.add_names(event.memory for event in _quoting(storage, cuts) if "text" in event.changes)
        long, events = draft.forgotten, storage.memories.events()  # With no place given, only a long passage counts.
        draft.add_names(event.memory for event in events if long.is_in(event.changes.get("text", ""), (), 0))
    if chosen:
        for memory in chosen:
            _add_memory(draft, memory)
        cuts = draft.find_cuts()
    # Another memory may rest on the same sentence. It loses only its quote.
    draft.add_names(quote_name(event.id) for event in _quoting(storage, cuts))
    return draft.to_plan(draft.find(cuts))


def of_matches(storage: Storage, text: str, project: Project) -> Plan:
    """Plan to forget all that contains the text in what the project recalls from, and the memories made from that."""
    if not fingerprints.of(text).size:
        raise MemshareError("The text to match is empty. To forget a whole project, use --project.")
    draft, ids = _Draft(storage), _in_view_of(storage, [project.id]) | set(project.ids)
    draft.add_wording(text, ids, "phrase")
    phrase, cuts = draft.forgotten, draft.find_cuts()
    draft.add_names(event.memory for event in _quoting(storage, cuts) if "text" in event.changes)
    events = storage.memories.history(memory.id for memory in storage.memories.in_view(list(ids)))
    quotes = [(event, event.source.quote) for event in events if event.source]
    draft.add_names(event.memory for event, quote in quotes if event.action == "added" and phrase.is_in(quote, None, 0))
    found = draft.find(cuts)
    # Another machine gets no phrase, but may hold copies of what was found here.
    held = {*(event.changes.get("text", "") for event in events), *(quote for _, quote in quotes)}
    held |= {cut.line.entry.branch for cut in cuts} | {summary.branch for summary in found.summaries}
    for wording in sorted(each for each in held if phrase.is_in(each, None, 0)):
        draft.add_wording(wording, ids)
    return replace(draft.to_plan(found), texts=[text])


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
    return draft.to_plan()


def of_messages(storage: Storage, messages: Iterable[str]) -> Plan:
    draft = _Draft(storage)
    draft.add_names(messages)
    return draft.to_plan()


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
    return draft.to_plan()


def _add_passage(draft: _Draft, passage: Passage) -> None:
    stored = [entry for entry in _entries(draft.storage, passage.session) if entry.id == passage.message]
    for entry in stored:
        draft.spans[entry.id] += [(a, b) for a, b, _, text in passages.split(entry.text) if text == passage.text]
    if not stored:  # It is in the index alone, as a commit's message is.
        draft.add_names([passage.message])
    if len(passage.text.encode()) >= LONG_BYTES:
        draft.add_wording(passage.text, ())
    elif terms(passage.text) and is_distinctive(passage.text):
        draft.add_wording(passage.text, _in_view_of(draft.storage, [passage.project]))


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
    for text in texts | {source.quote for source in sources if len(source.quote.encode()) >= LONG_BYTES}:
        draft.add_wording(text, ids)
    for session in {source.session for source in sources}:
        messages = {entry.id: entry.text for entry in _entries(storage, session)}
        for source in (source for source in sources if source.session == session and source.message in messages):
            draft.spans[source.message] += fingerprints.spans_of(source.quote, messages[source.message])


def _in_view_of(storage: Storage, ids: Iterable[str]) -> set[str]:
    """Return these projects' ids, those of the projects that all recall from, and "" for the core and user memories."""
    database = storage.database
    everyones = links.of_projects(database, [])
    return {"", *(name for id in (*ids, *everyones) for name in projects.named(database, id).ids)}


def _quoting(storage: Storage, cuts: Sequence[Cut]) -> list[Event]:
    """Return the events whose quotes lose words to the cuts."""
    left = {cut.after.id: " ".join(cut.after.text.split()) for cut in cuts if cut.spans}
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
