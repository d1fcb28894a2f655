"""The figures that the page derives from a run's results."""

from __future__ import annotations

import statistics
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from tilecast.tools.report import axes
from tilecast.tools.report.medians import sizes_heading
from tilecast.tools.report.roofline import Roof, intensity, moved_bytes
from tilecast.tools.report.runs import Ratio, Result, Run
from tilecast.tools.shapes.attention import Attention

_COLOURS = 8  # as many as the page's style has
_PER_TERA = 1e-6  # from a count each microsecond


class Shape(NamedTuple):
    result: Result
    intensity: float
    tflops: float
    of_roof: float | None
    colour: int

    @property
    def terabytes_per_second(self) -> float:
        return moved_bytes(self.result.problem) / self.result.us * _PER_TERA


class Group(NamedTuple):
    name: str
    colour: int
    shapes: list[Shape]
    means: dict[Ratio, float]


class Ranking(NamedTuple):
    shapes: list[Shape]  # those that have this ratio, the lowest first
    mean: float


class Use(NamedTuple):
    instance: str
    chosen: int
    rival: int
    timed: int
    time_share: float  # of one run of every shape


class Summary:
    def __init__(self, run: Run) -> None:
        self.run = run
        results = run.results
        self.sizes_heading = sizes_heading(results)
        self.has_attention = any(isinstance(result.problem, Attention) for result in results)
        members: dict[str, list[Shape]] = {result.group: [] for result in results}
        self.is_coloured = 1 < len(members) <= _COLOURS
        colours = {name: index if self.is_coloured else 0 for index, name in enumerate(members)}
        roofs = set()
        for result in results:
            roof = Roof.over(result.problem, run.target, run.compute_units) if run.target else None
            rate, density = result.problem.flops / result.us, intensity(result.problem)
            of_roof = rate / roof.flops_per_us_at(density) if roof and rate else None
            members[result.group].append(
                Shape(result, density, rate * _PER_TERA, of_roof, colours[result.group])
            )
            roofs |= {roof} if roof else set()
        self.roofs = sorted(roofs)
        self.groups = [Group(name, colours[name], shapes, _means(shapes)) for name, shapes in members.items()]
        self.shapes = [shape for group in self.groups for shape in group.shapes]
        self.rankings = {ratio: self._ranking(ratio, mean) for ratio, mean in _means(self.shapes).items()}
        self.ratio_axis = axes.around_one([1.0, *(r for result in results for r in result.ratios.values())])
        self.uses = _uses(results)
        self.plotted = [shape for shape in self.shapes if shape.tflops]  # K = 0 has no operations
        if self.plotted:
            ridges = [roof.flops_per_us / roof.bytes_per_us for roof in self.roofs]
            self.x = axes.decades([*(s.intensity for s in self.plotted), *ridges, *(4 * r for r in ridges)])
            ends = [
                roof.flops_per_us_at(x) * _PER_TERA for roof in self.roofs for x in (self.x.low, self.x.high)
            ]
            self.y = axes.decades([*(shape.tflops for shape in self.plotted), *ends])

    def corners(self, roof: Roof) -> list[tuple[float, float]]:
        """Where its line starts, bends and ends, in per cent from the top left."""
        intensities = self.x.low, roof.flops_per_us / roof.bytes_per_us, self.x.high
        return [
            (self.x.at(x), round(100 - self.y.at(roof.flops_per_us_at(x) * _PER_TERA), 2))
            for x in intensities
        ]

    def _ranking(self, ratio: Ratio, mean: float) -> Ranking:
        shapes = sorted(
            (s for s in self.shapes if ratio in s.result.ratios), key=lambda s: s.result.ratios[ratio]
        )
        return Ranking(shapes, mean)


def _means(shapes: Sequence[Shape]) -> dict[Ratio, float]:
    ratios: dict[Ratio, list[float]] = {}
    for shape in shapes:
        for ratio, value in shape.result.ratios.items():
            ratios.setdefault(ratio, []).append(value)
    return {ratio: statistics.geometric_mean(values) for ratio, values in ratios.items()}


def _uses(results: Sequence[Result]) -> list[Use]:
    chosen = Counter(result.instance for result in results)
    rivals = Counter(result.rival for result in results if result.rival)
    timed = Counter(instance for result in results for instance in result.timed)
    us = dict.fromkeys([*timed, *rivals], 0.0)
    for result in results:
        us[result.instance] += result.us
    total = sum(us.values())
    uses = [Use(name, chosen[name], rivals[name], timed[name], us[name] / total) for name in us]
    return sorted(uses, key=lambda use: (-use.chosen, -use.rival, use.instance))
