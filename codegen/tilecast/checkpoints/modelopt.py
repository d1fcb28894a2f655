"""NVIDIA's ModelOpt names the formats of a layer's weights and activations with one word, `quant_algo`."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from tilecast.binding.c_api import BLOCK
from tilecast.binding.memory import Array
from tilecast.checkpoints.layer import Layer
from tilecast.checkpoints.layer_settings import is_wildcard_match, refuse_if_listed
from tilecast.checkpoints.scaled import FORMATS, FP8, INPUT_TENSORS, Inputs, finish, read_blocks, read_bytes
from tilecast.checkpoints.weights import ScaledWeight


class Algorithm(NamedTuple):
    weights: str
    inputs: Inputs | None
    strategy: str = ""  # of 8-bit weights with float32 scales


ALGORITHMS = {
    "nvfp4": Algorithm("nvfp4", Inputs("nvfp4", is_static=True)),
    "w4a16_nvfp4": Algorithm("nvfp4", None),
    "mxfp4": Algorithm("mxfp4", Inputs("mxfp4", is_static=False)),
    "w4a16_mxfp4": Algorithm("mxfp4", None),
    "w4a8_mxfp4_fp8": Algorithm("mxfp4", Inputs(FP8, is_static=True)),
    "mxfp8": Algorithm("mxfp8", Inputs("mxfp8", is_static=False)),
    "fp8": Algorithm(FP8, Inputs(FP8, is_static=True), "tensor"),
    "fp8_per_channel_per_token": Algorithm(FP8, Inputs(FP8, is_static=False), "channel"),
    "fp8_pb_wo": Algorithm(FP8, None, "block"),
    "w8a16": Algorithm("int8", None, "channel"),
}


def from_modelopt(
    tensors: Mapping[str, Array],
    config: Mapping[str, Any],
    prefix: str = "",
    *,
    dtype: Any = None,
    weight_only: bool = False,
) -> ScaledWeight:
    """Converts the layer `prefix`. `config` is the `quantization_config`, or all of `hf_quant_config.json`.

    The bias is cast to `dtype`. `weight_only` drops the checkpoint's quantization of the activations.
    """
    layer = Layer("ModelOpt", tensors, config, prefix)
    layer.setting(("quant_method",), ("modelopt",), default="modelopt")
    layer.config = layer.section("quantization", config) or config
    for key in ("ignore", "exclude_modules"):
        refuse_if_listed(layer, key, is_wildcard_match)
    if layer.config.get("quant_algo") == "MIXED_PRECISION":
        layer.config = _own_settings(layer)
    weights, inputs, strategy = ALGORITHMS[str(layer.setting(("quant_algo",), tuple(ALGORITHMS)))]
    if weight_only:
        layer.discard(*INPUT_TENSORS)
        inputs = None

    if weights in FORMATS or strategy == "block":
        size = FORMATS[weights].block if weights in FORMATS else BLOCK
        layer.setting(("group_size",), (size,), default=size)
    weight = read_blocks(layer, weights) if weights in FORMATS else read_bytes(layer, weights, strategy)
    if weights == "nvfp4":
        weight = replace(weight, global_scale=layer.scalar("weight_scale_2"))
    return finish(layer, weight, inputs, dtype)


def _own_settings(layer: Layer) -> Mapping[str, Any]:
    """A mixture's experts may be listed as one, under the name of the module that holds them."""
    listed, name = layer.section("quantized_layers", layer.config), layer.name
    while name and name not in listed:
        name = name.rpartition(".")[0]
    if not name:
        raise layer.refusal("quantized_layers does not list it; give a quantized layer's full name as prefix")
    return layer.section(name, listed)
