"""Keep the index in step with the repositories of the projects in use. Only for the writer's thread."""

from collections.abc import Iterator
from pathlib import Path

from memshare.index.catalog import Passage
from memshare.privacy import ledger
from memshare.projects import projects
from memshare.server.api.state import State
from memshare.store import folders
from memshare.work import history


class CommitReader:
    def __init__(self, state: State) -> None:
        self._state = state
        self._read: dict[str, object] = {}  # For each project, the index and the tips that it was last read with.
        self._reading: dict[str, Iterator[int]] = {}
        self._rules: object = None
        self.waiting = 0

    def look(self) -> None:
        """Start to read the new commits of each project that a hook or a command has come from."""
        state, policy = self._state, self._state.policy(None)
        if (rules := (policy.settings.read_commits, policy.settings.exclude)) != self._rules:
            self._rules = rules
            for id in state.catalog.commits.projects():
                if not policy.settings.read_commits or policy.excludes(id):
                    history.remove(state.catalog, id, state.catalog.commits.hashes(id))
                    state.catalog.start_generation()
            self._read, self._reading = {}, {}
        while state.projects_in_use:
            project = state.projects_in_use.popitem()[1]
            if policy.settings.read_commits and policy.may_recall(project) and project.id not in self._reading:
                clones = history.tips([project.root, *map(Path, folders.roots(state.database, project.id))])
                if clones and self._read.get(project.id) != (state.index, clones):
                    self._read[project.id] = state.index, clones
                    for alias in project.aliases:
                        history.remove(state.catalog, alias, state.catalog.commits.hashes(alias))
                    self._reading[project.id] = history.follow(state.catalog, project.id, clones, self._is_forgotten)

    def read_batch(self) -> bool:
        """Read a few commits of the project that was used last, and return whether anything was done."""
        if not self._reading:
            return False
        id, steps = self._reading.popitem()
        self.waiting = 0
        if (left := next(steps, None)) is not None:
            self._reading[id], self.waiting = steps, left
        return True

    def count_waiting(self) -> int:
        return max(self.waiting, len(self._reading) + len(self._state.projects_in_use))

    def _is_forgotten(self, row: Passage) -> bool:
        forgotten = ledger.read(self._state.home.forgotten).forgotten
        names = projects.names(self._state.database, row.project)
        return bool(forgotten.spans(row.message, row.titled_text, names, row.time))
