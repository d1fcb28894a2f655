"""A tuning table in memory. table_text.py reads and writes it, and docs/tuning.md describes it."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta, timezone
from typing import NamedTuple

from tilecast.common.diagnostics import InputWarning
from tilecast.tools.measure.launch import Device, Launch
from tilecast.tools.shapes.problem import Problem

UNDATED = datetime.min.replace(tzinfo=timezone.utc)


class Key(NamedTuple):
    device: Device
    problem: Problem


@dataclass
class Record:
    """All that is known of one problem on one device."""

    times: dict[Launch, float] = field(default_factory=dict)  # microseconds, of those that were right
    # Those of `times` that noise may have put ahead of the winner. The library does not see them.
    held: set[Launch] = field(default_factory=set)
    model: Launch | None = None  # the cost model's choice
    failures: dict[Launch, str] = field(default_factory=dict)
    measured: datetime = UNDATED

    @property
    def winner(self) -> Launch | None:
        """The row that the library takes."""
        rows = [launch for launch in self.times if launch not in self.held]
        return min(rows, key=lambda launch: (self.times[launch], launch), default=None)

    @property
    def model_ratio(self) -> float | None:
        """The best time over that of the model's choice."""
        if self.model is None or self.model not in self.times:
            return None
        return min(self.times.values()) / self.times[self.model]

    def restricted(self, instances: Container[str]) -> Record:
        """What holds for a library that has only these."""
        times = {launch: us for launch, us in self.times.items() if launch.instance in instances}
        return Record(
            times,
            self.held & times.keys() if self.winner in times else set(),
            self.model if self.model in times else None,
            {launch: why for launch, why in self.failures.items() if launch.instance in instances},
            self.measured,
        )

    def dated_after(self, earlier: Record) -> Record:
        """Stamped with the present, unless a clock that ran ahead has stamped the one that it replaces."""
        return replace(
            self, measured=max(datetime.now(timezone.utc), earlier.measured + timedelta(microseconds=1))
        )


class Part(NamedTuple):
    """Marks a table as one rank's share of a run."""

    rank: int
    ranks: int
    is_finished: bool


@dataclass
class Table:
    records: dict[Key, Record] = field(default_factory=dict)
    comments: list[str] = field(default_factory=list)  # people's own lines, each with its '#'
    part: Part | None = None
    warnings: list[InputWarning] = field(default_factory=list, compare=False)  # about the text that was read
