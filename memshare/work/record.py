"""A project's record of work: where each branch stands, what happened when, and who else is at work."""

import math
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from pathlib import Path
from typing import Literal, NamedTuple

from memshare.index.turns import Visit
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.storage import Storage
from memshare.store import folders, links, sessions, summaries
from memshare.store.summaries import Summary
from memshare.text import similarity
from memshare.work import excerpts, git, stints
from memshare.work.git import Commit, Ref, Repository
from memshare.work.stints import Stint
from memshare.work.when import Period

_SESSIONS_READ = 40
_STINTS_OF_A_STATE = 4
_TURNS_READ = 50
_PARALLEL_SECONDS = 1800
_COMMIT_SLACK_SECONDS = 120
_MOST_STEPS = 500

Fate = Literal["open", "merged", "deleted"]


class Parallel(NamedTuple):
    stint: Stint
    files: list[str]  # Those that both sessions have edited.


class Movement(NamedTuple):
    """What has landed on a branch since its last session."""

    branch: str
    commits: list[Commit]
    touching: list[Commit]  # Those that changed the files which that work had edited.


def is_shared(branch: str) -> bool:
    """Return whether a branch is for all kinds of work, and not for one task."""
    return branch in ("", "HEAD", *git.SHARED_BRANCHES)


class Record:
    """Reads this machine's sessions, the summaries of the others', and git. Use it for one request."""

    def __init__(self, storage: Storage, project: Project) -> None:
        self.project, self._storage = project, storage
        self._database, self._turns, self._ids = storage.database, storage.catalog.turns, project.ids
        self._own_commits = cache(lambda repository, ref, since: repository.own_commits(ref, since))

    def last_activity(self, but_for: str = "", before: float = math.inf) -> float:
        """Return when work was last done, or 0. A question is no work, and the session that asks can be left out."""
        before = min(before, time.time() + 1)
        turns = self._turns.ending_before(self._ids, before, but_for, _TURNS_READ)
        work = [turn for turn in turns if not turn.via and not excerpts.only_asks(turn)] or turns
        return max(work[0].end if work else 0, summaries.last_time(self._database, self._ids, before, but_for))

    def state(self, branch: str) -> Stint | None:
        """Return where the work on a branch stands."""
        work, asides = [], []
        for stint in self.stints(branch):
            if stint.kind == "work":
                work.append(stint)
            elif stint.kind == "question" and stints.is_full(stint.conclusion):
                asides.append(stint)
            if len(work) == _STINTS_OF_A_STATE:
                break
        # A question may be all that there is, but a script's run is never where the work stands.
        if not (recent := work or asides[:1]):
            return None
        state = _merged(recent)
        repository, ref = self._find(branch)
        if repository and ref and not is_shared(branch) and (commits := repository.unmerged_commits(ref)):
            return replace(state, done=[commit.subject for commit in commits])
        return self._with_commits(state, state.start)

    def last_work_below(self) -> Stint | None:
        """Return the last work of this project's own sessions in a repository below its folder."""
        found = (
            stint
            for id in links.visited(self._database, self._ids)
            for stint in Record(self._storage, projects.named(self._database, id)).stints()
            if stint.kind == "work" and sessions.project_of(self._database, stint.session) in self._ids
        )
        return max(found, key=lambda stint: stint.end, default=None)

    def fate(self, state: Stint) -> Fate:
        """Return what has become of the work on a branch, by git's account."""
        if is_shared(state.branch) or not any(repository.bases for repository in self._repositories):
            return "open"
        repository, ref = self._find(state.branch)
        if not repository or not ref:  # Another machine's branch may never have been fetched.
            return "deleted" if state.turns else "open"
        has_gone_on = bool(state.files) and state.start > ref.time
        return "merged" if not has_gone_on and repository.is_merged(ref) else "open"

    def worktree(self, branch: str) -> str:
        return ref.worktree if (ref := self._find(branch)[1]) else ""

    def open_work(self, since: float = 0) -> Iterator[Stint]:
        """Yield the state of each unmerged branch, and of each shared one that has open items, the latest first."""
        for branch, end in self.branches().items():
            state = self.state(branch) if end >= since else None
            is_unfinished = state and state.kind == "work" and (not is_shared(branch) or state.open or state.next)
            if state and is_unfinished and self.fate(state) == "open":
                yield state

    def movements(self, state: Stint) -> Iterator[Movement]:
        """Yield what has landed since the last session: on its own branch, and on those that it will be merged into."""
        repository, ref = self._find(state.branch)
        if not repository or not ref:
            return
        names = {base: base.name.rpartition("/")[2] for base in repository.bases}
        files = set(map(self.project.relative, state.files))
        for name in dict.fromkeys([state.branch, *([] if is_shared(state.branch) else names.values())]):
            refs = [ref] * (name == state.branch) + [base for base in names if names[base] == name]
            if name != "HEAD" and (commits := repository.arrivals(refs, state.end)):
                yield Movement(name, commits, [commit for commit in commits if files.intersection(commit.files)])

    def branches(self) -> dict[str, float]:
        """Return when each branch was last worked on, the latest first."""
        ends = summaries.branches(self._database, self._ids)
        ends |= {name: max(end, ends.get(name, 0)) for name, end in self._turns.branches(self._ids).items()}
        return dict(sorted(ends.items(), key=lambda each: -each[1]))

    def state_of_pull_request(self, number: int) -> Stint | None:
        for turn in self._turns.with_pull_request(self._ids, number):
            if stint := self._of_visit(Visit(turn.session, turn.project, turn.branch, turn.start, turn.end)):
                return self._state_around(stint)
        linked = (stint for stint in self.stints() if stint.pull_request == number)
        return self._state_around(next(linked, None)) or self.state_of_subject(str(number))

    def state_of_subject(self, subject: str) -> Stint | None:
        about = (stint for stint in self.stints() if stint.kind == "work" and is_about(stint, subject))
        return self._state_around(next(about, None))

    def stints(self, branch: str | None = None) -> Iterator[Stint]:
        """Yield the last stints on a branch, or on all, the latest first."""
        visits = self._turns.visits(self._ids, branch, _SESSIONS_READ)
        others = summaries.from_elsewhere(self._database, self._ids, branch, _SESSIONS_READ)
        found: list[Visit | Summary] = [*visits, *others]
        found.sort(key=lambda each: each.end if isinstance(each, Visit) else each.time, reverse=True)
        for each in found[:_SESSIONS_READ]:
            if stint := self._of_visit(each) if isinstance(each, Visit) else stints.of_summary(each):
                yield stint

    def of_session(self, session: str) -> list[Stint]:
        visits = [visit for visit in self._turns.visits_of_session(session) if visit.project in self._ids]
        return list(filter(None, map(self._of_visit, visits)))

    def timeline(self, period: Period, branch: str | None = None) -> list[Stint]:
        """Return a stint for each session, branch and day, oldest first."""
        visits = [visit for visit in self._turns.daily_visits(self._ids, *period) if branch in (None, visit.branch)]
        here = list(filter(None, map(self._of_visit, visits)))
        since = min((stint.start for stint in here), default=0)
        others = summaries.from_elsewhere(self._database, self._ids, branch)
        found = [self._with_commits(stint, since) for stint in here]
        found += [stints.of_summary(summary) for summary in others if period.holds(summary.time)]
        return sorted(found, key=lambda stint: stint.start)

    def on_same_branch(self, session: str, ended: Collection[str], branch: str) -> list[Parallel]:
        """Return the other sessions that have just been at work on the branch, the latest first."""
        visits = self._turns.visits(self._ids, branch, _STINTS_OF_A_STATE)
        running = [each for each in visits if each.end > time.time() - _PARALLEL_SECONDS]
        found = (self._of_visit(visit) for visit in running if visit.session not in (session, *ended))
        return [Parallel(stint, []) for stint in found if stint and stint.kind == "work"]

    def on_same_files(self, session: str, ended: Collection[str]) -> list[Parallel]:
        """Return the other sessions that have just edited files that this one has, the latest first."""
        edited = defaultdict(set)
        for step in self._turns.latest_steps(self._ids, "edit", _MOST_STEPS, time.time() - _PARALLEL_SECONDS):
            edited[step.session].add(step.text)
        others = [other for other in edited if other not in (session, *ended)] if session in edited else []
        names = {id: {self.project.relative(path) or path for path in edited[id]} for id in edited if others}
        shared = {other: sorted(names[session] & names[other]) for other in others}
        return [
            Parallel(stint, files) for other, files in shared.items() if files for stint in self.of_session(other)[-1:]
        ]

    def _of_visit(self, visit: Visit) -> Stint | None:
        return stints.of_visit(self._turns, visit, summaries.get(self._database, visit.session, visit.project))

    def _state_around(self, stint: Stint | None) -> Stint | None:
        """Return the state of the stint's branch or, if that is for all kinds of work, the stint."""
        if not stint:
            return None
        return self._with_commits(stint, stint.start) if is_shared(stint.branch) else self.state(stint.branch)

    def _with_commits(self, stint: Stint, since: float) -> Stint:
        """Give a stint the commits that the user made during it, as they are now. It started after `since`."""
        repository, ref = self._find(stint.branch)
        commits = self._own_commits(repository, ref, since - 1) if ref and stint.turns else []
        during = [each.subject for each in commits if stint.start - 1 <= each.time <= stint.end + _COMMIT_SLACK_SECONDS]
        return replace(stint, done=during or stint.done)

    def _find(self, branch: str) -> tuple[Repository, Ref] | tuple[None, None]:
        """Return a branch, and the clone that has it."""
        found = ((repository, ref) for repository in self._repositories if (ref := repository.ref(branch)))
        return next(found, (None, None))

    @cached_property
    def _repositories(self) -> list[Repository]:
        roots = [self.project.root, *map(Path, folders.roots(self._database, self.project.id))]
        return [Repository(root) for root in dict.fromkeys(roots) if git.is_repository(root)]


def is_about(stint: Stint, subject: str) -> bool:
    return similarity.coverage(stint.text, subject) > 0.5


def _merged(work: Sequence[Stint]) -> Stint:
    """Add to the latest stint, which is first, what the earlier ones on its branch did and called open."""
    state = replace(work[0], open=dict(work[0].open))
    for stint in work[1:]:
        if not state.is_judged:  # A model that wrote a later state has read this one, and kept what still holds.
            known = set(map(similarity.key, state.open))
            state.open |= {item: said for item, said in stint.open.items() if similarity.key(item) not in known}
        if not is_shared(state.branch) or not state.goal:
            state.goal = state.goal if work[0].is_judged else stint.goal or state.goal
            state.done = list(dict.fromkeys([*stint.done, *state.done]))
            state.files = list(dict.fromkeys([*stint.files, *state.files]))
            state.pull_request = state.pull_request or stint.pull_request
        if stint.is_judged:
            break
    return state
