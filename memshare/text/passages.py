"""Cut a message into passages: a few sentences each, under the heading that they stand under."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from memshare.text.sentences import FORGOTTEN, spans

TARGET_LENGTH = 320
LONGEST_PASSAGE = 480
# A pasted log can be megabytes long. All of it is kept, and this much is searched.
LONGEST_INDEXED = 200_000

_LINE = re.compile(r"[^\n]+")
_HEADING = re.compile(r"#{1,6} |\*\*[^*]+\*\*:?$")
_MARKUP = re.compile(r"[-|: =*_─━]+|</?pasted_content[^>]*>")


class Span(NamedTuple):
    start: int
    end: int
    heading: str
    text: str  # The message between start and end, on one line.


class _Sentence(NamedTuple):
    start: int
    end: int
    heading: str
    cut_after: float  # A passage that is already this long ends before this sentence.


def split(message: str) -> list[Span]:
    groups: list[list[_Sentence]] = []
    length = 0
    for sentence in _sentences(message):
        size = sentence.end - sentence.start
        is_full = length + size > (TARGET_LENGTH if length > 0.3 * TARGET_LENGTH else LONGEST_PASSAGE + 100)
        follows_forgotten = groups and FORGOTTEN in message[groups[-1][-1].end : sentence.start]
        if not groups or is_full or length > sentence.cut_after or follows_forgotten:
            groups.append([])
            length = 0
        groups[-1].append(sentence)
        length += size + 1
    found = []
    for group in groups:
        text = " ".join(message[sentence.start : sentence.end] for sentence in group)
        found.append(Span(group[0].start, group[-1].end, group[-1].heading, " ".join(text.split())))
    return found


def _sentences(message: str) -> Iterator[_Sentence]:
    heading, in_code, previous_end = "", False, 0
    for line in _LINE.finditer(message):
        text = line[0].strip()
        if text.startswith("```") and text.count("```") == 1:
            in_code = not in_code
        elif text and not _MARKUP.fullmatch(text):
            cut_after = TARGET_LENGTH / 2 if message.count("\n", previous_end, line.start()) > 1 else float("inf")
            if not in_code and _HEADING.match(text):
                heading, cut_after = " ".join(text.strip("#* :")[:80].split()), 60
            for start, end in _pieces(line[0]):
                yield _Sentence(line.start() + start, line.start() + end, heading, cut_after)
                cut_after = float("inf")
            previous_end = line.end()


def _pieces(line: str) -> Iterator[tuple[int, int]]:
    """Yield the sentences of a line, without the space around them. One that is too long is cut between words."""
    for start, stop in spans(line):
        while start < stop:
            end = stop
            if stop - start > LONGEST_PASSAGE:
                space = line.rfind(" ", start + TARGET_LENGTH // 2, start + TARGET_LENGTH)
                end = space if space > 0 else start + TARGET_LENGTH
            piece = line[start:end]
            if piece.strip():
                yield end - len(piece.lstrip()), start + len(piece.rstrip())
            start = end
