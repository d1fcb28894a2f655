"""Reads 4-bit floats and 8-bit weights, which Quark, ModelOpt and compressed-tensors store alike."""

from __future__ import annotations

from dataclasses import replace
from typing import Any, NamedTuple

from tilecast.binding import dtypes
from tilecast.binding.c_api import BLOCK
from tilecast.binding.scales import ceil_div
from tilecast.checkpoints.layer import Layer
from tilecast.checkpoints.weights import ScaledWeight

FP8 = "float8_e4m3fn"
INPUT_TENSORS = ("input_scale", "input_scale_2", "input_global_scale", "input_zero_point")
REMEDY = "give weight_only=True to convert the weights alone, for 16-bit activations"


class BlockFormat(NamedTuple):
    dtype: str
    per_byte: int
    block: int  # the values of K that share a scale
    scale_dtypes: tuple[str, ...]


FORMATS = {
    name: BlockFormat(codes[0], 2 if name in dtypes.PACKED else 1, group, scales)
    for name, (group, codes, scales) in dtypes.FORMATS.items()
}


class Inputs(NamedTuple):
    """How a checkpoint quantizes a layer's activations."""

    format: str
    is_static: bool


def read_blocks(layer: Layer, b_format: str, name: str = "weight") -> ScaledWeight:
    dtype, per_byte, block, scale_dtypes = FORMATS[b_format]
    b = layer.codes(name, (dtype,), (None, None))
    n, k = b.shape[0], b.shape[1] * per_byte
    if k % block:
        raise layer.refusal(f"{name} has a K of {k}; for {b_format} it must be a multiple of {block}")
    return ScaledWeight(b, layer.codes("weight_scale", scale_dtypes, (n, k // block)), k, b_format)


def read_bytes(layer: Layer, dtype: str, strategy: str, name: str = "weight_scale") -> ScaledWeight:
    """`strategy` says what one scale covers: the "tensor", a "channel" or a "block"."""
    b = layer.codes("weight", (dtype,), (None, None))
    n, k = b.shape
    shape = {"tensor": (), "channel": (n, 1), "block": (ceil_div(n, BLOCK), ceil_div(k, BLOCK))}[strategy]
    scales = layer.factors(name, shape)
    return ScaledWeight(b, scales, k, group_size=BLOCK if strategy == "block" else None)


def finish(layer: Layer, weight: ScaledWeight, inputs: Inputs | None, dtype: Any) -> ScaledWeight:
    """Adds the bias, and how the activations are quantized."""
    if inputs:
        own = weight.b_format or layer.dtype_of("weight")
        if inputs.format != own or own == "nvfp4" or (inputs.is_static and weight.b_format):
            kind = "static" if inputs.is_static else "dynamic"
            raise layer.refusal(
                f"it quantizes activations to {inputs.format} with {kind} scales, which the library cannot "
                f"do for {own} weights; {REMEDY}"
            )
        layer.refuse_unless_zero("input_zero_point")
        scale = layer.scalar("input_scale") if inputs.is_static else None
        weight = replace(weight, input_format=inputs.format, input_scale=scale)
    layer.refuse_unless_zero("weight_zero_point")
    bias = layer.bias("bias", (len(weight.b),), dtype)
    layer.refuse_other_tensors()
    return replace(weight, bias=bias)
