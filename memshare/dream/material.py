"""Choose the language model that a dream calls, and what it may be shown.

A dream spans sessions and makes one call, so it leaves out whatever belongs to another account or endpoint.
"""

from dataclasses import dataclass

from memshare.dream.snapshot import Snapshot
from memshare.privacy.policy import Destination
from memshare.store.memories import Memory
from memshare.store.summaries import Summary


@dataclass
class Material:
    snapshot: Snapshot
    destination: Destination
    is_usual: bool  # The settings choose it, and not only some session's variables.

    @classmethod
    def of(cls, snapshot: Snapshot) -> "Material | None":
        """Choose the language model that the latest sessions used. Return None if none may be called."""
        policy = snapshot.policy
        usual, found = policy.usual_destination(), (policy.destination(each.session) for each in snapshot.summaries)
        recent = [each for each in found if isinstance(each, Destination)]
        if isinstance(usual, Destination):
            # A session's own destination comes first, since it has the proxy that the session used.
            alike = [each for each in recent if each == usual] or [e for e in recent if e.is_login and usual.is_login]
            if alike:
                return cls(snapshot, alike[0], True)
            # If the sessions all had `llm none` in their variables, a dream that nobody asked for makes no call.
            if policy.is_asked_for or not (usual.is_login or snapshot.summaries):
                return cls(snapshot, usual, True)
        return cls(snapshot, recent[0], False) if recent else None

    @property
    def summaries(self) -> list[Summary]:
        may_show = self.snapshot.policy.may_show
        return [each for each in self.snapshot.summaries if may_show(self.destination, session=each.session)]

    def includes(self, memory: Memory) -> bool:
        return self.snapshot.policy.may_show(self.destination, memory=memory)
