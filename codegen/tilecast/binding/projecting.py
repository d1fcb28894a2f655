"""A linear layer's whole call: it quantizes its input if need be, and multiplies."""

from __future__ import annotations

from typing import Any, Optional

import torch
from torch import Tensor

from tilecast.binding.library import Library
from tilecast.binding.preshuffled import Preshuffled

# Plain tuples, since making a named one would take a tenth of a call's time.
# The weight, its scales, zero points and global scale, and the bias.
Operands = tuple[Any, ...]
# The type to quantize the input to, then group_size, b_format, a descriptor, batch_invariant and activation.
Settings = tuple[Optional[torch.dtype], Optional[int], Optional[str], Optional[str], bool, Optional[str]]


def project(
    library: Library, x: Tensor, operands: Operands, settings: Settings, residual: Tensor | None = None
) -> Tensor:
    """`x` is (..., K). The result has its dtype and leading dimensions, as `residual` must."""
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
