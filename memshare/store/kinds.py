"""The scopes and types of memories. Commands offer these as choices, and need nothing else of the store."""

from typing import Literal, get_args

SCOPES = ("core", "user", "project")  # Widest first.
MemoryType = Literal["preference", "feedback", "decision", "fact", "lesson", "reference", "procedure"]
TYPES: tuple[str, ...] = get_args(MemoryType)
