"""Find what a forget's items cover in this machine's storage. Nothing here changes anything."""

import math
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from memshare.capture import forgetting, session_files
from memshare.capture.entry import Entry
from memshare.capture.session_files import Line
from memshare.index.catalog import COMMIT, Passage
from memshare.privacy.forgotten import Forgotten, Item, Spans, bullet_name, hash_of, quote_name, summary_name
from memshare.projects import projects
from memshare.storage import Storage
from memshare.store import dreams, recall_log, sessions, summaries
from memshare.store.database import Database
from memshare.store.memories import BY_LLM, BY_USER, TRIGGERS, Event, Memory, Source, by_memory
from memshare.store.recall_log import LoggedRecall
from memshare.store.summaries import Summary
from memshare.text import sentences, similarity


@dataclass(frozen=True)
class Cut:
    """A stored entry that loses some of its text, or the name of its branch."""

    path: Path
    line: Line
    after: Entry
    spans: Spans

    @property
    def texts(self) -> list[str]:
        return [" ".join(self.line.entry.text[start:end].split()) for start, end in self.spans]

    @property
    def lost_branch(self) -> str:
        """The branch, if its name is itself forgotten and the entry stays."""
        return self.line.entry.branch if self.after.text.strip() and not self.after.branch else ""


@dataclass
class Selection:
    cuts: list[Cut] = field(default_factory=list)
    memories: dict[str, Memory] = field(default_factory=dict)
    wordings: dict[str, set[str]] = field(default_factory=dict)  # Every text that each of those memories has had.
    commits: list[Passage] = field(default_factory=list)  # Only their rows in the index.
    quotes: list[Event] = field(default_factory=list)  # Of memories that stay.
    summaries: list[Summary] = field(default_factory=list)
    prompts: list[LoggedRecall] = field(default_factory=list)
    sessions: list[str] = field(default_factory=list)  # Those that are erased as a whole.
    diary_notes: dict[int, str] = field(default_factory=dict)  # By row.

    @property
    def is_empty(self) -> bool:
        texts = self.cuts, self.memories, self.commits, self.quotes, self.summaries, self.prompts, self.diary_notes
        return not any(texts)

    def items(self, known: Forgotten, moment: float) -> Iterator[Item]:
        """Name the memories, quotes and summaries that `known` only implies, so that each machine takes the same."""
        for id, memory in self.memories.items():
            if not known.has(id):
                yield Item(hash_of(id), moment, is_local=memory.is_mirror)
            bullets = [bullet_name(id, text) for text in self.wordings[id]]
            yield from (Item(hash_of(name), moment, is_local=True) for name in bullets if not known.has(name))
        for name in (*(quote_name(event.id) for event in self.quotes), *(commit.message for commit in self.commits)):
            if not known.has(name):
                yield Item(hash_of(name), moment)
        for summary in self.summaries:
            if not known.has(name := summary_name(summary.session), summary.time):
                yield Item(hash_of(name), max(moment, summary.time + 0.001))


class Coverage:
    """Tells whether the items cover a memory, a quote or a summary, whether that is stored here or arriving."""

    def __init__(self, database: Database, forgotten: Forgotten, remainders: Mapping[str, str]) -> None:
        self.names = cache(partial(projects.names, database))
        self._project_of = cache(partial(sessions.project_of, database))
        self._forgotten = forgotten
        self._remainders = remainders  # What stays of each message that loses a part.

    def has_memory(self, memory: Memory, history: Sequence[Event], is_said_again: bool = False) -> bool:
        return (
            self._forgotten.has(memory.id)
            or self._is_in_forgotten_project(memory, history)
            or (not is_said_again and self.has_wording(memory, history))
            or self._rests_on_forgotten_words(history)
        )

    def has_wording(self, memory: Memory, history: Sequence[Event]) -> bool:
        names = self.names(memory.project)
        said = {event.changes["text"]: event.time for event in history if "text" in event.changes}
        said[memory.text] = memory.time
        # A trigger is no statement, so only a phrase in it counts.
        said |= {
            f"{memory.text} {e.changes[name]}": e.time for e in history for name in TRIGGERS if e.changes.get(name)
        }
        return any(self._forgotten.refuses(text, names, moment) for text, moment in said.items())

    def has_quote(self, event: Event, memory: Memory | None = None) -> bool:
        if not (source := event.source) or not source.quote:
            return False
        places = [*self._places_of(source), *(self.names(memory.project) if memory else ())]
        return (
            self._forgotten.has(quote_name(event.id))
            or self._has_lost(source)
            or self._forgotten.is_in(source.quote, places, source.said)
        )

    def has_summary(self, summary: Summary) -> bool:
        places = summary_name(summary.session), summary.session, *self.names(summary.project)
        texts = *summary.parts.values(), summary.branch, str(summary.pull_request or "")
        is_named = any(self._forgotten.has(name, summary.time) for name in places)
        return is_named or any(self._forgotten.is_in(text, places, summary.time) for text in texts)

    def _has_lost(self, source: Source) -> bool:
        """Are the quoted words gone from their message?"""
        items = [item for name in self._places_of(source) for item in self._forgotten.named(name, source.said)]
        remainder = self._remainders.get(source.message, source.quote)
        return any(
            not item.keeps_memories and (not item.part or source.quote not in " ".join(remainder.split()))
            for item in (*items, *self._forgotten.named(source.message))
        )

    def _places_of(self, source: Source) -> set[str]:
        """Return the session, the project in which the words were said, and the one in which the session started."""
        said_in, started_in = self._project_of(source.session, source.message), self._project_of(source.session)
        return {source.session, *self.names(said_in), *self.names(started_in)}

    def _is_in_forgotten_project(self, memory: Memory, history: Sequence[Event]) -> bool:
        # What the user wrote is erased only by its id. A wrong clock could make it seem to be from before the forget.
        if not memory.project or memory.origin == BY_USER:
            return False
        arrived = max([memory.time, *move_times(history)])
        return any(self._forgotten.has(name, arrived) for name in self.names(memory.project))

    def _rests_on_forgotten_words(self, history: Sequence[Event]) -> bool:
        """Are all of a memory's sources forgotten? It stays if the forget takes only its quote."""
        quoting = [event for event in history if event.source and event.source.quote]
        lost = [event for event in quoting if event.source and self._has_lost(event.source)]
        origins = [event for event in lost if "text" in event.changes and not self._forgotten.has(quote_name(event.id))]
        was_remembered = any(event.actor == BY_USER and event.action == "reinforced" for event in history)
        return bool(origins) and len(lost) == len(quoting) and not was_remembered


