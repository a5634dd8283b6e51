"""The daily cap on language model calls, and backing off when they fail."""

import math
import sys
import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, TypedDict

from memshare.settings import Settings
from memshare.store import llm_calls
from memshare.store.database import BACK_OFF, WITHHELD, Database

DISTILLING, DREAMING, CHOOSING = "distilling", "dreaming", "choosing"  # What a call can be for.

_DREAM_CHARACTERS = 35_000
_FIRST_WAIT_SECONDS = 900
_LONGEST_WAIT_SECONDS = 8 * 3600
_NEVER = sys.float_info.max  # JSON has no infinity.


class Spend(NamedTuple):
    calls: int
    characters: int


class WithheldCount(TypedDict):
    sessions: int
    reason: str


@dataclass(frozen=True)
class BackOff:
    cause: str
    failures: int
    until: float
    was_reported: bool

    @property
    def needs_user(self) -> bool:
        return self.until == _NEVER


def today(database: Database, purpose: str = DISTILLING) -> Spend:
    """Return what has been spent of a purpose's cap. Distilling and dreaming share theirs."""
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    sizes = llm_calls.sizes(database, midnight, math.inf, [CHOOSING] if purpose == CHOOSING else [DISTILLING, DREAMING])
    return Spend(len(sizes), sum(sizes))


def cap(settings: Settings, purpose: str) -> Spend:
    """Return how much a day may spend. Distilling leaves one call for the dream."""
    calls, characters = settings.daily_calls, settings.daily_chars
    if purpose == CHOOSING:
        return Spend(settings.daily_choices, sys.maxsize)
    if purpose == DISTILLING and settings.dreaming and calls > 2:
        return Spend(calls - 1, characters - min(characters // 10, _DREAM_CHARACTERS))
    return Spend(calls, characters)


def record_answer(database: Database, call: int, destination: str, characters: int) -> None:
    llm_calls.mark_answered(database, call, characters)
    if destination in (known := back_offs(database)):
        database.put_json(BACK_OFF, {name: each for name, each in known.items() if name != destination})


def is_backing_off(database: Database, destination: str) -> bool:
    return bool((last := back_offs(database).get(destination)) and last.until > time.time())


def back_offs(database: Database) -> dict[str, BackOff]:
    """Return the back-offs by destination. Each has its own, so that one that is down holds up no other."""
    return {name: BackOff(**fields) for name, fields in database.get_json(BACK_OFF, {}).items()}


def failure(database: Database) -> str | None:
    return next((each.cause for each in back_offs(database).values()), None)


def record_failure(database: Database, destination: str, cause: str, needs_user: bool = False) -> None:
    """Put off the next scheduled call to the destination. With `needs_user`, only a command may try again."""
    known = back_offs(database)
    last = known.get(destination, BackOff(cause, 0, 0, False))
    wait = min(_FIRST_WAIT_SECONDS << min(last.failures, 10), _LONGEST_WAIT_SECONDS)
    was_reported = last.was_reported and last.cause == cause
    known[destination] = BackOff(cause, last.failures + 1, _NEVER if needs_user else time.time() + wait, was_reported)
    database.put_json(BACK_OFF, known)


def unreported_failure(database: Database) -> str | None:
    """Return the cause of a run of failures, but only the first time that it is asked for."""
    known = back_offs(database)
    for destination, last in known.items():
        if not last.was_reported:
            database.put_json(BACK_OFF, known | {destination: replace(last, was_reported=True)})
            return last.cause
    return None


def keep_back_offs(database: Database, destinations: Collection[str], is_asked_for: bool) -> None:
    """Drop the back-offs of all other destinations. Only a command drops one that is not over yet."""
    known = back_offs(database)
    running = [] if is_asked_for else [name for name, each in known.items() if each.until > time.time()]
    kept = {name: each for name, each in known.items() if name in (*destinations, *running)}
    if kept != known:
        database.put_json(BACK_OFF, kept)


def withheld(database: Database) -> dict[str, str]:
    """Return the recent sessions that the last run kept from every language model, each with the reason."""
    return dict(database.get_json(WITHHELD, {}))


def record_withheld(database: Database, reasons: Mapping[str, str]) -> None:
    if reasons != withheld(database):
        database.put_json(WITHHELD, reasons)


def withheld_by_reason(reasons: Mapping[str, str]) -> list[WithheldCount]:
    """Count the sessions for each reason. Those that the user chose to withhold have none, and are not listed."""
    return [{"sessions": number, "reason": reason} for reason, number in Counter(reasons.values()).items() if reason]
