"""The product that a quantized layer runs, from its settings in each quantizer's words."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from tilecast.common.diagnostics import quoted
from tilecast.generator.dtypes import BF8, FP8, INT4, INT8, Element
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES, GROUP_SCALES, NO_SCALES, Scales

Settings = Mapping[str, Any]

_BLOCK = [BLOCK_SCALES.depth, BLOCK_SCALES.depth]
_QUARK_8_BIT = {"fp8_e4m3": FP8, "fp8_e5m2": BF8, "int8": INT8}
_PLAIN = ("float16", "bfloat16")


class Format(NamedTuple):
    weights: Element | None = None  # None: the model's own type. 8-bit weights take such activations too
    scales: Scales = NO_SCALES
    group_size: int = 0  # how much of K one scale covers; 0: all
    fault: str = ""  # why tilecast has no such product


UNQUANTIZED = Format()


def lacking(what: str) -> Format:
    return Format(fault=f"tilecast has no product {what}")


def of_fp8(settings: Settings) -> Format:
    return _8_bit(BF8 if settings.get("fmt") == "e5m2" else FP8, settings.get("weight_block_size"))


def of_gptq(settings: Settings) -> Format:
    """Also AWQ's and AutoRound's."""
    bits = settings.get("bits", settings.get("w_bit"))
    if bits in (16, 32):
        return UNQUANTIZED
    if not (kind := str(settings.get("data_type") or "int")).startswith("int"):
        return lacking(f"for the data_type {quoted(kind)}")
    if settings.get("act_bits") not in (None, 16, 32):
        return lacking(f"of activations of {quoted(str(settings['act_bits']))} bits by such weights")
    return _int4(bits, settings.get("group_size", settings.get("q_group_size")))


def of_compressed_tensors(scheme: Settings) -> Format:
    weights, inputs = as_settings(scheme.get("weights")), as_settings(scheme.get("input_activations"))
    if not weights and not inputs:
        return UNQUANTIZED
    kind, input_kind = (f"{side.get('type', 'int')}{side.get('num_bits')}" for side in (weights, inputs))
    if not inputs and kind.startswith("int"):
        return _int4(weights.get("num_bits"), weights.get("group_size"))
    if kind == input_kind and kind in ("float8", "int8") and "group" not in str(weights.get("strategy")):
        return _8_bit(FP8 if kind == "float8" else INT8, weights.get("block_structure"))
    return lacking(f"of {input_kind if inputs else '16-bit'} activations by such {kind} weights")


def of_quark(scheme: Settings) -> Format:
    if isinstance(scheme.get("weight"), list):
        return lacking("for weights that are quantized in stages")
    weights, inputs = as_settings(scheme.get("weight")), as_settings(scheme.get("input_tensors"))
    kind, input_kind = (str(side.get("dtype", _PLAIN[0])) for side in (weights, inputs))
    is_grouped = weights.get("qscheme") == "per_group"
    if input_kind in _PLAIN and kind in _PLAIN:
        return UNQUANTIZED
    if input_kind in _PLAIN and kind in ("int4", "uint4"):
        return _int4(INT4.bits, weights.get("group_size") if is_grouped else None)
    if kind == input_kind and kind in _QUARK_8_BIT and not is_grouped:
        block = weights.get("block_size") if weights.get("qscheme") == "per_block" else None
        return _8_bit(_QUARK_8_BIT[kind], block)
    return lacking(
        f"of {'16-bit' if input_kind in _PLAIN else input_kind} activations by such {kind} weights"
    )


def of_modelopt(settings: Settings) -> Format:
    algorithm = str(settings.get("quant_algo") or "").upper()
    if not algorithm:  # only the cache of keys and values is quantized
        return UNQUANTIZED
    if algorithm in ("FP8", "FP8_PER_CHANNEL_PER_TOKEN"):
        return Format(FP8)
    if algorithm in ("FP8_PB_WO", "FP8_BLOCK_SCALES"):
        square = [settings.get("group_size") or BLOCK_SCALES.depth] * 2
        return _8_bit(FP8, settings.get("weight_block_size") or square)
    if algorithm.startswith("W8A8_SQ"):
        return Format(INT8)
    if algorithm == "W4A16_AWQ":
        return _int4(INT4.bits, settings.get("group_size", GROUP_SCALES[-1].depth))
    return lacking(f"for the quant_algo {quoted(algorithm)}")


def as_settings(value: object) -> Settings:
    return value if isinstance(value, dict) else {}


def _8_bit(element: Element, block: object) -> Format:
    if not block:
        return Format(element)
    if block != _BLOCK:
        return Format(fault=f"tilecast's blocks are {_BLOCK}, not {quoted(str(block))}")
    return Format(element, BLOCK_SCALES, BLOCK_SCALES.depth)


def _int4(bits: object, group_size: object) -> Format:
    if bits != INT4.bits:
        return lacking(f"of 16-bit activations by weights of {quoted(str(bits))} bits")
    if group_size in (None, -1):  # any depth serves one group a row, and the library counts it as the largest
        return Format(INT4, GROUP_SCALES[-1])
    for scales in reversed(GROUP_SCALES):
        if isinstance(group_size, int) and group_size > 0 and group_size % scales.depth == 0:
            return Format(INT4, scales, group_size)
    return Format(
        fault=f"group_size is {quoted(str(group_size))}; tilecast takes multiples of {scales.depth}"
    )
