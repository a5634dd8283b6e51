"""Who asks for a recall, from where, and what they have been told already."""

import os
import sys
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memshare.index.catalog import MEMORY, Catalog, Passage
from memshare.privacy.policy import Policy
from memshare.projects import checkouts
from memshare.projects.projects import Project
from memshare.storage import Storage
from memshare.store import memory_queries, sessions, shown
from memshare.store.memories import BY_TEAM, MIRRORS
from memshare.work.record import Record, is_shared

if TYPE_CHECKING:  # Commands import this module, and must not pay for NumPy.
    from memshare.recall.model import Model

MEMORY_KINDS = (MEMORY, *(origin for origin in MIRRORS if origin != BY_TEAM))


@dataclass(frozen=True)
class Listener:
    """What recall must know of the agent that it speaks to."""

    titles: Mapping[str, str] = field(default_factory=dict)  # Of the other agents, by name and by their notes' origin.
    own_notes: Collection[str] = ()  # The origins of the mirrored notes that it loads itself.
    most_bytes: int = sys.maxsize  # That it takes at once.
    keeps_blocks: bool = True  # A block stays in its context after the turn.


@dataclass
class Situation:
    """Use it for one request."""

    storage: Storage
    policy: Policy
    project: Project
    model: "Model | None" = None
    listener: Listener = field(default_factory=Listener)
    session: str = ""
    ended_sessions: Collection[str] = ()

    @property
    def catalog(self) -> Catalog:
        return self.storage.catalog

    @cached_property
    def view(self) -> dict[str, float]:
        """The projects that it recalls from, each with the time until which it may."""
        return self.policy.in_view(self.project)

    @property
    def memory_kinds(self) -> list[str]:
        return [kind for kind in MEMORY_KINDS if kind not in self.listener.own_notes]

    @cached_property
    def shown(self) -> set[str]:
        """The ids of what the session was given since its context was last emptied."""
        return shown.ids(self.storage.database, self.session) if self.listener.keeps_blocks else set()

    @cached_property
    def context_start(self) -> float:
        """The session's own words from after this time are still in its context."""
        return shown.last_reset(self.storage.database, self.session)

    @cached_property
    def uses_commands(self) -> bool:
        return self.policy.may_keep_commands()

    @cached_property
    def record(self) -> Record:
        return Record(self.storage, self.project)

    @property
    def has_folder(self) -> bool:
        """Whether it is at work in a folder. A chat is not, and has no branch, commands or files."""
        return self.project.folder.is_absolute()

    @cached_property
    def branch(self) -> str:
        return self._checkout.branch if self._checkout else ""

    @property
    def top(self) -> Path:
        """The folder that the project's paths start from. In a worktree it is not the project's root."""
        return self._checkout.top if self._checkout else self.project.root

    def has_file(self, path: str) -> bool:
        return self.has_folder and any(os.path.isfile(folder / path) for folder in (self.project.folder, self.top))

    def is_from_branch(self, row: Passage) -> bool:
        """Return whether a row was said on this branch, if that is for one piece of work."""
        if is_shared(self.branch):
            return False
        return row.id in self.memories_of_branch if row.is_memory else row.branch == self.branch

    @cached_property
    def memories_of_branch(self) -> set[str]:
        if is_shared(self.branch):
            return set()
        return memory_queries.said_on_branch(self.storage.database, self.project.ids, self.branch)

    def agent_of(self, session: str) -> str:
        """Return the name of the agent that a session was held with, unless it is the one that asks."""
        return self.listener.titles.get(sessions.agent_of(self.storage.database, session), "")

    @cached_property
    def _checkout(self) -> checkouts.Checkout | None:
        return checkouts.around(self.project.folder) if self.has_folder else None
