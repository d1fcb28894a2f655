"""What a report shows of one file's times on one device, whichever kind of file it was."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple

from tilecast.generator.targets import Target
from tilecast.tools.shapes.moe import Shape


class Ratio(NamedTuple):
    """Of two speeds. Above 1 is good."""

    heading: str
    meaning: str


class Result(NamedTuple):
    problem: Shape
    group: str
    instance: str  # the one that a caller gets
    split_k: int | None
    us: float
    ratios: dict[Ratio, float]
    rival: str | None  # the instance that Run.rival_heading speaks of
    timed: frozenset[str]  # every instance that has a time
    extras: str = ""
    peer: str = ""  # the fastest, where the file names it
    peer_us: float | None = None

    @property
    def ratio(self) -> float | None:
        """The first, which is the peer's if there is one."""
        return next(iter(self.ratios.values()), None)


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
