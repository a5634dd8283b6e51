"""The schema of a language model's answer, and the checks on what it proposes."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal, Self

from pydantic import BaseModel, ValidationError

from memshare.capture.entry import PROGRAM, Entry
from memshare.distill import prompt, quotes, standing
from memshare.distill.prompt import Prompt
from memshare.llm.backend import Failure
from memshare.memories.findings import Dropped, Finding
from memshare.privacy.clean import one_line
from memshare.store.memories import HABITS, Source

_MOST_MEMORIES = 20
_LONGEST_TEXT = 1000
_LONGEST_SUMMARY_PART = 300
_MOST_TRIGGERS, _LONGEST_TRIGGER = 6, 120


class Schema(BaseModel):
    @classmethod
    def parse(cls, value: object) -> Self:
        try:
            return cls.model_validate(value)
        except ValidationError:
            raise Failure.malformed() from None


class Proposal(Schema):
    quote: str  # First, so that the rest is written with the evidence in sight.
    text: str
    type: Literal["preference", "feedback", "decision", "fact", "lesson", "reference", "procedure"]
    scope: Literal["project", "user", "core"]
    importance: Literal[1, 2, 3, 4, 5]
    anchors: list[str] = []
    situations: list[str] = []
    precedes: str = ""
    repeats: str
    conflicts: list[str]
    overrides: str


class SessionSummary(Schema):
    session: str = ""
    goal: str = ""
    done: str
    open: str
    next: str

    @property
    def parts(self) -> dict[str, Any]:
        return {name: one_line(text)[:_LONGEST_SUMMARY_PART] for name, text in self if name != "session"}


class Answer(Schema):
    memories: list[Proposal]
    summary: SessionSummary  # Of the first session.
    other_summaries: list[SessionSummary] = []

    def summary_of(self, number: int) -> SessionSummary | None:
        """Return the summary of the request's session with this number, which counts from 0."""
        others = (each for each in self.other_summaries if each.session == prompt.session_label(number))
        return next(others, None) if number else self.summary

    def findings(self, sessions: Mapping[str, Sequence[Entry]], request: Prompt) -> Iterator[Finding | Dropped]:
        """Check each proposal against the sessions' messages."""
        session_of = {entry.id: session for session, entries in sessions.items() for entry in entries}
        entries = [entry for each in sessions.values() for entry in each]
        offers = [(reply.id, offer) for each in sessions.values() for reply, offer, _ in standing.accepted_offers(each)]
        for proposal in self.memories[:_MOST_MEMORIES]:
            text = one_line(proposal.text)
            # The LLM saw the messages as JSON, and may copy an escape as it stands.
            unescaped = proposal.quote.replace("\\n", "\n").replace('\\"', '"')
            if not (found := quotes.locate(proposal.quote, entries) or quotes.locate(unescaped, entries)):
                yield Dropped(text, "its quote is not in the conversation")
                continue
            entry = found.entry
            is_accepted = any(id == entry.id and found.quote in " ".join(offer.split()) for id, offer in offers)
            is_from_user = found.is_users or is_accepted
            if reason := _objection(proposal, text, entry, is_from_user):
                yield Dropped(text, reason)
                continue
            yield Finding(
                text=text,
                type=proposal.type,
                scope=proposal.scope if is_from_user else "project",
                importance=proposal.importance,
                time=entry.time,
                is_from_user=is_from_user,
                source=Source(session_of[entry.id], entry.id, entry.kind, found.quote, entry.time),
                repeats=request.labels.get(proposal.repeats, ""),
                conflicts=tuple(request.labels[label] for label in proposal.conflicts if label in request.labels),
                overrides=request.labels.get(proposal.overrides, ""),
                triggers=_triggers(proposal),
            )
        for proposal in self.memories[_MOST_MEMORIES:]:
            yield Dropped(one_line(proposal.text), f"one answer may give only {_MOST_MEMORIES} memories")


def _objection(proposal: Proposal, text: str, entry: Entry, is_from_user: bool) -> str:
    if not 0 < len(text) <= _LONGEST_TEXT:
        return f"it is empty, or longer than {_LONGEST_TEXT:,} characters"
    if entry.via == PROGRAM:
        return "it rests on a prompt that a program wrote"
    # The assistant reads web pages and files, so what it says must never become the user's standing order.
    if proposal.type in HABITS and not is_from_user:
        return f"only the user's own words can be {proposal.type}"
    return ""


def _triggers(proposal: Proposal) -> dict[str, str]:
    lists = {"anchors": proposal.anchors, "situations": proposal.situations, "precedes": [proposal.precedes]}
    cleaned = {name: [one_line(text)[:_LONGEST_TRIGGER] for text in texts] for name, texts in lists.items()}
    return {name: "\n".join(filter(None, texts[:_MOST_TRIGGERS])) for name, texts in cleaned.items()}


SCHEMA = Answer.model_json_schema()
