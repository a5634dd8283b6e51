"""The records of what is stored here. Mirrors stay behind, since each machine reads their originals for itself."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from memshare import layout
from memshare.capture import ledger, session_files
from memshare.home import Home
from memshare.share.machines import records
from memshare.share.machines.records import Record, Synced
from memshare.store import summaries
from memshare.store.memories import Memories
from memshare.store.sqlite import LIST, as_list


@dataclass
class Cursors:
    """How far the long tables have been gone through."""

    event: int = 0
    match: int = 0
    sessions: dict[str, int] = field(default_factory=dict)  # Offsets.


@dataclass
class Outgoing:
    """Going through the records moves the cursors."""

    home: Home
    memories: Memories
    cursors: Cursors = field(default_factory=Cursors)
    is_excluded: Callable[[str], bool] = lambda _project: False

    def for_export(self) -> Iterator[Record]:
        record = ledger.read(self.home.forgotten)
        yield from self._forgotten(with_local=True)
        yield from (records.Pause(start=start, end=end) for start, end in record.pauses if start != record.paused_since)
        yield from (records.Disabled(session=path.name) for path in sorted(self.home.root.glob(f"{layout.DISABLED}/*")))
        yield from self._memory()
        yield from self._messages()

    def for_hub(self, with_conversations: bool) -> Iterator[Synced]:
        yield from self._forgotten(with_local=False)
        yield from self._memory()
        for message in self._messages() if with_conversations else ():
            message.read_by = 2  # It is this machine's to distil. A model elsewhere would word it differently.
            yield message

    def _forgotten(self, with_local: bool) -> Iterator[records.Forgotten]:
        record = ledger.read(self.home.forgotten)
        for hash, moment in record.forgotten.items():
            if with_local or hash not in record.local:
                yield records.Forgotten(hash=hash, time=moment, is_local=hash in record.local)

    def _memory(self) -> Iterator[Synced]:
        database = self.memories.database
        for project, alias in database.run("SELECT * FROM project_aliases"):
            if not self.is_excluded(project):
                yield records.Alias(project=project, alias=alias)
        yield from self._events()
        for summary in summaries.select(database):
            if not self.is_excluded(summary.project):
                yield records.Summary(**summary._asdict())
        rows = database.run("SELECT * FROM matches WHERE number > ? ORDER BY number", self.cursors.match)
        travelling = self._travelling({row[1] for row in rows})
        for self.cursors.match, memory, moment, session, query, relevance in rows:
            if memory in travelling:
                yield records.Match(memory=memory, time=moment, session=session, query=query, relevance=relevance)

    def _events(self) -> Iterator[records.Event]:
        """All those of each memory that has changed, since it may have just left an excluded project."""
        since, self.cursors.event = self.cursors.event, self.memories.revision()
        ids = self._travelling(self.memories.changed_since(since))
        for event in self.memories.events(f"memory IN {LIST} AND action != 'forgotten'", as_list(ids)):
            yield records.Event.model_validate({**event._asdict(), "source": event.source and event.source._asdict()})

    def _travelling(self, ids: set[str]) -> set[str]:
        found = self.memories.get(ids).values()
        return {memory.id for memory in found if not memory.is_mirror and not self.is_excluded(memory.project)}

    def _messages(self) -> Iterator[records.Message]:
        database = self.memories.database
        for session, agent, project, size in database.run("SELECT id, agent, project, size FROM sessions ORDER BY id"):
            start, path = self.cursors.sessions.get(session, 0), self.home.session_file(agent, session)
            if start >= size or self.is_excluded(project) or not path.exists():
                continue
            readers = dict(database.run("SELECT start, reader FROM distill_queue WHERE session = ?", session))
            for entry, offset, self.cursors.sessions[session] in session_files.read(path, start):
                if entry.text.strip():
                    place = {"agent": agent, "session": session, "project": project, "read_by": readers.get(offset, 0)}
                    said = {name: getattr(entry, name) for name in ("id", "kind", "text", "time", "branch")}
                    yield records.Message(**place, **said)
