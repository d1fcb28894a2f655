"""Verifies and times launches of one problem at a time. It lives in the worker, since any call may crash."""

from __future__ import annotations

import contextlib
import ctypes
import os
from collections.abc import Hashable, Iterator, Sequence

import tilecast
from tilecast.binding import c_api
from tilecast.binding.handle import Handle
from tilecast.binding.hip_runtime import hip_runtime_fault
from tilecast.common.diagnostics import InputError
from tilecast.tools.measure.attention_operands import AttentionOperands
from tilecast.tools.measure.candidates import MOST_REPEATS, Entrant
from tilecast.tools.measure.graphs import Graphs
from tilecast.tools.measure.launch import EMULATOR, GPU, Device
from tilecast.tools.measure.machine import Host, Machine
from tilecast.tools.measure.moe_operands import MoeOperands
from tilecast.tools.measure.operands import GemmOperands
from tilecast.tools.measure.ranks import Rank
from tilecast.tools.measure.workload import AnyWorkload, AttentionWorkload, MoeWorkload
from tilecast.tools.shapes.attention import Attention
from tilecast.tools.shapes.attention_plans import describe_attention, plan_attention
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.selector import Candidate, Selector

_GROUPED_SPLITS = (2, 4, 8)
_LEAST_ATTENTION = Attention(1, 1, 1, 1, 1, 8, 8, "bf16")


def open_machine(backend: str, rank: Rank) -> Machine:
    try:
        if backend == EMULATOR:
            import ml_dtypes  # noqa: F401

            return Host()
        from tilecast.tools.measure.gpu import Gpu, choose_gpu
    except ModuleNotFoundError as error:
        if error.name == "ml_dtypes":
            raise InputError("timing on the emulator needs ml_dtypes", hint="pip install ml_dtypes") from None
        if error.name == "torch":
            kind = "ROCm" if backend == "hip" else "CUDA"
            raise InputError("timing on a GPU needs PyTorch", hint=f"install its build for {kind}") from None
        raise
    return Gpu(choose_gpu(backend, rank))


def open_handle(path: str, name: str | None) -> Handle:
    """Checks that the library can use the device, or every candidate would be recorded as failed."""
    handle = tilecast.load(path, name).handle
    if handle.backend == "hip" and (fault := hip_runtime_fault()):
        raise InputError(fault)
    try:
        if handle.instances:
            row = handle.instances[0]
            probe = c_api.Problem(
                m=1, n=1, k=1, a_dtype=row.a_dtype, b_dtype=row.b_dtype, c_dtype=row.c_dtype
            )
            handle.check(handle.api.tilecast_get_workspace_bytes(handle.pointer, probe, ctypes.c_size_t()))
        else:
            plan_attention(handle, describe_attention(_LEAST_ATTENTION, "", 0))
    except tilecast.Error as error:
        if error.status in ("TILECAST_UNSUPPORTED_DEVICE", "TILECAST_RUNTIME_ERROR"):
            raise InputError(error.message) from None
    return handle


class Bench:
    """`tune` uses it as it is, and `compare` adds peers."""

    def __init__(self, machine: Machine, path: str, name: str | None, *, back_to_back: bool = False) -> None:
        # These products do not belong in the log of a program's.
        os.environ.pop("TILECAST_LOG", None)
        self._machine = machine
        self._handle = open_handle(path, name)
        self._selector = Selector(path, name=name)
        self._is_emulated = self._handle.backend == EMULATOR
        self._graphs = Graphs(machine, is_emulated=self._is_emulated, back_to_back=back_to_back)
        self._operands: GemmOperands | MoeOperands | AttentionOperands | None = None

    def device(self) -> Device:
        selector = self._selector
        return Device(selector.target, selector.compute_units, EMULATOR if self._is_emulated else GPU)

    def ranking(self, problem: Problem) -> list[Candidate]:
        """The model's choice comes first. Those that swap A and B are left out: no call can demand them."""
        self._selector.load_tuning(None)
        explanation = self._selector.explain(problem)
        others = explanation.candidates
        if problem.grouped and not problem.gated:
            others = sorted([*others, *self._splits(problem, others)], key=lambda each: each.estimated_us)
        return [each for each in (explanation.choice, *others) if not each.transposes]

    def _splits(self, problem: Problem, unsplit: Sequence[Candidate]) -> Iterator[Candidate]:
        """Groups split K only on demand. With no such rows, a table would keep tilecast_moe from it too."""
        whole = {each.instance: each.estimated_us for each in reversed(unsplit)}
        call = self._selector.describe(problem, self._selector.target)
        for call.split_k in _GROUPED_SPLITS:
            with contextlib.suppress(tilecast.Error):
                for each in self._selector.explain_call(call).candidates:
                    if each.split_k == call.split_k and each.estimated_us < whole.get(each.instance, 0):
                        yield each

    def prepare(self, workload: AnyWorkload, most_copies: int = MOST_REPEATS) -> None:
        self._graphs.clear()
        self._operands = None  # first, so that their memory serves again
        place = self._machine, self._handle, self._selector.target
        if isinstance(workload, MoeWorkload):
            self._operands = MoeOperands(*place, workload, most_copies)
        elif isinstance(workload, AttentionWorkload):
            self._operands = AttentionOperands(self._machine, self._handle, workload, most_copies)
        else:
            self._operands = GemmOperands(*place, workload, most_copies)
        self._machine.wait()  # so that no candidate is blamed for all that

    def admit(self, entrant: Entrant) -> str | None:
        """Captures its graph, and verifies it. Returns what is wrong with it."""
        assert self._operands
        return self._graphs.add(entrant.launch, self._operands.ours(entrant.launch), entrant.repeats)

    def time(self, order: Sequence[Hashable]) -> list[float]:
        return self._graphs.time(order)
