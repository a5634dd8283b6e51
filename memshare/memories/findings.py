"""A statement on its way to becoming a memory."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

from memshare.store.memories import Source


@dataclass(frozen=True)
class Finding:
    text: str
    type: str
    scope: str
    importance: int
    time: float
    is_from_user: bool
    source: Source | None = None
    # Ids of known memories, as an LLM or the user related them to this one.
    repeats: str = ""
    conflicts: tuple[str, ...] = ()
    overrides: str = ""
    triggers: dict[str, Any] = field(default_factory=dict)  # By the names of a memory's fields.


class Dropped(NamedTuple):
    """A statement that was proposed, and did not become a memory."""

    text: str
    reason: str
