"""A dream's one call to a language model: the diary paragraph, the reflection, and a second look for contradictions."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

from pydantic import BaseModel

from memshare.display import shortened
from memshare.dream.material import Material
from memshare.dream.reflection import PARTS
from memshare.dream.snapshot import Snapshot
from memshare.llm.ask import Asker
from memshare.privacy.clean import one_line
from memshare.recall.render import as_json, project_name
from memshare.store.dreams import Note
from memshare.text import sentences
from memshare.text.terms import CJK

DIARY = "diary"
INSTRUCTIONS = Path(__file__).with_name("instructions.md").read_text("utf-8")
LONGEST_PERSONA = 2000
_WORDS = range(80, 181)
_CHARACTERS_PER_WORD = 1.6
_MOST_SUMMARIES = 8
_LONGEST_PART = 400
_OUT_OF_CHARACTER = re.compile(
    r"\bdream|\b(?:as|am|'m) an? (?:AI|language model)\b|[梦夢]|作[为為].{0,3}(?:AI|人工智能)", re.I
)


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


def narrate(
    snapshot: Snapshot, material: Material, asker: Asker, persona: str, is_cancelled: Callable[[], bool]
) -> Narration:
    text, labels, about = _fragments(snapshot, material, asker.room_for_text(INSTRUCTIONS) - len(persona))
    if persona:
        text += f"VOICE\n{as_json({'voice': persona})}\n"
    if not (answer := asker.ask(INSTRUCTIONS, text, _Answer, is_cancelled)):
        return Narration()

    paragraph = _paragraph(one_line(answer.diary), text)
    parts = {part: shortened(one_line(getattr(answer, part)), _LONGEST_PART) for part in PARTS}
    pairs = [pair for pair in answer.contradictions if len(pair) == 2 and all(label in labels for label in pair)]
    return Narration(
        [Note(DIARY, paragraph, about)] if paragraph else [],
        [Note(part, words, about) for part, words in parts.items() if words],
        [(labels[one], labels[other]) for one, other in pairs if one.partition(".")[0] == other.partition(".")[0]],
        None if paragraph else "The language model's paragraph was too short or out of character.",
    )


def _fragments(snapshot: Snapshot, material: Material, room: int) -> tuple[str, dict[str, str], tuple[str, ...]]:
    """Return the LLM's input, the memory id behind each label, and the ids of the memories and sessions in it."""
    summaries = material.summaries[: min(_MOST_SUMMARIES, room // 2000)]
    sessions = [as_json({"project": project_name(summary.project), **summary.parts}) for summary in summaries]
    text = "\n".join(["SESSIONS", *sessions, "NOTES\n"])
    labels = {}
    for group, ids in enumerate(snapshot.groups or [[id] for id in snapshot.active if snapshot.is_fresh(id)], start=1):
        for place, memory in enumerate(filter(material.includes, filter(None, map(snapshot.active.get, ids))), start=1):
            fields = {
                "label": f"{group}.{place}",
                "project": project_name(memory.project),
                "date": str(date.fromtimestamp(memory.time)),
                "type": memory.type,
                "times_said": len(snapshot.past[memory.id].times_said),
                "text": shortened(memory.text, _LONGEST_PART),
            }
            if len(text) + len(line := as_json(fields) + "\n") <= room:
                text += line
                labels[f"{group}.{place}"] = memory.id
    return text, labels, (*labels.values(), *(summary.session for summary in summaries))


def _paragraph(text: str, fragments: str) -> str:
    """Cut the diary paragraph to length at a sentence's end. Return "" if it is too short or out of character."""
    kept = ""
    for _, end in sentences.spans(text):
        if _count_words(text[:end]) > _WORDS[-1]:
            break
        kept = text[:end]
    # The user's own work may be about dreams, or about AI.
    slips = [slip for slip in _OUT_OF_CHARACTER.findall(kept) if slip.lower() not in fragments.lower()]
    return kept if _count_words(kept) in _WORDS and not slips else ""


def _count_words(text: str) -> int:
    spaced, characters = re.subn(f"[{CJK}]", " ", text)
    return sum(any(map(str.isalnum, word)) for word in spaced.split()) + round(characters / _CHARACTERS_PER_WORD)
