"""Find what a forget's items name in this machine's storage. Nothing here changes anything."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path

from memshare.capture import session_files
from memshare.capture.session_files import Line
from memshare.forget.reach import Reach
from memshare.privacy.forgotten import Forgotten, Item, Spans, blank, bullet_name, hash_of, quote_name, summary_name
from memshare.projects import projects
from memshare.storage import Storage
from memshare.store import dreams, recall_log, sessions, summaries
from memshare.store.database import Database
from memshare.store.memories import BY_USER, Event, Memory, Source, by_memory
from memshare.store.recall_log import LoggedRecall
from memshare.store.summaries import Summary


@dataclass(frozen=True)
class Cut:
    """The spans to erase from one stored message."""

    path: Path
    project: str
    line: Line
    spans: Spans

    @property
    def remainder(self) -> str:
        return blank(self.line.entry.text, self.spans)

    @property
    def texts(self) -> list[str]:
        return [" ".join(self.line.entry.text[start:end].split()) for start, end in self.spans]


@dataclass
class Selection:
    cuts: list[Cut]
    memories: dict[str, Memory] = field(default_factory=dict)
    wordings: dict[str, set[str]] = field(default_factory=dict)  # Every text that each of those memories has had.
    quotes: list[Event] = field(default_factory=list)  # Of memories that stay.
    summaries: list[Summary] = field(default_factory=list)
    prompts: list[LoggedRecall] = field(default_factory=list)
    sessions: list[str] = field(default_factory=list)  # Those that are erased as a whole.
    diary_notes: list[int] = field(default_factory=list)

    @property
    def is_empty(self) -> bool:
        return not (self.cuts or self.memories or self.quotes or self.summaries or self.prompts or self.diary_notes)

    def items(self, known: Forgotten, moment: float) -> Iterator[Item]:
        """Name the memories, quotes and summaries that `known` only implies, so that each machine takes the same."""
        for id, memory in self.memories.items():
            if not known.has(id):
                yield Item(hash_of(id), moment, is_local=memory.is_mirror)
            bullets = [bullet_name(id, text) for text in self.wordings[id]]
            yield from (Item(hash_of(name), moment, is_local=True) for name in bullets if not known.has(name))
        for name in (quote_name(event.id) for event in self.quotes):
            if not known.has(name):
                yield Item(hash_of(name), moment)
        for summary in self.summaries:
            if not known.has(name := summary_name(summary.session), summary.time):
                yield Item(hash_of(name), max(moment, summary.time + 0.001))


class Judge:
    """Decides whether the items cover a memory, a quote or a summary, whether stored here or arriving."""

    def __init__(self, database: Database, forgotten: Forgotten, remainders: Mapping[str, str]) -> None:
        self.names = cache(partial(projects.names, database))
        self._project_of = cache(partial(sessions.project_of, database))
        self._forgotten = forgotten
        self._remainders = remainders  # What stays of each message that loses a part.

    def takes_memory(self, memory: Memory, history: Sequence[Event], is_said_again: bool = False) -> bool:
        return (
            self._forgotten.has(memory.id)
            or self._is_in_forgotten_project(memory, history)
            or (not is_said_again and self.is_copy(memory, history))
            or self._rests_on_forgotten_words(history)
        )

    def is_copy(self, memory: Memory, history: Sequence[Event]) -> bool:
        said = {event.changes["text"]: event.time for event in history if "text" in event.changes}
        said[memory.text] = said[f"{memory.text} {memory.triggers}"] = memory.time
        names = self.names(memory.project)
        return any(self._forgotten.takes_statement(text, names, moment) for text, moment in said.items())

    def takes_quote(self, event: Event) -> bool:
        if not (source := event.source) or not source.quote:
            return False
        return (
            self._forgotten.has(quote_name(event.id))
            or self.has_lost(source)
            or self._forgotten.takes_excerpt(source.quote, self._names_of(source), source.said)
        )

    def takes_summary(self, summary: Summary) -> bool:
        names = self.names(summary.project)
        covering = summary_name(summary.session), summary.session, *names
        is_named = any(self._forgotten.has(name, summary.time) for name in covering)
        texts = summary.parts.values()
        return is_named or any(self._forgotten.takes_excerpt(text, names, summary.time) for text in texts)

    def has_lost(self, source: Source) -> bool:
        """Are the quoted words gone from their message? Format 1 names all that goes with them, and implies nothing."""
        places = source.session, *self._names_of(source)
        items = [item for name in places for item in self._forgotten.named(name, source.said)]
        remainder = " ".join(self._remainders.get(source.message, source.quote).split())
        return any(
            item.format > 1 and (not item.part or source.quote not in remainder)
            for item in (*items, *self._forgotten.named(source.message))
        )

    def _names_of(self, source: Source) -> set[str]:
        """Return the names of the project in which the words were said, and of the one in which the session started."""
        return {
            *self.names(self._project_of(source.session, source.message)),
            *self.names(self._project_of(source.session)),
        }

    def _is_in_forgotten_project(self, memory: Memory, history: Sequence[Event]) -> bool:
        # What the user wrote is erased only by its id. A wrong clock could make it seem to be from before the forget.
        if not memory.project or memory.origin == BY_USER:
            return False
        arrived = max([memory.time, *move_times(history)])
        return any(self._forgotten.has(name, arrived) for name in self.names(memory.project))

    def _rests_on_forgotten_words(self, history: Sequence[Event]) -> bool:
        """Are all of a memory's sources forgotten? It stays if the forget takes only its quote."""
        quoting = [event for event in history if event.source and event.source.quote]
        lost = [event for event in quoting if event.source and self.has_lost(event.source)]
        origins = [event for event in lost if "text" in event.changes and not self._forgotten.has(quote_name(event.id))]
        was_remembered = any(event.actor == BY_USER and event.action == "reinforced" for event in history)
        return bool(origins) and len(lost) == len(quoting) and not was_remembered


