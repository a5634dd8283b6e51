"""Allow for a wrong clock in the times of a transcript's entries. Their order, and the file's own time, are right."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from memshare.capture.entry import Entry
from memshare.store import clock

Window = tuple[float, float]


def dated(entries: Sequence[Entry], written: float = 0) -> Iterator[tuple[Entry, Window]]:
    """Yield each entry with the times between which it was written. One that is dated ahead gets the latest of them.

    If the entries are the last in their transcript, `written` is when that was last written to.
    """
    last, latest, verdicts = min(written or time.time(), time.time()), 0.0, []
    for entry in entries:
        is_wrong = clock.is_ahead(entry.time) or entry.time < latest - clock.SLACK_SECONDS
        latest = latest if is_wrong else max(latest, entry.time)
        verdicts.append((entry, is_wrong, latest))
    position = 0
    for is_wrong, group in groupby(verdicts, lambda verdict: verdict[1]):
        run = list(group)
        position += len(run)
        end = entries[position].time if position < len(entries) else last
        for number, (entry, _, start) in enumerate(run):
            if clock.is_ahead(entry.time):
                entry = replace(entry, time=end - 0.001 * (len(run) - number))
            yield entry, (min(start or entry.time, end), end) if is_wrong else (entry.time, entry.time)


def lag(entries: Sequence[Entry], written: float) -> float:
    """Return by how much all the entries may be dated behind. Only their transcript's own time can show that."""
    seconds = written - max((entry.time for entry in entries), default=written)
    return seconds if seconds > clock.SLACK_SECONDS else 0
