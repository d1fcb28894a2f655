"""Who is timed, and who wins, with made-up estimates and times."""

from __future__ import annotations

import random
from collections import Counter
from collections.abc import Sequence

from tuning_runs import launch

from tilecast.tools.measure.candidates import choose_entrants
from tilecast.tools.measure.launch import Launch
from tilecast.tools.shapes.selector import Candidate
from tilecast.tools.tuning.race import race


class Stopwatch:
    def __init__(self, times: Sequence[float], noise: float = 0, seed: int = 0) -> None:
        self.times = {launch(f"i{index}"): us for index, us in enumerate(times)}
        self.runs: Counter[Launch] = Counter()
        self._noise, self._random = noise, random.Random(seed)

    def __call__(self, order: Sequence[Launch]) -> list[float]:
        self.runs.update(order)
        return [self.times[each] * self._random.gauss(1, self._noise) for each in order]

    def winner(self) -> str:
        return race(list(self.times), launch("i0"), 9, self)[1].instance


def test_a_faster_launch_wins_through_noise() -> None:
    assert {Stopwatch([10, *[10.5] * 30, 9.5], 0.01, seed).winner() for seed in range(50)} == {"i31"}


def test_noise_does_not_unseat_the_models_choice() -> None:
    assert {Stopwatch([10] * 32, 0.005, seed).winner() for seed in range(50)} == {"i0"}


def test_only_the_fast_and_the_models_choice_are_raced() -> None:
    stopwatch = Stopwatch([30, 10, 10.2, 20])
    assert race(list(stopwatch.times), launch("i0"), 9, stopwatch) == (stopwatch.times, launch("i1"))
    assert [runs > 9 for runs in map(stopwatch.runs.get, stopwatch.times)] == [True, True, True, False]


def ranking(us: float) -> list[Candidate]:
    splits = [Candidate("a", split, "grid", 0, us * (1 + split / 100)) for split in range(1, 21)]
    return [*splits, Candidate("b", 1, "grid", 0, us * 2), Candidate("hopeless", 1, "grid", 0, us * 50)]


def test_each_hopeful_instance_is_timed_before_more_splits_of_the_leader() -> None:
    entrants = choose_entrants(ranking(10), 4, {launch("a", 2)}, is_emulated=False)
    assert [entrant.launch for entrant in entrants] == [
        launch("a"),
        launch("a", 3),
        launch("b"),
        launch("a", 4),
    ]
    assert len(choose_entrants(ranking(10), 48, (), is_emulated=False)) == 21
    assert len(choose_entrants(ranking(10), None, (), is_emulated=False)) == 22


def test_rivals_have_graphs_of_one_length() -> None:
    for us, repeats in ((2, 64), (20, 20), (500, 4), (9000, 1)):
        assert {entrant.repeats for entrant in choose_entrants(ranking(us), 48, (), is_emulated=False)} == {
            repeats
        }
