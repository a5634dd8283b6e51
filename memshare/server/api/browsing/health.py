"""Each day's figures, the caps on the language model, and the pause.

These read the files in the caller's process, since the Health page must open when the server does not answer.
"""

import statistics
from datetime import date

from memshare.home import Home
from memshare.index.catalog import Catalog
from memshare.llm import spend
from memshare.privacy import ledger
from memshare.server.api import usage
from memshare.server.api.views import Json
from memshare.settings import Settings
from memshare.store import recall_log
from memshare.store.database import Database
from memshare.work import when


def is_paused(home: Home) -> bool:
    return ledger.read(home.forgotten).paused_since is not None


def activity(home: Home) -> list[Json]:
    """Return the figures for each of the last days, in local time."""
    database, catalog = Database(home), usage.open_catalog(home)
    return [_figures(database, catalog, day) for day in usage.last_days()]


def allowances(home: Home) -> dict[str, tuple[int, int]]:
    """Return what has been sent to the language model today, each figure with its cap, if one is in use."""
    database, settings = Database(home), Settings.current(home)
    spent = spend.today(database)
    used = {
        "choices of what to recall": (spend.today(database, spend.CHOOSING).calls, settings.daily_choices),
        "calls to distil and dream": (spent.calls, settings.daily_calls),
        "characters in those calls": (spent.characters, settings.daily_chars),
    }
    return used if settings.llm != "none" else {}


def _figures(database: Database, catalog: Catalog | None, day: date) -> Json:
    span = when.of_day(day)
    used, seconds = usage.between(database, catalog, *span), [each for _, each in recall_log.costs(database, *span)]
    return {
        **used,
        "day": day.isoformat(),
        "captured": catalog.count_messages(*span) if catalog else 0,
        "silent_percent": 100 * (1 - used["recalled"] / used["prompts"]) if used["prompts"] else None,
        "hook_ms": 1000 * statistics.median(seconds) if seconds else None,
    }
