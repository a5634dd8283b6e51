"""A project's record of work: where each branch stands, what happened when, and who else is at work."""

import math
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import islice
from pathlib import Path
from typing import Literal, NamedTuple

from memshare.index.catalog import Passage
from memshare.index.turns import Visit
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.storage import Storage
from memshare.store import folders, links, sessions, summaries
from memshare.store.summaries import Summary
from memshare.text import similarity
from memshare.work import excerpts, git, history, stints
from memshare.work.git import Commit, Ref, Repository
from memshare.work.stints import Stint
from memshare.work.when import Period

_SESSIONS_READ = 40
_STINTS_OF_A_STATE = 4
_TURNS_READ = 50
_PARALLEL_SECONDS = 1800
_COMMIT_SLACK_SECONDS = 120  # A commit this soon after a session's last line is still that session's.
_MOST_STEPS = 500
_MOST_DONE, _COMMITS_NAMED = 50, 2

Fate = Literal["open", "merged", "deleted"]


class Parallel(NamedTuple):
    stint: Stint
    files: list[str]  # Those that both sessions have edited.


class Movement(NamedTuple):
    """What has landed on a branch since its last session."""

    branch: str
    commits: int
    touching: int  # Those that changed the files which that work had edited.
    last: list[Passage]  # Of those, or else of all.


def is_shared(branch: str) -> bool:
    """Return whether a branch's name shows that it is for all kinds of work, and not for one task."""
    return branch in ("", "HEAD", *git.SHARED_BRANCHES)


