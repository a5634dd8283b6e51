"""Each day's figures, the cap on the language model, and the pause."""

import statistics
from datetime import date, timedelta

from memshare.client import operation
from memshare.home import Home
from memshare.llm import spend
from memshare.privacy import ledger
from memshare.server.api.context import Context
from memshare.server.api.views import Json
from memshare.storage import Storage
from memshare.store import llm_calls, recall_log, usage
from memshare.work import when


def is_paused(home: Home) -> bool:
    """Read the pause in the caller's process, so that even the page that reports a broken server can show it."""
    return ledger.read(home.forgotten).paused_since is not None


@operation
def activity(context: Context) -> list[Json]:
    """Return the figures for each of the last days, in local time."""
    return [_figures(context.state, date.today() - timedelta(ago)) for ago in reversed(range(recall_log.KEPT_DAYS))]


@operation
def daily_cap(context: Context) -> Json:
    """Return what has been sent to the language model today, each figure with its cap."""
    settings, spent = context.settings, spend.today(context.state.database)
    used = {"calls": (spent.calls, settings.daily_calls), "characters": (spent.characters, settings.daily_chars)}
    return {"is_on": settings.llm != "none", "used": used}


def _figures(state: Storage, day: date) -> Json:
    span = when.of_day(day)
    prompts, calls = recall_log.costs(state.database, *span), llm_calls.sizes(state.database, *span)
    recalled = sum(characters > 0 for characters, _ in prompts)
    uses = usage.between(state.database, *span)
    given = {kind: sum(use.characters for use in uses if use.kind == kind) for kind in (usage.BRIEFING, usage.HINT)}
    given["blocks"] = sum(characters for characters, _ in prompts)
    return {
        "day": day.isoformat(),
        "captured": state.catalog.count_messages(*span),
        "prompts": len(prompts),
        "recalled": recalled,
        "silent_percent": 100 * (1 - recalled / len(prompts)) if prompts else None,
        "hook_ms": 1000 * statistics.median(seconds for _, seconds in prompts) if prompts else None,
        **given,
        "injected": sum(given.values()),
        "model_calls": len(calls),
        "model_characters": sum(calls),
    }
