"""compressed-tensors describes each group of layers, and names the format in which they are stored."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tilecast.binding.c_api import BLOCK, INT4_OFFSET
from tilecast.binding.memory import Array
from tilecast.binding.scales import ceil_div
from tilecast.checkpoints.layer import PER_WORD, Layer, Nibbles, unpack
from tilecast.checkpoints.layer_settings import is_target, refuse_if_listed, targeting_groups
from tilecast.checkpoints.scaled import FP8, INPUT_TENSORS, REMEDY, Inputs, finish, read_blocks, read_bytes
from tilecast.checkpoints.weights import Int4Weight, ScaledWeight

BLOCK_FORMATS = {"mxfp4-pack-quantized": "mxfp4", "nvfp4-pack-quantized": "nvfp4", "mxfp8-quantized": "mxfp8"}
BYTE_FORMATS = ("float-quantized", "int-quantized", "naive-quantized")


def from_compressed_tensors(
    tensors: Mapping[str, Array],
    config: Mapping[str, Any],
    prefix: str = "",
    *,
    dtype: Any = None,
    group: str | None = None,
    weight_only: bool = False,
) -> Int4Weight | ScaledWeight:
    """As `from_gptq` for `pack-quantized`, and as `from_modelopt` for the other formats.

    `group` overrides the `targets` of `config_groups`.
    """
    layer = Layer("compressed-tensors", tensors, config, prefix)
    layer.setting(("quant_method",), ("compressed-tensors",), default="compressed-tensors")
    refuse_if_listed(layer, "ignore", is_target)
    scheme = _choose_scheme(layer, group)
    layer.config = {
        "format": scheme.get("format") or config.get("format"),
        **layer.section("weights", scheme),
    }
    packing = str(layer.setting(("format",), ("pack-quantized", *BLOCK_FORMATS, *BYTE_FORMATS)))
    if scheme.get("output_activations"):
        raise layer.refusal("output_activations are quantized too; only weights and inputs may be")
    if config.get("transform_config"):
        raise layer.refusal("transform_config is set, and its rotations are not applied")
    if (sparsity := (config.get("sparsity_config") or {}).get("format", "dense")) != "dense":
        raise layer.refusal(f"sparsity_config's format is {sparsity!r}; only 'dense' can be converted")

    inputs = None
    if weight_only:
        layer.discard(*INPUT_TENSORS)
    elif settings := layer.section("input_activations", scheme):
        inputs = Inputs(_format_of(settings), is_static=not settings.get("dynamic"))
    if packing != "pack-quantized":
        return _read_scaled(layer, packing, inputs, dtype)
    if inputs:
        raise layer.refusal(f"input_activations are quantized too, which int4 weights do not allow; {REMEDY}")
    return _read_int4(layer, dtype)


def _format_of(settings: Mapping[str, Any]) -> str:
    name = f"{settings.get('type', 'int')}{settings.get('num_bits', 8)}"
    if not settings.get("symmetric", True):
        return f"asymmetric {name}"
    blocked = {"float4/32": "mxfp4", "float4/16": "nvfp4", "float8/32": "mxfp8"}
    return blocked.get(f"{name}/{settings.get('group_size')}", FP8 if name == "float8" else name)


def _read_scaled(layer: Layer, packing: str, inputs: Inputs | None, dtype: Any) -> ScaledWeight:
    weights = _format_of(layer.config)
    choices = (BLOCK_FORMATS[packing],) if packing in BLOCK_FORMATS else (FP8, "int8")
    if weights not in choices:
        raise layer.refusal(
            f"format is {packing!r}, and its weights are {weights}; they must be {' or '.join(choices)}"
        )
    if layer.config.get("actorder") in (True, "group", "dynamic"):
        raise layer.refusal(f"actorder is {layer.config['actorder']!r}, which only int4 weights may have")
    if packing in BYTE_FORMATS:
        strategy = str(layer.setting(("strategy",), ("tensor", "channel", "block"), default="tensor"))
        if strategy == "block":
            layer.setting(("block_structure",), ([BLOCK, BLOCK], f"{BLOCK}x{BLOCK}"))
        return finish(layer, read_bytes(layer, weights, strategy), inputs, dtype)

    weight = read_blocks(layer, weights, "weight" if weights == "mxfp8" else "weight_packed")
    if weights == "nvfp4":
        divisor = layer.scalar("weight_global_scale")
        # NumPy's arithmetic would turn an array of shape () into a scalar.
        weight = replace(weight, global_scale=(1 / divisor.reshape(1)).reshape(()))
    return finish(layer, weight, inputs, dtype)


def _read_int4(layer: Layer, dtype: Any) -> Int4Weight:
    """Eight signed values of K are packed into a word, each plus 8."""
    layer.setting(("type",), ("int",), default="int")
    layer.setting(("num_bits",), (4,))
    is_grouped = (layer.config.get("group_size") or -1) != -1
    strategy = layer.setting(
        ("strategy",), ("group", "channel"), default="group" if is_grouped else "channel"
    )
    n, k = map(int, layer.integers("weight_shape", (2,)))
    nibbles = unpack(layer.words("weight_packed", (n, ceil_div(k, PER_WORD))))[:, :k]
    group_size = layer.group_size(("group_size",), k) if strategy == "group" else k
    groups = ceil_div(k, group_size)
    zeros = None
    if not layer.config.get("symmetric", True):
        layer.require("weight_zero_point", "symmetric is false")
        zeros = _signed_zero_points(layer, n, groups)
    elif layer.has("weight_zero_point") and (_signed_zero_points(layer, n, groups) != INT4_OFFSET).any():
        raise layer.refusal("symmetric is true, and yet weight_zero_point has other values than 0")
    index: str | None = "weight_g_idx"
    if layer.config.get("actorder") in (True, "group", "dynamic") and groups > 1:
        layer.require("weight_g_idx", f"actorder is {layer.config['actorder']!r}")
    elif layer.has("weight_g_idx") and (layer.integers("weight_g_idx", (k,)) == -1).all():
        index = None  # the mark of one that is not used
    scales = layer.floats("weight_scale", (n, groups))
    return layer.finish(nibbles, scales, zeros, group_size, index, dtype)


def _choose_scheme(layer: Layer, group: str | None) -> Mapping[str, Any]:
    schemes = layer.config.get("config_groups")
    if not isinstance(schemes, Mapping) or not schemes:
        raise layer.refusal("the config has no config_groups; pass the checkpoint's quantization_config")
    if group is None:
        # A packed layer is of the only group, even if the model has since been wrapped under another name.
        found = list(schemes) if len(schemes) == 1 else targeting_groups(layer, schemes)
        if len(found) != 1:
            raise layer.refusal(
                f"the targets of {len(found)} groups name it; give its full name as prefix, or as group= its "
                f"one of config_groups: {', '.join(found or schemes)}"
            )
        (group,) = found
    if group not in schemes:
        raise layer.refusal(
            f"group is {group!r}; it must be the layer's one of config_groups: {', '.join(schemes)}"
        )
    scheme = schemes[group]
    if not isinstance(scheme, Mapping):
        raise layer.refusal(f"config_groups has {group!r} as the name of a preset; it must be spelled out")
    return scheme


def _signed_zero_points(layer: Layer, n: int, groups: int) -> Nibbles:
    """Packed along N, or in older checkpoints one to a byte."""
    if layer.dtype_of("weight_zero_point") != "int8":
        return unpack(layer.words("weight_zero_point", (ceil_div(n, PER_WORD), groups)).T)[:, :n].T
    zeros = layer.integers("weight_zero_point", (n, groups)) + INT4_OFFSET
    if ((zeros < 0) | (zeros > 15)).any():
        raise layer.refusal("weight_zero_point has values outside -8 to 7")
    return zeros.astype(np.uint8)
