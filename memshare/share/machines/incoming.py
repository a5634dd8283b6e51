"""Take in records from elsewhere. Taking the same ones again changes nothing. Only for the worker's thread."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

from memshare import files, layout
from memshare.capture import forget, ledger
from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.distill.queue import Queue
from memshare.home import Home
from memshare.share.machines import records, repairs
from memshare.share.machines.records import Record
from memshare.store import summaries
from memshare.store.index import Index
from memshare.store.memories import Event, Memories, Source, replay

T = TypeVar("T")

_COUNTED = ("memories", "summaries", "messages", "forgotten")


@dataclass
class Incoming:
    home: Home
    memories: Memories
    index: Index
    is_excluded: Callable[[str], bool]
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTED, 0))  # Of what was news.
    grown: list[Path] = field(default_factory=list)  # Session files.

    def take(self, batch: Sequence[Record]) -> None:
        """Forgets go first, so that what they name is never stored."""
        self._batch, database = batch, self.memories.database
        forgotten = [(each.hash, each.time, each.is_local) for each in self._all(records.Forgotten)]
        ledger.adopt(self.home.forgotten, forgotten, [(each.start, each.end) for each in self._all(records.Pause)])
        for each in self._all(records.Disabled):
            files.append(self.home.root / layout.DISABLED / layout.file_name(each.session), b"")
        self._ledger = ledger.read(self.home.forgotten)
        aliases = [(each.project, each.alias) for each in self._all(records.Alias) if each.project != each.alias]
        with database.transaction():
            database.run_many("INSERT OR IGNORE INTO project_aliases VALUES (?, ?)", aliases)
            self._take_events()
            self._take_summaries()
            self._take_matches()
        self._take_messages()
        if forgotten:
            erasure = forget.follow_ledger(self.home, self.memories, self.index)
            self.counts["forgotten"] += len(erasure.memories) + len(erasure.entries)

    def _all(self, kind: type[T]) -> Iterator[T]:
        return (record for record in self._batch if isinstance(record, kind))

    def _take_events(self) -> None:
        events = [self._event(each) for each in self._all(records.Event) if not self._ledger.has_forgotten(each.memory)]
        unwanted = {id for id, memory in replay(events).items() if self.is_excluded(memory.project)}
        new = self.memories.receive([event for event in events if event.memory not in unwanted])
        repairs.run(self.memories, new)
        self.counts["memories"] += len({event.memory for event in new})

    def _event(self, record: records.Event) -> Event:
        source = Source(**dict(record.source)) if record.source else None
        if source and self._ledger.has_forgotten(ledger.quote_name(record.id)):
            source = source._replace(quote="")
        return Event(number=0, **{**{name: value for name, value in record if name != "record"}, "source": source})

    def _take_summaries(self) -> None:
        for record in self._all(records.Summary):
            summary = summaries.Summary(**record.model_dump(exclude={"record"}))
            is_forgotten = self._ledger.has_forgotten(ledger.summary_name(summary.session), summary.time)
            if not is_forgotten and not self.is_excluded(summary.project):
                self.counts["summaries"] += summaries.receive(self.memories.database, summary)

    def _take_matches(self) -> None:
        rows = [
            (each.memory, each.time, each.session, each.query, each.relevance)
            for each in self._all(records.Match)
            if not self._ledger.has_forgotten(each.memory) and not self._ledger.has_forgotten(each.session, each.time)
        ]
        # One that was marked as unhelpful comes again, with no relevance.
        lower = "ON CONFLICT DO UPDATE SET relevance = min(relevance, excluded.relevance)"
        self.memories.database.run_many(f"INSERT INTO matches VALUES (NULL, ?, ?, ?, ?, ?) {lower}", rows)

    def _take_messages(self) -> None:
        database, sessions = self.memories.database, defaultdict(list)
        for message in self._all(records.Message):
            if not self.is_excluded(message.project):
                sessions[message.agent, layout.file_name(message.session), message.project].append(message)
        archive, queue = Archive(self.home, database), Queue(self.home, database)
        for (agent, session, project), messages in sessions.items():
            entries = [Entry(each.id, each.kind, each.text, each.time, branch=each.branch) for each in messages]
            unseen = sum(not archive.has_seen(entry) for entry in entries)
            written = archive.write(agent, session, [project], entries)
            with database.transaction():
                archive.note(session, entries, written)
                queue.add_read(agent, session, {each.id: each.read_by for each in messages})
            self.counts["messages"] += unseen if written else 0
            self.grown.append(self.home.session_file(agent, session))
