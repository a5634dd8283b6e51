"""What memshare has done for the agents, and what that cost. This reads the files, so it needs no server."""

import math
import sqlite3
from contextlib import suppress
from datetime import date, timedelta
from typing import TypedDict

from memshare.home import Home
from memshare.index.catalog import Catalog
from memshare.index.turns import Turns
from memshare.store import llm_calls, recall_log, usage
from memshare.store.database import Database
from memshare.store.usage import Use
from memshare.text import shell
from memshare.work import when

_CHARACTERS_PER_TOKEN = 4
_STEPS_READ = 6


class Usage(TypedDict):
    prompts: int
    recalled: int  # The prompts that got any line.
    hints: int
    hints_worked: int  # Those after which the next command worked.
    opened: int  # The ids that an agent opened with `show`.
    # Added to the agents' context:
    prompt_characters: int
    briefing_characters: int
    hint_characters: int
    characters: int
    # Spent on the language model:
    calls: int
    tokens: int
    estimated_tokens: int  # Of those, the ones that no back end reported.


def last_days() -> list[date]:
    """Return the days for which there are figures, the earliest first."""
    return [date.today() - timedelta(ago) for ago in reversed(range(recall_log.KEPT_DAYS))]


def open_catalog(home: Home) -> Catalog | None:
    with suppress(sqlite3.DatabaseError):  # The server rebuilds a damaged index.
        if home.index.exists():
            return Catalog(home.index)
    return None


def since(database: Database, catalog: Catalog | None, day: date) -> Usage:
    return between(database, catalog, when.of_day(day).start, math.inf)


def between(database: Database, catalog: Catalog | None, start: float, end: float) -> Usage:
    blocks = [characters for characters, _ in recall_log.costs(database, start, end)]
    uses, calls = usage.between(database, start, end), llm_calls.costs(database, start, end)
    hints, worked = [use for use in uses if use.kind == usage.HINT and use.session], 0
    with suppress(sqlite3.DatabaseError):
        worked = sum(_has_worked(catalog.turns, hint) for hint in hints) if catalog else 0
    estimated = sum(characters for tokens, characters in calls if tokens is None) // _CHARACTERS_PER_TOKEN
    return {
        "prompts": len(blocks),
        "recalled": sum(map(bool, blocks)),
        "hints": len(hints),
        "hints_worked": worked,
        "opened": sum(use.kind == usage.OPENING for use in uses),
        "prompt_characters": sum(blocks),
        "briefing_characters": sum(use.characters for use in uses if use.kind == usage.BRIEFING),
        "hint_characters": sum(use.characters for use in uses if use.kind == usage.HINT),
        "characters": sum(blocks) + sum(use.characters for use in uses),
        "calls": len(calls),
        "tokens": sum(tokens or 0 for tokens, _ in calls) + estimated,
        "estimated_tokens": estimated,
    }


def _has_worked(turns: Turns, hint: Use) -> bool:
    """Tell whether the first command after a hint that did more than look around has worked.

    The failure itself is dated by its result, which a transcript may record before or after the hint.
    """
    failure = turns.failure_nearest(hint.session, hint.time)
    after = (step for step in turns.steps_after(failure, _STEPS_READ) if step.time > hint.time) if failure else ()
    outcomes = (step.outcome for step in after if step.kind == "command" and not shell.only_looks(step.text))
    return next(outcomes, "") == "ok"
