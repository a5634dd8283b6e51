"""The schema of a language model's answer, and the checks on what it proposes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

from pydantic import BaseModel

from memshare.distill import queue, quotes
from memshare.distill.queue import Line
from memshare.memories.findings import Dropped, Finding
from memshare.privacy.clean import one_line
from memshare.store.kinds import MemoryType
from memshare.store.memories import HABITS, Source

LONGEST_TEXT = 1500
_MOST_MEMORIES = 40
_LONGEST_SUMMARY_PART = 300
_MOST_TRIGGERS, _LONGEST_TRIGGER = 6, 120


class Proposal(BaseModel):
    quote: str  # First, so that the rest is written with the evidence in sight.
    text: str
    type: MemoryType
    scope: Literal["project", "user", "core"]
    importance: Literal[1, 2, 3, 4, 5]
    anchors: list[str] = []
    situations: list[str] = []
    precedes: str = ""
    repeats: str
    conflicts: list[str]
    overrides: str


class State(BaseModel):
    goal: str = ""
    done: str
    open: str
    next: str

    @property
    def parts(self) -> dict[str, Any]:
        return {name: one_line(text)[:_LONGEST_SUMMARY_PART] for name, text in self}


class Answer(BaseModel):
    memories: list[Proposal]
    summary: State

    def findings(self, batch: Sequence[Line], labels: Mapping[str, str]) -> Iterator[Finding | Dropped]:
        """Check each proposal against the batch's messages. `labels` has the ids of the known memories."""
        session_of = {line.entry.id: line.work.session for line in batch if line.entry}
        entries = queue.entries(batch)
        for proposal in self.memories[:_MOST_MEMORIES]:
            text = one_line(proposal.text)
            # The model saw the messages as JSON, and may copy an escape as it stands.
            unescaped = proposal.quote.replace("\\n", "\n").replace('\\"', '"')
            if not (found := quotes.locate(proposal.quote, entries) or quotes.locate(unescaped, entries)):
                yield Dropped(text, "its quote is not in the conversation")
            elif reason := _objection(proposal, text, found):
                yield Dropped(text, reason)
            else:
                entry = found.entry
                yield Finding(
                    text=text,
                    type=proposal.type,
                    scope=proposal.scope if found.is_users else "project",
                    importance=proposal.importance,
                    time=entry.time,
                    is_from_user=found.is_users,
                    source=Source(session_of[entry.id], entry.id, entry.kind, found.quote, entry.time),
                    repeats="" if proposal.repeats in proposal.conflicts else labels.get(proposal.repeats, ""),
                    conflicts=tuple(labels[label] for label in proposal.conflicts if label in labels),
                    overrides=labels.get(proposal.overrides, ""),
                    triggers=_triggers(proposal),
                )
        for proposal in self.memories[_MOST_MEMORIES:]:
            yield Dropped(one_line(proposal.text), f"one answer may give only {_MOST_MEMORIES} memories")


def _objection(proposal: Proposal, text: str, found: quotes.Located) -> str:
    if not 0 < len(text) <= LONGEST_TEXT:
        return f"it is empty, or longer than {LONGEST_TEXT:,} characters"
    if found.entry.kind == "user" and found.entry.via:
        return "it rests on a prompt that a program wrote"
    # The assistant reads web pages and files, so what it says must never become the user's standing order.
    if proposal.type in HABITS and not found.is_users:
        return f"only the user's own words can be {proposal.type}"
    return ""


def _triggers(proposal: Proposal) -> dict[str, str]:
    lists = {"anchors": proposal.anchors, "situations": proposal.situations, "precedes": [proposal.precedes]}
    cleaned = {name: [one_line(text)[:_LONGEST_TRIGGER] for text in texts] for name, texts in lists.items()}
    return {name: "\n".join(filter(None, texts[:_MOST_TRIGGERS])) for name, texts in cleaned.items()}