def find(storage: Storage, forgotten: Forgotten, cuts: list[Cut] | None = None) -> Selection:
    """Find all that the items cover. A caller that has the cuts already may pass them."""
    database = storage.database
    found = Selection(find_cuts(storage, forgotten) if cuts is None else cuts)
    coverage = Coverage(database, forgotten, {cut.after.id: cut.after.text for cut in found.cuts})
    histories = by_memory(storage.memories.events())
    for memory in storage.memories.select():
        history = histories[memory.id]
        if coverage.has_memory(memory, history):
            found.memories[memory.id] = memory
            found.wordings[memory.id] = {event.changes["text"] for event in history if "text" in event.changes}
        else:
            found.quotes += (event for event in history if coverage.has_quote(event, memory))
    for commit in storage.catalog.select("kind = ?", COMMIT):
        if forgotten.spans(commit.message, commit.titled_text, coverage.names(commit.project), commit.time):
            found.commits.append(commit)
    for session in sessions.select(database):
        if any(map(forgotten.has, (session.id, *coverage.names(session.project)))):
            found.sessions.append(session.id)

    # A session's summary, its logged prompts and the diary's notes on it are made from the text that it loses.
    touched = {cut.path.stem for cut in found.cuts}
    stored = summaries.select(database)
    summarised = touched.union(summary.session for summary in stored if coverage.has_summary(summary))
    summarised |= _carrying_on(stored, summarised, found.cuts)
    found.summaries = [summary for summary in stored if summary.session in summarised]
    # A prompt that recalled the text may hold it, which matters if the words are forgotten and not the place.
    recalled = set()
    if forgotten.has_wordings:
        passages = storage.catalog.of_messages(cut.after.id for cut in found.cuts if cut.spans)
        recalled = {*found.memories, *(passage.id for passage in (*passages, *found.commits))}
    for recall in recall_log.select(database):
        places = recall.session, *coverage.names(recall.project)
        is_related = recall.session in touched or recalled.intersection(recall.items)
        is_named = any(forgotten.has(name, recall.time) for name in places)
        if is_related or is_named or forgotten.is_in(recall.prompt, places, recall.time):
            found.prompts.append(recall)
    subjects = {*found.memories, *found.sessions, *summarised}
    for row, said, text, about in dreams.all_notes(database):
        if not subjects.isdisjoint(about) or forgotten.is_in(text, None, said):
            found.diary_notes[row] = text
    return found


def _carrying_on(stored: Sequence[Summary], erased: Collection[str], cuts: Sequence[Cut]) -> set[str]:
    """Return the sessions whose summaries retell the cut text. A model writes a branch's state from the one before."""
    branches = {(each.project, each.branch) for each in stored if each.session in erased}
    since = min((cut.line.entry.time for cut in cuts), default=math.inf)
    states = [each for each in stored if each.origin == BY_LLM and each.time >= since and each.session not in erased]
    lost = " ".join(cut.line.entry.text[start:end] for cut in cuts for start, end in cut.spans)
    return {
        state.session
        for state in states
        if (state.project, state.branch) in branches
        and any(similarity.coverage(lost, each) > 0.5 for each in sentences.split("\n".join(state.parts.values())))
    }


def find_cuts(storage: Storage, forgotten: Forgotten, also: Mapping[str, Spans] | None = None) -> list[Cut]:
    """Find what each stored entry loses. `also` has further spans, by the id of their message."""
    names, also, cuts = cache(partial(projects.names, storage.database)), also or {}, []
    for path in storage.home.session_files():
        header = session_files.read_header(path)
        started_in = path.stem, *names(header.project if header else "")
        for line in session_files.read(path):
            places = {*started_in, *names(line.entry.project)}
            after, spans = forgetting.cut(line.entry, forgotten, places, also.get(line.entry.id))
            if after is not line.entry:
                cuts.append(Cut(path, line, after, spans))
    return cuts


def move_times(history: Iterable[Event]) -> list[float]:
    """Return when the memory was moved to another project."""
    return [event.time for event in history if event.action == "moved" and "project" in event.changes]