class Record:
    """Reads this machine's sessions, the summaries of the others', and git. Use it for one request."""

    def __init__(self, storage: Storage, project: Project) -> None:
        self.project, self._storage = project, storage
        self._database, self._catalog = storage.database, storage.catalog
        self._turns, self._ids = storage.catalog.turns, project.ids
        self._own_commits = cache(lambda repository, ref, since: repository.own_commits(ref, since))

    def last_activity(self, but_for: str = "", before: float = math.inf) -> float:
        """Return when work was last done, or 0. A question is no work, and the session that asks can be left out."""
        before = min(before, time.time() + 1)
        turns = self._turns.ending_before(self._ids, before, but_for, _TURNS_READ)
        work = [turn for turn in turns if not turn.via and not excerpts.only_asks(turn)] or turns
        return max(work[0].end if work else 0, summaries.last_time(self._database, self._ids, before, but_for))

    def is_shared(self, branch: str) -> bool:
        """Return whether a branch is for all kinds of work. A remote's default branch is, whatever its name."""
        return is_shared(branch) or any(base.branch == branch for each in self._repositories for base in each.bases)

    def state(self, branch: str) -> Stint | None:
        """Return where the work on a branch stands."""
        return self._with_branchs_commits(state) if (state := self._as_told(branch)) else None

    def of_project(self, id: str) -> "Record":
        return self if id in self._ids else Record(self._storage, projects.named(self._database, id))

    def last_work_below(self) -> Stint | None:
        """Return the last work of this project's own sessions in a repository below its folder."""
        visits = self._turns.visits(list(links.visited(self._database, self._ids)), limit=_SESSIONS_READ)
        own = (visit for visit in visits if sessions.project_of(self._database, visit.session) in self._ids)
        return next((stint for stint in map(self._of_visit, own) if stint and stint.kind == "work"), None)

    def fate(self, state: Stint) -> Fate:
        """Return what has become of the work on a branch, by git's account."""
        if self._is_gone(state.branch):  # Another machine's branch may never have been fetched.
            return "deleted" if state.turns else "open"
        repository, ref = self._find(state.branch)
        if not repository or not ref or self.is_shared(state.branch):
            return "open"
        visits = self._turns.visits(self._ids, state.branch, _SESSIONS_READ)
        if not repository.is_merged(ref, min([state.start, *(visit.start for visit in visits)])):
            return "open"
        has_gone_on = ref.worktree and git.has_uncommitted(Path(ref.worktree), self._names(state))
        return "open" if has_gone_on else "merged"

    def worktree(self, branch: str) -> str:
        return ref.worktree if (ref := self._find(branch)[1]) else ""

    def open_work(
        self, since: float = 0, most_branches: int | None = None, is_wanted: Callable[[Stint], object] = bool
    ) -> Iterator[Stint]:
        """Yield the state of each unmerged branch, and of each shared one that has open items, the latest first.

        Each branch costs a few runs of git, so a hook has only the latest ones looked at, and `is_wanted` is asked
        before git is.
        """
        here = self._turns.branches(self._ids)
        recent = (name for name, end in self.branches().items() if end >= since)
        for branch in islice((name for name in recent if not (name in here and self._is_gone(name))), most_branches):
            state = self._as_told(branch)
            is_unfinished = state and state.kind == "work" and (state.open or state.next or not self.is_shared(branch))
            if state and is_unfinished and is_wanted(state) and self.fate(state) == "open":
                yield self._with_branchs_commits(state)

    def movements(self, state: Stint) -> Iterator[Movement]:
        """Yield what has landed since the last session: on its own branch, and on those that it will be merged into."""
        repository, ref = self._find(state.branch)
        if not repository or not ref:
            return
        since, landed = state.end + _COMMIT_SLACK_SECONDS, dict[str, list[Commit]]()
        if not (is_shared := self.is_shared(state.branch)):  # By when they were written, which a rebase keeps.
            landed[state.branch] = [each for each in repository.unmerged_commits(ref) if each.time > since]
        for name in [state.branch] if is_shared else dict.fromkeys(base.branch for base in repository.bases):
            landed[name] = repository.arrivals((base for base in repository.bases if base.branch == name), since)
        for name, commits in landed.items():
            if hashes := [commit.hash for commit in commits]:
                touching = self._catalog.commits.touching(self.project.id, hashes, self._names(state))
                last = ([hash for hash in hashes if hash in touching] or hashes)[-_COMMITS_NAMED:]
                yield Movement(name, len(hashes), len(touching), history.rows(self._catalog, self.project.id, last))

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

    def _as_told(self, branch: str) -> Stint | None:
        """Return the state of a branch as its sessions tell it, without what git says."""
        work, asides = [], []
        for stint in self.stints(branch):
            if stint.kind == "work":
                work.append(stint)
            elif stint.kind == "question" and stints.is_full(stint.conclusion):
                asides.append(stint)
            if len(work) == _STINTS_OF_A_STATE:
                break
        # A question may be all that there is, but a script's run is never where the work stands.
        return _merged(recent, self.is_shared(branch)) if (recent := work or asides[:1]) else None

    def _state_around(self, stint: Stint | None) -> Stint | None:
        """Return the state of the stint's branch or, if that is for all kinds of work, the stint."""
        if not stint:
            return None
        return self._with_commits(stint, stint.start) if self.is_shared(stint.branch) else self.state(stint.branch)

    def _with_branchs_commits(self, state: Stint) -> Stint:
        """Give a state its branch's unmerged commits, whoever made them, or else those of its last session."""
        repository, ref = self._find(state.branch)
        commits = repository.unmerged_commits(ref) if repository and ref and not self.is_shared(state.branch) else []
        return self._with_done(state, commits) if commits else self._with_commits(state, state.start)

    def _with_commits(self, stint: Stint, since: float) -> Stint:
        """Give a stint the commits that the user made during it, as they are now. It started after `since`."""
        repository, ref = self._find(stint.branch)
        commits = self._own_commits(repository, ref, since - 1) if ref and stint.turns else []
        during = [each for each in commits if stint.start - 1 <= each.time <= stint.end + _COMMIT_SLACK_SECONDS]
        return self._with_done(stint, during)

    def _with_done(self, stint: Stint, commits: Sequence[Commit]) -> Stint:
        rows = history.rows(self._catalog, self.project.id, [commit.hash for commit in commits[-_MOST_DONE:]])
        sources = *stint.sources, *(row.session for row in rows)
        return replace(stint, done=list(map(history.subject, rows)) or stint.done, sources=sources)

    def _names(self, stint: Stint) -> list[str]:
        return list(filter(None, map(self.project.relative, stint.files)))

    def _is_gone(self, branch: str) -> bool:
        is_known = any(repository.bases for repository in self._repositories)
        return is_known and not is_shared(branch) and not self._find(branch)[1]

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


def _merged(work: Sequence[Stint], is_shared: bool) -> Stint:
    """Add to the latest stint, which is first, what the earlier ones on its branch did and called open."""
    state, ticked = replace(work[0], open=dict(work[0].open)), set(map(similarity.key, work[0].done))
    for stint in work[1:]:
        state.sources += (stint.session,)
        if not state.is_judged:  # A model that wrote a later state has read this one, and kept what still holds.
            known = ticked.union(map(similarity.key, state.open))
            state.open |= {item: said for item, said in stint.open.items() if similarity.key(item) not in known}
            ticked.update(map(similarity.key, stint.done))
        if not is_shared or not state.goal:
            state.goal = state.goal if work[0].is_judged else stint.goal or state.goal
            state.done = list(dict.fromkeys([*stint.done, *state.done]))
            state.files = list(dict.fromkeys([*state.files, *stint.files]))
            state.pull_request = state.pull_request or stint.pull_request
        if stint.is_judged:
            break
    return state
