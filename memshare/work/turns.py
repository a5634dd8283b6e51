"""Group a session's steps into turns, and tell work from a question on the side."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from memshare.capture import authors
from memshare.display import shortened
from memshare.index.steps import Step
from memshare.text import statements
from memshare.text.steering import only_steers
from memshare.text.terms import simplified
from memshare.work import questions, shell

_LONGEST_GOAL = 200
_ASKS = re.compile(
    r"(?:(?:quick|side|unrelated|random|off.topic)\b[^:,.]{0,20}[:,.]|btw\b|by the way|what|how|why"
    r"|when|where|which|who"
    r"|is|are|does|explain|tell me|remind me|translate|define|give me an?)\b|[^\n]*[?？]\s*$|请问|顺便问"
    r"|解释|.*(?:是什么|吗)",
    re.IGNORECASE,
)
_REQUESTS = re.compile(r"(?:can|could|would|will) (?:you|we) (?!tell|explain|remind)", re.IGNORECASE)
# Such a prompt takes up earlier work, and does not say what that is.
_RESUMES = re.compile(
    r"(?:(?:ok|yes|yeah)\W+|let'?s |please )*(?:carry on|continue|resume|pick up|keep going|finish"
    r"|do (?:this|that|it))\b|继续|接着",
    re.I,
)
_PLAN_TITLE = re.compile(r"^#+ +(?:Plan: *)?(.+)", re.MULTILINE)


@dataclass
class Turn:
    """A prompt and all that followed it."""

    steps: list[Step] = field(default_factory=list)
    branch: str = ""  # The one that it ended on.
    is_scripted: bool = False

    @property
    def prompt(self) -> str:
        return self.steps[0].text if self.steps[0].kind in ("user", "plan") else ""

    @property
    def last_reply(self) -> Step | None:
        """The assistant's last words, unless it went on to use a tool and never summed up."""
        last = next((step for step in reversed(self.steps) if step.kind not in ("pr", "tasks")), self.steps[-1])
        is_reply = last.kind == "assistant" and not last.via and not last.text.rstrip().endswith((":", "："))
        return last if is_reply else None

    @property
    def reply(self) -> str:
        return self.last_reply.text if self.last_reply else ""

    @property
    def end(self) -> float:
        return self.steps[-1].time

    @property
    def commits(self) -> list[str]:
        succeeded = [step.text for step in self.of_kind("command") if step.outcome in ("ok", "unknown")]
        return list(filter(None, map(shell.commit_subject, succeeded)))

    @property
    def changes_something(self) -> bool:
        return bool(self.commits) or any(step.kind in ("edit", "plan", "tasks", "pr") for step in self.steps)

    @property
    def only_asks(self) -> bool:
        text = simplified(self.prompt.strip())
        is_question = questions.parse(text) or (_ASKS.match(text) and not _REQUESTS.match(text))
        return bool(is_question) and not self.changes_something

    @property
    def goal(self) -> str:
        """What the turn sets out to do. It is empty if the prompt only steers."""
        text = next((step.text for step in self.of_kind("plan")), self.prompt)
        if title := _PLAN_TITLE.search(text[:200]):
            text = title[1]
        text = " ".join(text.strip().partition("```")[0][: 2 * _LONGEST_GOAL].split())
        return (
            "" if only_steers(text) or _RESUMES.match(text) or questions.parse(text) else shortened(text, _LONGEST_GOAL)
        )

    def of_kind(self, kind: str) -> list[Step]:
        return [step for step in self.steps if step.kind == kind]


def split(steps: Sequence[Step]) -> list[Turn]:
    scripted = authors.scripted(steps)
    turns: list[Turn] = []
    for step in steps:
        if step.kind == "user" or not turns:
            turns.append(Turn(branch=turns[-1].branch if turns else "", is_scripted=step in scripted))
        turns[-1].steps.append(step)
        turns[-1].branch = step.branch or turns[-1].branch
    return turns


def without_side_questions(turns: Sequence[Turn]) -> list[Turn]:
    """Leave out the turns that only ask, about something that the work before them has not touched."""
    kept: list[Turn] = []
    for number, turn in enumerate(turns):
        if turn.only_asks and questions.parse(turn.prompt):  # Its reply only repeats the record.
            continue
        asked = statements.subject(turn.prompt[:500]) if turn.only_asks else None
        earlier = " ".join(f"{each.prompt[:500]} {each.reply}" for each in kept[-3:]) if asked else ""
        is_on_topic = asked is None or 2 * len(asked & statements.subject(earlier)) >= len(asked)
        # A question that opens a longer session is what the session is about.
        if is_on_topic or (number == 0 and len(turns) > 2):
            kept.append(turn)
    return kept if any(not turn.only_asks for turn in kept) or len(kept) > 2 else []
