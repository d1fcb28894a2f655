"""Asks about a call of `gemm`, `moe` or `attention`, and runs nothing."""

from __future__ import annotations

import copy
import sys
from typing import Any, Callable

from tilecast.binding import c_api, explain_api
from tilecast.binding.attention import AttentionRunner
from tilecast.binding.error import Error
from tilecast.binding.explanation import Explanation, explain
from tilecast.binding.gemm import Runner, set_scalars
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array, Memory, memory_of
from tilecast.binding.moe import MoeRunner
from tilecast.binding.operations import Operations
from tilecast.binding.options import read_integer, read_name

_UNSUPPORTED = ("TILECAST_UNSUPPORTED_PROBLEM", "TILECAST_UNSUPPORTED_DEVICE")


class DryRun(Operations):
    """Each operation raises what it would in a Library, and `gemm` returns an Explanation.

    It has runners of its own, since they remember every memory, and one that stands in is new each time.
    """

    def __init__(
        self,
        handle: Handle,
        target: str | None = None,
        compute_units: int = 0,
        *,
        with_candidates: bool = False,
    ) -> None:
        explain_api.declare(handle.api, str(handle.path))
        self._handle, self._with_candidates = handle, with_candidates
        self._device = explain_api.Device(
            target=read_name("target", target, "the library's targets"),
            compute_units=read_integer("compute_units", compute_units, 0),
        )

    def _gemm(
        self, arrays: list[Any], options: tuple[Any, ...], alpha: float, beta: float, arguments: bytes
    ) -> Explanation:
        handle, memory = self._handle, self._memory_of("a", arrays[0])
        call, addresses = Runner(handle).prepare(memory, arrays, options)
        problem = _with_addresses(call, addresses)
        set_scalars(problem, alpha, beta, arguments)
        problem.workspace_bytes = sys.maxsize  # `gemm` allocates what the best plan needs
        handle.warn_of_tuning()
        found: list[Explanation] = []

        def ask() -> int:
            found.append(explain(handle, problem, self._device, with_candidates=self._with_candidates))
            return c_api.SUCCESS

        memory.call(ask)
        return found[0]

    def _moe(self, arrays: list[Any], options: tuple[Any, ...]) -> None:
        runner, memory = MoeRunner(self._handle), self._memory_of("x", arrays[0])
        runner.workspace_bytes(memory, _with_addresses(*runner.prepare(memory, arrays, options)))

    def _attention(self, arrays: list[Any], options: tuple[Any, ...]) -> tuple[None, None]:
        # Preparing asks for the workspace, and so for a plan.
        AttentionRunner(self._handle).prepare(self._memory_of("q", arrays[0]), arrays, options)
        return None, None

    def _memory_of(self, name: str, array: Array) -> Memory:
        memory = memory_of(name, array)
        if self._device.target is not None or getattr(array, "is_meta", False):
            memory = copy.copy(memory)
            memory.backend = self._handle.backend  # the arrays only stand for those on the device
        return memory


def is_served(operation: Callable[..., object], /, *arguments: Any, **keywords: Any) -> bool:
    """`operation` is a DryRun's."""
    try:
        operation(*arguments, **keywords)
    except Error as error:
        if error.status not in _UNSUPPORTED:
            raise
        return False
    return True


def _with_addresses(call: Any, addresses: list[int]) -> Any:
    for pointer, address in zip(call.pointers, addresses):
        setattr(
            call.template, pointer, address or c_api.ALIGNMENT
        )  # a meta tensor has none, and none is read
    return call.template
