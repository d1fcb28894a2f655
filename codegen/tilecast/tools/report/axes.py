"""Places values along a chart's side, in per cent: a chart takes any width, and its text keeps its size."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import NamedTuple

_MOST_TICKS = 7
_RATIO_LIMITS = (1.1, 1.25, 1.5, 2, 3, 4)


class Axis(NamedTuple):
    """Logarithmic."""

    low: float
    high: float
    ticks: list[float]

    def at(self, value: float) -> float:
        """What lies beyond an end is drawn at that end."""
        share = math.log(value / self.low) / math.log(self.high / self.low)
        return round(100 * min(1, max(0, share)), 2)


def decades(values: Collection[float]) -> Axis:
    low, high = min(values) / 1.5, max(values) * 1.5
    if high / low < 30:
        low, high = low / 2, high * 2
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    steps = (1, 3) if high / low < 300 else (1,)
    ticks = [step * 10.0**power for power in powers for step in steps if low <= step * 10.0**power <= high]
    return Axis(low, high, ticks[:: math.ceil(len(ticks) / _MOST_TICKS)])


def around_one(ratios: Collection[float]) -> Axis:
    """A ratio and its inverse lie equally far from 1. A side with no ratio is left out."""
    above = next((limit for limit in _RATIO_LIMITS if limit >= max(ratios)), _RATIO_LIMITS[-1])
    below = next((limit for limit in _RATIO_LIMITS if 1 / limit <= min(ratios)), _RATIO_LIMITS[-1])
    low, high = 1 / below, above if max(ratios) > 1 else 1
    ticks = [1.0]
    least_gap = math.log(high / low) / _MOST_TICKS
    for side in ((0.98, 0.95, 0.9, 0.8, 0.7, 0.5, 0.35, 0.25), (1.05, 1.1, 1.25, 1.5, 2, 3, 4)):
        last = 1.0
        for tick in side:
            if low <= tick <= high and abs(math.log(tick / last)) >= least_gap:
                ticks.append(last := tick)
    return Axis(low, high, sorted(ticks))
