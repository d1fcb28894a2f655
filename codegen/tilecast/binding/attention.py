"""Runs attention."""

from __future__ import annotations

import ctypes
import itertools
from typing import Any, NamedTuple

from tilecast.binding import c_api
from tilecast.binding.attention_problem import NAMES, AttentionOptions, Views, result_shapes, state_attention
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array, Memory
from tilecast.binding.preparing import Preparer

# The C API tells an array from none by its address, and PyTorch gives an empty one the address 0.
_NEVER_READ = c_api.ALIGNMENT


class _Call(NamedTuple):
    template: c_api.AttentionProblem
    pointers: list[str]
    dtype: str
    out_shape: tuple[int, ...]
    lse_shape: tuple[int, ...] | None


class AttentionRunner:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self.prepare = Preparer(handle, NAMES, self._state)
        names = (handle.api.tilecast_attention_instance(handle.pointer, index) for index in itertools.count())
        self.instances = tuple(name.decode() for name in itertools.takewhile(bool, names))

    def run(
        self, memory: Memory, arrays: list[Array | None], options: tuple[Any, ...]
    ) -> tuple[Array, Array]:
        """`arrays` are in the order of NAMES, and `options` in that of AttentionOptions.

        Returns the output, and the log-sum-exp or None.
        """
        call, addresses = self.prepare(memory, arrays, options)
        problem = c_api.AttentionProblem.from_buffer_copy(call.template)
        for pointer, address in zip(call.pointers, addresses):
            setattr(problem, pointer, address or _NEVER_READ)
        out, lse = arrays[-1], None
        if out is None:
            out, problem.out = memory.empty(call.out_shape, call.dtype)
        else:
            memory.will_write(out)
        if call.lse_shape is not None:
            lse, problem.lse = memory.empty(call.lse_shape, "float32")
        if problem.workspace_bytes:  # it may go on return, as a GEMM's
            _workspace, problem.workspace = memory.empty((problem.workspace_bytes,), "uint8")
        handle = self._handle
        handle.check(memory.call(handle.api.tilecast_attention, handle.pointer, problem, memory.stream()))
        return out, lse

    def _state(self, memory: Memory, found: list[Any], given: tuple[Any, ...]) -> _Call:
        views, options = Views(*found), AttentionOptions(*given)
        problem = state_attention(views, options)
        pointers = [name for name, view in zip(NAMES, views) if view is not None]
        for pointer in pointers:
            setattr(problem, pointer, _NEVER_READ)
        handle, size = self._handle, ctypes.c_size_t()
        handle.check(
            memory.call(handle.api.tilecast_get_attention_workspace_bytes, handle.pointer, problem, size)
        )
        problem.workspace_bytes = size.value
        out_shape, lse_shape = result_shapes(views.q.shape, views.v.shape)
        return _Call(problem, pointers, views.q.dtype, out_shape, lse_shape if options.return_lse else None)
