"""When an agent was given a briefing or a hint, or opened an id. The recall log has the prompts' blocks.

No text is kept here, so a forget leaves it as it is.
"""

import time
from typing import NamedTuple

from memshare.store.database import Database

BRIEFING, HINT, OPENING = "briefings", "hints", "openings"


class Use(NamedTuple):
    time: float
    kind: str
    session: str  # Empty in the daily totals that release 0.2.0 kept.
    characters: int


def add(database: Database, kind: str, session: str, characters: int = 0, moment: float = 0) -> None:
    database.insert("usage", [Use(moment or time.time(), kind, session, characters)._asdict()])


def between(database: Database, start: float, end: float) -> list[Use]:
    return database.rows(Use, "usage", "time >= ? AND time < ?", start, end)
