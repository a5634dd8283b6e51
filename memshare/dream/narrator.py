"""A dream's one call to a language model: the diary paragraph, the reflection, and a second look for contradictions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import takewhile
from pathlib import Path

from pydantic import BaseModel

from memshare.display import shortened
from memshare.dream.reflection import PARTS
from memshare.dream.snapshot import Snapshot
from memshare.llm.ask import Asker
from memshare.privacy.clean import one_line
from memshare.privacy.policy import Destination
from memshare.recall.render import as_json, project_name
from memshare.store.dreams import Note
from memshare.text import sentences
from memshare.text.terms import CJK

DIARY = "diary"
INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text("utf-8")
LONGEST_PERSONA = 2000
_MOST_WORDS = 180
_CHARACTERS_PER_WORD = 1.6
_MOST_SUMMARIES = 8
_LONGEST_PART = 400


class _Answer(BaseModel):
    diary: str
    went_well: str
    corrections: str
    ways_of_working: str
    watch_next: str
    contradictions: list[list[str]]


@dataclass
class Narration:
    diary: list[Note] = field(default_factory=list)
    reflection: list[Note] = field(default_factory=list)
    contradictions: list[tuple[str, str]] = field(default_factory=list)
    warning: str | None = None


def narrate(snapshot: Snapshot, asker: Asker, persona: str, is_cancelled: Callable[[], bool]) -> Narration:
    text, labels, about = _fragments(snapshot, asker.destination, asker.room_for_text(INSTRUCTIONS) - len(persona))
    if persona:
        text += f"VOICE\n{as_json({'voice': persona})}\n"
    if not about or not (answer := asker.ask(INSTRUCTIONS, text, _Answer, is_cancelled)):
        return Narration()

    paragraph = _paragraph(one_line(answer.diary))
    parts = {part: shortened(one_line(getattr(answer, part)), _LONGEST_PART) for part in PARTS}
    pairs = [pair for pair in answer.contradictions if len(pair) == 2 and all(label in labels for label in pair)]
    return Narration(
        [Note(DIARY, paragraph, about)] if paragraph else [],
        [Note(part, words, about) for part, words in parts.items() if words],
        [(labels[one], labels[other]) for one, other in pairs if one.partition(".")[0] == other.partition(".")[0]],
    )


def _fragments(snapshot: Snapshot, destination: Destination, room: int) -> tuple[str, dict[str, str], tuple[str, ...]]:
    """Return the model's input, the memory id behind each label, and the ids of the memories and sessions in it.

    A dream spans sessions and makes one call, so it leaves out whatever belongs to another account or endpoint.
    """
    may_show = partial(snapshot.policy.may_show, destination)
    summaries = [each for each in snapshot.summaries if may_show(session=each.session)][
        : min(_MOST_SUMMARIES, max(room, 0) // 2000)
    ]
    sessions = [as_json({"project": project_name(summary.project), **summary.parts}) for summary in summaries]
    text = "\n".join(["SESSIONS", *sessions, "NOTES\n"])
    labels = {}
    for group, ids in enumerate(snapshot.groups or [[id] for id in snapshot.active if snapshot.is_fresh(id)], start=1):
        for place, memory in enumerate(filter(None, map(snapshot.active.get, ids)), start=1):
            fields = {
                "label": f"{group}.{place}",
                "project": project_name(memory.project),
                "date": str(date.fromtimestamp(memory.time)),
                "type": memory.type,
                "times_said": len(snapshot.past[memory.id].times_said),
                "text": shortened(memory.text, _LONGEST_PART),
            }
            if len(text) + len(line := as_json(fields) + "\n") <= room and may_show(memory=memory):
                text += line
                labels[f"{group}.{place}"] = memory.id
    return text, labels, (*labels.values(), *(summary.session for summary in summaries))


def _paragraph(text: str) -> str:
    """Cut the diary's paragraph to length, at the end of a sentence."""
    starts = (text[:end] for _, end in sentences.spans(text))
    return max(takewhile(lambda start: _count_words(start) <= _MOST_WORDS, starts), key=len, default="")


def _count_words(text: str) -> int:
    spaced, characters = re.subn(f"[{CJK}]", " ", text)
    return sum(any(map(str.isalnum, word)) for word in spaced.split()) + round(characters / _CHARACTERS_PER_WORD)
