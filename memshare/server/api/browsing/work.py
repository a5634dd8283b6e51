"""The record of work as pages: by day, by branch, and the commands that work or were fixed."""

import math
from collections.abc import Sequence
from datetime import date

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.index import words
from memshare.index.steps import Steps
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.server.api.work import timeline_entry
from memshare.store import sessions, summaries
from memshare.store.memories import CHAT
from memshare.work import fixes, how_to, shell, when
from memshare.work.record import Record
from memshare.work.stints import Stint

_COMMANDS_READ = 1500
_MOST_FAILURES = 100


@operation
def work_by_day(context: Context, project: str, branch: str, agent: str, start: int, limit: int) -> Json:
    """Return what each session did on each branch, newest first. `start` and `limit` count days of work."""
    record = Record(context.state, _ids(context, project))
    agents = {row.id: row.agent for row in sessions.select(context.state.database)}
    moments = [
        moment
        for session, name, moment in record.activity()
        if branch in ("", name) and agent in ("", agents.get(session))
    ]
    days = sorted(set(map(date.fromtimestamp, moments)), reverse=True)
    stints = []
    if page := days[start : start + limit]:
        # Up to the page before, since a long session also has days between its first and its last.
        period = when.Period(when.of_day(page[-1]).start, when.of_day(days[start - 1]).start if start else math.inf)
        stints = record.timeline(period, branch or None)
    stints = [stint for stint in stints if agent in ("", agents.get(stint.session))]
    stints.sort(key=lambda stint: stint.end, reverse=True)
    return {"total": len(days), "stints": [_described(context, stint) for stint in stints]}


@operation
def work_by_branch(context: Context, project: str, start: int, limit: int) -> Json:
    """Return where each branch stands, as a briefing would say it. The one that was last worked on is first."""
    record = Record(context.state, _ids(context, project))
    names = list(dict.fromkeys(name for _, name, _ in sorted(record.activity(), key=lambda each: -each[2])))
    states = {name: record.state(name) for name in names[start : start + limit]}
    branches = [{"name": name, "state": state and _described(context, state)} for name, state in states.items()]
    return {"total": len(names), "branches": branches}


@operation
def list_commands(context: Context, project: str, query: str) -> Json:
    """Return the fixes that an agent would be told of when a command fails, and the commands that work."""
    if not context.policy.may_keep_commands():
        return {"is_on": False, "fixes": [], "recipes": []}
    steps, ids, wanted = context.state.catalog.steps, _ids(context, project), words.of_query(query)
    recipes = [recipe for recipe in how_to.working(steps, ids) if words.are_in(recipe.command, wanted)]
    return {
        "is_on": True,
        "fixes": [fix for fix in _fixes(steps, ids) if words.are_in(f"{fix['failed']} {fix['worked']}", wanted)],
        "recipes": [{**recipe._asdict(), "time": iso_time(recipe.time)} for recipe in recipes],
    }


def _fixes(steps: Steps, ids: Sequence[str]) -> list[Json]:
    """Return the fix for each recent kind of failure that has one, the latest failure first."""
    failures: dict[tuple[str, str], list[str]] = {}  # The sessions, by the command and its error's signature.
    for step in steps.latest(ids, "command", _COMMANDS_READ):
        if step.signature:
            failures.setdefault((shell.essence(step.text), step.signature), []).append(step.session)
    found: dict[tuple[str, str], Json] = {}
    for (command, signature), failed_in in list(failures.items())[:_MOST_FAILURES]:
        if fix := fixes.for_failure(steps, ids, command, signature):
            details = {"time": iso_time(fix.time), "session": failed_in[0], "sessions": len(set(failed_in))}
            found.setdefault((fix.failed, fix.worked), {**fix._asdict(), **details})
    return list(found.values())


def _ids(context: Context, project: str) -> Sequence[str]:
    """Return the ids of a project, or of all that have work. A chat has none."""
    if project:
        return context.ids_of(project)
    summarised = (summary.project for summary in summaries.select(context.state.database))
    return list({*context.all_projects(), *summarised} - {CHAT})


def _described(context: Context, stint: Stint) -> Json:
    message = stint.turns[0].steps[0].message if stint.turns else None
    return {**timeline_entry(context, stint), "message": message}
