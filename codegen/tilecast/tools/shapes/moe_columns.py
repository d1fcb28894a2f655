"""Reads a row that is a mixture-of-experts layer, in our words or in those of aiter's fmoe lists."""

from __future__ import annotations

from collections.abc import Callable, Mapping

from tilecast.binding.c_api import ACTIVATIONS, GATED_ACTIVATIONS
from tilecast.common.diagnostics import listed, quoted
from tilecast.generator.config.folding import folded
from tilecast.generator.dtypes import INT4, Element
from tilecast.generator.ops.gemm.layouts import DEFAULT_LAYOUT
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES, GROUP_SCALES, NO_SCALES
from tilecast.tools.shapes import values
from tilecast.tools.shapes.moe import NO_ACTIVATION, SIZES
from tilecast.tools.shapes.row import Row, RowError, Types

SPELLINGS = {
    "tokens": "tokens token numtokens",
    "hidden": "hidden hiddensize hiddendim modeldim",
    "intermediate": "intermediate intermediatesize moeintermediatesize interdim",
    "experts": "experts expert numexperts",
    "top_k": "topk numexpertspertok",
    "activation": "activation",
    "act_type": "acttype",
    "use_g1u1": "useg1u1",
    "q_type": "qtype quanttype",
}
_OF_GEMMS = ("m", "n", "k", "batch", "functor", "trans_a", "trans_b")
_OURS = {folded(name or NO_ACTIVATION): name or NO_ACTIVATION for name in ACTIVATIONS}
_AITER_PREFIX = "activationtype."
_AITERS = {"no": NO_ACTIVATION, "silu": "silu", "gelu": "gelu", "swiglu": "swiglu_oai"}
_WITH_GATE = {"silu": "swiglu", "gelu": "geglu", "gelu_tanh": "geglu_tanh"}
_MX, _BY_ROW = "per_1x32", "per_Token"
_QUANTIZATIONS = {
    **dict.fromkeys(("No", "per_Tensor", _BY_ROW, _MX), NO_SCALES),
    **dict.fromkeys(("per_1x128", "per_128x128"), BLOCK_SCALES),
}

Cells = Mapping[str, str]


def read_sizes(cells: Cells, *, comma_is_thousands: bool) -> list[int]:
    """In the order of SIZES."""
    sizes = [values.read_size(x, cells.get(x, ""), comma_is_thousands=comma_is_thousands) for x in SIZES]
    *_, experts, top_k = sizes
    if top_k > experts:
        raise RowError(f"top_k is {top_k:,}, which is more than the {experts:,} experts")
    return sizes


def read_activation(cells: Cells) -> str:
    """aiter names the gate's function, and its Swiglu is gpt-oss's."""
    flags = {values.read_flag(name, cells[name]) for name in ("gated", "use_g1u1") if name in cells}
    if len(flags) > 1 or {"activation", "act_type"} <= cells.keys():
        raise RowError("two of its cells give the activation or the gate; remove one")
    is_gated = flags.pop() if flags else None
    text = cells.get("act_type") or cells.get("activation") or ("silu" if is_gated is False else "swiglu")
    is_aiters = "act_type" in cells or folded(text).startswith(_AITER_PREFIX)
    names = _AITERS if is_aiters else _OURS
    if (name := names.get(folded(text).removeprefix(_AITER_PREFIX))) is None:
        known = map(str.capitalize, names) if is_aiters else names.values()
        raise RowError(f"the activation is {quoted(text)}; it must be {listed(known)}")
    if name in _WITH_GATE and is_gated is None and not is_aiters:
        raise RowError(f"{name} may have a gate or not; write {_WITH_GATE[name]}, or add the column gated")
    if is_gated is not False:
        name = _WITH_GATE.get(name, name)
    if is_gated not in (None, name in GATED_ACTIVATIONS):
        raise RowError(f"tilecast has no {quoted(text)} {'with' if is_gated else 'without'} a gate")
    return name


def read_layer(
    cells: Cells, read_types: Callable[[Cells], Types | None], *, comma_is_thousands: bool
) -> tuple[Row, str]:
    """The row, and the extras that its cells imply."""
    if stray := [name for name in _OF_GEMMS if name in cells]:
        raise RowError(f"it has both a layer's sizes and a GEMM's {stray[0]}")
    if values.read_layout(cells.get("layout", DEFAULT_LAYOUT)) != DEFAULT_LAYOUT:
        raise RowError(f"a layer's layout is {DEFAULT_LAYOUT}")
    tokens, hidden, intermediate, experts, top_k = read_sizes(cells, comma_is_thousands=comma_is_thousands)
    activation, quantization = read_activation(cells), _read_quantization(cells)
    gated = activation in GATED_ACTIVATIONS

    types = read_types(_with_mx_types(cells) if quantization == _MX else cells)
    if types:
        # In aiter's lists, `dtype` is that of the tokens and the result.
        own = values.read_types(cells["dtype"]).a if "dtype" in cells else types.a
        types = types._replace(c=types.c or (own if own.bits > 8 else None))
    row = Row(
        values.checked_size("tokens x top_k", tokens * top_k),
        values.checked_size("the count of w1's rows", intermediate * (2 if gated else 1)),
        hidden,
        types,
        DEFAULT_LAYOUT,
        _read_scales(cells, quantization, types.b if types else None),
        values.read_flag("preshuffled", cells["preshuffled"]) if "preshuffled" in cells else None,
        experts,
        grouped=True,
        gated=gated,
        top_k=top_k,
        activation=activation,
    )
    return row, "row_scales" if quantization == _BY_ROW and types and types.b.bits <= 8 else ""


def _read_quantization(cells: Cells) -> str | None:
    if "q_type" not in cells:
        return None
    for name in _QUANTIZATIONS:
        if folded(cells["q_type"]).removeprefix("quanttype.") == folded(name):
            return name
    raise RowError(f"q_type is {quoted(cells['q_type'])}; it must be {listed(_QUANTIZATIONS)}")


def _with_mx_types(cells: Cells) -> Cells:
    """An operand of 16 bits stays as it is, and so does int4, whose groups are not MX's."""

    def named(text: str) -> str:
        is_plain = not values.is_e2m1(text) and ((x := values.read_element(text)).bits > 8 or x is INT4)
        return text if is_plain else values.read_mx_element(text).name

    return {**cells, **{side: named(cells[side]) for side in "ab" if side in cells}}


def _read_scales(cells: Cells, quantization: str | None, b: Element | None) -> str | None:
    stated = values.read_scales(cells["scales"]) if "scales" in cells else None
    if quantization is None:
        return stated
    implied = _QUANTIZATIONS[quantization]
    if quantization == _MX and b is INT4:
        implied = GROUP_SCALES[0]
    elif quantization == _MX and not (b and b.group):
        raise RowError(f"q_type is {_MX}, so q_dtype_w must be fp4, fp8 or int4")
    if stated not in (None, implied.name):
        raise RowError(f"scales is {stated}, but q_type is {quantization}")
    return implied.name
