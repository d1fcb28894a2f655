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
    mask: Any = additive(visible, dtype)
    # transformers allows the skip only if the model has added nothing to a causal mask.
    is_plain = options.get("allow_is_causal_skip", False)
    if is_plain or _is_causal(mask_function):
        lengths = mask.new_zeros(batch_size, dtype=torch.int32).add_(q_offset + (q_length - kv_offset))
        window = options.get("local_size") if is_plain else None
        # A mask that the model derives from this one lacks the attribute, and so is read whole.
        mask.tilecast_bounds = Bounds(lengths, -1 if window is None else window - 1)
    return mask  # type: ignore[no-any-return]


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
