"""The record of work as pages: by day, by branch, and the commands that work or were fixed."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from datetime import date

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.index import words
from memshare.index.turns import Step, Turns, Visit
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.server.api.work import timeline_entry
from memshare.store import sessions, summaries
from memshare.store.summaries import Summary
from memshare.text import shell
from memshare.work import commands, fixes, when
from memshare.work.record import Record
from memshare.work.stints import Stint

_MOST_FAILURES = 100


@operation
def work_by_day(context: Context, project: str, branch: str, agent: str, start: int, limit: int) -> Json:
    """Return what each session did on each branch, newest first. `start` and `limit` count days of work.

    The first page also has the state of each branch with open work.
    """
    state, records = context.state, _records(context, project)
    ids = [id for record in records for id in record.project.ids]
    agents = {row.id: row.agent for row in sessions.select(state.database)}

    def fits(each: Visit | Summary | Stint) -> bool:
        return branch in ("", each.branch) and agent in ("", agents.get(each.session))

    def listed(stints_of: Callable[[Record], Iterable[Stint]]) -> list[Json]:
        found = (_described(context, record, stint) for record in records for stint in stints_of(record) if fits(stint))
        return sorted(found, key=lambda stint: stint["end"], reverse=True)

    moments = [visit.end for visit in state.catalog.turns.daily_visits(ids, 0, math.inf) if fits(visit)]
    moments += [summary.time for summary in summaries.from_elsewhere(state.database, ids, None) if fits(summary)]
    days = sorted(set(map(date.fromtimestamp, moments)), reverse=True)
    if not (page := days[start : start + limit]):
        return {"total": len(days), "stints": [], "open": []}
    period = when.Period(when.of_day(page[-1]).start, when.of_day(page[0]).end)
    return {
        "total": len(days),
        "stints": listed(lambda record: record.timeline(period, branch or None)),
        "open": [] if start else listed(Record.open_work),
    }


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
    here = context.project_named(project)

    def run(step: Step) -> Json:
        place = {"folder": commands.folder(here, step), "session": step.session, "message": step.message}
        return {"command": step.text, "time": iso_time(step.time), **place}

    return {
        "is_on": True,
        "fixes": [
            {
                "failed": run(fix.failed),
                "worked": list(map(run, fix.worked)),
                "is_remedy": fix.is_remedy,
                "sessions": count,
            }
            for fix, count in _fixes(turns, here.ids)
            if words.are_in(" ".join(step.text for step in (fix.failed, *fix.worked)), wanted)
        ],
        "recipes": [
            {**run(step), "sessions": count}
            for step, count in commands.working(turns, here.ids)
            if words.are_in(step.text, wanted)
        ],
    }


def _fixes(turns: Turns, ids: Sequence[str]) -> list[tuple[fixes.Fix, int]]:
    """Return the fix for each recent kind of failure, the latest first, with the number of sessions that it hit."""
    failures = defaultdict(list)
    for step in turns.latest_steps(ids, "command", commands.COMMANDS_READ):
        if step.signature:
            failures[step.project, shell.key(step.text), step.signature].append(step)
    found: dict[tuple[str, str], tuple[fixes.Fix, int]] = {}
    for (project, key, signature), failed in list(failures.items())[:_MOST_FAILURES]:
        if fix := fixes.for_failure(turns, [project], failed[0].text, signature):
            found.setdefault((key, fix.key), (fix, len({step.session for step in failed})))
    return list(found.values())


def _records(context: Context, project: str) -> list[Record]:
    """Return the record of a project, or of each."""
    summarised = (summary.project for summary in summaries.select(context.state.database))
    named = map(context.project_named, [project] if project else {*context.all_projects(), *summarised})
    return [Record(context.state, each) for each in {each.id: each for each in named}.values()]


def _described(context: Context, record: Record, stint: Stint) -> Json:
    return {**timeline_entry(context, record, stint), "message": stint.turns[0].message if stint.turns else None}
