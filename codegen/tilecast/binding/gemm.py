"""Runs products."""

from __future__ import annotations

import ctypes
from collections.abc import Hashable
from typing import Any

from tilecast.binding import c_api
from tilecast.binding.error import Error
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array, Memory
from tilecast.binding.options import Options
from tilecast.binding.preparing import Preparer
from tilecast.binding.preshuffled import check_length
from tilecast.binding.problem import NAMES, POINTERS, Views, state_problem

OUT, GROUP_ROWS = NAMES.index("out"), NAMES.index("group_rows")


class Call:
    __slots__ = ("dtype", "pointers", "shape", "template", "workspace_bytes")

    def __init__(self, handle: Handle, views: Views, options: Options) -> None:
        self.template, self.shape, self.dtype = state_problem(views, options, handle.products)
        self.pointers = [pointer for pointer, view in zip(POINTERS, views) if view is not None]
        self.workspace_bytes: int | None = None  # asked for at the first run, which has the addresses


class Runner:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self.prepare = Preparer(handle, NAMES, self._state)
        self.linear_calls: dict[Hashable, Any] = {}  # for projecting.py; they too depend on the tuning table

    def run(
        self,
        memory: Memory,
        arrays: list[Array | None],
        options: tuple[Any, ...],
        alpha: float,
        beta: float,
        functor_arguments: bytes,
    ) -> Array:
        """`arrays` are in the order of NAMES, and `options` in that of Options."""
        call, addresses = self.prepare(memory, arrays, options)
        problem = c_api.Problem.from_buffer_copy(call.template)
        for pointer, address in zip(call.pointers, addresses):
            setattr(problem, pointer, address)
        out = arrays[OUT]
        if out is None:
            out, problem.c = memory.empty(call.shape, call.dtype)
            if arrays[GROUP_ROWS] is not None:
                if problem.m:
                    problem.zero_ungrouped_rows = 1
                else:  # as it is without any group, and then nothing runs
                    out[...] = 0
        else:
            memory.will_write(out)
        set_scalars(problem, alpha, beta, functor_arguments)

        handle = self._handle
        if call.workspace_bytes is None:
            handle.warn_of_tuning()
            size = ctypes.c_size_t()
            handle.check(memory.call(handle.api.tilecast_get_workspace_bytes, handle.pointer, problem, size))
            call.workspace_bytes = size.value
        if call.workspace_bytes:
            # It and any copies may go on return: the emulator has finished by then, and PyTorch hands their
            # memory only to later work on the same stream.
            _workspace, problem.workspace = memory.empty((call.workspace_bytes,), "uint8")
            problem.workspace_bytes = call.workspace_bytes
        status = memory.call(handle.api.tilecast_gemm, handle.pointer, problem, memory.stream())
        if status:
            handle.fail(status)
        return out

    def check_served(self, views: Views, options: Options) -> None:
        """Raises Error if no instance takes such a call. Without a device to ask about, it cannot tell."""
        handle, call = self._handle, Call(self._handle, views, options)
        for pointer in call.pointers:
            setattr(call.template, pointer, c_api.ALIGNMENT)  # never read
        try:
            handle.check(
                handle.api.tilecast_get_workspace_bytes(handle.pointer, call.template, ctypes.c_size_t())
            )
        except Error as error:
            if error.status not in ("TILECAST_RUNTIME_ERROR", "TILECAST_UNSUPPORTED_DEVICE"):
                raise

    def _state(self, memory: Memory, found: list[Any], given: tuple[Any, ...]) -> Call:
        views, options = Views(*found), Options(*given)
        if options.out_dtype is not None:
            options = options._replace(out_dtype=memory.dtype_name("out_dtype", options.out_dtype))
        call = Call(self._handle, views, options)
        check_length(self._handle, views.b, options.descriptor)
        return call


def set_scalars(problem: c_api.Problem, alpha: float, beta: float, functor_arguments: bytes) -> None:
    if alpha != 1:
        problem.alpha = ctypes.pointer(ctypes.c_float(alpha))
    if beta != 0:
        problem.beta = ctypes.pointer(ctypes.c_float(beta))
    if functor_arguments:
        problem.functor_arguments = functor_arguments
        problem.functor_arguments_bytes = len(functor_arguments)
