"""Sum up what one session did on one branch: its goal, what is done and open, and its last conclusion."""

import re
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, field
from itertools import groupby

from memshare.display import shortened
from memshare.index.steps import Step
from memshare.text import statements
from memshare.work import replies
from memshare.work.turns import Turn, without_side_questions

_SHORTEST_CONCLUSION_BYTES = 80
_ACKNOWLEDGEMENT_BYTES = 24
_REPLIES_OF_A_CONCLUSION = 3
_TURNS_THAT_COUNT = 4  # What a reply called open further back has most often been dealt with in other words.
_TASK = re.compile(r"\[([ x-])\] (#\S+)? ?(.*)")


@dataclass
class Stint:
    session: str
    project: str
    branch: str
    start: float
    end: float
    goal: str = ""
    pull_request: int | None = None
    done: list[str] = field(default_factory=list)
    open: list[str] = field(default_factory=list)
    next: str = ""
    conclusion: str = ""
    files: list[str] = field(default_factory=list)
    is_scripted: bool = False
    is_aside: bool = False  # It only asked a question or two.
    turns: Sequence[Turn] = ()  # None are known of a session on another machine.

    @property
    def is_work(self) -> bool:
        return not (self.is_scripted or self.is_aside)

    @property
    def is_informative(self) -> bool:
        """Tell whether it says more than a prompt and "Done" do. An answer to a question must be a full one."""
        shortest = _SHORTEST_CONCLUSION_BYTES if self.is_aside else _ACKNOWLEDGEMENT_BYTES
        return bool(self.done or self.files or self.open or self.next) or len(self.conclusion.encode()) >= shortest

    @property
    def full_replies(self) -> list[Step]:
        """The replies of its work that say more than "Done" or "Committed", oldest first."""
        counted = without_side_questions(self.turns) or self.turns
        found = [step for turn in counted if (step := turn.last_reply) and not replies.only_reports_a_commit(step.text)]
        return [step for step in found if len(step.text.encode()) >= _SHORTEST_CONCLUSION_BYTES]

    def is_about(self, subject: Set[str]) -> bool:
        described = " ".join([re.sub(r"\W", " ", self.branch), self.goal, *self.done, *self.open, self.conclusion])
        return 2 * len(subject & statements.subject(described)) > len(subject)

    def finishes(self, item: str) -> bool:
        """Tell whether this stint did what an earlier one had left open."""
        return any(_finishes(turn, item) for turn in self.turns) or any(
            replies.covers(done, item) for done in self.done
        )


def of_session(turns: Sequence[Turn]) -> list[Stint]:
    """Return a session's stints, oldest first."""
    found: list[Stint] = []
    for _, on_branch in groupby(turns, lambda turn: turn.branch):
        stint = summarise(list(on_branch))
        # Work is often begun on one branch, and then committed to a new one.
        if found and found[-1].is_work and not any(turn.of_kind("edit") for turn in stint.turns[:1]):
            stint.goal = found[-1].goal if stint.turns[0].commits or not stint.goal else stint.goal
        found.append(stint)
    return found


def summarise(turns: Sequence[Turn]) -> Stint:
    first, last = turns[0].steps[0], turns[-1]
    by_hand = [turn for turn in turns if not turn.is_scripted]
    work = without_side_questions(by_hand)
    stint = Stint(first.session, first.project, last.branch, first.time, last.end, turns=turns)
    stint.is_scripted, stint.is_aside = not by_hand, bool(by_hand) and not work
    counted = work or by_hand or turns
    goals = [turn.goal for turn in reversed(counted) if turn.of_kind("plan")] + [turn.goal for turn in counted]
    stint.goal = next(filter(None, goals), "")
    stint.pull_request = next((int(step.text) for turn in turns[::-1] for step in turn.of_kind("pr")), None)
    stint.files = _unique(step.text for turn in turns for step in turn.of_kind("edit"))
    finished, unfinished = _tasks(counted)
    stint.done = _unique(subject for turn in counted for subject in turn.commits) or finished
    stint.open = _still_open(counted, unfinished)
    latest = [turn.reply for turn in counted if turn.reply][-_REPLIES_OF_A_CONCLUSION:]
    full = [step.text for step in stint.full_replies if step.text in latest]
    stint.conclusion = replies.conclusion((full or latest)[-1]) if latest else ""
    return stint


def _tasks(turns: Sequence[Turn]) -> tuple[list[str], dict[str, int]]:
    """Follow the agent's own list. Return the finished tasks, and the others with the turn that last listed each."""
    tasks: dict[str, tuple[str, str, int]] = {}
    for number, turn in enumerate(turns):
        for step in turn.of_kind("tasks"):
            lines = _TASK.findall(step.text)
            if not any(id for _, id, _ in lines):  # A whole list, which replaces the one before it.
                tasks = {key: task for key, task in tasks.items() if task[0] == "x"}
            for mark, id, text in lines:
                tasks[id or text] = mark, text or tasks.get(id, ("", ""))[1], number
    named = [(mark, shortened(text, replies.LONGEST_ITEM), number) for mark, text, number in tasks.values() if text]
    return [text for mark, text, _ in named if mark == "x"], {text: n for mark, text, n in named if mark == " "}


def _still_open(turns: Sequence[Turn], tasks: dict[str, int]) -> list[str]:
    items = dict(tasks)
    for number in range(max(0, len(turns) - _TURNS_THAT_COUNT), len(turns)):
        for item in replies.open_items(turns[number].reply):
            items = {known: since for known, since in items.items() if not replies.covers(item, known)} | {item: number}
    found = [item for item, since in items.items() if not any(_finishes(turn, item) for turn in turns[since + 1 :])]
    # Agents often sum up without ticking off the last task.
    found = [item for item in found if item not in tasks or not _finishes(turns[tasks[item]], item)]
    if len(turns) > 1 and len(turns[-1].steps) == 1 and turns[-1].goal and not turns[-1].only_asks:
        found.append(turns[-1].goal)  # It was asked, and never answered.
    return found


def _finishes(turn: Turn, item: str) -> bool:
    is_merged = any("gh pr merge" in step.text and step.outcome == "ok" for step in turn.of_kind("command"))
    is_committed = any(replies.covers(subject, item) for subject in turn.commits)
    return is_merged or is_committed or replies.finishes(turn.reply, item)


def _unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(texts))
