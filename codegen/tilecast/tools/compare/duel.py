"""Verifies and times the library's own choice and the peer. It lives in the worker, as either may crash."""

from __future__ import annotations

import ctypes
import os
import warnings
from statistics import median
from typing import Callable, NamedTuple

import torch

from tilecast.tools.compare.peer import Peer, prefer_blas_lt
from tilecast.tools.compare.sheet import Measurement
from tilecast.tools.measure.bench import open_handle
from tilecast.tools.measure.launch import EMULATOR
from tilecast.tools.measure.machine import Machine, Work
from tilecast.tools.measure.operands import NAN_BYTE, Operands
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.selector import Selector

_GRAPH_US, _LEAST_LAUNCHES, _MOST_LAUNCHES = 2500, 4, 256
_WARM_UP_US = 100_000
# The error in norm, for each type that has a peer: eight roundings, as it may round each piece of a split K.
_PEER_ERRORS = {"fp16": 8 * 2.0**-11, "bf16": 8 * 2.0**-8}


class Verdict(NamedTuple):
    is_right: bool
    remark: str  # why it is not, or else what PyTorch warned of


class Duel:
    def __init__(self, machine: Machine, path: str, name: str | None) -> None:
        os.environ.pop("TILECAST_LOG", None)
        self._machine = machine
        self._handle = open_handle(path, name)
        self._selector = Selector(path, name=name)
        self._is_emulated = self._handle.backend == EMULATOR
        self._facts = {"peer": "PyTorch on the CPU"} if self._is_emulated else prefer_blas_lt()
        self._operands: Operands | None = None
        self._replays: list[Work] = []  # ours, and then the peer's

    def device(self) -> dict[str, object]:
        return {
            "backend": self._handle.backend,
            "target": self._selector.target,
            "compute_units": self._selector.compute_units,
            "torch": str(torch.__version__),
            **self._facts,
        }

    def prepare(self, problem: Problem) -> None:
        self._replays, self._operands = [], None  # first, so that their memory serves again
        self._problem, self._choice = problem, self._selector.choose(problem).choice
        fitting = round(_GRAPH_US / max(self._choice.estimated_us, 1))
        self._launches = 1 if self._is_emulated else min(max(fitting, _LEAST_LAUNCHES), _MOST_LAUNCHES)
        self._operands = Operands(self._machine, self._handle, problem, self._selector.target, self._launches)

    def admit_ours(self) -> Verdict:
        assert self._operands
        handle, memory, size = self._handle, self._machine.memory, ctypes.c_size_t()
        problems = self._operands.problems()
        handle.check(handle.api.tilecast_get_workspace_bytes(handle.pointer, problems[0], size))
        self._workspace, address = memory.empty((size.value,), "uint8")
        self._workspace[:] = NAN_BYTE
        for problem in problems if size.value else ():
            problem.workspace, problem.workspace_bytes = address, size.value

        def launch(copy: int) -> None:
            handle.check(handle.api.tilecast_gemm(handle.pointer, problems[copy], memory.stream()))

        replay, last = self._try(launch)
        if fault := self._operands.fault_in_c(last):
            return Verdict(False, f"{self._choice.instance}: {fault}")
        self._replays, self._error = [replay], self._operands.error_in_c(last)
        return Verdict(True, "")

    def admit_peer(self) -> Verdict:
        assert self._operands
        if self._problem.dtype not in _PEER_ERRORS:
            return Verdict(False, f"the peer multiplies only {' and '.join(_PEER_ERRORS)}")
        # A warning is all that tells of PyTorch's falling back to another library.
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            replay, last = self._try(Peer(self._problem, self._operands).launch)
        error = self._operands.error_in_c(last)
        if not error <= _PEER_ERRORS[self._problem.dtype]:
            return Verdict(False, f"wrong result: its error is {error:.2e}")
        self._replays.append(replay)
        return Verdict(True, str(caught[0].message) if caught else "")

    def _try(self, launch: Callable[[int], None]) -> tuple[Work, int]:
        """Captures a graph and replays it onto a spoilt C. Returns it, and the copy that it writes last."""
        assert self._operands
        copies, launches = self._operands.copies, self._launches

        def run() -> None:
            for index in range(launches):
                launch(index % copies)

        if not self._is_emulated:
            launch(0)  # loads kernels, and has PyTorch allocate its workspace, neither of which a capture may
        replay, last = self._machine.capture(run), (launches - 1) % copies
        self._operands.spoil_c(last)
        replay()
        return replay, last

    def measure(self, rounds: int) -> Measurement:
        """The order turns each round: a power-bound GPU gives a graph the clocks that the last one left."""
        sides = list(range(len(self._replays)))
        round_us = len(sides) * max(_GRAPH_US, self._launches * self._choice.estimated_us)
        warm_up = [] if self._is_emulated else sides * max(1, round(_WARM_UP_US / round_us))
        order = [side for turn in range(rounds) for side in (sides[::-1] if turn % 2 else sides)]
        times = self._machine.time([self._replays[side] for side in warm_up + order])[len(warm_up) :]
        ours, *peer = (
            median(us for whose, us in zip(order, times) if whose == side) / self._launches for side in sides
        )
        return Measurement(self._choice.instance, ours, peer[0] if peer else None, self._error)
