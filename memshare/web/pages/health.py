import math
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

from flask import Blueprint, render_template

from memshare.errors import MemshareError
from memshare.home import Home
from memshare.server.api import doctor
from memshare.server.api.browsing import health

blueprint = Blueprint("health", __name__)

_PLOTS = {
    "captured": ("Captures", "messages"),
    "recalled": ("Recalls", "prompts"),
    "silent_percent": ("Silence", "% of prompts"),
    "hook_ms": ("Hook time", "ms, median"),
    "characters": ("Context", "characters"),
    "tokens": ("Language model", "tokens"),
}
_WIDTH, _HEIGHT = 300, 100  # The box of a plot.


class Bar(NamedTuple):
    x: float
    width: float
    height: float
    day: str
    value: float | None


class Plot(NamedTuple):
    title: str
    unit: str
    top: float
    bars: list[Bar]


@blueprint.get("/health")
def index() -> str:
    home, days, allowances = Home.from_environment(), [], None
    with suppress(MemshareError, OSError, sqlite3.Error):  # The checks say what is wrong.
        days = health.activity(home)
        allowances = health.allowances(home)
    plots = [_plot(days, key, *names) for key, names in _PLOTS.items() if days]
    return render_template("health.html", days=days, plots=plots, allowances=allowances)


@blueprint.get("/health/findings")
def findings() -> str:
    """Run the doctor's checks. They can take seconds, so the health page loads them separately."""
    return render_template("findings.html", findings=doctor.findings(Home.from_environment()))


def _plot(days: Sequence[dict[str, Any]], key: str, title: str, unit: str) -> Plot:
    """Lay out a bar for each day."""
    top, step = _round_up(max(day[key] or 0 for day in days)), _WIDTH / len(days)
    bars = [
        Bar(round(place * step, 1), round(step, 1), round(_HEIGHT * (day[key] or 0) / top, 1), day["day"], day[key])
        for place, day in enumerate(days)
    ]
    return Plot(title, unit, top, bars)


def _round_up(value: float) -> float:
    step = 10 ** math.floor(math.log10(max(value, 1)))
    return float(max(1, math.ceil(value / step) * step))
