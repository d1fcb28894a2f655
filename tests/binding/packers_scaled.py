"""Writes 4-bit floats and 8-bit layers as checkpoints hold them, and reads results as the library does."""

from __future__ import annotations

from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import pytest
from kinds import (
    BF16,
    Array,
    Kind,
    NumpyKind,
    TorchKind,
    dequantized,
    factors,
    import_torch,
    integers,
    spread,
    wide,
)
from packers import Checkpoint

FP8 = ml_dtypes.float8_e4m3fn
E2M1 = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6])
BLOCKS = {"mxfp4": 32, "mxfp8": 32, "nvfp4": 16}


class Layer(NamedTuple):
    """`scheme` is one of BLOCKS, or a type and what one scale covers, such as "fp8 channel"."""

    scheme: str
    codes: Array
    scales: Array
    global_scale: float  # it multiplies
    bias: Array
    weights: Array  # float64

    @classmethod
    def random(cls, scheme: str, n: int = 136, k: int = 160, seed: int = 0) -> Layer:
        random = np.random.default_rng([n, k, seed])
        if scheme.endswith("fp4"):
            nibbles = random.integers(0, 16, (n, k))
            codes, values = (nibbles[:, ::2] + 16 * nibbles[:, 1::2]).astype(np.uint8), E2M1[nibbles]
        else:
            codes = values = random.uniform(-127, 127, (n, k)).astype(np.int8 if "int8" in scheme else FP8)
        rows, depth = {"tensor": (n, k), "channel": (1, k), "block": (128, 128)}.get(
            scheme.split()[-1], (1, BLOCKS.get(scheme))
        )
        shape = (-(-n // rows), -(-k // depth))
        if scheme.startswith("mx"):
            scales = random.integers(0, 255, shape, np.uint8)
            multipliers = 2.0 ** (wide(scales) - 127)
        else:
            scales = multipliers = factors(shape, FP8 if scheme == "nvfp4" else BF16, seed)
        overall = 2.0 ** -(seed + 1) if scheme == "nvfp4" else 1.0
        weights = wide(values) * spread(multipliers, rows, depth, (n, k)) * overall
        return cls(scheme, codes, scales, overall, integers((n,), seed=seed), weights)

    @property
    def strategy(self) -> str:
        return self.scheme.partition(" ")[2]


def modelopt(layer: Layer, input_scale: float = 0.25) -> Checkpoint:
    algorithm = {
        "fp8 tensor": "FP8",
        "fp8 channel": "FP8_PER_CHANNEL_PER_TOKEN",
        "fp8 block": "FP8_PB_WO",
        "int8 channel": "W8A16",
        "nvfp4": "W4A16_NVFP4",
    }.get(layer.scheme, layer.scheme.upper())
    scales = layer.scales
    if layer.strategy:
        shape = {"tensor": (), "channel": (-1,), "block": (len(scales), 1, -1, 1)}[layer.strategy]
        scales = scales.astype(np.float32).reshape(shape)
    tensors = {"weight": layer.codes, "weight_scale": scales, "bias": layer.bias}
    if layer.scheme == "nvfp4":
        tensors["weight_scale_2"] = np.array(layer.global_scale, np.float32)
    if layer.strategy == "tensor":
        tensors["input_scale"] = np.array(input_scale, np.float32)
    return tensors, {"quant_method": "modelopt", "quant_algo": algorithm, "ignore": ["lm_head"]}


def quark(layer: Layer, input_scale: float = 0.25) -> Checkpoint:
    tensors = {"weight": layer.codes, "weight_scale": layer.scales, "bias": layer.bias}
    spec: dict[str, Any] = {"dtype": "int8" if "int8" in layer.scheme else "fp8_e4m3", "symmetric": True}
    spec["qscheme"] = f"per_{layer.strategy}"
    if layer.scheme == "mxfp4":
        spec = {
            "dtype": "fp4",
            "qscheme": "per_group",
            "ch_axis": -1,
            "group_size": 32,
            "scale_format": "e8m0",
        }
    elif layer.strategy == "channel":
        spec["ch_axis"], tensors["weight_scale"] = 0, layer.scales.ravel()
    else:
        tensors |= {"weight_scale": layer.scales.reshape(()), "input_scale": np.array(input_scale, BF16)}
    if layer.scheme == "int8 tensor":
        tensors |= dict.fromkeys(("weight_zero_point", "input_zero_point"), np.zeros((), np.int8))
    inputs = {**spec, "is_dynamic": layer.strategy != "tensor"}
    return tensors, {
        "quant_method": "quark",
        "global_quant_config": {
            "weight": spec,
            "input_tensors": inputs,
            "output_tensors": None,
            "bias": None,
        },
        "export": {"kv_cache_group": [], "pack_method": "reorder", "weight_format": "real_quantized"},
    }


def compressed_tensors(layer: Layer, input_scale: float = 0.25) -> Checkpoint:
    is_packed, number = layer.scheme.endswith("fp4"), "int" if "int8" in layer.scheme else "float"
    tensors = {"weight_packed" if is_packed else "weight": layer.codes, "bias": layer.bias}
    tensors["weight_scale"] = layer.scales.ravel() if layer.strategy == "tensor" else layer.scales
    weights = {"type": number, "num_bits": 4 if is_packed else 8, "group_size": BLOCKS.get(layer.scheme)}
    weights["strategy"] = layer.strategy or ("tensor_group" if layer.scheme == "nvfp4" else "group")
    inputs = {**weights, "dynamic": layer.strategy != "tensor"}
    if layer.scheme == "nvfp4":
        tensors["weight_global_scale"], inputs = np.array([1 / layer.global_scale], np.float32), None
    elif layer.strategy == "tensor":
        tensors["input_scale"] = np.array([input_scale], BF16)
    elif layer.strategy == "block":
        weights["block_structure"] = [128, 128]
    packing = number if layer.strategy else layer.scheme + "-pack" * is_packed
    return tensors, {
        "quant_method": "compressed-tensors",
        "format": f"{packing}-quantized",
        "config_groups": {"group_0": {"weights": weights, "input_activations": inputs}},
    }


def gpt_oss(gate_up: list[Layer], down: list[Layer]) -> Checkpoint:
    tensors = {}
    for name, layers in {"gate_up_proj": gate_up, "down_proj": down}.items():
        tensors[f"{name}_blocks"] = np.stack([each.codes.reshape(len(each.codes), -1, 16) for each in layers])
        tensors[f"{name}_scales"] = np.stack([each.scales for each in layers])
        tensors[f"{name}_bias"] = np.stack([each.bias for each in layers])
    return tensors, {"quant_method": "mxfp4", "modules_to_not_convert": ["model.layers.*.self_attn"]}


class HostTensors(TorchKind):
    """Without a library."""

    def __init__(self) -> None:
        self.torch, self.device = import_torch(), "cpu"


class HostArrays(NumpyKind):
    def __init__(self) -> None:
        pass


each_kind = pytest.mark.parametrize("host", [HostArrays, HostTensors])


def get(kind: Kind, keywords: dict[str, Any]) -> dict[str, Any]:
    return {
        name: x if x is None or isinstance(x, (str, int)) else kind.get(x) for name, x in keywords.items()
    }


def put(kind: Kind, tensors: dict[str, Array], prefix: str = "") -> dict[str, Any]:
    return {prefix + name: kind.put(array) for name, array in tensors.items()}


def values_of(
    b: Array,
    scale_b: Array,
    b_format: str | None = None,
    global_scale: Array | None = None,
    zero_points: Array | None = None,
    group_size: int | None = None,
) -> Array:
    """What these arguments of the library mean, in float64. `b` may be a batch."""
    low, high = (b & 15, b >> 4) if b.dtype == np.uint8 else (None, None)
    if b_format:
        values = b if low is None else E2M1[np.stack((low, high), -1).reshape(*b.shape[:-1], -1)]
        scales = scale_b.view(FP8) if b_format == "nvfp4" else 2.0 ** (wide(scale_b.view(np.uint8)) - 127)
        overall = 1 if global_scale is None else wide(global_scale)
        return wide(values) * wide(scales).repeat(BLOCKS[b_format], -1) * overall
    if low is not None:
        nibbles = np.stack((high, low), -1).reshape(*b.shape[:-1], -1)
        size = nibbles.shape[-1] if group_size == -1 else group_size
        return dequantized(nibbles, scale_b, 8 if zero_points is None else zero_points, size)
    assert scale_b.dtype == np.float32
    if scale_b.shape[-2:] in ((), (1, 1), (b.shape[-2], 1)):
        return wide(b) * wide(scale_b)
    return wide(b) * spread(scale_b, 128, 128, b.shape)
