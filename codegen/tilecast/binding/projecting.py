"""A linear layer's whole call: it quantizes its input if need be, and multiplies."""

from __future__ import annotations

from typing import Any, Literal, Optional

import torch
from torch import Tensor
from torch.autograd import forward_ad

from tilecast.binding.c_api import ALIGNMENT
from tilecast.binding.library import Library
from tilecast.binding.linear_call import LinearCall
from tilecast.binding.operators.shared import is_watched
from tilecast.binding.preparing import REMEMBERED_CALLS
from tilecast.binding.preshuffled import Preshuffled
from tilecast.binding.tensors import memory_on
from tilecast.binding.view import NeedsCopy

# Plain tuples, since making a named one takes longer than reading all of its fields.
# The weight, its scales, zero points and global scale, and the bias.
Operands = tuple[Any, ...]
# The type to quantize the input to, then group_size, b_format, a descriptor, batch_invariant and activation.
Settings = tuple[Optional[torch.dtype], Optional[int], Optional[str], Optional[str], bool, Optional[str]]


def project(
    library: Library, x: Tensor, operands: Operands, settings: Settings, residual: Tensor | None = None
) -> Tensor:
    """`x` is (..., K). The result has its dtype and leading dimensions, as `residual` must."""
    arrays = (x, *operands, residual)
    if is_watched(arrays) or forward_ad._current_level >= 0:
        return _by_public_calls(library, x, operands, settings, residual)
    forms: list[Any] = [settings]
    addresses = []
    for array in arrays:
        if array is None:
            forms.append(None)
        else:
            addresses.append(address := array.data_ptr())
            forms += (
                array.dtype,
                array.shape,
                array.stride(),
                array.device,
                array.is_neg(),
                address % ALIGNMENT,
            )
    calls, key = library.runner.linear_calls, tuple(forms)
    call = calls.get(key)
    if call is None:
        if len(calls) >= REMEMBERED_CALLS:
            calls.clear()
        call = calls[key] = _prepare(library, arrays, settings)
    return call.run(addresses) if call else _by_public_calls(library, x, operands, settings, residual)


def _prepare(library: Library, arrays: tuple[Any, ...], settings: Settings) -> LinearCall | Literal[False]:
    try:
        return LinearCall(library.handle, memory_on(arrays[0].device), arrays, settings)
    except NeedsCopy:
        return False


def _by_public_calls(
    library: Library, x: Tensor, operands: Operands, settings: Settings, residual: Tensor | None
) -> Tensor:
    """They go through PyTorch's operators where those are needed, and copy what cannot be read in place."""
    weight, scales, zero_points, global_scale, bias = operands
    input_dtype, group_size, b_format, descriptor, batch_invariant, activation = settings
    a, scale_a = x.reshape(-1, x.shape[-1]), None
    if input_dtype is not None:
        a, scale_a = library.quantize(a, input_dtype, blocks=group_size is not None)
    y: Tensor = library.gemm(
        a,
        weight if descriptor is None else Preshuffled(weight, descriptor),
        out_dtype=x.dtype,
        scale_a=scale_a,
        scale_b=scales,
        zero_points=zero_points,
        group_size=group_size,
        bias=bias,
        activation=activation,
        residual=None if residual is None else residual.reshape(-1, residual.shape[-1]),
        batch_invariant=batch_invariant,
        b_format=b_format,
        global_scale=global_scale,
    )
    return y if x.dim() == 2 else y.view(*x.shape[:-1], y.shape[-1])
