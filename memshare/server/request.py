from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from memshare.capture import ledger, projects
from memshare.capture.projects import Project
from memshare.errors import MemshareError
from memshare.server.distiller import Distiller
from memshare.server.state import State
from memshare.server.worker import Worker
from memshare.settings import Settings

Json = dict[str, Any]


@dataclass(frozen=True)
class Request:
    """What a handler works with. The settings are those of the caller's environment."""

    state: State
    worker: Worker
    distiller: Distiller
    settings: Settings
    report: Callable[[Json], None]

    def project(self, folder: str) -> Project:
        return projects.resolve(self.state.database, folder)

    def require_on(self, project: Project | None) -> None:
        if ledger.read(self.state.home.forgotten).paused_since:
            raise MemshareError("memshare is paused. `memshare resume` turns it back on.")
        if project and project.is_excluded(self.settings.exclude):
            raise MemshareError(f"{project.id} is excluded. `memshare exclude --remove` there takes it off the list.")
