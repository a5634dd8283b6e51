"""A project's record of work: where each branch stands, what happened when, and who else is at work."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence, Set
from dataclasses import replace
from datetime import date
from functools import cache, cached_property
from itertools import chain, groupby, islice
from pathlib import PurePath
from typing import NamedTuple

from memshare.index.steps import Step, Visit
from memshare.storage import Storage
from memshare.store import clock, summaries
from memshare.store.memories import BY_LLM, BY_USER, Memory
from memshare.store.summaries import Summary
from memshare.text import statements
from memshare.work import replies, stints, turns
from memshare.work.stints import Stint
from memshare.work.when import Period

_MOST_SESSIONS_READ = 40
_STINTS_OF_A_STATE = 4
SHARED_BRANCHES = ("", "HEAD", "main", "master", "trunk", "develop")  # Their sessions need have nothing in common.
_PARALLEL_SECONDS = 1800
_MOST_STEPS = 500


class Parallel(NamedTuple):
    session: str
    branch: str
    time: float  # When it last did something.
    goal: str
    files: list[str]  # Those that both have edited.


class Record:
    """For one request. It reads the steps of this machine's sessions, and the summaries of the others'."""

    def __init__(self, storage: Storage, projects: Sequence[str]) -> None:
        self._memories, self._database, self._steps = storage.memories, storage.database, storage.catalog.steps
        self._projects = projects
        self._turns_of = cache(lambda session: turns.split(self._steps.of_session(session, projects)))

    def last_activity(self, but_for: str = "", before: float = math.inf) -> float:
        """Return when work was last done, or 0. The session that asks can be left out."""
        before = min(before, time.time() + 1)
        elsewhere = summaries.last_time(self._database, self._projects, before, but_for)
        return max(self._steps.last_time(self._projects, before, but_for), elsewhere)

    def state(self, branch: str | None) -> Stint | None:
        """Return where the work on a branch stands, or on the one that was last worked on."""
        recent: list[Stint] = []
        for stint in self._stints(branch):
            if branch is None and stint.is_work and stint.is_informative:
                return self.state(stint.branch)
            recent.append(stint)
            if sum(each.is_work and each.is_informative for each in recent) == _STINTS_OF_A_STATE:
                break
        # A question may be all that there is, but a script's run is never where the work stands.
        informative = [stint for stint in recent if stint.is_informative]
        work = [each for each in informative if each.is_work] or [each for each in informative if each.is_aside][:1]
        return _merged(list(map(self._without_outdated, work)), recent) if work else None

    def recent_work(self, branch: str) -> list[Stint]:
        """Return the last stints of work on a branch, the latest first."""
        return list(islice((stint for stint in self._stints(branch) if stint.is_work), _STINTS_OF_A_STATE))

    def is_outdated(self, text: str, said: float) -> bool:
        """Tell whether a text touches on a memory that was retired after it was said."""
        retired = (memory.text for memory in self._retired if memory.until > said)
        return any(statements.touches(statements.subject(text), each) for each in retired)

    def state_of_pull_request(self, number: int) -> Stint | None:
        linked = [step for step in self._steps.latest(self._projects, "pr", -1) if step.text == str(number)]
        here = (stint for step in linked[:1] for stint in self._of_session(step.session))
        others = map(_of_summary, summaries.of_projects(self._database, self._projects))
        state = self._state_around(stint for stint in chain(here, others) if stint.pull_request == number)
        return state or self._state_around(each for each in self._stints(None) if each.is_about({str(number)}))

    def state_of_subject(self, subject: Set[str]) -> Stint | None:
        return self._state_around(stint for stint in self._stints(None) if stint.is_work and stint.is_about(subject))

    def branches(self) -> set[str]:
        return {visit.branch for visit in self._steps.visits(self._projects)} - {""}

    def activity(self) -> list[tuple[str, str, float]]:
        """Return the session, branch and time of each start and end of work, here or on another machine."""
        visits = self._steps.visits(self._projects)
        here = [(visit.session, visit.branch, moment) for visit in visits for moment in (visit.start, visit.end)]
        return here + [(summary.session, summary.branch, summary.time) for summary in self._elsewhere(visits)]

    def timeline(self, period: Period, branch: str | None = None) -> list[Stint]:
        """Return a stint for each session, branch and day, oldest first."""
        visits = self._steps.visits(self._projects)
        found: list[Stint] = []
        for session in {visit.session for visit in visits if visit.end >= period.start and visit.start < period.end}:
            inside = [turn for turn in self._turns_of(session) if any(period.holds(step.time) for step in turn.steps)]
            for _, of_day in groupby(inside, lambda turn: date.fromtimestamp(turn.end)):
                found += map(self._with_summary, stints.of_session(list(of_day)))
        found += [_of_summary(summary) for summary in self._elsewhere(visits) if period.holds(summary.time)]
        return sorted((stint for stint in found if branch in (None, stint.branch)), key=lambda stint: stint.start)

    def on_same_branch(self, session: str, ended: Collection[str], branch: str) -> list[Parallel]:
        """Return the other sessions that have just been at work on the branch, the latest first."""
        others = {step.session for step in self._just_now("user")} - {session, *ended}
        found = [self._of_session(other)[-1] for other in others]
        return _parallels([(stint, []) for stint in found if stint.branch == branch and stint.is_work])

    def on_same_files(self, session: str, ended: Collection[str]) -> list[Parallel]:
        """Return the other sessions that have just edited files that this one has, the latest first."""
        edited = defaultdict(set)
        for step in self._just_now("edit"):
            edited[step.session].add(_tail(step.text))
        shared = {other: edited[session] & edited[other] for other in edited.keys() - {session, *ended}}
        return _parallels([(self._of_session(other)[-1], sorted(files)) for other, files in shared.items() if files])

    def _just_now(self, kind: str) -> list[Step]:
        return self._steps.latest(self._projects, kind, _MOST_STEPS, time.time() - _PARALLEL_SECONDS)

    def _elsewhere(self, visits: Sequence[Visit]) -> list[Summary]:
        """Return the summaries of the sessions that made none of these visits, and so are another machine's."""
        here = {visit.session for visit in visits}
        return [each for each in summaries.of_projects(self._database, self._projects) if each.session not in here]

    def _state_around(self, found: Iterator[Stint]) -> Stint | None:
        """Return the state of the first stint's branch or, if that branch is for all kinds of work, the stint."""
        if not (stint := next(found, None)):
            return None
        return self._without_outdated(stint) if stint.branch in SHARED_BRANCHES else self.state(stint.branch)

    def _without_outdated(self, stint: Stint) -> Stint:
        def current(text: str, said: float) -> str:
            return "" if self.is_outdated(text, said) else text

        return replace(
            stint,
            goal=current(stint.goal, stint.start),
            done=[text for text in stint.done if current(text, stint.end)],
            open=[text for text in stint.open if current(text, stint.end)],
            next=current(stint.next, stint.end),
            conclusion=current(stint.conclusion, stint.end),
        )

    @cached_property
    def _retired(self) -> list[Memory]:
        own = [memory for memory in self._memories.in_view(self._projects) if not memory.is_mirror]
        edited = self._memories.before_edits([memory for memory in own if memory.origin == BY_USER])
        return [*(memory for memory in own if memory.until), *edited]

    def _stints(self, branch: str | None) -> Iterator[Stint]:
        """Yield the stints on a branch, or on all, the latest first."""
        visits = self._steps.visits(self._projects)
        others = {summary.session: summary for summary in self._elsewhere(visits)}
        ends = [(each.end, each.session, each.branch) for each in visits]
        ends += [(each.time, each.session, each.branch) for each in others.values()]
        ends.sort(key=lambda each: clock.order(each[0]), reverse=True)
        for _, session, name in islice((each for each in ends if branch in (None, each[2])), _MOST_SESSIONS_READ):
            found = [_of_summary(others[session])] if session in others else self._of_session(session)
            yield from (stint for stint in reversed(found) if stint.branch == name)

    def _of_session(self, session: str) -> list[Stint]:
        return list(map(self._with_summary, stints.of_session(self._turns_of(session))))

    def _with_summary(self, stint: Stint) -> Stint:
        """Prefer an LLM's account, if it has read as far as the stint's last prompt."""
        summary = summaries.get(self._database, stint.session, stint.project)
        if not summary or summary.origin != BY_LLM or not stint.turns[-1].steps[0].time <= summary.time <= stint.end:
            return stint
        told = _of_summary(summary)
        return replace(
            stint, goal=told.goal or stint.goal, done=told.done or stint.done, open=told.open, next=told.next
        )


