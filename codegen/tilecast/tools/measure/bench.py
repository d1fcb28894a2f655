"""Verifies and times launches of one problem at a time. It lives in the worker, since any call may crash."""

from __future__ import annotations

import ctypes
import os
from collections.abc import Sequence
from typing import NamedTuple

import tilecast
from tilecast.binding import c_api
from tilecast.binding.handle import Handle
from tilecast.binding.hip_runtime import hip_runtime_fault
from tilecast.binding.memory import Array
from tilecast.common.diagnostics import InputError
from tilecast.tools.measure.candidates import MOST_REPEATS, Entrant
from tilecast.tools.measure.launch import EMULATOR, GPU, Device, Launch
from tilecast.tools.measure.machine import Host, Machine, Work
from tilecast.tools.measure.operands import NAN_BYTE, Operands
from tilecast.tools.measure.ranks import Rank
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.selector import Candidate, Selector


def open_machine(backend: str, rank: Rank) -> Machine:
    try:
        if backend == EMULATOR:
            import ml_dtypes  # noqa: F401

            return Host()
        from tilecast.tools.measure.gpu import Gpu, choose_gpu
    except ModuleNotFoundError as error:
        if error.name == "ml_dtypes":
            raise InputError("tuning on the emulator needs ml_dtypes", hint="pip install ml_dtypes") from None
        if error.name == "torch":
            kind = "ROCm" if backend == "hip" else "CUDA"
            raise InputError("tuning on a GPU needs PyTorch", hint=f"install its build for {kind}") from None
        raise
    return Gpu(choose_gpu(backend, rank))


def open_handle(path: str, name: str | None) -> Handle:
    """Checks that the library can use the device, or every candidate would be recorded as failed."""
    handle = tilecast.load(path, name).handle
    if handle.backend == "hip" and (fault := hip_runtime_fault()):
        raise InputError(fault)
    row = handle.instances[0]
    probe = c_api.Problem(m=1, n=1, k=1, a_dtype=row.a_dtype, b_dtype=row.b_dtype, c_dtype=row.c_dtype)
    try:
        handle.check(handle.api.tilecast_get_workspace_bytes(handle.pointer, probe, ctypes.c_size_t()))
    except tilecast.Error as error:
        if error.status in ("TILECAST_UNSUPPORTED_DEVICE", "TILECAST_RUNTIME_ERROR"):
            raise InputError(error.message) from None
    return handle


class Graph(NamedTuple):
    replay: Work
    repeats: int
    workspace: Array  # which must outlive it


class Bench:
    def __init__(self, machine: Machine, path: str, name: str | None) -> None:
        # The tuner's own products do not belong in the log of a program's.
        os.environ.pop("TILECAST_LOG", None)
        self._machine = machine
        self._handle = open_handle(path, name)
        self._selector = Selector(path, name=name)
        self._selector.load_tuning(None)
        self._operands: Operands | None = None
        self._graphs: dict[Launch, Graph] = {}
        self._workspace, self._workspace_address = machine.memory.empty((0,), "uint8")

    def device(self) -> Device:
        selector = self._selector
        return Device(
            selector.target, selector.compute_units, EMULATOR if selector.backend == EMULATOR else GPU
        )

    def ranking(self, problem: Problem) -> list[Candidate]:
        """The model's choice comes first. Those that swap A and B are left out: no call can demand them."""
        explanation = self._selector.explain(problem)
        return [each for each in (explanation.choice, *explanation.candidates) if not each.transposes]

    def prepare(self, problem: Problem) -> None:
        self._graphs, self._operands = {}, None  # first, so that their memory serves again
        self._operands = Operands(self._machine, self._handle, problem, self._selector.target, MOST_REPEATS)
        self._operands.spoil_c(0)
        self._operands.fault_in_c(0)  # waits for all that, so that no candidate is blamed for it

    def admit(self, entrant: Entrant) -> str | None:
        """Captures its graph, and verifies the last launch of a replay. Returns what is wrong with it."""
        assert self._operands
        handle, launch, size = self._handle, entrant.launch, ctypes.c_size_t()
        problems = self._operands.problems()
        for problem in problems:
            problem.instance, problem.split_k = launch.instance.encode(), launch.split_k
            problem.schedule = c_api.SCHEDULES[launch.schedule]
        handle.check(handle.api.tilecast_get_workspace_bytes(handle.pointer, problems[0], size))
        if size.value > len(self._workspace):
            self._workspace, self._workspace_address = self._machine.memory.empty((size.value,), "uint8")
        if size.value:
            for problem in problems:
                problem.workspace, problem.workspace_bytes = self._workspace_address, size.value
        gemm, library, stream = handle.api.tilecast_gemm, handle.pointer, self._machine.memory.stream()

        def run(count: int = entrant.repeats) -> None:
            for index in range(count):
                if status := gemm(library, problems[index % len(problems)], stream):
                    handle.fail(status)

        if self._handle.backend != EMULATOR:
            run(1)  # a failure during a capture is harder to read, and to recover from
        replay = self._machine.capture(run)
        last = (entrant.repeats - 1) % len(problems)
        self._operands.spoil_c(last)
        if size.value:
            self._workspace[: size.value] = NAN_BYTE
        replay()
        fault = self._operands.fault_in_c(last)
        if fault is None:
            self._graphs[launch] = Graph(replay, entrant.repeats, self._workspace)
        return fault

    def time(self, order: Sequence[Launch]) -> list[float]:
        """The microseconds of one product, for each in turn."""
        graphs = [self._graphs[launch] for launch in order]
        times = self._machine.time([graph.replay for graph in graphs])
        return [us / graph.repeats for us, graph in zip(times, graphs)]
