"""Turn what is stored here into records. Mirrors are left out, since each machine reads their originals itself."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache

from memshare.capture import session_files
from memshare.capture.entry import SPOKEN, Entry
from memshare.forget.selection import Judge
from memshare.home import Home
from memshare.hook import layout
from memshare.privacy import ledger
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.store import aliases, distill_queue, matches, sessions, summaries
from memshare.store.memories import Memories, by_memory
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

    home: Home
    memories: Memories
    cursors: Cursors = field(default_factory=Cursors)
    policy: Policy | None = None  # An export is the user's own copy, and has everything.

    def __post_init__(self) -> None:
        self.is_excluded = cache(lambda project: bool(self.policy and self.policy.excludes(project)))

    def for_export(self) -> Iterator[Record]:
        stored = ledger.read(self.home.forgotten)
        yield from self._forgotten(with_local=True)
        yield from (records.Pause(start=start, end=end) for start, end in stored.pauses if start != stored.paused_since)
        yield from (records.Disabled(session=path.name) for path in sorted(self.home.root.glob(f"{layout.DISABLED}/*")))
        yield from self._memory()
        restrictions = cache(Policy(self.home, self.memories.database).restrictions)
        yield from (each.model_copy(update={"variables": restrictions(each.session)}) for each in self._messages())

    def for_hub(self) -> Iterator[Synced]:
        yield from self._forgotten(with_local=False)
        yield from self._memory()
        for message in self._messages():
            message.read_by = 2  # Only this machine distils it. An LLM elsewhere would word it differently.
            yield message

    def _forgotten(self, with_local: bool) -> Iterator[records.Forgotten]:
        items = ledger.read(self.home.forgotten).forgotten.items
        return (records.Forgotten(**vars(item)) for item in items if with_local or not item.is_local)

    def _memory(self) -> Iterator[Synced]:
        database = self.memories.database
        for project in (each for each in aliases.projects(database) if not self.is_excluded(each)):
            # Not the ids that it only inherits: format 1 would take two projects that share a past for one.
            former_ids = projects.own_aliases(database, project)
            for alias, until in aliases.of_project(database, project).items():
                if alias in former_ids:
                    yield records.Alias(project=project, alias=alias, until=until)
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
        judge = Judge(self.memories.database, ledger.read(self.home.forgotten).forgotten, {})
        histories = by_memory(events)
        # Flag what was said again after a forget, since a slow clock can make it seem older than the forget.
        kept = {id for id, memory in self.memories.get(ids).items() if judge.is_copy(memory, histories[id])}
        for event in events:
            more = {"source": event.source and event.source._asdict(), "is_said_again": event.memory in kept}
            if event.changes.get("type") == "procedure":
                more["changes"] = event.changes | {"type": "fact", "is_procedure": True}
            yield records.Event.model_validate(event._asdict() | more)

    def _syncable(self, ids: set[str]) -> set[str]:
        found = self.memories.get(ids).values()
        return {memory.id for memory in found if not memory.is_mirror and not self.is_excluded(memory.project)}

    def _messages(self) -> Iterator[records.Message]:
        database = self.memories.database
        for session, agent, project, size, _ in sessions.select(database):
            start, path = self.cursors.sessions.get(session, 0), self.home.session_file(agent, session)
            if start >= size or self.is_excluded(project) or not path.exists():
                continue
            if self.policy and not self.policy.may_sync_conversation(session):
                self.cursors.sessions[session] = size
                continue
            readers = distill_queue.readers(database, session)
            for entry, offset, self.cursors.sessions[session] in session_files.read(path, start):
                if entry.text.strip() and not self.is_excluded(entry.project):
                    place = {"agent": agent, "session": session, "read_by": readers.get(offset, 0)}
                    place |= {
                        "project": entry.project or project,
                        "started_in": "" if entry.project == project else project,
                    }
                    yield records.Message.model_validate(place | _content(entry))


def _content(entry: Entry) -> dict[str, object]:
    content = {name: getattr(entry, name) for name in ("id", "kind", "text", "time", "branch", "via")}
    if entry.kind in (*SPOKEN, "edit"):
        return content
    action = {name: getattr(entry, name) for name in records.Action.model_fields}
    # Under another id, since format 1 would count the action's own as seen, and refuse it after an upgrade.
    return content | {"id": f"{entry.id}+", "kind": "edit", "text": "", "action": action}
