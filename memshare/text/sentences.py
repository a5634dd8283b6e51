"""Split text into sentences."""

import re
from collections.abc import Iterator

# `forget` leaves spaces where text was. What stood on either side of this many stays apart.
FORGOTTEN = " " * 40

_ABBREVIATIONS = ("e.g", "i.e", "etc", "vs", "cf", "incl", "approx", "esp")
_NOT_AN_ABBREVIATION = "".join(rf"(?<!\b{re.escape(word)}\.)" for word in _ABBREVIATIONS)
_END = re.compile(rf"\n|(?<=[.!?]){_NOT_AN_ABBREVIATION}\s|(?<=[。！？])|(?<=\S){FORGOTTEN}", re.IGNORECASE)


def spans(text: str) -> Iterator[tuple[int, int]]:
    """Yield the start and end of each sentence, without the space around it. A line break ends one too."""
    start = 0
    for stop in [*(match.start() for match in _END.finditer(text)), len(text)]:
        piece = text[start:stop]
        if piece.strip():
            yield stop - len(piece.lstrip()), start + len(piece.rstrip())
        start = stop


def split(text: str) -> list[str]:
    return [text[start:end] for start, end in spans(text)]
