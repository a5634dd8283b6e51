"""Store records from elsewhere, on the writer thread only. Storing the same ones again changes nothing."""

import time
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import TypeVar

from memshare import files
from memshare.capture.archive import Archive
from memshare.capture.entry import Entry
from memshare.distill import queue
from memshare.forget import erasure
from memshare.forget.selection import Coverage
from memshare.hook import layout, variables
from memshare.privacy import ledger
from memshare.privacy.forgotten import Forgotten, Item, hash_of
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.storage import Storage
from memshare.store import aliases, matches, sessions, summaries
from memshare.store.memories import Event, by_memory, replay
from memshare.sync import records, repairs
from memshare.sync.records import Record

T = TypeVar("T")

_COUNTED = ("memories", "summaries", "messages", "forgotten")


@dataclass
class Incoming:
    storage: Storage
    policy: Policy
    counts: dict[str, int] = field(default_factory=lambda: dict.fromkeys(_COUNTED, 0))  # Only what was new.

    def take(self, arrived: Sequence[Record], with_messages: bool = True) -> None:
        """Store the records. Forgets go first, so that what they name is never stored."""
        home, self._database = self.storage.home, self.storage.database
        self._is_excluded = cache(self.policy.excludes)
        ledger.add_pauses(home.forgotten, [(each.start, each.end) for each in _all(records.Pause, arrived)])
        for each in _all(records.Disabled, arrived):
            files.append(home.root / layout.DISABLED / layout.file_name(each.session), b"")
        with self._database.transaction():
            for record in _all(records.Restriction, arrived):
                self.policy.receive_restriction(record.subject, record.restriction)
            for alias in _all(records.Alias, arrived):
                aliases.add(self._database, alias.project, alias.alias, alias.until)
            ids = [each.project for each in arrived if isinstance(each, records.Summary | records.Message)]
            ids += [each.changes.get("project", "") for each in _all(records.Event, arrived)]
            projects.add_spellings(self._database, (id for id in set(ids) if not self._is_excluded(id)))
        self.take_forgets(new_forgets(self.storage, arrived))
        if ledger.read(home.forgotten).times_ahead:  # What came with such a forget was not erased by it at its source.
            ledger.correct_times(home.forgotten, min([time.time(), *_times_said(arrived)]))
        self._take_messages(_all(records.Message, arrived) if with_messages else ())
        forgotten = ledger.read(home.forgotten).forgotten.without_phrases
        events = list(_all(records.Event, arrived))
        coverage = Coverage(self._database, forgotten, self._remainders(events, forgotten))
        with self._database.transaction():
            self._take_summaries(_all(records.Summary, arrived), coverage)  # They say which project a session is of.
            self._take_events(events, forgotten, coverage)
            self._take_matches(_all(records.Match, arrived))

    def take_forgets(self, items: Sequence[Item]) -> None:
        if items:
            erased = erasure.forget(self.storage, items)
            self.counts["forgotten"] += len(erased.memories) + len(erased.cuts)

    def _remainders(self, events: Iterable[records.Event], forgotten: Forgotten) -> dict[str, str]:
        """Return what is stored of the messages that the events quote and that have lost a part."""
        quoted = {each.source.session for each in events if each.source and forgotten.has(each.source.message)}
        archive = Archive(self.storage.home, self._database)
        return {entry.id: entry.text for session in quoted for entry in archive.entries(session)}

    def _take_events(self, arrived: Sequence[records.Event], forgotten: Forgotten, coverage: Coverage) -> None:
        memories, events = (
            self.storage.memories,
            [each.as_stored() for each in arrived if not forgotten.has(each.memory)],
        )
        stored, histories = memories.get(event.memory for event in events), by_memory(events)
        said_again = {each.memory for each in arrived if each.is_said_again}
        replayed = replay(events)
        unknown = replayed.keys() - stored.keys()
        erased = {id for id in unknown if coverage.has_memory(replayed[id], histories[id], id in said_again)}
        # Their ids go in the ledger now, since their later events would not show that they were forgotten.
        named = [Item(hash_of(id), time.time(), is_local=True) for id in sorted(erased)]
        unwanted = erased | {id for id, memory in replayed.items() if self._is_excluded(memory.project)}
        with ledger.applying(self.storage.home.forgotten, self._database, named):
            new = memories.receive([_without_forgotten_quote(e, coverage) for e in events if e.memory not in unwanted])
        repairs.run(memories, new)
        self.counts["memories"] += len({event.memory for event in new})

    def _take_summaries(self, arrived: Iterable[records.Summary], coverage: Coverage) -> None:
        for record in arrived:
            summary = summaries.Summary(**records.fields_of(record))
            if not coverage.has_summary(summary) and not self._is_excluded(summary.project):
                self.counts["summaries"] += summaries.receive(self._database, summary)

    def _take_matches(self, arrived: Iterable[records.Match]) -> None:
        forgotten = ledger.read(self.storage.home.forgotten).forgotten
        kept = [each for each in arrived if not (forgotten.has(each.memory) or forgotten.has(each.session, each.time))]
        matches.receive(self._database, [matches.Match(**records.fields_of(each)) for each in kept])

    def _take_messages(self, arrived: Iterable[records.Message]) -> None:
        home, database, by_session = self.storage.home, self._database, defaultdict(list)
        for message in arrived:
            if not self._is_excluded(message.project):
                by_session[message.agent, layout.file_name(message.session)].append(message)
        archive = Archive(home, database)
        for (agent, session), messages in by_session.items():
            agent = sessions.agent_of(database, session) or agent  # A session stays in one file.
            entries = list(map(_entry, messages))
            unseen = sum(not archive.has_seen(entry) for entry in entries)
            if unseen and messages[0].variables:
                variables.record(str(home.root), session, dict(messages[0].variables.items()))
            project = messages[0].started_in or messages[0].project
            written = archive.write(agent, session, project, entries, are_copies=True)
            with database.transaction():
                archive.record_seen(session, entries, written)
                queue.add_read(home, database, agent, session, {each.id: each.read_by for each in messages})
            self.counts["messages"] += unseen if written else 0
            self.storage.unindexed.append(home.session_file(agent, session))


def new_forgets(storage: Storage, arrived: Iterable[Record]) -> list[Item]:
    """Return the items that the ledger lacks. Of two for the same thing and the same forget, the more exact counts."""
    items = (Item(**records.fields_of(each)) for each in _all(records.Forgotten, arrived))
    exact_last = sorted(items, key=lambda item: (not item.keeps_memories, bool(item.part)))
    by_name = {(item.hash, item.time): item for item in exact_last}
    known = {(item.hash, item.time) for item in ledger.read(storage.home.forgotten).items}
    return [item for name, item in by_name.items() if name not in known]


def _all(kind: type[T], batch: Iterable[Record]) -> Iterator[T]:
    return (record for record in batch if isinstance(record, kind))


def _times_said(batch: Sequence[Record]) -> Iterator[float]:
    yield from (each.time for each in batch if isinstance(each, records.Summary | records.Message))
    yield from (each.source.said if each.source else each.time for each in _all(records.Event, batch))


def _without_forgotten_quote(event: Event, coverage: Coverage) -> Event:
    source = event.source
    return event._replace(source=source._replace(quote="")) if source and coverage.has_quote(event) else event


def _entry(message: records.Message) -> Entry:
    return Entry(**{name: getattr(message, name) for name in records.ENTRY_FIELDS})
