"""Sum up what one session did on one branch, in its own words."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from memshare.display import shortened
from memshare.index.turns import Step, Turn, Turns, Visit
from memshare.store.memories import BY_LLM
from memshare.store.summaries import Summary
from memshare.text import similarity
from memshare.work import excerpts, questions

_TURNS_AT_EACH_END = 12
_TURNS_WITH_OPEN_ITEMS = 4  # What a reply called open further back has most often been dealt with.
_TURNS_WITH_A_CONCLUSION = 3
_FULL_REPLY_BYTES = 80
_ON_TOPIC = 0.5
_TASK = re.compile(r"\[([ x-])\] (#\S+)? ?(.*)")


@dataclass
class Stint:
    session: str
    project: str
    branch: str
    start: float
    end: float
    kind: Literal["work", "question", "script"] = "work"
    goal: str = ""
    pull_request: int = 0
    done: list[str] = field(default_factory=list)
    open: dict[str, float] = field(default_factory=dict)  # Each item, with when it was last called open.
    next: str = ""
    conclusion: str = ""
    concluded_in: str = ""  # The id of the reply that the conclusion is from.
    files: list[str] = field(default_factory=list)
    is_judged: bool = False  # A language model has read it to its end, and wrote what is open.
    sources: tuple[str, ...] = ()  # The other sessions and the commits whose words it has.
    turns: Sequence[Turn] = ()  # The first and last of its work. None are known of a session on another machine.

    @property
    def text(self) -> str:
        return " ".join([self.branch.replace("/", " "), self.goal, *self.done, *self.open, self.conclusion])


def of_visit(turns: Turns, visit: Visit, summary: Summary | None = None) -> Stint | None:
    """Sum up a visit. A language model's summary is preferred, if that has read as far as the last prompt."""
    if not (read := turns.of_visit(visit, _TURNS_AT_EACH_END)):
        return None
    by_hand = [turn for turn in read if not turn.via]
    work = _without_side_questions(by_hand)
    counted, last = work or by_hand or read, read[-1]
    span = read[0].number, last.number, visit.branch
    edits, tasks = (turns.steps(visit.session, kind, *span) for kind in ("edit", "tasks"))
    finished, unfinished = _tasks(tasks)
    concluding = _concluding(counted)
    stint = Stint(
        *visit[:3],
        start=read[0].start,
        end=last.end,
        kind="work" if work else "question" if by_hand else "script",
        goal=_goal(turns, counted),
        pull_request=last.pull_request,
        done=finished,
        open=_called_open(counted) | unfinished,
        next=" ".join(excerpts.notes_for_next_session(counted[-1].prompt)),
        conclusion=excerpts.conclusion(concluding.reply) if concluding else "",
        concluded_in=concluding.reply_message if concluding else "",
        files=list(dict.fromkeys(step.text for step in edits if step.project == visit.project)),
        turns=counted,
    )
    if summary and summary.origin == BY_LLM and counted[-1].start <= summary.time <= last.end:
        told = of_summary(summary)
        stint.goal, stint.done = told.goal or stint.goal, told.done or stint.done
        stint.open, stint.next, stint.is_judged = told.open, told.next, True
    return stint


def of_summary(summary: Summary) -> Stint:
    is_judged = summary.origin == BY_LLM
    return Stint(
        summary.session,
        summary.project,
        summary.branch,
        start=summary.time,
        end=summary.time,
        kind="question" if summary.is_aside else "work",
        goal=summary.goal,
        pull_request=summary.pull_request,
        done=[summary.done] if is_judged and summary.done else [],
        open={summary.open: summary.time} if summary.open else {},
        next=summary.next,
        conclusion="" if is_judged else summary.done,
        is_judged=is_judged,
    )


def is_full(reply: str) -> bool:
    """Return whether a reply says more than "Done" or "Committed" does."""
    return len(reply.encode()) >= _FULL_REPLY_BYTES


def _without_side_questions(turns: Sequence[Turn]) -> list[Turn]:
    """Leave out the turns that only ask, about something that the work before them has not touched."""
    kept: list[Turn] = []
    for turn in turns:
        if excerpts.only_asks(turn):
            earlier = " ".join(f"{each.prompt[:500]} {each.reply}" for each in kept[-3:])
            has_subject = bool(similarity.term_set(turn.prompt[:500]))
            is_aside = has_subject and similarity.coverage(earlier, turn.prompt[:500]) < _ON_TOPIC
            opens_a_discussion = turn is turns[0] and len(turns) > 2
            # The reply to a question about the work only repeats the record.
            if questions.parse(turn.prompt) or (is_aside and not opens_a_discussion):
                continue
        kept.append(turn)
    return kept if len(kept) > 2 or not all(map(excerpts.only_asks, kept)) else []


def _goal(turns: Turns, counted: Sequence[Turn]) -> str:
    """Return the last plan's title, or else the first request. Work is often begun before its branch is made."""
    plans = [turn for turn in reversed(counted) if turn.plan]
    earlier = [turn for turn in turns.following(counted[0].session, 0, 3) if turn.number < counted[0].number]
    own = (turn for turn in earlier if turn.project == counted[0].project and not turn.via)
    return next(filter(None, map(excerpts.goal, [*plans, *counted, *own])), "")


def _concluding(turns: Sequence[Turn]) -> Turn | None:
    """Return the turn with the last reply. One that only acknowledges gives way to a report of work just before it."""
    answered = [turn for turn in turns if turn.reply][-_TURNS_WITH_A_CONCLUSION:]
    reports = [turn for turn in answered if is_full(turn.reply) and (turn.has_changes or turn is answered[-1])]
    return (reports or answered)[-1] if answered else None


def _called_open(turns: Sequence[Turn]) -> dict[str, float]:
    """Return what the last replies called open, the latest first, and a last request that got no answer."""
    last = turns[-1]
    is_unanswered = len(turns) > 1 and last.start == last.end and not (last.reply or excerpts.only_asks(last))
    found = {goal: last.end} if is_unanswered and (goal := excerpts.goal(last)) else {}
    for turn in reversed(turns[-_TURNS_WITH_OPEN_ITEMS:]):
        found |= {item: turn.end for item in excerpts.open_items(turn.reply) if item not in found}
    return found


def _tasks(steps: Sequence[Step]) -> tuple[list[str], dict[str, float]]:
    """Follow the agent's own list. Return the ticked tasks, and the others with when each was last listed."""
    tasks: dict[str, tuple[str, str, float]] = {}
    for step in steps:
        lines = _TASK.findall(step.text)
        if not any(id for _, id, _ in lines):  # A whole list, which replaces the one before it.
            tasks = {key: task for key, task in tasks.items() if task[0] == "x"}
        for mark, id, text in lines:
            tasks[id or text] = mark, text or tasks.get(id, ("", ""))[1], step.time
    named = [(mark, shortened(text, excerpts.LONGEST_ITEM), time) for mark, text, time in tasks.values() if text]
    return [text for mark, text, _ in named if mark == "x"], {text: time for mark, text, time in named if mark == " "}
