"""Fit a finding in with what is known: add it, reinforce a memory, or supersede one.

Only the times at which things were said decide which is current, so the order of import does not matter. A time that
lies ahead counts as the earliest.
"""

import time
import uuid
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from memshare.memories import judge
from memshare.memories.findings import Finding
from memshare.store import clock
from memshare.store.ids import make_id
from memshare.store.kinds import SCOPES
from memshare.store.memories import (
    ACTIVE,
    ARCHIVED,
    BY_LLM,
    BY_RULES,
    BY_USER,
    HABITS,
    LONGEST_TRIGGERS,
    SUPERSEDED,
    TRIGGERS,
    Memories,
    Memory,
    Source,
)


class Outcome(NamedTuple):
    action: str  # added, reinforced, refined or ignored
    memory: Memory
    superseded: list[Memory]


class Reconciler:
    """Stores findings for one project. Use it within one transaction."""

    def __init__(self, memories: Memories, projects: Sequence[str], actor: str) -> None:
        self.memories = memories
        self.projects = projects  # The project's id, then its aliases.
        self.actor = actor
        self._alike: dict[object, set[str]] = defaultdict(set)  # The ids of the memories with each wording or frame.

    def take(self, finding: Finding) -> Outcome:
        rivals = [self._known[id] for id in finding.conflicts if id in self._known]
        if draft := self._draft_by_rules(finding):
            if draft.origin != BY_RULES or draft.status != ACTIVE:
                return Outcome("ignored", draft, [])
            action, memory = "refined", self._refine(draft, finding)
        elif duplicate := self._find_duplicate(finding):
            # The assistant may only be repeating what it was told, by memshare or by the user.
            if not finding.is_from_user:
                return Outcome("ignored", duplicate, [])
            if duplicate.status == ACTIVE or clock.order(finding.time) <= clock.order(duplicate.until):
                action, memory = "reinforced", self._reinforce(duplicate, finding)
            else:
                rivals.append(self.memories.latest(duplicate))
                action, memory = "added", self._add(finding)
        else:
            action, memory = "added", self._add(finding)

        if self.actor != BY_LLM:
            alike = self._with_any(judge.frames(memory.text))
            # A habit for all projects leaves a project's own value in place.
            rivals += [
                each
                for each in alike
                if judge.changes_one_value(memory.text, each.text) and (memory.project or not each.project)
            ]
        superseded = []
        # Oldest first: the memory may supersede one and then be superseded by the next.
        for id in dict.fromkeys(rival.id for rival in sorted(rivals, key=lambda rival: clock.order(rival.time))):
            if id in self._known and id not in (memory.id, finding.overrides):
                superseded += self._settle(self._known[memory.id], self._known[id], finding)
        if finding.overrides in self._known and finding.is_from_user:
            self._override(self._known[memory.id], self._known[finding.overrides])
        return Outcome(action, self._known[memory.id], superseded)

    @cached_property
    def _known(self) -> dict[str, Memory]:
        known = {memory.id: memory for memory in self.memories.in_view(self.projects) if not memory.is_mirror}
        for memory in known.values():
            self._index(memory)
        return known

    def _index(self, memory: Memory) -> Memory:
        for key in (judge.wording(memory.text), *judge.frames(memory.text)):
            self._alike[key].add(memory.id)
        return memory

    def _with_any(self, keys: Iterable[object]) -> list[Memory]:
        known = self._known
        return [known[id] for key in keys for id in sorted(self._alike[key])]

    def _draft_by_rules(self, finding: Finding) -> Memory | None:
        """Return the memory that the rules made of the same words before a model could read them, if any."""
        source = finding.source
        if self.actor != BY_LLM or not source:
            return None
        for event in self.memories.heard_in(source.session, source.message):
            memory, quote = self._known.get(event.memory), event.source.quote if event.source else ""
            is_same_place = quote and (source.quote in quote or quote in source.quote)
            if event.actor == BY_RULES and memory and memory.origin != BY_LLM and is_same_place:
                return memory
        return None

    def _find_duplicate(self, finding: Finding) -> Memory | None:
        same = self._with_any([judge.wording(finding.text)])
        if self.actor == BY_USER and finding.conflicts:  # What has changed may be only a letter's case.
            same = [memory for memory in same if memory.text == finding.text]
        if finding.repeats in self._known:
            same.append(self._known[finding.repeats])
        return max(same, key=lambda memory: (memory.status == ACTIVE, memory.time), default=None)

    def _add(self, finding: Finding) -> Memory:
        # Two machines that distil the same message make the same id.
        id = make_id("m", finding.source.message if finding.source else str(uuid.uuid4()), finding.text)
        if id in self._known:
            return self._known[id]
        project = self._project_for(finding)
        memory = Memory(id, finding.text, finding.scope, project, finding.type, finding.time, self.actor)
        memory = memory._replace(importance=finding.importance, **finding.triggers)
        self._known[id] = self._index(self.memories.add(memory, self.actor, finding.source))
        return self._known[id]

    def _refine(self, draft: Memory, finding: Finding) -> Memory:
        changes = {"text": finding.text, "type": finding.type, "importance": finding.importance, "origin": BY_LLM}
        place = {"scope": finding.scope, "project": self._project_for(finding)}
        return self._change(draft, "refined", finding.source, **changes, **place, **finding.triggers)

    def _reinforce(self, duplicate: Memory, finding: Finding) -> Memory:
        source = finding.source
        heard = {each.message for each in self.memories.sources(duplicate.id)}
        if source and source.message in heard:
            return duplicate
        changes: dict[str, object] = {"time": max(duplicate.time, finding.time, key=clock.order)}
        changes["importance"] = max(duplicate.importance, finding.importance)
        if SCOPES.index(finding.scope) < SCOPES.index(duplicate.scope) and not finding.repeats:
            changes |= {"scope": finding.scope, "project": ""}
        if not duplicate.triggers:
            changes |= finding.triggers
        if self.actor == BY_USER:
            changes["origin"] = BY_USER
        return self._change(duplicate, "reinforced", source, **changes)

    def _settle(self, memory: Memory, rival: Memory, finding: Finding) -> list[Memory]:
        """Let the later of two conflicting memories supersede the other. Return the rival if it was superseded."""
        is_later = clock.order(memory.time) >= clock.order(rival.time) or self.actor == BY_USER
        old, new = (rival, memory) if is_later else (memory, rival)
        if old.status != ACTIVE:
            return []
        is_explicit = self.actor == BY_USER and rival.id in finding.conflicts
        if new.project and not old.project and not is_explicit:  # One project cannot change what holds in all.
            if finding.is_from_user:
                self._override(new, old)
            return []
        if is_later and not finding.is_from_user and is_users_order(old):
            return []
        retired = self._change(old, "superseded", status=SUPERSEDED, superseded_by=new.id, until=new.time)
        if old.pinned:
            self._change(new, "pinned", pinned=True)
        return [retired] if is_later else []

    def _override(self, exception: Memory, habit: Memory) -> None:
        if exception.scope == "project" and habit.scope == "user":
            self._change(exception, "overrides", overrides=habit.id)

    def _change(self, memory: Memory, action: str, source: Source | None = None, **changes: object) -> Memory:
        self._known[memory.id] = self.memories.change(memory, action, self.actor, source, **changes)
        return self._known[memory.id]

    def _project_for(self, finding: Finding) -> str:
        return self.projects[0] if finding.scope == "project" else ""


