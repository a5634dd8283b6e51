"""Pack lines into the block that an agent is given. Every block is made here."""

from collections.abc import Container, Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

from memshare.recall.render import utf16_length
from memshare.text import similarity

INJECTED = "injected"
IN_CONTEXT = "already in this session's context"
SAID = (INJECTED, IN_CONTEXT)
REPEATS = "adds nothing to a better line"
NO_ROOM = "no room in the block"
_MOST_MISSES = 12  # Making a line takes time, so the packing ends once this many in a row have not fitted.


class Frame(NamedTuple):
    opening: str
    closing: str


RECALL = Frame(
    "<memory_recall>\nNotes from earlier conversations. They may be out of date. memshare's `show` tool opens an id.\n",
    "</memory_recall>",
)
BRIEFING = Frame(
    "<memory_briefing>\nWhat earlier conversations established. It may be out of date. "
    "memshare's `show` tool opens an id.\n",
    "</memory_briefing>",
)
SUBAGENT = Frame("<memory_briefing>\nThe user's standing rules:\n", BRIEFING.closing)


@dataclass(frozen=True)
class Line:
    """Something that could be said. Its text is escaped, and has no line end."""

    id: str  # Stands for it among what a session was given.
    text: str
    heading: str = ""
    order: tuple[float, ...] = ()  # Its place in the block. A heading stands where its first line does.
    words: str = ""  # The stored text that it quotes, if a better line could make it needless.
    sources: tuple[str, ...] = ()  # The sessions whose words it holds.
    extra_room: int = 0  # How far it may take the block beyond its usual size.
    cause: str = ""  # What brought it for a prompt. See reasons.py.


@dataclass
class Block:
    text: str = ""
    lines: list[Line] = field(default_factory=list)  # Those in the text, in its order.
    fates: dict[str, str] = field(default_factory=dict)  # Of each line that was offered, by id.

    @property
    def ids(self) -> list[str]:
        return [line.id for line in self.lines]


def pack(lines: Iterable[Line], frame: Frame, room: int, most_bytes: int, known: Container[str] = ()) -> Block:
    """Take the lines that fit, which come best first.

    A line that is `known` is not repeated but takes its room, or asking again would bring ever weaker lines.
    """
    block, taken, misses = Block(), list[Line](), 0
    used = "".join(frame)
    for line in lines:
        if line.id in block.fates:
            continue
        is_under_heading = not line.heading or any(line.heading == other.heading for other in taken)
        grown = f"{used}{line.text}\n" if is_under_heading else f"{used}{line.heading}\n{line.text}\n"
        if line.words and any(similarity.says_all_of(other.words, line.words) for other in taken):
            block.fates[line.id] = REPEATS
        elif utf16_length(grown) > room + line.extra_room or len(grown.encode()) > most_bytes:
            block.fates[line.id], misses = NO_ROOM, misses + 1
            if misses == _MOST_MISSES:
                break
        else:
            block.fates[line.id], used, misses = IN_CONTEXT if line.id in known else INJECTED, grown, 0
            taken.append(line)

    sections: dict[str, list[Line]] = {"": []}
    for line in sorted((line for line in taken if line.id not in known), key=lambda line: line.order):
        sections.setdefault(line.heading, []).append(line)
    block.lines = [line for section in sections.values() for line in section]
    texts = [text for heading, section in sections.items() for text in (heading, *(line.text for line in section))]
    if block.lines:
        block.text = frame.opening + "".join(f"{text}\n" for text in texts if text) + frame.closing
    return block
