"""The record of work as pages: by day, by branch, and the commands that work or were fixed."""

import math
from collections import defaultdict
from collections.abc import Sequence
from datetime import date

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.index import words
from memshare.index.turns import Step, Turns
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.server.api.work import timeline_entry
from memshare.store import sessions, summaries
from memshare.text import shell
from memshare.work import commands, fixes, when
from memshare.work.record import Record
from memshare.work.stints import Stint

_MOST_FAILURES = 100


@operation
def work_by_day(context: Context, project: str, branch: str, agent: str, start: int, limit: int) -> Json:
    """Return what each session did on each branch, newest first. `start` and `limit` count days of work."""
    state, records = context.state, _records(context, project)
    ids, agents = (
        [id for each in records for id in each.project.ids],
        {row.id: row.agent for row in sessions.select(state.database)},
    )
    here = [
        (each.session, each.branch, moment)
        for each in state.catalog.turns.visits(ids)
        for moment in (each.start, each.end)
    ]
    others = [(each.session, each.branch, each.time) for each in summaries.from_elsewhere(state.database, ids, None)]
    moments = [
        moment for id, name, moment in (*here, *others) if branch in ("", name) and agent in ("", agents.get(id))
    ]
    days = sorted(set(map(date.fromtimestamp, moments)), reverse=True)
    found = []
    if page := days[start : start + limit]:
        # Up to the page before, since a long session also has days between its first and its last.
        period = when.Period(when.of_day(page[-1]).start, when.of_day(days[start - 1]).start if start else math.inf)
        found = [(record, stint) for record in records for stint in record.timeline(period, branch or None)]
    stints = [_described(context, record, stint) for record, stint in found if agent in ("", agents.get(stint.session))]
    return {"total": len(days), "stints": sorted(stints, key=lambda stint: stint["end"], reverse=True)}


@operation
def work_by_branch(context: Context, project: str, start: int, limit: int) -> Json:
    """Return where each branch stands, as a briefing would say it. The one that was last worked on is first."""
    ends = {(record, name): end for record in _records(context, project) for name, end in record.branches().items()}
    branches = [
        {"name": name, "state": state and _described(context, record, state), "fate": state and record.fate(state)}
        for record, name in sorted(ends, key=lambda each: -ends[each])[start : start + limit]
        for state in [record.state(name)]
    ]
    return {"total": len(ends), "branches": branches}


@operation
def list_commands(context: Context, project: str, query: str) -> Json:
    """Return the fixes that an agent would be told of when a command fails, and the commands that work."""
    if not context.policy.may_keep_commands():
        return {"is_on": False, "fixes": [], "recipes": []}
    turns, wanted = context.state.catalog.turns, words.of_query(query)
    ids = [id for record in _records(context, project) for id in record.project.ids]
    recipes = [recipe for recipe in commands.working(turns, ids) if words.are_in(recipe.step.text, wanted)]
    return {
        "is_on": True,
        "fixes": [fix for fix in _fixes(turns, ids) if words.are_in(str([fix["failed"], fix["worked"]]), wanted)],
        "recipes": [{**_run(step), "sessions": count} for step, count in recipes],
    }


def _fixes(turns: Turns, ids: Sequence[str]) -> list[Json]:
    """Return the fix for each recent kind of failure that has one, the latest failure first."""
    failures = defaultdict(list)
    for step in turns.latest_steps(ids, "command", commands.COMMANDS_READ):
        if step.signature:
            failures[step.project, shell.key(step.text), step.signature].append(step)
    found: dict[tuple[str, str], Json] = {}
    for (project, key, signature), failed in list(failures.items())[:_MOST_FAILURES]:
        if fix := fixes.for_failure(turns, [project], failed[0].text, signature):
            runs = {"failed": _run(fix.failed), "worked": list(map(_run, fix.worked)), "is_remedy": fix.is_remedy}
            found.setdefault((key, fix.key), runs | {"sessions": len({step.session for step in failed})})
    return list(found.values())


def _run(step: Step) -> Json:
    return {
        "command": step.text,
        "folder": step.folder,
        "time": iso_time(step.time),
        "session": step.session,
        "message": step.message,
    }


def _records(context: Context, project: str) -> list[Record]:
    """Return the record of a project, or of each that has a folder or a remote. A chat has no work."""
    summarised = (summary.project for summary in summaries.select(context.state.database))
    named = map(context.project_named, [project] if project else {*context.all_projects(), *summarised})
    return [Record(context.state, each) for each in {each.id: each for each in named if "/" in each.id}.values()]


def _described(context: Context, record: Record, stint: Stint) -> Json:
    return {**timeline_entry(context, record, stint), "message": stint.turns[0].message if stint.turns else None}
