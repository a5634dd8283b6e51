"""The first argument of every operation: the server's state, its writer, and who is asking."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from memshare.errors import MemshareError
from memshare.hosts import echoes, registry
from memshare.hosts.base import Host, Writer
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.projects.projects import Project
from memshare.settings import Settings

if TYPE_CHECKING:  # Commands import the operations for their types, and must not pay for NumPy.
    from memshare.recall.situation import Situation
    from memshare.server.api.state import State


@dataclass(frozen=True)
class Context:
    state: "State"
    writer: Writer
    policy: Policy  # The caller's.
    host: Host | None = None  # The agent that asks. Unlike the user, it is held to the pause and the exclusions.
    report: Callable[[dict[str, int]], None] = lambda _pending: None

    @property
    def settings(self) -> Settings:
        return self.policy.settings

    @property
    def can_run_jobs(self) -> bool:
        """Return False while paused, or if the settings cannot be read. Each session's start reports both."""
        try:
            return bool(self.settings) and not self.policy.is_paused
        except MemshareError:
            return False

    def project(self, folder: str, is_urgent: bool = False) -> Project:
        """Return the folder's project or, for a host with a project of its own, that one."""
        if self.host and self.host.project:
            return self.project_named(self.host.project)
        return projects.resolve(self.state.database, folder, is_urgent=is_urgent)

    def project_named(self, id: str) -> Project:
        return projects.named(self.state.database, id)

    def ids_of(self, id: str) -> tuple[str, ...]:
        """Return a project's ids, for a filter. There are none if no project was chosen."""
        return self.project_named(id).ids if id else ()

    def all_projects(self) -> list[str]:
        return list(self.state.catalog.all_projects())

    def readable(self, here: Project, ids: Sequence[str]) -> Sequence[str]:
        """Return those of the projects that the caller may read. An agent gets an error where memshare is off."""
        if not self.host:
            return ids
        self.require_on(here)
        return [id for id in ids if not self.policy.excludes(id)]

    def situation(self, project: Project, session: str = "") -> "Situation":
        from memshare.recall.situation import Listener, Situation

        host, state = self.host or registry.of_project(project.id), self.state
        names = (name for each in registry.HOSTS.values() for name in (each.name, *each.mirrors))
        titles = {name: registry.title_for(host, name) for name in names}
        listener = Listener(titles, host.mirrors, host.most_bytes, host.keeps_blocks)
        return Situation(state, self.policy, project, state.model, listener, session, frozenset(state.ended_sessions))

    def note_given(self, ids: Iterable[str], session: str = "") -> None:
        """Note what the host was given, so that its repetitions are not stored again."""
        if self.host:
            echoes.note_given(self.state, self.host, session or self.policy.session, ids)

    def read_commits(self, project: Project, seconds: float = 5) -> None:
        """Have the project's new commits read, and wait at most this long for that."""
        if self.settings.read_commits and self.policy.may_recall(project):
            self.state.projects_in_use[project.id] = project
            if seconds:
                self.writer.read_commits(seconds)

    def require_on(self, project: Project | None) -> None:
        """Raise if memshare is paused or switched off, or the project is excluded."""
        if refusal := self.policy.refusal(*filter(None, [project])):
            raise MemshareError(refusal)

    def publish(self, from_shell: Mapping[str, str]) -> str | None:
        """Give the memories to the hosts that keep copies of them, and return the first problem."""
        problems = [reader.publish(self.policy, from_shell) for reader in self.writer.readers.values()]
        return next(filter(None, problems), None)

    def publish_changes(self) -> str | None:
        """Withdraw the published copies that are out of date, and return the first problem."""
        problems = [reader.publish() for reader in self.writer.readers.values()]
        return next(filter(None, problems), None)
