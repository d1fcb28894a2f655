"""Which of a library's ranked candidates are timed, and in how long a graph."""

from __future__ import annotations

from collections.abc import Container, Sequence
from typing import NamedTuple

from tilecast.tools.measure.launch import Launch
from tilecast.tools.shapes.selector import Candidate

DEFAULT_COUNT = 64
MOST_REPEATS = 64  # capturing a launch takes longer than a small one runs
_GRAPH_US = 400
# A launch overlaps with its neighbours, so a graph has a few unless that would take very long.
_LEAST_REPEATS, _LONGEST_GRAPH_US = 4, 4000
_HOPELESS = 2.5  # times the best estimate
_ALWAYS_TIMED = 8


class Entrant(NamedTuple):
    launch: Launch
    repeats: int  # launches in its graph


def choose_entrants(
    ranking: Sequence[Candidate], count: int | None, failed: Container[Launch], *, is_emulated: bool
) -> list[Entrant]:
    """`ranking` starts with the model's choice. A count of None takes all."""
    distinct: dict[Launch, Candidate] = {}
    for candidate in ranking:
        if launch_of(candidate) not in failed:
            distinct.setdefault(launch_of(candidate), candidate)
    candidates = list(distinct.values())
    if not candidates:
        return []
    best_us = candidates[0].estimated_us
    if count is not None:
        hopeful = [c for c in candidates[_ALWAYS_TIMED:] if c.estimated_us <= _HOPELESS * best_us]
        candidates = _varied(candidates[:_ALWAYS_TIMED] + hopeful, count)
    return [
        Entrant(launch_of(c), 1 if is_emulated else _repeats(max(best_us, c.estimated_us / _HOPELESS)))
        for c in candidates
    ]


def launch_of(candidate: Candidate) -> Launch:
    return Launch(candidate.instance, candidate.split_k, candidate.schedule)


def _varied(candidates: Sequence[Candidate], count: int) -> list[Candidate]:
    """The leaders, then each instance's best: the model may misjudge one, and prune needs their times."""
    bests = {candidate.instance: candidate for candidate in reversed(candidates)}
    leaders = candidates[: (count + 1) // 2]
    varied = [*leaders, *(c for c in candidates if bests[c.instance] is c), *candidates]
    return list(dict.fromkeys(varied))[:count]


def _repeats(us: float) -> int:
    us = max(us, 1.0)
    return max(1, min(_LEAST_REPEATS, int(_LONGEST_GRAPH_US / us)), min(MOST_REPEATS, round(_GRAPH_US / us)))
