"""The geometry of a bar for each day, in a box of 300 by 100."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

_WIDTH, _HEIGHT = 300, 100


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


def plot(days: Sequence[dict[str, Any]], key: str, title: str, unit: str) -> Plot:
    top, step = _round_up(max(day[key] or 0 for day in days)), _WIDTH / len(days)
    bars = [
        Bar(round(place * step, 1), round(step, 1), round(_HEIGHT * (day[key] or 0) / top, 1), day["day"], day[key])
        for place, day in enumerate(days)
    ]
    return Plot(title, unit, top, bars)


def _round_up(value: float) -> float:
    step = 10 ** math.floor(math.log10(max(value, 1)))
    return float(max(1, math.ceil(value / step) * step))