def find(storage: Storage, forgotten: Forgotten, cuts: list[Cut] | None = None) -> Selection:
    """Find all that the items cover. A caller that has the cuts already may pass them."""
    database = storage.database
    found = Selection(find_cuts(storage, forgotten) if cuts is None else cuts)
    judge = Judge(database, forgotten, {cut.line.entry.id: cut.remainder for cut in found.cuts})
    reach = Reach(database, forgotten)
    candidates = storage.memories.get(reach.memories())
    histories = by_memory(storage.memories.history(candidates))
    for memory in candidates.values():
        history = histories[memory.id]
        if judge.takes_memory(memory, history):
            found.memories[memory.id] = memory
            found.wordings[memory.id] = {event.changes["text"] for event in history if "text" in event.changes}
        else:
            found.quotes += filter(judge.takes_quote, history)

    # A session's summary and its logged prompts are likely to hold a part of whatever it loses.
    touched = {cut.path.stem for cut in found.cuts}
    found.summaries = [
        summary
        for summary in summaries.select(database)
        if summary.session in touched or (reach.has_summary(summary) and judge.takes_summary(summary))
    ]
    # So is a prompt that recalled the text, if it is the words that are forgotten and not the place.
    recalled = set()
    if forgotten.has_wordings:
        passages = storage.catalog.of_messages(cut.line.entry.id for cut in found.cuts)
        recalled = {*found.memories, *(passage.id for passage in passages)}
    for recall in recall_log.select(database):
        names = judge.names(recall.project)
        is_named = any(forgotten.has(name, recall.time) for name in (recall.session, *names))
        is_related = recall.session in touched or recalled.intersection(recall.items)
        if is_related or is_named or any(forgotten.copies(recall.prompt, names, recall.time)):
            found.prompts.append(recall)
    for session in sessions.select(database):
        is_in_reach = reach.has_session(session.id, session.project)
        if is_in_reach and any(map(forgotten.has, (session.id, *judge.names(session.project)))):
            found.sessions.append(session.id)
    notes = dreams.all_notes(database)
    found.diary_notes = [row for row, said, text in notes if any(forgotten.copies(text, None, said))]
    return found


def find_cuts(
    storage: Storage, forgotten: Forgotten, also: Mapping[str, Spans] | None = None, with_phrases: bool = False
) -> list[Cut]:
    """Find the spans to erase from each stored message. `also` has further spans, by the id of their message."""
    reach, also, cuts = Reach(storage.database, forgotten), also or {}, []
    for path in storage.home.session_files():
        header, ids = session_files.read_ids(path)
        project = header.project if header else ""
        is_in_reach = any(reach.has_session(path.stem, each) for each in {project, *reach.projects_of(path.stem)})
        if not is_in_reach and not any(id in also or forgotten.has(id) for id in ids):
            continue
        for line in session_files.read(path):
            names = {*reach.names(project), *reach.names(line.entry.project)}
            spans = forgotten.spans(line.entry, path.stem, names, with_phrases)
            if spans := _merged([*spans, *also.get(line.entry.id, ())], line.entry.text):
                cuts.append(Cut(path, line.entry.project, line, spans))
    return cuts


def move_times(history: Iterable[Event]) -> list[float]:
    """Return when the memory was moved to another project."""
    return [event.time for event in history if event.action == "moved" and "project" in event.changes]


def _merged(spans: Spans, text: str) -> Spans:
    """Join the spans that overlap, and leave out those that are blank already."""
    merged: Spans = []
    for start, end in sorted(spans):
        if merged and start <= merged[-1][1]:
            merged[-1] = merged[-1][0], max(merged[-1][1], end)
        else:
            merged.append((start, end))
    return [(start, end) for start, end in merged if text[start:end].strip()]
