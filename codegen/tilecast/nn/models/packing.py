"""Lays several layers' tensors one after another, so that they are also one layer's without a second copy."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn

from tilecast.binding.c_api import GATED_ACTIVATIONS
from tilecast.binding.library import Library
from tilecast.binding.operators.shared import define, is_watched, loaded
from tilecast.binding.projecting import Operands, Settings, project

_OPERANDS = 5
_PLAIN_TYPES = (Tensor, nn.Parameter)


def pack(layers: Sequence[Operands]) -> None:
    """Each tensor stays the same object with the same values, so an optimizer or a tie still holds."""
    for parts in zip(*layers):
        if all(type(part) in _PLAIN_TYPES for part in parts) and _agree(parts) and _as_one(parts) is None:
            with torch.inference_mode(parts[0].is_inference()), torch.no_grad():
                for part, view in zip(parts, torch.split(torch.cat(parts), [len(part) for part in parts])):
                    part.data = view


def with_own_storage(part: Tensor) -> Tensor:
    """The same memory. Savers take tensors of one storage for tied weights, and some then keep only one."""
    if type(part) is not Tensor or part.is_meta or not part.is_contiguous():
        return part
    start = part.storage_offset() * part.itemsize
    storage = part.untyped_storage()[start : start + part.nbytes]
    return part.new_empty(0).set_(storage, 0, part.shape, part.stride())


def project_packed(library: Library, x: Tensor, layers: Sequence[Operands], settings: Settings) -> Tensor:
    """As one layer with the rows of all. It has no gradient."""
    parts = [part for operands in layers for part in operands]
    if not is_watched((x,)):
        return _project(library, x, parts, settings)
    # Only a running operator sees addresses.
    rows = sum(operands[0].shape[0] for operands in layers)
    y: Tensor = torch.ops.tilecast.project_packed(library.key, x, parts, rows, *settings)
    return y


def _project(library: Any, x: Tensor, parts: Sequence[Any], settings: Any) -> Tensor:
    return project(library, x, tuple(_join(parts[i::_OPERANDS]) for i in range(_OPERANDS)), settings)


def _join(parts: Sequence[Any]) -> Tensor | None:
    """It copies only tensors that were assigned since they were packed."""
    if parts[0] is None:
        return None
    whole = _as_one(parts)
    return torch.cat(list(parts)) if whole is None else whole


def _agree(parts: Sequence[Tensor]) -> bool:
    return len({(part.dtype, part.device, part.shape[1:]) for part in parts}) == 1


def _as_one(parts: Sequence[Tensor]) -> Tensor | None:
    first = parts[0]
    end, rows = first.data_ptr(), 0
    for part in parts:
        if type(part) not in _PLAIN_TYPES or part.data_ptr() != end or not part.is_contiguous():
            return None
        end, rows = end + part.nbytes, rows + part.shape[0]
    storage = first.untyped_storage()
    if end > storage.data_ptr() + storage.nbytes():  # an allocator made them neighbours
        return None
    shape = (rows, *first.shape[1:])
    return first.as_strided(shape, (*shape[1:], 1))


def _fake(_: str, x: Tensor, __: Any, rows: int, *settings: Any) -> Tensor:
    return x.new_empty(*x.shape[:-1], rows // 2 if settings[-1] in GATED_ACTIVATIONS else rows)


define(
    "project_packed",
    "(str library, Tensor x, Tensor?[] parts, SymInt rows, ScalarType? input_dtype, int? group_size, "
    "str? b_format, str? descriptor, bool batch_invariant, str? activation) -> Tensor",
    lambda key, x, parts, _, *settings: _project(loaded(key), x, parts, settings),
    _fake,
)
