"""Divide the lines that wait for a language model into batches, one for each call."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import accumulate, tee, zip_longest

from memshare.capture.entry import Entry
from memshare.distill import queue
from memshare.distill.queue import Line
from memshare.text import cues
from memshare.text.steering import only_steers

LONGEST_MESSAGE = 12_000
_FIELDS = 70  # The characters that a request adds to each message.
_FACTS = 1000  # And to each session, about its work.
_NARRATION_BYTES = 160
_ACKNOWLEDGEMENT_BYTES = 16  # "ok", "thanks", "Done."


def of(lines: Iterable[Line], room: Callable[[], int]) -> Iterator[list[Line]]:
    """Yield the lines in order, in batches that fit the room. That is asked for again after each batch."""
    rest, pending = _without_narration(lines), list[Line]()
    while pending := _filled(pending, rest, room()):
        batch, pending = split(pending, max(_fitting(pending, room()) >> pending[0].failures, 1))
        yield batch


def split(lines: list[Line], messages: int) -> tuple[list[Line], list[Line]]:
    """Split the lines after this many messages."""
    later = [place for place, line in enumerate(lines) if line.entry][messages:]
    return (lines[: later[0]], lines[later[0] :]) if later else (lines, [])


def is_worth_a_call(batch: Sequence[Line]) -> bool:
    def says_something(entry: Entry) -> bool:
        is_short = len(entry.text.strip().encode()) < _ACKNOWLEDGEMENT_BYTES
        return not is_short or (entry.kind == "user" and not only_steers(entry.text))

    return any(map(says_something, queue.entries(batch)))


def _filled(lines: list[Line], rest: Iterator[Line], room: int) -> list[Line]:
    """Add lines until there are more than fit."""
    size = sum(map(_size, lines))
    while size <= room and (line := next(rest, None)):
        lines.append(line)
        size += _size(line)
    return lines


def _fitting(lines: Sequence[Line], room: int) -> int:
    """Count the messages that fit. A session joins the first one only whole, so that few discussions are cut in two."""
    first, *others = queue.by_work([line for line in lines if line.entry]).values() or [[]]
    count = sum(size <= room for size in accumulate(map(_size, first)))
    room -= sum(map(_size, first))
    for session in others:
        room -= _FACTS + sum(map(_size, session))
        count += len(session) if room >= 0 else 0
    return count


def _size(line: Line) -> int:
    return min(len(line.entry.text), LONGEST_MESSAGE) + _FIELDS if line.entry else 0


def _without_narration(lines: Iterable[Line]) -> Iterator[Line]:
    """Leave out the short messages that only announce a tool call, such as "Let me run the tests:"."""
    current, ahead = tee(lines)
    next(ahead, None)
    for line, following in zip_longest(current, ahead):
        ends_turn = not following or following.work != line.work or (following.entry and following.entry.kind == "user")
        yield line._replace(entry=None) if line.entry and not ends_turn and _announces(line.entry) else line


def _announces(entry: Entry) -> bool:
    is_short = entry.kind == "assistant" and len(entry.text.encode()) < _NARRATION_BYTES
    return is_short and (entry.text.rstrip().endswith((":", "：")) or bool(cues.NARRATION.search(entry.text)))
