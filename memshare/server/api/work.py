"""Show the record of work, and the briefing that is made from it."""

from pathlib import PurePath
from typing import Literal, TypedDict

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.recall import briefing, echoes, work_lines
from memshare.server.api.context import Context
from memshare.store import sessions
from memshare.store.memories import CHAT
from memshare.work import when
from memshare.work.record import Record
from memshare.work.stints import Stint

_USUAL_SPAN = "7d"


class TimelineEntry(TypedDict):
    session: str
    agent: str | None
    project: str
    branch: str | None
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
    context: Context, folder: str, since: str | None, until: str | None, branch: str | None, all_projects: bool
) -> list[TimelineEntry]:
    """Return what each session did on each branch and day, oldest first. With no filter, that is the last week."""
    state, here = context.state, context.project(folder)
    record = Record(state, context.readable(here, context.all_projects() if all_projects else here.ids))
    if not (since or until or branch):
        since = _USUAL_SPAN
    stints = record.timeline(when.period(since, until, record.last_activity(context.policy.session)), branch)
    for stint in stints if here.id == CHAT else ():
        told = work_lines.passages_told(state.catalog, stint.session, [stint.goal, stint.conclusion, *stint.open])
        echoes.record_given(state.database, "", told)
    return [timeline_entry(context, stint) for stint in stints]


@operation
def preview_briefing(context: Context, folder: str) -> str:
    """Return what a new session in the folder would be given, and leave no trace."""
    project = context.project(folder)
    context.require_on(project)
    return briefing.compose(context.situation(project, "")).block


def timeline_entry(context: Context, stint: Stint) -> TimelineEntry:
    project = context.project_named(stint.project)
    return {
        "session": stint.session,
        "agent": sessions.agent_of(context.state.database, stint.session) or None,
        "project": project.id,
        "branch": stint.branch or None,
        "pull_request": stint.pull_request,
        "start": iso_time(stint.start),
        "end": iso_time(stint.end),
        "kind": "script" if stint.is_scripted else "question" if stint.is_aside else "work",
        "goal": stint.goal,
        "done": stint.done,
        "open": [*stint.open, stint.next] if stint.next else stint.open,
        "conclusion": stint.conclusion,
        "files": [project.relative(path) or str(PurePath(path)) for path in stint.files],
    }
