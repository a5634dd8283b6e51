"""Describe a session's memory in a few words. This runs after each message, so it reads the files and loads little."""

import os

from memshare.display import count
from memshare.errors import MemshareError
from memshare.home import Home
from memshare.hook import variables
from memshare.privacy.policy import Policy
from memshare.projects import projects
from memshare.store import memory_queries, recall_log
from memshare.store.database import FAILURE, Database


def describe(home: Home, session: str, folder: str, current_folder: str) -> str:
    """Say how many memories hold in the folder and how much the session has recalled, or why memshare is off there."""
    environment = dict(os.environ)
    if variables.is_disabled(environment) or home.is_disabled(session):
        return "off for this session"
    if not home.database.exists():  # Opening it would bring back a data folder that was deleted.
        return "nothing stored yet"
    database = Database(home)
    policy = Policy(home, database, variables.of(environment, folder)).for_session(session)
    if policy.is_paused:
        return "paused"
    project = projects.resolve(database, folder)
    has_moved = current_folder not in ("", folder) and policy.settings.exclude
    if policy.excludes(project) or (has_moved and policy.excludes(projects.resolve(database, current_folder))):
        return "off in this project"
    if failure := database.get(FAILURE):
        raise MemshareError(str(failure))
    others = {id: until for id, until in projects.in_view(database, project, False).items() if id not in project.ids}
    stored = count(memory_queries.count_current(database, project.ids, others.items()), "memory", "memories")
    recalled = len(set(recall_log.injected_in(database, session))) if session else 0
    return f"{stored} · {count(recalled, 'note')} recalled" if recalled else stored
