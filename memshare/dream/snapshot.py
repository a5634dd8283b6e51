"""A dream's working copy of the memories. The phases change it, and nothing is written until all have run."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any, NamedTuple

from memshare.display import shortened
from memshare.dream.neighbours import Neighbours
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.store import matches, memory_queries, summaries
from memshare.store.dreams import Links, Note
from memshare.store.matches import Match
from memshare.store.memories import ACTIVE, BY_DREAM, BY_MARKDOWN, BY_USER, Memories, Memory
from memshare.store.summaries import Summary

DAY = 86400
MERGED, TRIGGERED, SUPERSEDED, MARKED, CLEARED = "merged", "triggers merged", "superseded", "marked", "cleared"
ARCHIVED, PROMOTED, LAPSED, UNDONE, KEPT = "archived", "promoted", "lapsed", "undone", "kept"
DATED = "dated"  # Only in the diaries of release 0.2.0, which reworded relative dates.
CHANGES = (MERGED, TRIGGERED, SUPERSEDED, DATED, PROMOTED, LAPSED, MARKED, CLEARED, ARCHIVED)
REWRITES = (MERGED, SUPERSEDED, ARCHIVED)
LONGEST_QUOTE = 200


class Change(NamedTuple):
    note: Note
    fields: dict[str, Any]

    @property
    def memory(self) -> str:
        return self.note.about[0]


@dataclass
class Past:
    """The facts from a memory's history that a dream needs."""

    times_said: set[object] = field(default_factory=set)  # The messages or events in which the user said it.
    changed: float = 0  # When anything but a dream or a recall last changed it.
    edited: float = 0  # When the user last changed it.
    was_restored: bool = False  # The user's last action was to bring it back or to keep it.
    dreamt: list[str] = field(default_factory=list)  # What dreams have done to it, and the user has not undone.


@dataclass
class Snapshot:
    memories: Memories
    policy: Policy
    since: float  # When the last dream was.
    yield_to_prompts: Callable[[], None] = lambda: None
    only_matched: bool = False  # Read only memories that prompts matched: enough for promotion, and much quicker.

    def __post_init__(self) -> None:
        self.database, self.settings = self.memories.database, self.policy.settings
        self.now, self.revision = time.time(), self.memories.revision()
        self.project_id = cache(self._current_id)
        found, actions = memory_queries.with_actions(self.memories, self.only_matched)
        everything = {memory.id: memory for memory in found}
        self.active = {
            id: memory._replace(project=project)
            for id, memory in everything.items()
            if memory.status == ACTIVE and not memory.is_mirror
            if (project := self.project_id(memory.project)) is not None
        }
        self.entries = len(self.active)
        self.past = self._read_history(actions)
        self.matches = matches.by_memory(self.database)
        for id in (
            id
            for id, past in self.past.items()
            if past.dreamt[-1:] == [MERGED] and id not in self.active and id in everything
        ):
            self.pass_on_matches(id, self.memories.latest(everything[id]).id)
        self.changes: list[Change] = []
        self.notes: list[Note] = []
        self.groups: list[list[str]] = []  # Ids of related memories, each group led by a new or recalled one.
        self.links: dict[str, Links] = {}  # Only the links that changed, by memory id.

    def _current_id(self, stored: str) -> str | None:
        """Return the project's current id, or None if it is excluded."""
        if not stored:
            return ""
        project = projects.named(self.database, stored)
        return None if self.policy.excludes(project) else project.id

    def each(self) -> Iterator[Memory]:
        """Yield the active memories, oldest first, each with the changes made to it so far."""
        for id in sorted(self.active, key=lambda id: (self.active[id].time, id)):
            self.yield_to_prompts()
            if id in self.active:
                yield self.active[id]

    def change(self, memory: Memory, action: str, why: str, others: Sequence[Memory] = (), **fields: Any) -> None:
        about = (memory.id, *(other.id for other in others))
        self.changes.append(Change(Note(action, f"{quoted(memory)}: {why}", about), fields))
        self.active[memory.id] = self.active[memory.id]._replace(**fields)
        if self.active[memory.id].status != ACTIVE:
            del self.active[memory.id]

    def remark(self, kind: str, text: str, about: Iterable[Memory]) -> None:
        self.notes.append(Note(kind, text, tuple(memory.id for memory in about)))

    def recalls(self, id: str, since: float = 0) -> list[Match]:
        return [match for match in self.matches.get(id, ()) if match.is_recall and match.time > since]

    def pass_on_matches(self, id: str, successor: str) -> None:
        """Give a memory's matches to its successor. A prompt that matched both counts once."""
        both = [*self.matches.get(id, ()), *self.matches.get(successor, ())]
        both.sort(key=lambda match: (match.time, match.relevance))
        self.matches[successor] = list({match.time: match for match in both}.values())

    def is_fresh(self, id: str) -> bool:
        return self.past[id].changed > self.since or bool(self.recalls(id, self.since))

    def may_retire(self, memory: Memory) -> bool:
        is_users = memory.pinned or memory.scope == "core" or memory.origin == BY_USER
        return not (is_users or self.past[memory.id].was_restored)

    @cached_property
    def neighbours(self) -> Neighbours:
        return Neighbours(self.each())

    @cached_property
    def summaries(self) -> list[Summary]:
        """The summaries of the sessions since the last dream, at most a week old, newest first."""
        recent = summaries.since(self.database, max(self.since, self.now - 7 * DAY))
        return [summary for summary in recent if self.project_id(summary.project) is not None]

    @cached_property
    def has_news(self) -> bool:
        return bool(self.summaries) or any(map(self.is_fresh, self.active))

    def _read_history(self, actions: Iterable[memory_queries.Action]) -> defaultdict[str, Past]:
        history: defaultdict[str, Past] = defaultdict(Past)
        for number, id, moment, action, actor, speaker, message in actions:
            past, is_users = history[id], actor in (BY_USER, BY_MARKDOWN)
            if action == UNDONE:  # What was brought back is safe from later dreams. A promotion can be earned again.
                past.was_restored |= not past.dreamt or past.dreamt.pop() not in (PROMOTED, LAPSED, TRIGGERED)
            elif actor == BY_DREAM:
                past.dreamt.append(action)
            elif action != "recalled":
                past.changed, past.was_restored = moment, action in ("moved", KEPT)
                past.edited = moment if is_users else past.edited
                if action in ("added", "reinforced", "refined") and (is_users or speaker == "user"):
                    past.times_said.add(message or number)
        return history


def quoted(memory: Memory) -> str:
    return f"“{shortened(memory.text, LONGEST_QUOTE)}” ({memory.id[:10]})"
