"""A linear layer's call, worked out once for its tensors' forms.

In decoding the host's time is often the limit. `library.quantize` and `library.gemm` would look up two calls,
allocate four tensors, and need views of the input and of the result.
"""

from __future__ import annotations

import ctypes
import functools
import math
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from tilecast.binding import c_api, problem
from tilecast.binding.handle import Handle
from tilecast.binding.memory import view_of
from tilecast.binding.options import Options
from tilecast.binding.preshuffled import check_length
from tilecast.binding.quantizing import state_quantization
from tilecast.binding.tensors import TensorMemory
from tilecast.binding.view import NeedsCopy, View

NAMES = ("a", "b", "scale_b", "zero_points", "global_scale", "bias", "residual")
_ALIGNMENT = 256  # of each part of the scratch, as if it had an allocation of its own
_SCALE_BYTES = 4


class LinearCall:
    """The input's codes, their scales and the workspace share one allocation, the scratch."""

    def __init__(self, handle: Handle, memory: TensorMemory, arrays: Sequence[Any], settings: Any) -> None:
        """`arrays` are in the order of NAMES. Raises NeedsCopy for one that cannot be read in place."""
        handle.check_reaches(memory)
        input_dtype, group_size, b_format, descriptor, batch_invariant, activation = settings
        given = {name: view_of(memory, name, x) for name, x in zip(NAMES, arrays) if x is not None}
        views = {
            name: _as_rows(view) if name in ("a", "residual") else view for name, (view, _) in given.items()
        }
        x = views["a"]
        self._job, self._scales_offset, self._workspace_offset = None, 0, 0
        if input_dtype is not None:
            options = (input_dtype, group_size is not None)
            self._job, codes, scales, _ = state_quantization(memory, [x, None], options)
            views["a"] = View.packed("a", codes.dtype, codes.shape)
            views["scale_a"] = View.packed("scale_a", scales.dtype, scales.shape)
            self._scales_offset = _aligned(math.prod(codes.shape))
            self._workspace_offset = self._scales_offset + _aligned(_SCALE_BYTES * math.prod(scales.shape))

        self._template, (_, n), _ = problem.state_problem(
            problem.Views(*map(views.get, problem.NAMES)),  # type: ignore[arg-type]
            Options(
                x.dtype, 0, None, activation, group_size, batch_invariant, None, descriptor, None, b_format
            ),
            handle.products,
        )
        check_length(handle, views["b"], descriptor)
        self._handle, self._memory = handle, memory
        self._pointers = [problem.POINTERS[problem.NAMES.index(name)] for name in given]
        workspace_bytes = self._ask_for_workspace([address for _, address in given.values()])
        self._template.workspace_bytes = workspace_bytes
        self._has_workspace = workspace_bytes > 0

        empty = functools.partial(torch.empty, device=memory.device)
        self._new_result = functools.partial(empty, *arrays[0].shape[:-1], n, dtype=arrays[0].dtype)
        scratch_bytes = self._workspace_offset + workspace_bytes
        self._new_scratch = (
            functools.partial(empty, scratch_bytes, dtype=torch.uint8) if scratch_bytes else None
        )

    def _ask_for_workspace(self, addresses: list[int]) -> int:
        """Its size depends only on how the addresses are aligned, which is part of the forms."""
        handle, size = self._handle, ctypes.c_size_t()
        asked = c_api.Problem.from_buffer_copy(self._template)
        for pointer, address in zip(self._pointers, addresses):
            setattr(asked, pointer, address)
        asked.c = _ALIGNMENT  # never read
        if self._job is not None:
            asked.a = asked.a_scales = _ALIGNMENT
        handle.warn_of_tuning()
        handle.check(self._memory.call(handle.api.tilecast_get_workspace_bytes, handle.pointer, asked, size))
        return size.value

    def run(self, addresses: list[int]) -> Tensor:
        """`addresses` are those of the arrays that are not None."""
        handle, memory = self._handle, self._memory
        product = c_api.Problem.from_buffer_copy(self._template)
        for pointer, address in zip(self._pointers, addresses):
            setattr(product, pointer, address)
        result, stream = self._new_result(), memory.stream()
        product.c = result.data_ptr()
        if self._new_scratch is not None:
            scratch = self._new_scratch()  # it may go on return, as any workspace
            start = scratch.data_ptr()
            if self._has_workspace:
                product.workspace = start + self._workspace_offset
            if self._job is not None:
                job = c_api.Quantization.from_buffer_copy(self._job)
                job.input = addresses[0]
                job.out = product.a = start
                job.scales = product.a_scales = start + self._scales_offset
                if status := memory.call(handle.api.tilecast_quantize, handle.pointer, job, stream):
                    handle.fail(status)
        if status := memory.call(handle.api.tilecast_gemm, handle.pointer, product, stream):
            handle.fail(status)
        return result


def _aligned(size: int) -> int:
    return size + -size % _ALIGNMENT


def _as_rows(view: View) -> View:
    long_axes = [axis for axis, size in enumerate(view.shape[:-1]) if size != 1]
    if len(long_axes) <= 1:
        return view.reshaped((long_axes[0] if long_axes else None, -1))
    if not view.is_packed():
        raise NeedsCopy(view.name)
    return view._replace(shape=(math.prod(view.shape[:-1]), view.shape[-1]), strides=(view.shape[-1], 1))
