"""Memories in memory.db. Each change is an event in a log, and the `memories` table is what that log adds up to."""

import secrets
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Final, NamedTuple

import orjson

from memshare.errors import MemshareError
from memshare.store.database import MACHINE, Database
from memshare.store.ids import find_by_prefix
from memshare.store.sqlite import LIST, as_list

TRIGGERS: Final = ("anchors", "situations", "precedes")
HABITS = ("preference", "feedback")  # The types that say how to work.
ACTIVE, SUPERSEDED, ARCHIVED = "active", "superseded", "archived"
LONGEST_TEXT = 64_000
LONGEST_TRIGGERS = 4000  # Of each kind. Other machines refuse more.
EXPLICIT_IMPORTANCE = 4  # For what the user asked to have remembered.

# Who wrote a memory's text, or made a change. BY_MARKDOWN is the user too, but only for changes.
BY_USER, BY_MARKDOWN, BY_RULES, BY_LLM, BY_AUTO_MEMORY = "user", "markdown", "rules", "model", "auto-memory"
BY_OPENCLAW_NOTES, BY_OPENCLAW_TABLE = "openclaw-notes", "openclaw-table"
BY_TEAM, BY_IMPORT = "team", "import"
BY_DREAM, BY_RECALL, BY_SYNC = "dream", "recall", "sync"  # Only for changes.
MIRRORS = (BY_AUTO_MEMORY, BY_OPENCLAW_NOTES, BY_OPENCLAW_TABLE, BY_TEAM)
EDITED = "edited"  # The action for new wording by the user. What was quoted before it may no longer hold.
# The fields of a group change together, or two machines' changes could add up to a state that neither made.
_FIELD_GROUPS = (("scope", "project"), ("status", "until", "superseded_by"))


class Memory(NamedTuple):
    id: str
    text: str
    scope: str
    project: str  # Empty for core and user.
    type: str
    time: float  # When it was last said, which may be long before it was stored.
    origin: str
    importance: int = 3  # From 1 to 5.
    pinned: bool = False
    status: str = ACTIVE
    until: float = 0  # When it stopped being active.
    superseded_by: str = ""
    overrides: str = ""  # A user memory that this one hides in its project.
    promoted: float = 0  # When a dream promoted it.
    stale: float = 0  # When a dream marked it, for the next one to archive. It is active until then.
    # Its triggers, one on each line.
    anchors: str = ""  # Exact strings: an error's fragment, a file, a symbol, a branch or a pull request.
    situations: str = ""  # When it matters, in the words that a user would type.
    precedes: str = ""  # The action before which it applies, such as "commit".

    @property
    def triggers(self) -> str:
        return "\n".join(filter(None, (self.anchors, self.situations, self.precedes)))

    @property
    def is_mirror(self) -> bool:
        """Is it a copy of a note that an agent or the team keeps? Only they change it."""
        return self.origin in MIRRORS


class Source(NamedTuple):
    session: str
    message: str
    speaker: str
    quote: str
    said: float


class Event(NamedTuple):
    number: int
    memory: str
    machine: str
    time: float
    action: str
    actor: str
    changes: dict[str, Any]
    id: str
    clock: int  # A logical clock: the time in milliseconds, raised above that of the memory's earlier events.
    source: Source | None

    @property
    def order(self) -> tuple[bool, int, str]:
        """Return a sort key that is the same on every machine, whatever their clocks say."""
        return self.action != "added", self.clock, self.id


def default_type(scope: str) -> str:
    return "fact" if scope == "project" else "preference"


