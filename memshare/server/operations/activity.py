"""Figures for each of the last days, in local time."""

import statistics
from bisect import bisect_left
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from itertools import pairwise
from typing import Any

from memshare.recall.history import KEPT_DAYS
from memshare.server.request import Json, Request

# A memory's row has the memory's id in place of a message's.
_MESSAGES = f"SELECT min(time) FROM passages WHERE time >= ? AND message NOT GLOB 'm{'?' * 25}' GROUP BY message"


def by_day(request: Request) -> list[Json]:
    database, catalog = request.state.database, request.state.index.catalog
    days = [date.today() - timedelta(ago) for ago in range(KEPT_DAYS - 1, -2, -1)]
    bounds = [datetime.combine(day, time()).timestamp() for day in days]
    tables = (
        catalog.run(_MESSAGES, bounds[0]),
        database.run("SELECT time, characters, seconds FROM recalls WHERE time >= ?", bounds[0]),
        database.run("SELECT time, characters FROM model_calls WHERE time >= ?", bounds[0]),
    )
    return [_figures(*each) for each in zip(days, *(_split(rows, bounds) for rows in tables), strict=False)]


def _split(rows: list[Any], bounds: Sequence[float]) -> list[list[Any]]:
    rows.sort()
    return [rows[start:end] for start, end in pairwise(bisect_left(rows, (bound,)) for bound in bounds)]


def _figures(day: date, messages: list[Any], prompts: list[Any], calls: list[Any]) -> Json:
    recalled = sum(characters > 0 for _, characters, _ in prompts)
    return {
        "day": day.isoformat(),
        "captured": len(messages),
        "prompts": len(prompts),
        "recalled": recalled,
        "silent_percent": 100 * (1 - recalled / len(prompts)) if prompts else None,
        "hook_ms": 1000 * statistics.median(seconds for _, _, seconds in prompts) if prompts else None,
        "injected": sum(characters for _, characters, _ in prompts),
        "model_calls": len(calls),
        "model_characters": sum(characters for _, characters in calls),
    }
