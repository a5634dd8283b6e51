"""The daily cap on language model calls, and backing off when they fail."""

import math
import sys
import time
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from typing import NamedTuple, TypedDict

from memshare.hook import variables
from memshare.privacy.destinations import Destination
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


def back_off(database: Database, destination: Destination, purpose: str) -> BackOff | None:
    """Return the back-off that now holds for calls to the destination for this purpose."""
    known = _back_offs(database)
    found = (known.get(key) for key in _keys(destination, purpose))
    return next((each for each in found if each and each.until > time.time()), None)


def end_back_off(database: Database, destination: Destination, purpose: str) -> None:
    _keep(database, _back_offs(database).keys() - _keys(destination, purpose))


def failure(database: Database) -> str | None:
    """Return the cause of the latest failure that has not been made up for."""
    return next((each.cause for each in reversed(_back_offs(database).values())), None)


def record_failure(
    database: Database, cause: str, destination: Destination | None = None, purpose: str = "", needs_user: bool = False
) -> None:
    """Put off the scheduled calls to the destination, or those for one purpose. With `needs_user`, that is for good."""
    known, key = _back_offs(database), _key(destination, purpose) if destination else ""
    last = known.pop(key, BackOff(cause, 0, 0, False))
    wait = min(_FIRST_WAIT_SECONDS << min(last.failures, 10), _LONGEST_WAIT_SECONDS)
    was_reported = last.was_reported and last.cause == cause
    known[key] = BackOff(cause, last.failures + 1, _NEVER if needs_user else time.time() + wait, was_reported)
    database.put_json(BACK_OFF, known)


def unreported_failure(database: Database) -> str | None:
    """Return the cause of a run of failures, but only the first time that it is asked for."""
    known = _back_offs(database)
    for key, last in known.items():
        if not last.was_reported:
            database.put_json(BACK_OFF, known | {key: replace(last, was_reported=True)})
            return last.cause
    return None


def keep_back_offs(database: Database, destinations: Collection[Destination], is_asked_for: bool) -> None:
    """Drop the back-offs of all other destinations. Only a command drops one that is not over yet."""
    running = {key for key, each in _back_offs(database).items() if each.until > time.time() and not is_asked_for}
    _keep(database, running.union(*(_keys(each, DISTILLING) for each in destinations)))


def withheld(database: Database) -> dict[str, str]:
    """Return the recent sessions that the last run kept from every language model, each with the reason."""
    return dict(database.get_json(WITHHELD, {}))


def record_withheld(database: Database, reasons: Mapping[str, str]) -> None:
    if reasons != withheld(database):
        database.put_json(WITHHELD, reasons)


def withheld_by_reason(reasons: Mapping[str, str]) -> list[WithheldCount]:
    """Count the sessions for each reason. Those that the user chose to withhold have none, and are not listed."""
    return [{"sessions": number, "reason": reason} for reason, number in Counter(reasons.values()).items() if reason]


def _back_offs(database: Database) -> dict[str, BackOff]:
    return {key: BackOff(**fields) for key, fields in database.get_json(BACK_OFF, {}).items()}


def _keep(database: Database, keys: Collection[str]) -> None:
    known = _back_offs(database)
    if known.keys() - keys:
        database.put_json(BACK_OFF, {key: each for key, each in known.items() if key in keys})


def _keys(destination: Destination, purpose: str) -> set[str]:
    return {_key(destination, ""), _key(destination, purpose)}


def _key(destination: Destination, purpose: str) -> str:
    """Name a back-off. Each destination and each proxy has its own, so that one that is down holds up no other."""
    proxy = variables.of_network(dict(destination.variables))
    return " ".join(filter(None, (destination.name, variables.digest(repr(proxy)) if proxy else "", purpose)))
