"""Tell a new user what memshare already knows, and find a question that it can answer."""

from collections.abc import Iterator
from concurrent.futures import wait
from typing import TypedDict

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.hosts import progress
from memshare.index.catalog import COMMIT
from memshare.index.commits import hash_of
from memshare.projects.projects import Project
from memshare.recall import reasons
from memshare.server.api import lookup
from memshare.server.api.context import Context
from memshare.store import sessions
from memshare.system import waiting
from memshare.work import git
from memshare.work.record import Record

# The newest is read first, so a long history need not be waited for. The wait is longer only while nothing is found.
_USUAL_SECONDS, _MORE_SECONDS, _STEP_SECONDS = 2, 6, 1
_PROJECTS_TRIED, _COMMITS_READ, _COMMITS_TRIED = 3, 100, 10
_WITH_A_REASON = 120  # A commit's message of this many characters is tried first.
WHERE_IT_STANDS = "Where did we leave off?"


class Trial(TypedDict):
    folder: str
    question: str
    source: str  # "session" or "commit": where the answer is.
    time: str
    excerpt: str  # The goal of that session, or the commit's subject.


class Introduction(TypedDict):
    sessions: int
    commits: int
    projects: int
    is_reading: bool
    trial: Trial | None


@operation
def introduce(context: Context, folder: str) -> Introduction:
    catalog, here = context.state.catalog, context.project(folder)

    def find_trial() -> Trial | None:
        return next((trial for project in _projects(context, here) for trial in _trials(context, project)), None)

    waiting.until(lambda: not _is_reading(context, here), _USUAL_SECONDS)
    waiting.until(lambda: not _is_reading(context, here) or find_trial(), _MORE_SECONDS)
    wait([context.writer.submit(lambda: None)], _STEP_SECONDS)  # What was read last may still be being indexed.
    trial = find_trial()
    return {
        "is_reading": _is_reading(context, here),
        "sessions": sessions.count(context.state.database),
        "commits": sum(rows for (kind, _), rows in catalog.sizes().items() if kind == COMMIT),
        "projects": len(catalog.all_projects()),
        "trial": trial,
    }


def _is_reading(context: Context, here: Project) -> bool:
    """Tell whether transcripts or this folder's commits are left. Asking the writer would wait for its current step."""
    state = context.state
    if state.unindexed or progress.count_waiting(state.home, state.database):
        return True
    if not (context.settings.read_commits and context.policy.may_recall(here) and git.is_repository(here.root)):
        return False
    return not state.catalog.commits.tips().get(here.id) and bool(git.Repository(here.root).tips)


def _projects(context: Context, here: Project) -> list[Project]:
    """Return those with sessions before those with only commits, and of each kind this folder's, then the latest."""

    def rank(project: Project) -> tuple[bool, bool, float]:
        last_activity = Record(context.state, project).last_activity()
        return bool(last_activity), project.id == here.id, last_activity

    known = {project.id: project for project in (*map(context.project_named, context.all_projects()), here)}
    usable = [project for project in known.values() if project.root.is_dir() and context.policy.may_recall(project)]
    return sorted(usable, key=rank, reverse=True)[:_PROJECTS_TRIED]


def _trials(context: Context, project: Project) -> Iterator[Trial]:
    """Yield the questions for which a prompt in the project really recalls the answer."""
    context.read_commits(project, _STEP_SECONDS)
    folder, recall = str(project.root), lookup.simulate_recall(context, WHERE_IT_STANDS, project)
    for stint in Record(context.state, project).stints() if recall.outcome == reasons.ANSWERED else ():
        if stint.goal and any(stint.session in line.sources for line in recall.block.lines):
            time = iso_time(stint.end)
            yield Trial(folder=folder, question=WHERE_IT_STANDS, source="session", time=time, excerpt=stint.goal)

    catalog = context.state.catalog
    latest = catalog.latest(COMMIT, project.ids, _COMMITS_READ)
    for row in sorted(latest, key=lambda row: len(row.text) < _WITH_A_REASON)[:_COMMITS_TRIED]:
        subject, _, body = row.text.partition("\n")
        for file in catalog.commits.files(row.project, hash_of(row.message))[:1]:
            questions = [f"Why did we change {file}?"]
            questions += [f'Why did we make the change "{subject}" in {file}?'] if body else []
            for question in questions:
                if row.id in lookup.simulate_recall(context, question, project).block.ids:
                    time = iso_time(row.time)
                    yield Trial(folder=folder, question=question, source="commit", time=time, excerpt=subject)
