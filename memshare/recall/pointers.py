"""Point to the discussion that a passage is from, so that the agent can read it whole."""

from memshare.display import shortened
from memshare.index.catalog import Passage
from memshare.recall import lines
from memshare.recall.pack import Line
from memshare.recall.situation import Situation
from memshare.text import similarity
from memshare.work import excerpts

HEADING = "Earlier discussions that may have settled this. Read them with `show` before you decide:"
_LONGEST_OPENING, _LONGEST_BRANCH = 110, 40
_TURNS_SEARCHED = 8


def to(situation: Situation, row: Passage) -> Line:
    """Say when and on which branch a passage was discussed, and how that began."""
    branch = f" on {shortened(row.branch, _LONGEST_BRANCH)}" if row.branch not in ("", "HEAD") else ""
    text = f"It began: “{request}”" if (request := opening(situation, row)) else ""
    labelled = lines.labelled(situation, row, f"discussion{branch}", situation.agent_of(row.session), text)
    return Line(row.id, labelled.rstrip(), HEADING, lines.order_of(row), sources=(row.session,))


def opening(situation: Situation, row: Passage) -> str:
    """Return the request that a passage goes back to: of the last few, the one that has most words in common."""
    turns = situation.catalog.turns.up_to(row.session, row.turn, _TURNS_SEARCHED)
    goals = [goal for turn in turns if turn.project == row.project and (goal := excerpts.goal(turn))]
    return shortened(max(goals, key=lambda goal: similarity.coverage(goal, row.text), default=""), _LONGEST_OPENING)
