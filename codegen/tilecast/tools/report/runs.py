"""What the page shows of one file's times on one device, whichever kind of file it was."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tilecast.generator.targets import Target
from tilecast.tools.shapes.problem import Problem


class Ratio(NamedTuple):
    """Of two speeds. Above 1 is good."""

    heading: str
    meaning: str


class Result(NamedTuple):
    problem: Problem
    group: str
    instance: str  # the one that a caller gets
    split_k: int | None
    us: float
    ratios: dict[Ratio, float]
    rival: str | None  # the instance that Run.rival_heading speaks of
    timed: frozenset[str]  # every instance that has a time


@dataclass
class Run:
    path: str
    device: str
    target: Target | None  # None: there is no roof to draw
    compute_units: int
    use_heading: str
    rival_heading: str
    results: list[Result] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)
