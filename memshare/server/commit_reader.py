"""Keep the index in step with the projects' repositories. Only for the writer's thread."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import cache
from pathlib import Path
from posixpath import dirname

from memshare.index.catalog import Passage
from memshare.privacy import exclusions, ledger
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.server.api.state import State
from memshare.store import folders
from memshare.work import history


class CommitReader:
    def __init__(self, state: State) -> None:
        self._state = state
        self._reading: dict[str, tuple[Iterator[int], int]] = {}  # With the commits left. The last goes first.
        self._sizes: dict[str, int] = {}  # How many passages each project had when it was last looked at.
        self._in_use: set[str] = set()
        self._rules: object = None

    def look(self) -> bool:
        """Queue each project that has new conversation, or is in use. Return whether any commits were removed."""
        state, policy = self._state, self._state.policy(None)
        settings, generation = policy.settings, state.catalog.generation()
        if (rules := (state.index, settings.read_commits, settings.exclude)) != self._rules:
            self._rules, self._reading, self._sizes = rules, {}, {}
            for id in state.catalog.commits.tips():
                if not settings.read_commits or policy.excludes(id):
                    history.drop(state.catalog, id)
                elif settings.exclude:
                    history.leave_out(state.catalog, id, self._exclusion_test(projects.named(state.database, id)))
        sizes = state.catalog.projects()
        due = [projects.named(state.database, id) for id, size in sizes.items() if size != self._sizes.get(id)]
        in_use = [state.projects_in_use.pop(id) for id in list(state.projects_in_use)]
        self._sizes, self._in_use = sizes, self._in_use.intersection(self._reading).union(each.id for each in in_use)
        for project in (*due, *in_use) if settings.read_commits else ():
            if policy.may_recall(project):
                self._reading[project.id] = self._reading.pop(project.id, (self._follow(project.id), 1))
        return generation != state.catalog.generation()

    def read_batch(self, only_in_use: bool) -> bool:
        """Read a few commits of the first project that has any to read, and return whether one had."""
        for id in [id for id in reversed(self._reading) if id in self._in_use or not only_in_use]:
            steps, _ = self._reading.pop(id)
            if (left := next(steps, None)) is not None:
                self._reading[id] = steps, max(1, left)
                return True
        return False

    def count_waiting(self) -> int:
        is_due = self._state.projects_in_use or self._sizes != self._state.catalog.projects()
        return sum(left for _, left in self._reading.values()) or int(bool(is_due))

    def _follow(self, id: str) -> Iterator[int]:
        project = projects.named(self._state.database, id)  # It may have a new remote since it was queued.
        catalog, roots = (
            self._state.catalog,
            [project.root, *map(Path, folders.roots(self._state.database, project.id))],
        )
        for alias in catalog.commits.tips().keys() & project.aliases:
            history.drop(catalog, alias)
        policy, is_excluded = self._state.policy(None), self._exclusion_test(project)

        def is_kept_out(row: Passage, files: Iterable[str]) -> bool:
            return self._is_forgotten(row) or not policy.may_store(row.time) or any(map(is_excluded, files))

        yield from history.follow(catalog, project.id, list(dict.fromkeys(roots)), is_kept_out)

    def _exclusion_test(self, project: Project) -> Callable[[str], bool]:
        """Return a function that says whether a file of the project is in an excluded folder."""
        excluded = self._state.policy(None).settings.exclude
        covers = cache(lambda folder: exclusions.cover(excluded, replace(project, folder=project.root / folder)))
        return lambda path: bool(excluded) and covers(dirname(path))

    def _is_forgotten(self, row: Passage) -> bool:
        forgotten = ledger.read(self._state.home.forgotten).forgotten
        names = projects.names(self._state.database, row.project) if forgotten.items else ()
        return bool(forgotten.spans(row.message, row.titled_text, names, row.time))
