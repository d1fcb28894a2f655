"""AWQ's GEMM format packs eight values of N into a word, interleaved."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tilecast.binding.memory import Array
from tilecast.binding.scales import ceil_div
from tilecast.checkpoints.layer import PER_WORD, Layer, Nibbles, unpack
from tilecast.checkpoints.layer_settings import apply_overrides
from tilecast.checkpoints.weights import Int4Weight

AWQ_POSITIONS = [0, 4, 1, 5, 2, 6, 3, 7]  # the nibble of a word that holds each of its eight columns


def from_awq(
    tensors: Mapping[str, Array], config: Mapping[str, Any], prefix: str = "", *, dtype: Any = None
) -> Int4Weight:
    """As `from_gptq`, for AWQ's GEMM packing."""
    layer = Layer("AWQ", tensors, config, prefix)
    layer.setting(("quant_method",), ("awq",), default="awq")
    apply_overrides(layer)
    layer.setting(("bits", "w_bit"), (4,))
    layer.setting(("version", "checkpoint_format", "format"), ("gemm",), default="gemm")
    if str(layer.config.get("backend")).lower() == "llm-awq":
        raise layer.refusal("backend is 'llm-awq', whose packing is not the GEMM one")

    def columns(words: NDArray[np.uint32]) -> Nibbles:
        nibbles = unpack(words).reshape(*words.shape, PER_WORD)[..., AWQ_POSITIONS]
        return nibbles.reshape(words.shape[0], words.shape[1] * PER_WORD).T

    nibbles = columns(layer.words("qweight"))
    n, k = nibbles.shape
    group_size = layer.group_size(("group_size", "q_group_size"), k)
    groups = ceil_div(k, group_size)
    zeros = None
    if layer.config.get("zero_point", True) or layer.has("qzeros"):
        zeros = columns(layer.words("qzeros", (groups, n // PER_WORD)))
    return layer.finish(nibbles, layer.floats("scales", (groups, n)).T, zeros, group_size, "g_idx", dtype)
