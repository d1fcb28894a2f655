"""GPTQ packs eight values of K into a word, and eight zero points of N."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilecast.binding.c_api import INT4_OFFSET
from tilecast.binding.memory import Array
from tilecast.binding.scales import ceil_div
from tilecast.checkpoints.layer import PER_WORD, Layer, Nibbles, unpack
from tilecast.checkpoints.layer_settings import apply_overrides
from tilecast.checkpoints.weights import Int4Weight

ONE_IN_EACH_NIBBLE = np.uint32(0x11111111)
OVERFLOWS = ("carry", "zero", "sixteen")

# A row of weights has a mean of nearly 0. Zero points that are too large by one put it a whole step lower.
MEAN_TOLERANCE = 0.3  # in steps
MOST_ROWS = 0.9


def from_gptq(
    tensors: Mapping[str, Array],
    config: Mapping[str, Any],
    prefix: str = "",
    *,
    dtype: Any = None,
    overflow: str | None = None,
) -> Int4Weight:
    """Converts the layer `prefix`. `config` is the checkpoint's `quantization_config`.

    `dtype` is that of the activations; by default the scales'. `overflow` says what a stored zero point of
    15 stands for in the first format, whose writers disagree: see docs/checkpoints.md.
    """
    layer = Layer("GPTQ", tensors, config, prefix)
    layer.setting(("quant_method",), ("gptq",), default="gptq")
    apply_overrides(layer)
    layer.setting(("bits",), (4,))
    layer.setting(("is_marlin_format",), (False,), default=False)
    layer.setting(("pack_dtype",), ("int32",), default="int32")
    version = layer.setting(("checkpoint_format", "format"), ("gptq", "gptq_v2"), default="gptq")
    if overflow is not None and (overflow not in OVERFLOWS or version != "gptq"):
        raise ValueError(
            f"overflow is {overflow!r}; it must be one of {OVERFLOWS}, and is only for format gptq"
        )

    words = layer.words("qweight")
    n, k = words.shape[1], words.shape[0] * PER_WORD
    group_size = layer.group_size(("group_size",), k)
    groups = ceil_div(k, group_size)
    stored = layer.words("qzeros", (groups, ceil_div(n, PER_WORD)))
    nibbles, zeros = unpack(words.T), None
    if not _is_symmetric(layer, unpack(stored)[:, :n]):
        zeros = (unpack(stored) if version == "gptq_v2" else _add_one(layer, stored, overflow))[:, :n].T
        if version == "gptq" and overflow is None:
            _check_one_was_subtracted(layer, nibbles, zeros)
    if layer.config.get("desc_act") and not layer.config.get("static_groups") and groups > 1:
        layer.require("g_idx", "desc_act is set")
    scales = layer.floats("scales", (groups, n)).T
    return layer.finish(nibbles, scales, zeros, group_size, "g_idx", dtype)


def _is_symmetric(layer: Layer, stored: Nibbles) -> bool:
    """Then every zero point is 8, stored as 7 or as 8. Writers have given each the other's format."""
    if not layer.setting(("sym",), (True, False), default=True):
        return False
    is_uniform = any((stored == value).all() for value in (INT4_OFFSET - 1, INT4_OFFSET))
    if layer.config.get("sym") and not is_uniform:
        raise layer.refusal(
            f"sym is true, and yet qzeros stores {stored.min()} to {stored.max()}, not only 7 or only 8"
        )
    return is_uniform


def _check_one_was_subtracted(layer: Layer, nibbles: Nibbles, zeros: Nibbles) -> None:
    means = nibbles.mean(axis=1) - zeros.mean(axis=1)
    if np.mean(np.abs(means + 1) < MEAN_TOLERANCE) > MOST_ROWS:
        raise layer.refusal(
            "its format is said to be 'gptq', by which its weights would all be one step too low; if qzeros "
            "holds the zero points themselves, set checkpoint_format to 'gptq_v2', or else give overflow="
        )


def _add_one(layer: Layer, stored: NDArray[np.uint32], overflow: str | None) -> Nibbles:
    """GPTQ's first format stores each zero point less one, which leaves 0 without a code of its own."""
    writers = str((layer.config.get("meta") or {}).get("quantizer"))
    if overflow == "carry" or (overflow is None and "gptqmodel" in writers.lower()):
        return unpack(stored + ONE_IN_EACH_NIBBLE)
    zeros = unpack(stored) + np.uint8(1)
    if overflow is None and (count := np.count_nonzero(zeros == 16)):
        raise layer.refusal(
            f"qzeros stores 15 in {count} places, and writers disagree on what that is plus one; give "
            "overflow='carry' for GPTQModel's files, 'zero' if each nibble wrapped alone, or 'sixteen'"
        )
    if overflow == "zero":
        zeros[zeros == 16] = 0
    return zeros.astype(np.uint8)
