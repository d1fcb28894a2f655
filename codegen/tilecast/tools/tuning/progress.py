"""What `tune` says as it goes, on standard error, and at its end."""

from __future__ import annotations

import sys
import time
from collections.abc import Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from tilecast.common.diagnostics import counted, printable
from tilecast.tools.measure.launch import EMULATOR, Device, Launch
from tilecast.tools.measure.ranks import Rank, tuning_seconds
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.tuning.table import Record

INCOMPLETE = 1  # the exit status when results are missing


def regret(records: Mapping[Problem, Record]) -> str | None:
    """How near the model's choice comes to the best that was timed."""
    ratios = {problem: ratio for problem, record in records.items() if (ratio := record.model_ratio)}
    if not ratios:
        return None
    worst = min(ratios, key=ratios.__getitem__)
    return (
        f"best time / that of the model's choice, over {counted(len(ratios), 'problem')}: "
        f"geometric mean {geometric_mean(ratios.values()):.3f}, worst {ratios[worst]:.3f} ({worst})"
    )


class Progress:
    def __init__(self, rank: Rank, device: Device, problems: Sequence[Problem]) -> None:
        self._prefix = f"rank {rank.number}: " if rank.ranks > 1 else ""
        self._total, self._done, self._known = len(problems), 0, 0
        self._work_done, self._work_left = 0.0, sum(map(tuning_seconds, problems))
        self._records: dict[Problem, Record] = {}
        self._start = time.monotonic()
        self._say(f"tuning {counted(self._total, 'problem')} on {device}")
        if device.measured_on == EMULATOR and rank.number == 0:
            self._say("these times are a CPU's, and no GPU's library will use them")

    def failed(self, problem: Problem, launch: Launch, reason: str) -> None:
        self._say(f"{problem}: FAILED {launch}: {reason}")

    def gave_up(self, problem: Problem, reason: str) -> None:
        self._advance(problem, f"NOT TUNED: {reason}")

    def finished(self, problem: Problem, record: Record, *, is_new: bool) -> None:
        self._records[problem] = record
        winner = record.winner
        if winner is None:
            self.gave_up(problem, "every candidate failed")
        elif is_new:
            self._work_done += tuning_seconds(problem)
            model = "failed" if record.model_ratio is None else f"{record.model_ratio:.3f}"
            self._advance(
                problem, f"{record.times[winner]:.2f} us, {winner}; {len(record.times)} timed; model {model}"
            )
        else:
            self._done, self._known = self._done + 1, self._known + 1
            self._work_left -= tuning_seconds(problem)

    def interrupted(self) -> None:
        self._say(
            f"interrupted after {self._done} of {self._total}; run it again, with no --retune, to carry on"
        )

    def summarise(self, table: Path) -> bool:
        """Returns whether every problem is tuned."""
        tuned = sum(bool(record.times) for record in self._records.values())
        summary = f"{table}: {tuned} of {counted(self._total, 'problem')} tuned in {self._seconds():.1f} s"
        if self._known:
            summary += f", of which {self._known} before this run"
        if failures := sum(len(record.failures) for record in self._records.values()):
            summary += f"; {counted(failures, 'candidate')} failed"
        for line in filter(None, (summary, regret(self._records))):
            sys.stdout.write(f"tilecast: {self._prefix}{printable(line)}\n")
        return tuned == self._total

    def _advance(self, problem: Problem, outcome: str) -> None:
        self._done += 1
        self._work_left -= tuning_seconds(problem)
        if self._work_done and self._done < self._total:
            outcome += f"; {self._seconds() * self._work_left / self._work_done:.0f} s left"
        self._say(f"[{self._done}/{self._total}] {problem}: {outcome}")

    def _seconds(self) -> float:
        return time.monotonic() - self._start

    def _say(self, line: str) -> None:
        sys.stderr.write(f"{self._prefix}{printable(line)}\n")  # in one piece, or ranks' lines would mingle
