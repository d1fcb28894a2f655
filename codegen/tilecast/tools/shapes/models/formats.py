"""The product that a quantized layer runs, from its settings in each quantizer's words."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tilecast.common.diagnostics import quoted
from tilecast.common.elements import STORED
from tilecast.generator.dtypes import BF8, FP8, INT4, INT8, MXFP4, MXFP8, Element, types_of_b
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES, GROUP_SCALES, NO_SCALES, Scales

Settings = Mapping[str, Any]

_BLOCK = [BLOCK_SCALES.depth, BLOCK_SCALES.depth]
_QUARK_8_BIT = {"fp8_e4m3": FP8, "fp8_e5m2": BF8, "int8": INT8}
_PLAIN = ("float16", "bfloat16")
_NVFP4 = STORED["nvfp4"]
_BY_BITS_AND_GROUP = {(each.bits, each.group): each for each in (MXFP4, MXFP8, _NVFP4)}
_QUARK_MX = {"fp4": MXFP4, "fp8_e4m3": MXFP8}
# The weights of each quant_algo, and its activations if tilecast can multiply them.
_MODELOPT_FLOATS = {
    **dict.fromkeys(("NVFP4", "W4A16_NVFP4"), (_NVFP4, None)),
    **dict.fromkeys(("W4A16_MXFP4", "W4A8_MXFP4_FP8"), (MXFP4, None)),
    "MXFP4": (MXFP4, MXFP4),
    "MXFP8": (MXFP8, MXFP8),
}


class Format(NamedTuple):
    weights: Element | None = None  # None: the model's own type
    scales: Scales = NO_SCALES
    group_size: int = 0  # how much of K one scale covers; 0: all
    fault: str = ""  # why tilecast has no such product
    # The activations' type, and perhaps another for a library that lacks that product. None: the model's own
    inputs: tuple[Element | None, ...] = (None,)


UNQUANTIZED = Format()


def lacking(what: str) -> Format:
    return Format(fault=f"tilecast has no product {what}")


def with_own_scales(weights: Element, inputs: Element | None = None) -> Format:
    """MXFP4, MXFP8 or NVFP4. Every target can multiply these by 16-bit activations, in place of `inputs`."""
    is_product = inputs is not None and bool(inputs.results) and weights in types_of_b(inputs)
    return Format(weights, NO_SCALES, weights.group, inputs=(inputs, None) if is_product else (None,))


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
    if not inputs and kind.startswith("int") and kind != "int8":
        return _int4(weights.get("num_bits"), weights.get("group_size"))
    if element := _compressed_floats(weights):
        return with_own_scales(element, _compressed_floats(inputs))
    if kind in ("float8", "int8") and (kind == input_kind or not inputs) and not _has_groups(weights):
        element = FP8 if kind == "float8" else INT8
        return _8_bit(element, weights.get("block_structure"), is_weight_only=not inputs)
    return lacking(f"of {input_kind if inputs else '16-bit'} activations by such {kind} weights")


def _has_groups(side: Settings) -> bool:
    """A side that names no strategy has the one that its group_size implies."""
    return "group" in str(
        side.get("strategy") or ("group" if side.get("group_size") not in (None, -1) else "")
    )


def _compressed_floats(side: Settings) -> Element | None:
    """MXFP4, MXFP8 or NVFP4, if the weights or the activations are one of those."""
    bits, group = side.get("num_bits"), side.get("group_size")
    if side.get("type") != "float" or not isinstance(bits, int) or not isinstance(group, int):
        return None
    element = _BY_BITS_AND_GROUP.get((bits, group))
    # MXFP4 is older than this key. fp8 in groups of 32 may also have scales of the model's type.
    scale_dtype = str(side.get("scale_dtype") or ("" if element is MXFP8 else "uint8"))
    return element if element is _NVFP4 or re.search("uint8|e8m0", scale_dtype) else None


def of_quark(scheme: Settings) -> Format:
    if isinstance(scheme.get("weight"), list):
        return lacking("for weights that are quantized in stages")
    weights, inputs = as_settings(scheme.get("weight")), as_settings(scheme.get("input_tensors"))
    kind, input_kind = (str(side.get("dtype", _PLAIN[0])) for side in (weights, inputs))
    is_grouped = weights.get("qscheme") == "per_group"
    if input_kind in _PLAIN and kind in _PLAIN:
        return UNQUANTIZED
    if element := _quark_mx(weights):
        return with_own_scales(element, _quark_mx(inputs))
    if input_kind in _PLAIN and kind in ("int4", "uint4"):
        return _int4(INT4.bits, weights.get("group_size") if is_grouped else None)
    if input_kind in (kind, *_PLAIN) and kind in _QUARK_8_BIT and not is_grouped:
        block = weights.get("block_size") if weights.get("qscheme") == "per_block" else None
        return _8_bit(_QUARK_8_BIT[kind], block, is_weight_only=input_kind in _PLAIN)
    return lacking(
        f"of {'16-bit' if input_kind in _PLAIN else input_kind} activations by such {kind} weights"
    )


def _quark_mx(side: Settings) -> Element | None:
    is_mx = (side.get("scale_format"), side.get("group_size")) == ("e8m0", MXFP4.group)
    return _QUARK_MX.get(str(side.get("dtype"))) if is_mx else None


def of_modelopt(settings: Settings) -> Format:
    algorithm = str(settings.get("quant_algo") or "").upper()
    if not algorithm:  # only the cache of keys and values is quantized
        return UNQUANTIZED
    if algorithm in ("FP8", "FP8_PER_CHANNEL_PER_TOKEN"):
        return _8_bit(FP8)
    if algorithm in ("FP8_PB_WO", "FP8_BLOCK_SCALES"):
        square = [settings.get("group_size") or BLOCK_SCALES.depth] * 2
        blocks = _8_bit(FP8, settings.get("weight_block_size") or square)
        # These weights have no activations of their own, and a target with fp8 instructions quantizes them.
        return blocks._replace(inputs=(None, FP8)) if algorithm == "FP8_PB_WO" else blocks
    if algorithm.startswith("W8A8_SQ"):
        return _8_bit(INT8)
    if algorithm == "W8A16":
        return _8_bit(INT8, is_weight_only=True)
    if algorithm in _MODELOPT_FLOATS:
        weights, inputs = _MODELOPT_FLOATS[algorithm]
        if (size := settings.get("group_size") or weights.group) != weights.group:
            return Format(
                fault=f"group_size is {quoted(str(size))}, and that of {weights} is {weights.group}"
            )
        return with_own_scales(weights, inputs)
    if algorithm == "W4A16_AWQ":
        return _int4(INT4.bits, settings.get("group_size", GROUP_SCALES[-1].depth))
    return lacking(f"for the quant_algo {quoted(algorithm)}")


def as_settings(value: object) -> Settings:
    return value if isinstance(value, dict) else {}


def _8_bit(element: Element, block: object = None, *, is_weight_only: bool = False) -> Format:
    inputs = (None if is_weight_only else element,)
    if not block:
        return Format(element, inputs=inputs)
    if block != _BLOCK:
        return Format(fault=f"tilecast's blocks are {_BLOCK}, not {quoted(str(block))}")
    return Format(element, BLOCK_SCALES, BLOCK_SCALES.depth, inputs=inputs)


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