class Memories:
    def __init__(self, database: Database) -> None:
        self.database = database

    def select(self, condition: str = "1", *parameters: object) -> list[Memory]:
        return self.database.rows(Memory, "memories", condition, *parameters)

    def get(self, ids: Iterable[str]) -> dict[str, Memory]:
        return {memory.id: memory for memory in self.select(f"id IN {LIST}", as_list(ids))}

    def find(self, prefix: str) -> Memory:
        if not prefix.strip("[] ").lower().startswith("m"):
            raise MemshareError(f"{prefix!r} is not the id of a memory. `memshare list` shows those.")
        return find_by_prefix(self.select, prefix)

    def starting_with(self, prefix: str) -> list[Memory]:
        return self.select("id >= ? AND id < ?", prefix, prefix + "~") if prefix else []

    def from_origin(self, origin: str, projects: Sequence[str] | None = None) -> list[Memory]:
        if projects is None:
            return self.select("origin = ?", origin)
        return self.select(f"origin = ? AND project IN {LIST}", origin, as_list(projects))

    def superseded_by(self, id: str) -> list[Memory]:
        return self.select("superseded_by = ?", id)

    def promoted(self) -> list[Memory]:
        return self.select("promoted AND status = ?", ACTIVE)

    def count_active(self) -> int:
        return int(self.database.value("SELECT count(*) FROM memories WHERE status = ?", ACTIVE))

    def in_view(self, projects: Sequence[str]) -> list[Memory]:
        """Return the memories that belong to these projects or to none, in any status."""
        return self.select(f"project IN {LIST}", as_list(["", *projects]))

    def overriders(self, projects: Sequence[str]) -> dict[str, Memory]:
        """Map the id of each user memory that is hidden in these projects to the memory that hides it."""
        hiding = self.select(f"overrides != '' AND status = '{ACTIVE}' AND +project IN {LIST}", as_list(projects))
        hidden = self.get(memory.overrides for memory in hiding) if hiding else {}
        return {m.overrides: m for m in hiding if m.overrides in hidden and hidden[m.overrides].scope == "user"}

    def overriding(self, ids: Iterable[str]) -> list[Memory]:
        return self.select(f"overrides != '' AND overrides IN {LIST}", as_list(ids))

    def latest(self, memory: Memory) -> Memory:
        """Follow a memory's successors and return the last, or the memory itself if it has none."""
        seen = {memory.id}
        while memory.superseded_by not in seen and (successors := self.select("id = ?", memory.superseded_by)):
            memory = successors[0]
            seen.add(memory.id)
        return memory

    def with_predecessors(self, memory: Memory) -> set[str]:
        """Return its id, with those of all the versions that it superseded."""
        ids = {memory.id}
        while older := self.select(f"superseded_by IN {LIST} AND id NOT IN {LIST}", as_list(ids), as_list(ids)):
            ids.update(version.id for version in older)
        return ids

    def versions(self, ids: Iterable[str]) -> set[str]:
        """Return the ids, with those of all that they have ever superseded or been superseded by, at any remove."""
        successor = "json_extract(changes, '$.superseded_by')"
        pairs = self.database.run(f"SELECT memory, {successor} FROM memory_events WHERE {successor} != ''")
        found = set(ids)
        while more := {id for pair in pairs if found.intersection(pair) for id in pair} - found:
            found |= more
        return found

    def before_edits(self, memories: Iterable[Memory]) -> list[Memory]:
        """Return the wordings that the user has edited away, as if each had been superseded at its edit."""
        edited = f"memory IN (SELECT memory FROM memory_events WHERE memory IN {LIST} AND action = '{EDITED}')"
        events = sorted(self.events(edited, as_list(memory.id for memory in memories)), key=lambda event: event.order)
        versions = []
        for number, event in enumerate(events):
            if event.action == EDITED:
                before = replay(earlier for earlier in events[:number] if earlier.memory == event.memory)
                versions.append(before[event.memory]._replace(status=SUPERSEDED, until=event.time))
        return versions

    def add(self, memory: Memory, actor: str, source: Source | None = None) -> Memory:
        changes = {name: value for name, value in memory._asdict().items() if name != "id"}
        return self._save(memory, "added", actor, changes, source)

    def change(self, memory: Memory, action: str, actor: str, source: Source | None = None, **changes: Any) -> Memory:
        changes = {name: value for name, value in changes.items() if getattr(memory, name) != value}
        if "text" in changes:  # Sessions that were shown the old wording have not seen this one.
            self.database.run("DELETE FROM shown WHERE item = ?", memory.id)
        if not changes and not source:
            return memory
        if memory.stale and actor != BY_DREAM and action != "undone":
            changes["stale"] = 0
        for names in (names for names in _FIELD_GROUPS if changes.keys() & names):
            changes = {name: getattr(memory, name) for name in names} | changes
        return self._save(memory._replace(**changes), action, actor, changes, source)

    def log_action(self, memory: Memory, action: str, actor: str) -> None:
        self._save(memory, action, actor, {}, None)

    def receive(self, events: Sequence[Event]) -> list[Event]:
        """Add events from elsewhere, and return those that were new. Of two changes to a field, the later wins."""
        ids = as_list(event.id for event in events)
        known = set(self.database.column(f"SELECT id FROM memory_events WHERE id IN {LIST}", ids))
        new = list({event.id: event for event in events if event.id not in known}.values())
        with self.database.transaction():
            for event in new:
                self._insert(event)
            replayed = replay(self.history({event.memory for event in new}))
            self.database.insert("memories", [memory._asdict() for memory in replayed.values()], "REPLACE")
        return new

    def erase(self, ids: Sequence[str]) -> None:
        """Delete memories. An event with no text stays, so that the index and the Markdown files drop them too."""
        with self.database.transaction():
            self.database.run(f"DELETE FROM memories WHERE id IN {LIST}", as_list(ids))
            for table in ("memory_events", "matches", "links"):
                self.database.run(f"DELETE FROM {table} WHERE memory IN {LIST}", as_list(ids))
            for id in ids:
                self._log(id, "forgotten", BY_USER, {}, None)

    def erase_quotes(self, events: Iterable[int]) -> None:
        self.database.run(f"UPDATE memory_events SET quote = '' WHERE number IN {LIST}", as_list(events))

    def events(self, condition: str = "1", *parameters: object) -> list[Event]:
        columns = ", ".join([*Event._fields[:-1], *Source._fields])
        rows = self.database.run(f"SELECT {columns} FROM memory_events WHERE {condition} ORDER BY number", *parameters)
        return [Event._make([*row[:6], orjson.loads(row[6]), *row[7:9], row[9] and Source(*row[9:])]) for row in rows]

    def history(self, ids: Iterable[str]) -> list[Event]:
        return self.events(f"memory IN {LIST}", as_list(ids))

    def sources(self, id: str) -> list[Source]:
        """Return where the memory was said."""
        return [event.source for event in self.history([id]) if event.source]

    def heard_in(self, session: str, message: str | None = None) -> list[Event]:
        return self.events("session = ?1 AND (?2 IS NULL OR message = ?2)", session, message)

    def events_between(self, revision: int, later_revision: int) -> list[Event]:
        return self.events("number > ? AND number <= ?", revision, later_revision)

    def quoting(self, messages: Iterable[str]) -> list[Event]:
        return self.events(f"message IN {LIST} AND quote != ''", as_list(messages))

    def revision(self) -> int:
        """Return the number of the last event. It only ever grows."""
        return int(self.database.value("SELECT max(number) FROM memory_events") or 0)

    def changed_since(self, revision: int) -> set[str]:
        return set(self.database.column("SELECT memory FROM memory_events WHERE number > ?", revision))

    def machine(self) -> str:
        if not self.database.get(MACHINE):
            self.database.insert("state", [{"key": MACHINE, "value": secrets.token_hex(6)}], "IGNORE")
        return str(self.database.get(MACHINE))

    def _save(self, memory: Memory, action: str, actor: str, changes: dict[str, Any], source: Source | None) -> Memory:
        with self.database.transaction():
            self.database.insert("memories", [memory._asdict()], "REPLACE")
            self._log(memory.id, action, actor, changes, source)
        return memory

    def _log(self, id: str, action: str, actor: str, changes: dict[str, Any], source: Source | None) -> None:
        now, last = time.time(), self.database.value("SELECT max(clock) FROM memory_events WHERE memory = ?", id)
        clock = max(int(now * 1000), (last or 0) + 1)
        self._insert(Event(0, id, self.machine(), now, action, actor, changes, secrets.token_hex(10), clock, source))

    def _insert(self, event: Event) -> None:
        row = event._asdict() | {"number": None, "changes": orjson.dumps(event.changes).decode()}
        del row["source"]
        self.database.insert("memory_events", [row | (event.source._asdict() if event.source else {})])


def replay(events: Iterable[Event]) -> dict[str, Memory]:
    """Return the memories as these events alone would leave them. If two machines added one, the first counts."""
    fields: dict[str, dict[str, Any]] = {}
    for event in sorted(events, key=lambda event: event.order):
        if (event.action == "added") != (event.memory in fields):
            fields.setdefault(event.memory, {}).update(event.changes)
    return {id: Memory(id, **values) for id, values in fields.items()}


def by_memory(events: Iterable[Event]) -> defaultdict[str, list[Event]]:
    histories = defaultdict(list)
    for event in events:
        histories[event.memory].append(event)
    return histories
