"""Compares on one workload at a time, and carries on whatever a launch or a peer does."""

from __future__ import annotations

import functools
import itertools
from collections.abc import Hashable, Sequence
from statistics import median
from typing import Any, Callable, NamedTuple, Union

from tilecast.tools.compare import peers
from tilecast.tools.compare.peers import Admission, Outcome
from tilecast.tools.compare.sheet import Comparison, Timing
from tilecast.tools.measure.candidates import MOST_REPEATS, Entrant, choose_entrants, launch_of
from tilecast.tools.measure.launch import EMULATOR, LIBRARYS_CHOICE, Launch
from tilecast.tools.measure.rounds import time_rounds
from tilecast.tools.measure.worker import CallError, NoRoomError, Worker, WorkerLostError
from tilecast.tools.measure.workload import AnyWorkload, AttentionWorkload, MoeWorkload
from tilecast.tools.shapes.selector import Explanation

_GRAPH_US, _LEAST_REPEATS, _MOST_REPEATS = 2500, 4, 256
_WARM_UP_US = 100_000

Side = Union[Launch, str]  # one of ours, or a peer's name
Remark = Callable[[str, str], None]  # takes the kind of a note, and its text


class Settings(NamedTuple):
    demands: list[Launch]  # only one, unless `ranks_all`
    ranks_all: bool
    peers: list[str] | None  # None: the default ones
    rounds: int
    seconds: float
    times_host: bool
    backend: str

    @property
    def is_emulated(self) -> bool:
        return self.backend == EMULATOR


class Comparer:
    def __init__(self, worker: Worker, settings: Settings, workload: AnyWorkload, remark: Remark) -> None:
        self._worker, self._settings, self._workload, self._remark = worker, settings, workload, remark
        self._admitted: dict[Side, int] = {}  # with the calls in each one's graph

    def run(self) -> Comparison:
        """Raises CallError if our first launch, which the ratio is of, cannot be timed."""
        settings = self._settings
        self._prepare()
        first = LIBRARYS_CHOICE if settings.ranks_all else settings.demands[0]
        choice = self._explain(first).choice
        # Every side has as many calls in its graph, as each graph's start is inside its time.
        repeats = min(max(round(_GRAPH_US / max(choice.estimated_us, 1)), _LEAST_REPEATS), _MOST_REPEATS)
        others: list[Entrant] = []
        if settings.ranks_all:
            ranking = [c for d in settings.demands for c in self._explain(d).candidates if not c.transposes]
            (_, repeats), *others = choose_entrants(
                [choice, *ranking], None, (), is_emulated=settings.is_emulated
            )
        elif settings.is_emulated:
            repeats = 1

        if fault := self._call("admit", Entrant(first, repeats)):
            raise CallError(f"{choice.instance}: {fault}")
        self._admitted[first] = repeats
        for entrant in others:
            if (admission := self._admit(*entrant)).outcome is not Outcome.ADMITTED:
                self._remark("failed", f"{entrant.launch}: {admission.remark}")
        names = self._admit_peers(repeats)

        # A ranking is long enough to bring the clocks to their level by itself.
        turns = 0 if settings.is_emulated or others else _WARM_UP_US / (repeats * choice.estimated_us)
        timings = self._time(list(itertools.islice(itertools.cycle(self._admitted), round(turns))))
        ours = {launch_of(choice): timings[first]}
        ours |= {launch: timings[launch] for launch, _ in others if launch in timings}
        return Comparison(ours, {name: timings[name] for name in names}, settings.ranks_all)

    def compile_peers(self) -> None:
        self._prepare()
        self._admit_peers(1)

    def _call(self, method: str, *arguments: object) -> Any:
        return self._worker.call(self._settings.seconds, method, *arguments)

    def _prepare(self) -> None:
        self._call("prepare", self._workload, MOST_REPEATS if self._settings.ranks_all else _MOST_REPEATS)

    def _explain(self, demand: Launch) -> Explanation:
        explanation: Explanation = self._call("explain", demand)
        return explanation

    def _attempt(self, side: Side, repeats: int) -> Admission:
        if isinstance(side, str):
            admission: Admission = self._call("admit_peer", side, repeats)
            return admission
        fault = self._call("admit", Entrant(side, repeats))
        return Admission(Outcome.FAILED, fault) if fault else Admission(Outcome.ADMITTED, "")

    def _admit(self, side: Side, repeats: int) -> Admission:
        try:
            admission = self._attempt(side, repeats)
        except NoRoomError:
            raise
        except CallError as error:
            if isinstance(error, WorkerLostError):
                self._restore()
            return Admission(Outcome.FAILED, str(error))
        if admission.outcome is Outcome.ADMITTED:
            self._admitted[side] = repeats
        return admission

    def _restore(self) -> None:
        """The graphs have gone with the worker."""
        self._prepare()
        for side, repeats in self._admitted.items():
            if (admission := self._attempt(side, repeats)).outcome is not Outcome.ADMITTED:
                raise CallError(f"it passed only once: {admission.remark}")

    def _admit_peers(self, repeats: int) -> list[str]:
        admissions: dict[str, Admission] = {}
        for names in [self._settings.peers] if self._settings.peers is not None else self._default_peers():
            admissions |= {name: self._admit(name, repeats) for name in names}
            # A baseline never stands in for a peer that failed, or a group's mean would mix the two.
            if any(admission.outcome is not Outcome.UNSUPPORTED for admission in admissions.values()):
                break
        admitted = [name for name in admissions if name in self._admitted]
        has_failure = any(outcome is Outcome.FAILED for outcome, _ in admissions.values())
        for name, (outcome, remark) in admissions.items():
            if outcome is Outcome.FAILED or not (admitted or has_failure):
                self._remark("peer failed" if admitted else "no peer", f"{name}: {remark}")
            elif outcome is Outcome.ADMITTED and remark:
                self._remark("peer warned", f"{name}: {remark}")
        return admitted

    def _default_peers(self) -> list[list[str]]:
        """Each list is tried if no peer of those before it offers the work."""
        workload = self._workload
        if isinstance(workload, AttentionWorkload):
            names = peers.CUDA_ATTENTION if self._settings.backend == "cuda" else ["torch"]
            return [["plain"] if workload.problem.page_size else list(filter(peers.is_installed, names))]
        libraries = [name for name in peers.LIBRARIES if peers.is_installed(name)]
        if isinstance(workload, MoeWorkload):
            return [libraries, ["plain"]]
        if workload.is_fused or workload.problem.preshuffled:
            return [["plain"]]
        return [libraries, *([["plain"]] if workload != workload.plain() else []), ["unquantized"]]

    def _time(self, warm_up: Sequence[Side]) -> dict[Hashable, Timing]:
        sides, rounds = list(self._admitted), self._settings.rounds
        device = time_rounds(sides, rounds, functools.partial(self._call, "time"), warm_up)
        host: dict[Side, list[float]] = {}
        if self._settings.times_host:
            host = time_rounds(sides, rounds, functools.partial(self._call, "time_host"))
        timings: dict[Hashable, Timing] = {}
        for side, (error, first_call_us) in zip(sides, self._call("findings", sides)):
            on_host = (median(host[side]), first_call_us) if host else ()
            timings[side] = Timing(median(device[side]), error, *on_host)
        return timings
