"""`tilecast::quantize`, and `tilecast::quantize_static` for a call with `scale=`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tilecast.binding import dtypes
from tilecast.binding.loaded import Loaded
from tilecast.binding.operators.shared import define, is_watched, loaded, refuse_backward, refuse_tangents
from tilecast.binding.options import is_number
from tilecast.binding.quantizing import quantized_forms
from tilecast.binding.tensors import dtype_name, memory_on


def quantize(library: Loaded, x: Tensor, dtype: Any, blocks: bool, scale: Any) -> tuple[Tensor, Tensor]:
    if scale is not None and is_number(scale):
        scale = x.new_full((), scale, dtype=torch.float32)
    refuse_tangents((x, scale))
    if not is_watched((x, scale)):
        return library.quantizer.run(memory_on(x.device), x, dtype, blocks, scale)
    name = dtype_name("dtype", dtype)
    dtypes.check("dtype is", name, dtypes.QUANTIZED)
    if scale is not None:
        return torch.ops.tilecast.quantize_static(library.key, x, name, blocks, scale), scale
    codes, scales = torch.ops.tilecast.quantize(library.key, x, name, blocks)
    return codes, scales


def _quantize(
    key: str, x: Tensor, name: str, blocks: bool, scale: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    refuse_tangents((x, scale))
    return loaded(key).quantizer.run(memory_on(x.device), x, name, blocks, scale)


def _fake_quantize(_: str, x: Tensor, name: str, blocks: bool, *__: Tensor) -> tuple[Tensor, ...]:
    forms = quantized_forms(tuple(x.shape), name, blocks)
    return tuple(x.new_empty(shape, dtype=getattr(torch, dtype)) for shape, dtype in forms)


_ARGUMENTS = "str library, Tensor x, str dtype, bool blocks"
define("quantize", f"({_ARGUMENTS}) -> (Tensor, Tensor)", _quantize, _fake_quantize)
# An operator may not return one of its arguments.
define(
    "quantize_static",
    f"({_ARGUMENTS}, Tensor scale) -> Tensor",
    lambda *arguments: _quantize(*arguments)[0],
    lambda *arguments: _fake_quantize(*arguments)[0],
)
refuse_backward("quantize")
refuse_backward("quantize_static")
