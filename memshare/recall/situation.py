import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from memshare.projects import checkouts
from memshare.projects.projects import Project
from memshare.storage import Storage
from memshare.store import memory_queries, sessions
from memshare.store.memories import Memory
from memshare.work.record import SHARED_BRANCHES, Record

if TYPE_CHECKING:  # Commands import this module, and must not pay for NumPy.
    from memshare.recall.candidates import Candidate


@dataclass
class Situation:
    """Who asks, and from where. It holds for one request."""

    storage: Storage
    project: Project
    session: str = ""
    uses_commands: bool = True
    ended_sessions: frozenset[str] = frozenset()
    is_excluded: Callable[[str], bool] = lambda _project: False
    title_of: Callable[[str], str] = lambda _agent: ""  # What to call an agent. The one that asks gets no name.
    most_bytes: int = sys.maxsize  # That the agent takes at once.
    has_notes: bool = True  # The project's mirrored notes are the agent's own, so it loads them itself.

    def agent_of(self, session: str) -> str:
        """Return the name of the agent that a session was held with, unless it is the one that asks."""
        return self.title_of(sessions.agent_of(self.storage.database, session))

    def agent_of_memory(self, memory: Memory) -> str:
        agent = memory.origin if memory.is_mirror else sessions.agent_of_memory(self.storage.database, memory.id)
        return self.title_of(agent)

    @cached_property
    def record(self) -> Record:
        return Record(self.storage, self.project.ids)

    @cached_property
    def _checkout(self) -> checkouts.Checkout | None:
        return checkouts.around(self.project.folder) if self.project.folder.is_absolute() else None

    @cached_property
    def branch(self) -> str:
        return self._checkout.branch if self._checkout else ""

    @cached_property
    def memories_of_branch(self) -> set[str]:
        """The ids of those that were said on this branch, if it is for one piece of work."""
        if self.branch in SHARED_BRANCHES:
            return set()
        return memory_queries.said_on_branch(self.storage.database, self.project.ids, self.branch)

    def describe(self, candidates: Iterable["Candidate"]) -> None:
        """Mark the candidates that are from this branch's work."""
        branch = self.branch
        for candidate in candidates if branch not in SHARED_BRANCHES else ():
            row = candidate.passage
            candidate.is_on_branch = row.id in self.memories_of_branch if row.is_memory else row.branch == branch

    @property
    def top(self) -> Path:
        """The folder that the project's paths start from. In a worktree it is not the project's root."""
        return self._checkout.top if self._checkout else self.project.root
