"""Answer the prompts that ask about the work itself: where it stands, what was done when, and how to run something."""

import re
from collections.abc import Sequence
from datetime import date, timedelta
from itertools import islice
from typing import NamedTuple

from memshare.index.catalog import PASSAGE
from memshare.recall import search, work_lines
from memshare.recall.pack import Line
from memshare.recall.query import Query
from memshare.recall.situation import Situation
from memshare.text import cues, similarity
from memshare.work import commands, questions, record, when
from memshare.work.questions import Question

_MOST_STINTS = 8
_LONGEST_QUESTION = 160
_TURNS_MATCHED, _MOST_COMMANDS = 10, 2
_NEAR = 2.0  # The margin at which a passage counts as a full match by meaning alone.


class Answer(NamedTuple):
    lines: Sequence[Line] = ()
    is_whole: bool = False  # No passage would add to it.


def to_prompt(situation: Situation, prompt: str) -> Answer:
    if question := questions.parse(prompt):
        branch = _named_branch(situation, prompt)
        lines = _days(situation, question, branch) if question.day else _state(situation, question, branch)
        return Answer(lines, bool(lines) and bool(branch or not question.subject))
    if len(prompt) <= _LONGEST_QUESTION and cues.HOW_TO_RUN.search(prompt) and situation.uses_commands:
        task = cues.THIS_PROJECT.remove_from(cues.HOW_TO_RUN.remove_from(prompt)).replace("command", " ")
        lines = _commands(situation, task)
        return Answer(lines, bool(lines))
    return Answer()


def _named_branch(situation: Situation, prompt: str) -> str:
    words = {word.strip("`'\".,?!:()") for word in re.findall(r"[!-~]+", prompt)}
    return max(words & situation.record.branches().keys(), key=len, default="")


def _state(situation: Situation, question: Question, branch: str) -> list[Line]:
    work = situation.record
    if question.is_about_every_branch:
        unmerged = islice(work.open_work(most_branches=work_lines.BRANCHES_READ), _MOST_STINTS)
        return list(work_lines.of_open_work(situation, list(unmerged), "Open work, by branch:"))
    if question.pull_request:
        state = work.state_of_pull_request(question.pull_request)
    elif branch:
        state = work.state(branch)
    elif question.subject:
        state = work.state_of_subject(question.subject)
    else:
        state = work_lines.current_state(situation)
    return work_lines.of_state(situation, state) if state else []


def _days(situation: Situation, question: Question, branch: str) -> list[Line]:
    stints = situation.record.timeline(_period(situation, question.day), branch or None)
    work = [stint for stint in stints if stint.kind == "work" and stint.session != situation.session]
    work = [stint for stint in work if branch or not question.subject or record.is_about(stint, question.subject)]
    return [work_lines.of_stint(situation, stint, "What was done:") for stint in work[-_MOST_STINTS:]]


def _period(situation: Situation, day: str) -> when.Period:
    """Return the days that are asked about. After a weekend or a holiday, "yesterday" is the last day of work."""
    last_activity = situation.record.last_activity(before=when.of_day(date.today()).start)
    if day == "1w":
        return when.Period(when.of_day(date.fromtimestamp(last_activity) - timedelta(6)).start)
    words = day if day in ("today", "yesterday") else f"last {day}"
    return when.period(words, words, last_activity)


def _commands(situation: Situation, task: str) -> list[Line]:
    """Return the commands that worked in the turns which were about the task, or that name it themselves."""
    matches: dict[tuple[str, int], float] = {}
    for each in search.for_prompt(situation, Query.of(task), [PASSAGE]).candidates:
        if each.row.project in situation.project.ids:
            match = max(similarity.coverage(each.row.text, task), min(1, (each.margin or 0) / _NEAR))
            matches[each.row.session, each.row.turn] = max(match, matches.get((each.row.session, each.row.turn), 0))
    best = dict(sorted(matches.items(), key=lambda each: -each[1])[:_TURNS_MATCHED])
    steps = commands.for_task(situation.catalog.turns, situation.project.ids, task, best)
    shown = ((step, text) for step in steps if (text := work_lines.command(situation, step)))
    return [
        Line(
            f"ran {step.message}",
            f"- This worked here on {date.fromtimestamp(step.time)}: {text}",
            sources=(step.session,),
        )
        for step, text in islice(shown, _MOST_COMMANDS)
    ]
