"""The method `fp8` of DeepSeek, Qwen and AutoFP8: a scale for each 128 x 128 block, or for the tensor."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from tilecast.binding.c_api import BLOCK
from tilecast.binding.memory import Array
from tilecast.checkpoints.layer import Layer
from tilecast.checkpoints.layer_settings import refuse_if_listed
from tilecast.checkpoints.scaled import FP8, INPUT_TENSORS, Inputs, finish, read_bytes
from tilecast.checkpoints.weights import ScaledWeight
from tilecast.common.patterns import names_layer


def from_fp8(
    tensors: Mapping[str, Array],
    config: Mapping[str, Any],
    prefix: str = "",
    *,
    dtype: Any = None,
    weight_only: bool = False,
) -> ScaledWeight:
    """As `from_modelopt`, for a `quant_method` of `fp8`."""
    layer = Layer("fp8", tensors, config, prefix)
    layer.setting(("quant_method",), ("fp8",), default="fp8")
    layer.setting(("fmt",), ("e4m3",), default="e4m3")
    for key in ("modules_to_not_convert", "ignored_layers"):
        refuse_if_listed(layer, key, names_layer)
    scheme = layer.setting(("activation_scheme",), ("dynamic", "static"), default="dynamic")
    if weight_only:
        layer.discard(*INPUT_TENSORS)
    blocks = layer.setting(("weight_block_size",), ([BLOCK, BLOCK], (BLOCK, BLOCK)), default=False)
    # It is the inverse of the factor that quantized the weight, so it multiplies the codes too.
    name = "weight_scale_inv" if blocks or layer.has("weight_scale_inv") else "weight_scale"
    weight = read_bytes(layer, FP8, "block" if blocks else "tensor", name)
    return finish(layer, weight, None if weight_only else Inputs(FP8, scheme == "static"), dtype)
