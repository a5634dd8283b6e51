"""Distil new conversation, when the user asks and on the schedule."""

import time
from functools import partial
from typing import TYPE_CHECKING, TypedDict

from memshare.client import operation
from memshare.llm import spend
from memshare.privacy.policy import Withheld
from memshare.server.api.context import Context
from memshare.server.api.ingesting import rescan, wait_until_searchable
from memshare.store.database import LAST_DISTILLED

if TYPE_CHECKING:
    from memshare.distill.results import Report

_NO_LLM = "by the rules, since llm is none"


class Distilled(TypedDict):
    backend: str
    sessions: int
    calls: int
    characters: int
    added: int
    reinforced: int
    refined: int
    superseded: int
    new: list[str]
    dropped: list[dict[str, str]]
    capped: bool
    failure: str | None
    withheld: list[spend.WithheldCount]
    warnings: list[str]


@operation
def distill(context: Context, history: bool, dry_run: bool, from_shell: dict[str, str]) -> Distilled:
    rescan(context)
    wait_until_searchable(context)
    report = run(context, history, dry_run)
    wait_until_searchable(context)
    paused = "memshare is paused, so nothing is distilled or sent until `memshare resume`."
    warnings = None if dry_run else context.publish(from_shell), paused if context.policy.is_paused else None
    return {
        "backend": report.backend,
        "sessions": len(report.sessions),
        "calls": len(report.calls),
        "characters": sum(report.calls),
        "added": report.outcomes["added"],
        "reinforced": report.outcomes["reinforced"],
        "refined": report.outcomes["refined"],
        "superseded": report.outcomes["superseded"],
        "new": report.added,
        "dropped": [each._asdict() for each in report.dropped],
        "capped": report.is_capped,
        "failure": report.failure,
        "withheld": spend.withheld_by_reason(report.withheld),
        "warnings": list(filter(None, warnings)),
    }


@operation
def describe_backend(context: Context) -> str:
    """Say what would distil the caller's sessions. Only the server can tell, since it lacks a shell's keys and PATH."""
    policy = context.policy
    if policy.is_paused:
        return "paused until `memshare resume`"
    if isinstance(destination := policy.usual_destination(), Withheld):
        return f"by the rules, since this shell's sessions are {destination.reason}" if destination.reason else _NO_LLM
    from memshare.llm.ask import backend_for  # Pydantic is slow to import, and the server's start can do without.

    return backend_for(context.state.database, destination).describe()


def run(context: Context, history: bool = False, dry_run: bool = False) -> "Report":
    from memshare.distill.job import Job  # Pydantic is slow to import, and the server's start can do without.

    state = context.state
    commit = partial(context.writer.write, is_one_of_many=True)
    job = Job(state, state.model, context.policy, commit, history, dry_run)
    job.on_progress = lambda left: context.report({"distill": left})
    with state.running["distill"]:
        if dry_run:
            return job.run()
        try:
            for reader in context.writer.readers.values():
                context.writer.write(reader.mirror_notes)
            return job.run()
        finally:
            context.writer.write(lambda: None)  # The Markdown files catch up.
            state.database.put(LAST_DISTILLED, time.time())