def _of_summary(summary: Summary) -> Stint:
    stint = Stint(summary.session, summary.project, summary.branch, summary.time, summary.time, summary.goal)
    stint.pull_request, stint.is_aside = summary.pull_request or None, bool(summary.is_aside)
    stint.open, stint.next = [summary.open] if summary.open else [], summary.next
    if summary.origin == BY_LLM:
        return replace(stint, done=[summary.done] if summary.done else [])
    return replace(stint, conclusion=summary.done)


def _merged(work: Sequence[Stint], everything: Sequence[Stint]) -> Stint:
    """Add to the latest stint what the earlier ones on its branch did and left open. Both lists are latest first."""
    state = replace(work[0], open=[])
    is_one_task = state.branch not in SHARED_BRANCHES
    for stint in work:
        later = [each for each in everything if each.end > stint.end]
        for item in stint.open:
            is_known = any(replies.covers(known, item) for known in state.open if known not in stint.open)
            if not is_known and not any(each.finishes(item) for each in later):
                state.open.append(item)
        if stint is not work[0] and (is_one_task or not state.goal):
            state.goal = stint.goal or state.goal
            state.done = list(dict.fromkeys([*stint.done, *state.done]))
            state.pull_request = state.pull_request or stint.pull_request
    return state


def _parallels(found: Sequence[tuple[Stint, list[str]]]) -> list[Parallel]:
    parallels = [Parallel(stint.session, stint.branch, stint.end, stint.goal, files) for stint, files in found]
    return sorted(parallels, key=lambda each: -each.time)


def _tail(path: str) -> str:
    """Return a file's folder and name, which are the same in every worktree."""
    return "/".join(PurePath(path).parts[-2:])
