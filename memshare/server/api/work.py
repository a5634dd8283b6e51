"""Show the record of work, and the briefing that is made from it."""

from collections.abc import Iterator
from typing import Literal, TypedDict

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.errors import MemshareError
from memshare.projects.projects import Project
from memshare.recall import briefing
from memshare.server.api.context import Context
from memshare.store import sessions
from memshare.work import when
from memshare.work.record import Record
from memshare.work.stints import Stint

_USUAL_SPAN = "7d"


class TimelineEntry(TypedDict):
    session: str
    agent: str | None
    project: str
    branch: str | None
    worktree: str | None
    pull_request: int | None
    start: str
    end: str
    kind: Literal["work", "question", "script"]
    goal: str
    done: list[str]
    open: list[str]
    conclusion: str
    files: list[str]


@operation
def timeline(
    context: Context,
    folder: str,
    since: str | None,
    until: str | None,
    branch: str | None,
    all_projects: bool,
    only_open: bool = False,
) -> list[TimelineEntry]:
    """Return what each session did on each branch and day, oldest first. With no filter, that is the last week.

    With `only_open`, return the state of each branch that has open work instead.
    """
    if only_open and (since or until):
        raise MemshareError("--open lists the work that is open now, so it takes no --since or --until.")
    context.read_commits(context.project(folder))
    records = [Record(context.state, project) for project in projects_asked(context, folder, all_projects)]
    last_activity = max((record.last_activity(context.policy.session) for record in records), default=0)
    period = when.period(since if since or until or branch else _USUAL_SPAN, until, last_activity)
    entries = [
        timeline_entry(context, record, stint)
        for record in records
        for stint in (record.open_work() if only_open else record.timeline(period, branch))
        if branch in (None, stint.branch)
    ]
    return sorted(entries, key=lambda entry: entry["start"])


@operation
def preview_briefing(context: Context, folder: str) -> str:
    """Return what a new session in the folder would be given, and leave no trace."""
    project = context.project(folder)
    context.require_on(project)
    context.read_commits(project)
    return briefing.compose(context.situation(project)).text


def projects_asked(context: Context, folder: str, all_projects: bool) -> Iterator[Project]:
    """Yield the folder's project, or each project that the caller may read."""
    here = context.project(folder)
    ids = context.readable(here, context.all_projects() if all_projects else [here.id])
    named = (here if id in here.ids else context.project_named(id) for id in ids)
    return iter({project.id: project for project in named}.values())


def timeline_entry(context: Context, record: Record, stint: Stint) -> TimelineEntry:
    return {
        "session": stint.session,
        "agent": sessions.agent_of(context.state.database, stint.session) or None,
        "project": record.project.id,
        "branch": stint.branch or None,
        "worktree": record.worktree(stint.branch) or None,
        "pull_request": stint.pull_request or None,
        "start": iso_time(stint.start),
        "end": iso_time(stint.end),
        "kind": stint.kind,
        "goal": stint.goal,
        "done": stint.done,
        "open": [*stint.open, stint.next] if stint.next else list(stint.open),
        "conclusion": stint.conclusion,
        "files": list(dict.fromkeys(record.project.relative(path) or path for path in stint.files)),
    }
