"""Put the record of work into the lines that an agent is given."""

import time
from collections.abc import Sequence
from datetime import date

from memshare.display import count, shortened
from memshare.index.catalog import Catalog, Passage
from memshare.recall.render import escape
from memshare.recall.situation import Situation
from memshare.text import statements
from memshare.work.fixes import LONGEST_FIX, Fix
from memshare.work.record import SHARED_BRANCHES, Parallel
from memshare.work.stints import Stint

_RECENT_SECONDS = 30 * 86400
_LONGEST_LIST = 320
_LONGEST_BRANCH = 80
_PASSAGES_COMPARED = 200


def current_state(situation: Situation) -> Stint | None:
    """Return where the work on the current branch stands. If none was done on it, return the latest work."""
    record, branch = situation.record, situation.branch
    state = record.state(branch) if branch else None
    if state and branch not in SHARED_BRANCHES:
        return state
    state = state or record.state(None)
    return state if state and state.end > record.last_activity(situation.session) - _RECENT_SECONDS else None


def of_state(situation: Situation, state: Stint) -> list[str]:
    day, current_branch = f"{date.fromtimestamp(state.end)}{in_agent(situation, state.session)}", situation.branch
    if state.branch in ("", "HEAD", current_branch) or not current_branch:
        heading = f"Where the work{_place(state)} stands, as of {day}:\n"
    else:
        heading = f"Where the work{_place(state)}, which is not checked out here, stood on {day}:\n"
    parts = {
        "goal": state.goal,
        "done": _latest(state.done),
        "open": shortened(_joined(state.open), _LONGEST_LIST),
        "next": state.next,
        "last conclusion": state.conclusion,
    }
    lines = [f"- {name}: {escape(text)}\n" for name, text in parts.items() if text]
    return [heading, *lines] if lines else []


def of_stint(situation: Situation, stint: Stint) -> str:
    parts = {"goal": stint.goal, "done": _latest(stint.done) or stint.conclusion, "open": _joined(stint.open)}
    text = " | ".join(f"{name}: {shortened(text, _LONGEST_LIST)}" for name, text in parts.items() if text)
    return f"- {date.fromtimestamp(stint.end)}{_place(stint)}{in_agent(situation, stint.session)}. {escape(text)}\n"


def of_parallel(situation: Situation, other: Parallel) -> str:
    minutes = count(max(1, round((time.time() - other.time) / 60)), "minute")
    place = f" on branch {_branch(other.branch)}" if other.branch else " here"
    edited = f" It has edited {escape(', '.join(other.files[:3]))} too." if other.files else ""
    goal = f" Its goal: {escape(other.goal)}" if other.goal else ""
    session = f"Another session{in_agent(situation, other.session)}"
    return f"- {session} was at work{place} {minutes} ago, and may be running in parallel.{edited}{goal}\n"


def of_fix(fix: Fix, how_it_failed: str) -> str:
    then = f"it worked after {command(fix.worked)}" if fix.is_remedy else f"{command(fix.worked)} worked instead"
    return f"- {command(shortened(fix.failed, LONGEST_FIX))} {how_it_failed}, and {then}.\n"


def in_agent(situation: Situation, session: str) -> str:
    """Return the words that say in which agent a session was held, unless it is the one that asks."""
    return f" in {agent}" if (agent := situation.agent_of(session)) else ""


def command(line: str) -> str:
    return f"`{escape(line)}`"


def passages_told(catalog: Catalog, session: str, lines: Sequence[str]) -> list[Passage]:
    """Return the passages of a session that say no more than one of these lines."""
    passages = catalog.last_of_session(session, _PASSAGES_COMPARED)
    return [each for each in passages if any(statements.says_all_of(line, each.text) for line in lines)]


def _place(stint: Stint) -> str:
    branch = f" on branch {_branch(stint.branch)}" if stint.branch not in ("", "HEAD") else ""
    return branch + (f" (PR #{stint.pull_request})" if stint.pull_request else "")


def _branch(name: str) -> str:
    return escape(shortened(name, _LONGEST_BRANCH))


def _latest(items: Sequence[str]) -> str:
    """Join as many of the last items as fit."""
    joined = (_joined(items[start:]) for start in range(len(items)))
    return next((text for text in joined if len(text) <= _LONGEST_LIST), shortened("".join(items[-1:]), _LONGEST_LIST))


def _joined(items: Sequence[str]) -> str:
    return "; ".join([*(item.rstrip(".。") for item in items[:-1]), *items[-1:]])
