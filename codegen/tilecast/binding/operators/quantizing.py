"""`tilecast::quantize`, and its variants for a static scale and for the MX formats, which are no dtypes."""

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
    if name in dtypes.FORMATS and scale is None:
        codes, scales = torch.ops.tilecast.quantize_mx(library.key, x, name, blocks)
    elif scale is None:
        codes, scales = torch.ops.tilecast.quantize(library.key, x, getattr(torch, name), blocks)
    else:
        codes, scales = torch.ops.tilecast.quantize_static(library.key, x, name, blocks, scale), scale
    return codes, scales


def _quantize(
    key: str, x: Tensor, dtype: Any, blocks: bool, scale: Tensor | None = None
) -> tuple[Tensor, Tensor]:
    refuse_tangents((x, scale))
    return loaded(key).quantizer.run(memory_on(x.device), x, dtype, blocks, scale)


def _fake_quantize(_: str, x: Tensor, dtype: Any, blocks: bool, *__: Tensor) -> tuple[Tensor, ...]:
    forms = quantized_forms(tuple(x.shape), dtype_name("dtype", dtype), blocks)
    return tuple(x.new_empty(shape, dtype=getattr(torch, name)) for shape, name in forms)


define(
    "quantize",
    "(str library, Tensor x, ScalarType dtype, bool blocks) -> (Tensor, Tensor)",
    _quantize,
    _fake_quantize,
)
define(
    "quantize_mx",
    "(str library, Tensor x, str dtype, bool blocks) -> (Tensor, Tensor)",
    _quantize,
    _fake_quantize,
)
# An operator may not return one of its arguments.
define(
    "quantize_static",
    "(str library, Tensor x, str dtype, bool blocks, Tensor scale) -> Tensor",
    lambda *arguments: _quantize(*arguments)[0],
    lambda *arguments: _fake_quantize(*arguments)[0],
)
for _name in ("quantize", "quantize_mx", "quantize_static"):
    refuse_backward(_name)
