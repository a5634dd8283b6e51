"""Turn the WHEN of `--since` and `--until` into a time.

Ages count back from the last activity and not from now, so that the same words find the same work after a holiday.
"""

import math
import re
import time
from datetime import date, datetime, timedelta
from typing import NamedTuple

from memshare.errors import MemshareError

_AGE = re.compile(r"(\d{1,4}) ?(?:(h)(?:ours?)?|(d)(?:ays?)?|(w)(?:eeks?)?)(?: ago)?")
_UNIT_SECONDS = {"h": 3600, "d": 86400, "w": 7 * 86400}
_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ADVICE = "Give a date such as 2026-05-03, an age such as 12h, 3d or 2w, today, yesterday, a weekday, or `last week`."


class Period(NamedTuple):
    start: float = 0
    end: float = math.inf

    def holds(self, moment: float) -> bool:
        return self.start <= moment < self.end


def period(since: str | None, until: str | None, last_activity: float) -> Period:
    """Return the span between two WHENs. A day, week or month that is named is included whole, at either end."""
    anchor = min(last_activity or math.inf, time.time())
    found = Period(_parse(since, anchor).start if since else 0, _parse(until, anchor).end if until else math.inf)
    if found.start >= found.end:
        raise MemshareError(f"Nothing can be since {since!r} and until {until!r}. Swap them.")
    return found


def of_day(day: date) -> Period:
    return _between(day, day + timedelta(1))


def _parse(when: str, anchor: float) -> Period:
    text, today = " ".join(when.lower().split()), date.today()
    if age := _AGE.fullmatch(text):
        moment = anchor - int(age[1]) * _UNIT_SECONDS[age[age.lastindex or 0]]
        return Period(moment, moment)

    monday, first = today - timedelta(today.weekday()), today.replace(day=1)
    named = {
        "today": of_day(today),
        "yesterday": of_day(min(today - timedelta(1), date.fromtimestamp(anchor))),
        "this week": _between(monday, monday + timedelta(7)),
        "last week": _between(monday - timedelta(7), monday),
        "this month": _between(first, today + timedelta(1)),
        "last month": _between((first - timedelta(1)).replace(day=1), first),
    }
    for number, name in enumerate(_WEEKDAYS):
        named[name] = named[name[:3]] = of_day(today - timedelta((today.weekday() - number) % 7))
        named[f"last {name}"] = of_day(today - timedelta((today.weekday() - number - 1) % 7 + 1))
    if text in named:
        return named[text]

    try:
        if len(text) <= len("2026-01-31"):
            return of_day(date.fromisoformat(text))
        moment = datetime.fromisoformat(text.upper()).timestamp()
    except (ValueError, OverflowError):
        raise MemshareError(f"{when[:40]!r} is not a time. {_ADVICE}") from None
    return Period(moment, moment)


def _between(first: date, after_last: date) -> Period:
    return Period(*(datetime.combine(day, datetime.min.time()).timestamp() for day in (first, after_last)))
