"""The masks of an accelerated model: additive, as for eager attention, or None wherever SDPA needs none."""

from __future__ import annotations

import inspect
from typing import Any, NamedTuple

import torch
from torch import Tensor
from transformers import masking_utils


class Bounds(NamedTuple):
    """A causal band outside which a mask hides every key, so that the kernel need not read those."""

    lengths: Tensor  # for each sequence, the keys up to the last query's
    left: int  # the keys before a query's own, or -1 for all
    version: int  # of the mask, or -1 if it was made in compiled code


def make_mask(
    batch_size: int,
    q_length: int,
    kv_length: int,
    q_offset: Any = 0,
    kv_offset: Any = 0,
    mask_function: Any = masking_utils.causal_mask_function,
    dtype: torch.dtype = torch.float32,
    **options: Any,
) -> Tensor | None:
    sizes = {"batch_size": batch_size, "q_length": q_length, "kv_length": kv_length}
    visible = masking_utils.sdpa_mask(
        **sizes, q_offset=q_offset, kv_offset=kv_offset, mask_function=mask_function, **options
    )
    if visible is None:
        return None
    is_compiling = torch.compiler.is_compiling()
    mask: Any = additive(visible, dtype) if is_compiling else _counting_changes(visible, dtype)
    # transformers allows the skip only if the model has added nothing to a causal mask.
    is_plain = options.get("allow_is_causal_skip", False)
    if is_plain or _is_causal(mask_function):
        lengths = mask.new_zeros(batch_size, dtype=torch.int32).add_(q_offset + (q_length - kv_offset))
        window = options.get("local_size") if is_plain else None
        left = -1 if window is None else window - 1
        # A mask that the model derives from this one lacks the attribute, and so is read whole.
        mask.tilecast_bounds = Bounds(lengths, left, -1 if is_compiling else mask._version)
    return mask  # type: ignore[no-any-return]


def bounds_of(mask: Any) -> tuple[Tensor | None, int]:
    """The lengths and the left bound, as far as they hold for a mask that may have been changed in place."""
    bounds = getattr(mask, "tilecast_bounds", None)
    if bounds is None:
        return None, -1
    if not torch.compiler.is_compiling() and bounds.version >= 0 and bounds.version == mask._version:
        return bounds.lengths, bounds.left
    # Whatever a single query's mask says, the keys after its own do not exist yet.
    return bounds.lengths if mask.shape[2] == 1 else None, -1


def _counting_changes(visible: Tensor, dtype: torch.dtype) -> Tensor:
    with torch.inference_mode(False):  # an inference tensor has no version
        return additive(visible, dtype)


def additive(visible: Tensor, dtype: torch.dtype) -> Tensor:
    return visible.new_zeros(visible.shape, dtype=dtype).masked_fill_(~visible, torch.finfo(dtype).min)


def _is_causal(function: Any) -> bool:
    """Whether it is known to hide every later key. transformers composes masks as closures."""
    if function is masking_utils.causal_mask_function:
        return True
    if torch.compiler.is_compiling() or getattr(function, "__module__", None) != masking_utils.__name__:
        return False
    maker, parts = function.__qualname__.partition(".")[0], inspect.getclosurevars(function).nonlocals
    if maker == "and_masks":
        return any(map(_is_causal, parts.get("mask_functions", ())))
    return maker == "remap_positions_for_packed_sequence" and _is_causal(parts.get("mask_function"))
