"""Describe a session's memory in a few words, in the server if one is running and otherwise from the files."""

import sqlite3

from memshare.client import operation
from memshare.display import count
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import variables
from memshare.hosts.registry import DEFAULT
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.server.api.context import Context
from memshare.store import memory_queries, recall_log
from memshare.store.database import FAILURE, Database

_SWITCHED_OFF = "off for this session"


@operation
def status_line(context: Context, payload: str, folder: str) -> str:
    return _describe(context.state.policy(context.policy.environment), payload, folder)


def from_files(environment: dict[str, str], payload: str, folder: str) -> str:
    home = Home.from_environment()
    try:
        if not home.database.exists():  # Opening it would bring back a data folder that was deleted.
            return _SWITCHED_OFF if variables.is_disabled(environment) else "nothing stored yet"
        return _describe(Policy(home, Database(home), environment), payload, folder)
    except (MemshareError, OSError, sqlite3.Error):  # The client shows nothing of a command that fails.
        return "not working, see `memshare doctor`"


def _describe(policy: Policy, payload: str, folder: str) -> str:
    """Say how many memories hold in the folder and how much the session has recalled, or why memshare is off there."""
    event = DEFAULT.parse_status_line(payload.encode())
    session, folder, current_folder = event.session, event.folder or folder, event.current_folder
    if variables.is_disabled(policy.environment) or policy.home.is_disabled(session):
        return _SWITCHED_OFF
    database, policy = policy.database, policy.for_session(session)
    if policy.is_paused:
        return "paused"
    project = projects.resolve(database, folder, is_urgent=True)
    has_moved = current_folder not in ("", folder) and policy.settings.exclude
    here = projects.resolve(database, current_folder, is_urgent=True) if has_moved else project
    if policy.excludes(project) or policy.excludes(here):
        return "off in this project"
    if failure := database.get(FAILURE):
        raise MemshareError(str(failure))
    others = {id: until for id, until in projects.in_view(database, project, False).items() if id not in project.ids}
    stored = count(memory_queries.count_current(database, project.ids, others.items()), "memory", "memories")
    recalled = len(set(recall_log.injected_in(database, session))) if session else 0
    return f"{stored} · {count(recalled, 'note')} recalled" if recalled else stored
