"""Run, undo and report on dreams, and promote memories. The results' keys are part of the public surface."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict

from memshare.capture.session_files import iso_time
from memshare.client import operation
from memshare.dream import promotion, safeguards, schedule
from memshare.dream.safeguards import Verdict
from memshare.dream.snapshot import CHANGES, Snapshot
from memshare.dream.status import DreamStatus
from memshare.errors import Cancelled, MemshareError
from memshare.hosts import registry
from memshare.server.api import views
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.settings import save as save_setting
from memshare.store import dreams
from memshare.store.database import DREAM_FAILURE, Database

if TYPE_CHECKING:
    from memshare.dream.job import Job


class Dreamt(TypedDict):
    outcome: str
    obstacle: str | None
    changes: list[Json]
    notes: list[Json]


class Candidate(views.Item):
    score: float
    signals: dict[str, float]
    recalls: int
    queries: int
    misses: list[str]


@contextmanager
def job_of(context: Context) -> Iterator["Job"]:
    """Yield a dream job, holding the lock that lets only one run at a time."""
    from memshare.dream.job import Job  # Pydantic is slow to import, and the server's start can do without.

    state, settings = context.state, context.settings
    if not state.running["dream"].acquire(blocking=False):
        raise MemshareError("A dream is running. Try again when it has ended.")
    try:
        personas = (host.persona(state.home) for host in registry.HOSTS.values())
        persona = Path(os.path.expanduser(settings.persona)) if settings.persona else next(filter(None, personas), None)
        give_way = state.foreground.yield_to_prompts
        yield Job(state.home, state.memories, context.policy, context.writer.write, give_way, persona)
    finally:
        state.running["dream"].release()


def dream_if_due(context: Context) -> None:
    """Run the phases that are due. One that fails is tried again the next night."""
    database = context.state.database
    if not context.can_run_jobs or not context.settings.dreaming or context.state.running["dream"].locked():
        return
    if phases := schedule.due(database, context.settings):
        with job_of(context) as job:
            try:
                job.dream(phases)
            except Cancelled:
                phases = []
            finally:
                for phase in phases:
                    schedule.handled(database, phase)


@operation
def dream(context: Context, force: bool, dry_run: bool) -> Dreamt:
    obstacle = None if force else schedule.gates(context.state.database).obstacle
    verdict = Verdict("skipped", [])
    if dry_run or not obstacle:
        with job_of(context) as job:
            job.is_dry_run = dry_run
            verdict = job.dream()
    return _report(context, verdict, obstacle)


@operation
def accept_dream(context: Context, number: int | None = None) -> Dreamt:
    """Carry out a dream that was held back. Here and below, `number` is the dream that the user was looking at."""
    with job_of(context) as job:
        proposal, notes = safeguards.proposal(context.state.database, number)
        verdict = job.dream(accepted=notes)
        if verdict.outcome != dreams.PROPOSED:
            job.commit(lambda: dreams.set_outcome(context.state.database, proposal, dreams.ACCEPTED))
        return _report(context, verdict, None)


@operation
def reject_dream(context: Context, number: int | None = None) -> Json:
    with job_of(context) as job:
        return {"kept": job.commit(lambda: safeguards.reject(context.state.memories, number))}


@operation
def undo_dream(context: Context, number: int | None = None) -> Json:
    state = context.state
    with job_of(context) as job:
        undone, reversed_count, left = job.commit(lambda: safeguards.undo(state.memories, state.home, number))
    return {"time": iso_time(undone.time), "reversed": reversed_count, "left": left}


@operation
def promote(context: Context, apply: bool) -> list[Candidate]:
    if apply:
        with job_of(context) as job:
            candidates, verdict = job.promote()
        promoted = {note.about[0] for note in verdict.notes}
    else:
        snapshot = Snapshot(context.state.memories, context.policy, 0, only_matched=True)
        candidates, promoted = promotion.candidates(snapshot), set()
    return [
        {
            **views.of_memory(context.state, candidate.memory),
            "promoted": candidate.memory.id in promoted,
            "score": round(candidate.score, 3),
            "signals": {name: round(value, 3) for name, value in candidate.signals.items()},
            "recalls": candidate.recalls,
            "queries": candidate.queries,
            "misses": candidate.misses,
        }
        for candidate in candidates
    ]


@operation
def switch_dreaming(context: Context, on: bool) -> None:
    save_setting(context.state.home.config, "dreaming", on)


@operation
def dream_status(context: Context) -> DreamStatus:
    database, settings = context.state.database, context.settings
    gates = schedule.gates(database)
    hours = gates.hours and round(gates.hours, 1)
    policy_keys = "promote_score", "promote_recalls", "promote_queries", "max_age_days"
    return {
        "on": settings.dreaming,
        "running": context.state.running["dream"].locked(),
        "schedule": {
            phase: {"cron": schedule.expression(settings, phase), "next": iso_time(schedule.next_time(settings, phase))}
            for phase in schedule.PHASES
        },
        "gates": {"hours": hours, "sessions": gates.sessions, "obstacle": gates.obstacle},
        "policy": {key: getattr(settings, key) for key in policy_keys},
        "last": _last_dream(database),
        "failure": database.get(DREAM_FAILURE),
    }


def _last_dream(database: Database) -> Json | None:
    if not (last := dreams.last(database)):
        return None
    kinds = [note.kind for note in dreams.notes_of(database, last)]
    changes = {kind: kinds.count(kind) for kind in CHANGES}
    return {"time": iso_time(last.time), "phases": last.phases.split(), "outcome": last.outcome, "changes": changes}


def _report(context: Context, verdict: Verdict, obstacle: str | None) -> Dreamt:
    short_id = context.state.catalog.short_id
    changes = [{"kind": n.kind, "text": n.text, "id": short_id(n.about[0])} for n in verdict.notes if n.kind in CHANGES]
    notes = [{"kind": n.kind, "text": n.text, "id": None} for n in verdict.notes if n.kind not in CHANGES]
    return {"outcome": verdict.outcome, "obstacle": obstacle, "changes": changes, "notes": notes}
