"""Turn what is stored here into records. Mirrors are left out, since each machine reads their originals itself."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from memshare.capture import session_files
from memshare.forget.selection import Coverage
from memshare.hook import layout
from memshare.privacy import ledger
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.store import aliases, distill_queue, matches, sessions, summaries
from memshare.store.memories import Event, Memories, by_memory
from memshare.sync import records
from memshare.sync.records import Record, Synced


@dataclass
class Cursors:
    """How far the events, the matches and each session file have been read."""

    event: int = 0
    match: int = 0
    sessions: dict[str, int] = field(default_factory=dict)  # Offsets.


@dataclass
class Outgoing:
    """Yields the records for an export or for the hub, and advances the cursors as it does."""

    policy: Policy
    memories: Memories
    cursors: Cursors = field(default_factory=Cursors)

    def __post_init__(self) -> None:
        self.home, self.is_excluded = self.policy.home, cache(self.policy.excludes)

    def for_export(self) -> Iterator[Record]:
        stored = ledger.read(self.home.forgotten)
        # A folder's path means nothing on another machine, so the remotes of the projects in it are named too.
        remotes = [id for id in aliases.stored_ids(self.policy.database) if id[0] not in "/#" and self.is_excluded(id)]
        yield from (
            records.Exclusion(project=each) for each in dict.fromkeys([*self.policy.settings.exclude, *remotes])
        )
        yield from (records.Forgotten(**vars(item)) for item in stored.items)
        yield from (records.Pause(start=start, end=end) for start, end in stored.pauses if start != stored.paused_since)
        yield from (records.Disabled(session=path.name) for path in sorted(self.home.root.glob(f"{layout.DISABLED}/*")))
        yield from self._memory()
        forbidding = cache(self.policy.forbidding_variables)
        for message in self._messages(is_for_hub=False):
            yield message.model_copy(update={"variables": forbidding(message.session)})

    def for_hub(self) -> Iterator[Synced]:
        items = ledger.read(self.home.forgotten).items
        yield from (records.Forgotten(**vars(item)) for item in items if item.is_shared)
        yield from self._memory()
        for message in self._messages(is_for_hub=True):
            message.read_by = 2  # Only this machine distils it. An LLM elsewhere would word it differently.
            yield message

    def _memory(self) -> Iterator[Synced]:
        database = self.memories.database
        for project in (each for each in aliases.projects(database) if not self.is_excluded(each)):
            # Not the ids that it only inherits: another machine would take two projects with one past for one.
            former_ids = projects.own_aliases(database, project)
            for alias, until in aliases.of_project(database, project).items():
                if alias in former_ids:
                    yield records.Alias(project=project, alias=alias, until=until)
        for subject, restriction in self.policy.all_restrictions():
            if not self.is_excluded(sessions.project_of(database, subject)):
                yield records.Restriction(subject=subject, restriction=restriction)
        yield from self._events()
        for summary in summaries.select(database):
            if not self.is_excluded(summary.project):
                yield records.Summary(**summary._asdict())
        new_matches = matches.after(database, self.cursors.match)
        syncable = self._syncable({match.memory for match in new_matches.values()})
        for self.cursors.match, match in new_matches.items():
            if match.memory in syncable:
                yield records.Match(**match._asdict())

    def _events(self) -> Iterator[records.Event]:
        """Yield the whole history of each memory that changed, since it may have just left an excluded project."""
        since, self.cursors.event = self.cursors.event, self.memories.revision()
        ids = self._syncable(self.memories.changed_since(since))
        events = [event for event in self.memories.history(ids) if event.action != "forgotten"]
        coverage = Coverage(self.memories.database, ledger.read(self.home.forgotten).forgotten.without_phrases, {})
        histories = by_memory(events)
        # Flag what was said again after a forget, since a slow clock can make it seem older than the forget.
        kept = {id for id, memory in self.memories.get(ids).items() if coverage.has_wording(memory, histories[id])}
        for event in events:
            more = {"source": self._source(event), "is_said_again": event.memory in kept}
            yield records.Event.model_validate(event._asdict() | more)

    def _source(self, event: Event) -> dict[str, object] | None:
        """Return where it was said. A memory that holds in all projects may quote an excluded one."""
        if not (source := event.source):
            return None
        is_excluded = self.is_excluded(sessions.project_of(self.memories.database, source.session, source.message))
        return source._replace(quote="" if is_excluded else source.quote)._asdict()

    def _syncable(self, ids: set[str]) -> set[str]:
        found = self.memories.get(ids).values()
        return {memory.id for memory in found if not memory.is_mirror and not self.is_excluded(memory.project)}

    def _messages(self, is_for_hub: bool) -> Iterator[records.Message]:
        database = self.memories.database
        for session, agent, project, size, _ in sessions.select(database):
            start, path = self.cursors.sessions.get(session, 0), self.home.session_file(agent, session)
            if start >= size or self.is_excluded(project) or not path.exists():
                continue
            if is_for_hub and not self.policy.may_sync_conversation(session):
                self.cursors.sessions[session] = size
                continue
            readers = distill_queue.readers(database, session)
            for entry, offset, self.cursors.sessions[session] in session_files.read(path, start):
                if entry.text.strip() and not self.is_excluded(entry.project):
                    said = {name: getattr(entry, name) for name in records.ENTRY_FIELDS}
                    said |= {"project": entry.project or project, "read_by": readers.get(offset, 0)}
                    start_elsewhere = "" if said["project"] == project else project
                    yield records.Message(**said, agent=agent, session=session, started_in=start_elsewhere)
