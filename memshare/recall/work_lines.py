"""Put the record of work into the lines that an agent is given."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import groupby

from memshare.display import count, shortened
from memshare.index.turns import Step
from memshare.recall.pack import Line
from memshare.recall.render import escape, project_name
from memshare.recall.situation import Situation
from memshare.text import similarity
from memshare.work import commands, git, history
from memshare.work.fixes import Fix
from memshare.work.record import Movement, Parallel
from memshare.work.stints import Stint

RECENT_SECONDS = 30 * 86400
BRANCHES_READ = 20
_LONGEST_LIST = 320
_LONGEST_NAME = 80


def current_state(situation: Situation) -> Stint | None:
    """Return where the work on the current branch stands. If none was done on it, return the latest open work."""
    record, branch = situation.record, situation.branch
    state = record.state(branch)
    if (below := record.last_work_below()) and not (state and state.end > below.end):
        return below
    if state and not record.is_shared(branch):
        return state
    since = record.last_activity(situation.session) - RECENT_SECONDS
    if state and state.end > since:
        return state
    # A new branch most often goes on from the last work on the shared one, whether that left anything open or not.
    last, end = next(iter(record.branches().items()), ("", 0))
    state = record.state(last) if end > since and record.is_shared(last) else None
    return state or next(record.open_work(since, BRANCHES_READ), None)


def of_state(situation: Situation, state: Stint) -> list[Line]:
    record = situation.record.of_project(state.project)
    day, fate = f"{date.fromtimestamp(state.end)}{_in_agent(situation, state.session)}", record.fate(state)
    work = "work" if record is situation.record else f"work in {project_name(state.project)}"
    sources, parts = (state.session, *state.sources), {"goal": state.goal, "done": _latest(state.done)}
    if fate != "open" and not (fate == "deleted" and state.branch == situation.branch):
        heading = f"The {work}{_place(state)} was last touched on {day}. That branch has since been {fate}:"
    else:
        is_here = state.branch in ("", "HEAD", situation.branch) or not situation.branch
        heading = f"Where the {work}{_place(state)}"
        place = f"checked out in {escape(tree)}" if (tree := record.worktree(state.branch)) else "not checked out here"
        heading += f" stands, as of {day}:" if is_here else f", which is {place}, stood on {day}:"
        movements = list(record.movements(state))
        sources += tuple(row.session for each in movements for row in each.last)
        parts |= {"open": _open(state), "next": state.next, "last conclusion": state.conclusion}
        parts["since then"] = " ".join(map(_movement, movements))
    lines = {
        name: Line(f"{name} of {state.session}@{state.end}", f"- {name}: {escape(text)}", heading, sources=sources)
        for name, text in parts.items()
        if text
    }
    if conclusion := lines.get("last conclusion"):  # It stands for the passage that it quotes, so that is not repeated.
        rows = situation.catalog.of_messages([state.concluded_in])
        quoted = next((row.id for row in rows if similarity.says_all_of(state.conclusion, row.text)), conclusion.id)
        lines["last conclusion"] = replace(conclusion, id=quoted, words=state.conclusion)
    return list(lines.values())


def of_open_work(situation: Situation, states: Sequence[Stint], heading: str) -> Iterator[Line]:
    for state in states:
        worktree = situation.record.worktree(state.branch)
        place = f" in {worktree}" if worktree and worktree != str(situation.top) else ""
        yield _in_brief(situation, state, heading, place, {"goal": state.goal, "open": _open(state) or state.next})


def of_stint(situation: Situation, stint: Stint, heading: str) -> Line:
    parts = {"goal": stint.goal, "done": _latest(stint.done) or stint.conclusion, "open": _joined(list(stint.open))}
    return _in_brief(situation, stint, heading, "", parts)


def of_parallel(situation: Situation, other: Parallel, names_goal: bool = True) -> Line:
    stint = other.stint
    minutes = count(max(1, round((time.time() - stint.end) / 60)), "minute")
    text = f"- Another session{_in_agent(situation, stint.session)} was at work{_place(stint) or ' here'} {minutes} ago"
    text += ", and may be running in parallel."
    text += f" It has edited {escape(', '.join(other.files[:3]))} too." if other.files else ""
    text += f" Its goal: {escape(stint.goal)}" if stint.goal and names_goal else ""
    return Line(f"{'files' if other.files else 'branch'} of {stint.session}", text, sources=(stint.session,))


def of_fix(situation: Situation, fix: Fix, how: str) -> Iterator[Line]:
    """Yield the line for a fix, unless one of its commands cannot be shown as it ran."""
    failed, *worked = (command(situation, step) for step in (fix.failed, *fix.worked))
    if all(worked):
        then = f"it worked after {', then '.join(worked)}" if fix.is_remedy else f"{worked[0]} worked instead"
        day = f"{date.fromtimestamp(fix.failed.time)}{_in_agent(situation, fix.failed.session)}"
        text = f"- {failed or 'A command'} failed {how} on {day}, and {then}."
        yield Line(f"fix {commands.digest(fix.key)}", text, sources=(fix.failed.session,))


def command(situation: Situation, step: Step) -> str:
    """Return a command exactly as it ran, with the folder that it started in, or "" if a line cannot hold it."""
    folder = commands.folder(situation.project, step)
    quoted = f"`` {step.text} ``" if "`" in step.text else f"`{step.text}`"
    # The top is named too, since the agent's shell may be anywhere.
    text = quoted + (" (at the project's top)" if folder == "." else f" (in {folder}/)" if folder else "")
    return text if commands.is_whole(step) and escape(text) == text and "``" not in step.text else ""


def _in_brief(situation: Situation, stint: Stint, heading: str, place: str, parts: dict[str, str]) -> Line:
    said = " | ".join(f"{name}: {shortened(text, _LONGEST_LIST)}" for name, text in parts.items() if text)
    when = f"{date.fromtimestamp(stint.end)}{_place(stint)}{escape(place)}{_in_agent(situation, stint.session)}"
    id = f"{stint.session}@{stint.end} on {commands.digest(stint.branch)}"
    return Line(id, f"- {when}. {escape(said)}".rstrip(), heading, sources=(stint.session, *stint.sources))


def _open(state: Stint) -> str:
    """List the open items. Unless a model has judged them, they are only what was said, so each has its date."""
    if state.is_judged and len(state.open) < 2:
        return _joined(list(state.open))
    groups, room = [], _LONGEST_LIST
    latest_first = sorted(state.open, key=lambda item: -state.open[item])
    for day, items in groupby(latest_first, lambda item: date.fromtimestamp(state.open[item])):
        if room > 0:
            groups.append(f"{shortened(_joined(list(items)), room + 40)} (so said on {day})")
            room -= len(groups[-1])
    return "; ".join(reversed(groups))


def _movement(moved: Movement) -> str:
    text = "at least " * (moved.commits == git.MOST_COMMITS)
    text += f"{count(moved.commits, 'commit')} landed on {shortened(moved.branch, _LONGEST_NAME)}"
    text += f", {moved.touching:,} of them in the files of this work" if moved.touching else ""
    named = [
        f"“{shortened(history.subject(row), _LONGEST_NAME)}” by {shortened(row.speaker, _LONGEST_NAME)}"
        for row in moved.last
    ]
    return f"{text}, lastly {' and '.join(named)}." if named else f"{text}."


def _in_agent(situation: Situation, session: str) -> str:
    return f" in {agent}" if (agent := situation.agent_of(session)) else ""


def _place(stint: Stint) -> str:
    branch = f" on branch {escape(shortened(stint.branch, _LONGEST_NAME))}" if stint.branch not in ("", "HEAD") else ""
    return branch + (f" (PR #{stint.pull_request})" if stint.pull_request else "")


def _latest(items: Sequence[str]) -> str:
    """Join as many of the last items as fit."""
    joined = (_joined(items[start:]) for start in range(max(0, len(items) - 12), len(items)))
    return next((text for text in joined if len(text) <= _LONGEST_LIST), shortened("".join(items[-1:]), _LONGEST_LIST))


def _joined(items: Sequence[str]) -> str:
    return "; ".join([*(item.rstrip(".。") for item in items[:-1]), *items[-1:]])
