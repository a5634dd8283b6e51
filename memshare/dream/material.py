"""Choose the language model that a dream calls, and what it may be shown.

A dream spans sessions and makes one call, so it leaves out whatever belongs to another account or endpoint.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

from memshare.dream.snapshot import Snapshot
from memshare.privacy.policy import Destination, Withheld
from memshare.store import sessions
from memshare.store.memories import Memory
from memshare.store.summaries import Summary


@dataclass
class Material:
    snapshot: Snapshot
    destination: Destination
    is_usual: bool  # The settings name it, and not only some session's variables.
    destination_of: Callable[[str], Destination | Withheld]

    def __post_init__(self) -> None:
        self._has_other_accounts = cache(self._find_other_accounts)

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Material | None":
        """Choose the LLM that the latest sessions used. Return None if none may be called."""
        destination_of, usual = cache(snapshot.policy.destination), snapshot.policy.usual_destination()
        destinations = (destination_of(summary.session) for summary in snapshot.summaries)
        recent = [each for each in destinations if isinstance(each, Destination)]
        if isinstance(usual, Destination):
            accounts = [each for each in recent if each.is_login and usual.is_login]
            if accounts and usual not in accounts:
                return cls(snapshot, accounts[0], True, destination_of)
            # If the sessions all had `llm none` in their variables, a dream that nobody asked for makes no call.
            if usual in recent or snapshot.policy.is_asked_for or not (usual.is_login or snapshot.summaries):
                return cls(snapshot, usual, True, destination_of)
        return cls(snapshot, recent[0], False, destination_of) if recent else None

    @property
    def summaries(self) -> list[Summary]:
        return [each for each in self.snapshot.summaries if self.destination_of(each.session) == self.destination]

    def includes(self, memory: Memory) -> bool:
        if sources := self.snapshot.memories.sources(memory.id):
            return any(self.destination_of(source.session) == self.destination for source in sources)
        # A memory from `remember` has no source session.
        return self.is_usual and not (memory.project and self._has_other_accounts(memory.project))

    def _find_other_accounts(self, project: str) -> bool:
        """Return whether any of the project's sessions is known to belong to another account or endpoint."""
        stored = sessions.select(self.snapshot.database)
        found = (self.destination_of(each.id) for each in stored if self.snapshot.project_id(each.project) == project)
        return any(each != self.destination and (isinstance(each, Destination) or each.is_known) for each in found)
