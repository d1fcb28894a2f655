"""A GPU's race, whose graphs are queued together, with a stand-in for the worker."""

from __future__ import annotations

from typing import Any

import pytest
from tuning_runs import H100, key, launch

from tilecast.tools.measure.worker import NoRoomError, WorkerKilledError, WorkerLostError
from tilecast.tools.shapes.selector import Candidate
from tilecast.tools.tuning.table import Record
from tilecast.tools.tuning.tuner import Settings, Tuner


class Worker:
    """The first of `times` is the model's. `errors` end calls of `method` that involve "b", in turn."""

    def __init__(self, times: dict[str, float], method: str = "", errors: tuple[Exception, ...] = ()) -> None:
        self._times, self._method, self._errors = times, method, list(errors)

    def call(self, _seconds: float, method: str, argument: Any) -> Any:
        if method == self._method and "'b'" in repr(argument) and self._errors:
            raise self._errors.pop()
        if method == "ranking":
            return [Candidate(name, 1, "grid", 0, 10) for name in self._times]
        return [self._times[each.instance] for each in argument] if method == "time" else None

    def tune(self) -> Record:
        return Tuner(self, H100, Settings(None, 9, 1)).tune(key(1).problem, Record(), lambda *_: None)


def test_a_near_tie_is_kept_from_the_library() -> None:
    result = Worker({"a": 10, "b": 9.95, "c": 11}).tune()
    assert (result.winner, result.held, result.model_ratio) == (
        launch("a"),
        {launch("b")},
        pytest.approx(0.995),
    )


@pytest.mark.parametrize(("crashes", "winner"), [(1, "b"), (2, "c")])
def test_a_crash_in_the_race_is_blamed_only_on_one_that_repeats_it(crashes: int, winner: str) -> None:
    result = Worker({"a": 10, "b": 5, "c": 8}, "time", (WorkerLostError("crashed"),) * crashes).tune()
    assert result.winner == launch(winner)
    assert result.failures == ({} if winner == "b" else {launch("b"): "crashed"})


def test_a_kill_from_outside_and_a_lack_of_memory_are_no_candidates_fault() -> None:
    assert Worker({"a": 10, "b": 5}, "admit", (WorkerKilledError(),)).tune().winner == launch("b")
    with pytest.raises(NoRoomError):
        Worker({"a": 10, "b": 5}, "admit", (NoRoomError(),)).tune()
