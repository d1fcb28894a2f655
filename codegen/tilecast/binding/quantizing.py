"""Cuts activations down to 8 or 4 bits."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from tilecast.binding import c_api, dtypes
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array, Memory
from tilecast.binding.preparing import Preparer
from tilecast.binding.scales import ceil_div, check_static_scale
from tilecast.binding.view import NeedsCopy, View, read_matrix


class Form(NamedTuple):
    shape: tuple[Any, ...]  # its sizes may be PyTorch's symbols
    dtype: str


def quantized_forms(shape: tuple[Any, ...], name: str, blocks: bool) -> tuple[Form, Form]:
    """Those of the codes and of their scales."""
    *rows, k = shape
    if name not in dtypes.FORMATS:
        return Form(shape, name), Form((*rows, ceil_div(k, c_api.BLOCK) if blocks else 1), "float32")
    group, codes, scales = dtypes.FORMATS[name]
    length = ceil_div(k, 2) if name in dtypes.PACKED else k
    return Form((*rows, length), codes[0]), Form((*rows, ceil_div(k, group)), scales[0])


class _Call(NamedTuple):
    template: c_api.Quantization
    codes: Form
    scales: Form
    scales_pointer: str


class Quantizer:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self._prepare = Preparer(handle, ("x", "scale"), state_quantization)

    def run(
        self, memory: Memory, x: Array, dtype: Any, blocks: bool, scale: Array | None
    ) -> tuple[Array, Array]:
        arrays = [x, scale]
        call, addresses = self._prepare(memory, arrays, (dtype, blocks))
        job = c_api.Quantization.from_buffer_copy(call.template)
        job.input = addresses[0]
        codes, job.out = memory.empty(*call.codes)
        scales, address = memory.empty(*call.scales) if scale is None else (scale, addresses[1])
        setattr(job, call.scales_pointer, address)
        handle = self._handle
        handle.check(memory.call(handle.api.tilecast_quantize, handle.pointer, job, memory.stream()))
        return codes, scales


def state_quantization(memory: Memory, views: list[Any], options: tuple[Any, ...]) -> _Call:
    (x, scale), (dtype, blocks) = views, options
    in_dtype = dtypes.enumerator("x has dtype", x.dtype, dtypes.FLOATS)
    is_format = isinstance(dtype, str) and dtype in dtypes.FORMATS
    name = dtype if is_format else memory.dtype_name("dtype", dtype)
    out_dtype = dtypes.enumerator("dtype is", name, dtypes.QUANTIZED)
    if not x.shape:
        raise ValueError("x is a scalar; it must be (..., K)")
    if is_format + blocks + (scale is not None) > 1:
        raise ValueError("an MX format, blocks=True and a static scale each decide the scales; give only one")
    if scale is not None:
        check_static_scale(scale)
    template = c_api.Quantization(
        rows=math.prod(x.shape[:-1]),
        k=x.shape[-1],
        in_stride=_row_stride(x),
        in_dtype=in_dtype,
        out_dtype=out_dtype,
    )
    template.scaling = c_api.BLOCKS if blocks else 0 if scale is None else c_api.TENSOR
    pointer = "e8m0_scales" if is_format else "scales" if scale is None else "static_scale"
    return _Call(template, *quantized_forms(x.shape, name, blocks), pointer)


def _row_stride(x: View) -> int:
    if len(x.shape) == 2:
        return read_matrix(x, (c_api.ROW_MAJOR,)).stride
    if not x.is_packed():
        raise NeedsCopy(x.name)
    return 0
