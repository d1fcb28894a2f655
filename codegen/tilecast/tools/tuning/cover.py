"""Chooses few instances that between them run every problem nearly as fast as all do."""

from __future__ import annotations

import math
from collections import Counter
from collections.abc import Collection, Mapping

# By instance, and then by the number of each problem that it was timed on: log(its time / the tuned time).
Losses = Mapping[str, Mapping[int, float]]

_SLACK = 1e-9


def smallest_cover(losses: Losses, problems: int, limit: float, *, for_each: bool) -> list[str]:
    """Keeps the mean loss within `limit`, or each problem's. It is a search, so a smaller set may exist."""
    if for_each:
        losses = {name: {p: x for p, x in own.items() if x <= limit + _SLACK} for name, own in losses.items()}
    return _Search(losses, problems, limit * problems + _SLACK).run()


class _Search:
    def __init__(self, losses: Losses, problems: int, budget: float) -> None:
        self._losses = dict(sorted(losses.items()))
        self._budget = budget
        # Leaving one problem without an instance is worse than anything else.
        worst = max((loss for own in losses.values() for loss in own.values()), default=0)
        self._start = [budget + problems * worst + 1] * problems
        # One that is alone in serving some problem stays in any case.
        servers = Counter(problem for own in losses.values() for problem in own)
        self._needed = [name for name, own in losses.items() if any(servers[p] == 1 for p in own)]
        self._start = self._least(self._needed)
        for name in self._needed:
            del self._losses[name]

    def run(self) -> list[str]:
        chosen: list[str] = []
        while self._total(chosen) > self._budget:
            chosen.append(self._best_addition(chosen)[1])
        while (fewer := self._one_fewer(chosen)) is not None:
            chosen = fewer
        return sorted(self._needed + self._exchange(chosen))

    def _one_fewer(self, chosen: list[str]) -> list[str] | None:
        rests = sorted(([name for name in chosen if name != out] for out in chosen), key=self._total)
        for rest in rests:
            if self._total(rest) <= self._budget or self._total(rest := self._exchange(rest)) <= self._budget:
                return rest
        return None

    def _exchange(self, chosen: list[str]) -> list[str]:
        """Swaps each in turn for the best that could take its place, until a whole turn gains nothing."""
        total, idle = self._total(chosen), 0
        while idle < len(chosen):
            out, *rest = chosen
            after, name = self._best_addition(rest)
            if after < total - _SLACK * max(1, total):
                chosen, total, idle = [*rest, name], after, 0
            else:
                chosen, idle = [*rest, out], idle + 1
        return chosen

    def _best_addition(self, chosen: Collection[str]) -> tuple[float, str]:
        least = self._least(chosen)
        total = math.fsum(least)
        return min(
            (total - sum(least[p] - loss for p, loss in own.items() if loss < least[p]), name)
            for name, own in self._losses.items()
            if name not in chosen
        )

    def _total(self, chosen: Collection[str]) -> float:
        return math.fsum(self._least(chosen))

    def _least(self, chosen: Collection[str]) -> list[float]:
        least = self._start.copy()
        for name in chosen:
            for problem, loss in self._losses[name].items():
                if loss < least[problem]:
                    least[problem] = loss
        return least