def is_users_order(memory: Memory) -> bool:
    """Return whether only the user's words may replace a memory. The assistant's may come from a web page or a file."""
    return bool(memory.pinned) or memory.type in HABITS or memory.origin in (BY_USER, BY_RULES)


def joined_triggers(keeper: Memory, duplicate: Memory) -> dict[str, Any]:
    """Return the keeper's triggers that change when it takes on those of a duplicate."""
    joined = {}
    for name in TRIGGERS:
        lines = dict.fromkeys([*getattr(keeper, name).splitlines(), *getattr(duplicate, name).splitlines()])
        if getattr(keeper, name) != (text := "\n".join(lines)) and len(text) <= LONGEST_TRIGGERS:
            joined[name] = text
    return joined


def take_back(memories: Memories, messages: Collection[str]) -> None:
    """Archive the memories that rest only on rewound messages, and restore those that they had superseded."""
    for memory in memories.get(event.memory for event in memories.quoting(messages)).values():
        heard = {source.message for source in memories.sources(memory.id)}
        if memory.status == ACTIVE and memory.origin != BY_USER and heard.issubset(messages):
            memories.change(memory, "rewound", BY_RULES, status=ARCHIVED, until=time.time())
            for old in memories.superseded_by(memory.id):
                memories.change(old, "restored", BY_RULES, status=ACTIVE, until=0, superseded_by="")
