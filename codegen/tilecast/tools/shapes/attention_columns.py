"""Reads a row that is a call of attention."""

from __future__ import annotations

from collections.abc import Mapping

from tilecast.common.diagnostics import listed, quoted
from tilecast.generator.dtypes import BF16, FP16
from tilecast.tools.shapes import values
from tilecast.tools.shapes.attention import LAYOUT, Attention
from tilecast.tools.shapes.row import RowError, Types

SIZES = ("queries", "keys", "heads", "head_size")  # those that have no default
SPELLINGS = {
    "queries": "queries seqlenq qlen qolen",
    "keys": "keys seqlenk seqlenkv kvlen",
    "heads": "heads nhead nheads numheads qheads numqoheads numattentionheads",
    "kv_heads": "kvheads nheadk nheadsk numkvheads numkeyvalueheads",
    "head_size": "headsize headdim hdim hdimq",
    "value_size": "valuesize headdimv vheaddim hdimv",
    "causal": "causal iscausal",
    "window": "window slidingwindow",
    "page_size": "pagesize pageblocksize",
    "decodes": "decodes",
}
DTYPES = (FP16, BF16)
_SHARED = ("batch", "dtype", "layout", "group", "extras")
_ABSENT = ("0", "0.0", "-1")


def read_attention(cells: Mapping[str, str], *, comma_is_thousands: bool) -> Attention:
    def size(name: str, default: object = "") -> int:
        return values.read_size(name, cells.get(name, str(default)), comma_is_thousands=comma_is_thousands)

    def optional(name: str) -> int | None:
        return None if cells.get(name, "0") in _ABSENT else size(name)

    if cells.get("layout", LAYOUT).lower() != LAYOUT:
        raise RowError(f"layout is {quoted(cells['layout'])}; that of attention is {LAYOUT}")
    queries, keys, heads, head_size = map(size, SIZES)
    window = optional("window")
    call = Attention(
        size("batch", 1),
        queries,
        keys,
        heads,
        size("kv_heads", heads),
        head_size,
        size("value_size", head_size),
        dtype_name(values.read_types(cells["dtype"])) if "dtype" in cells else "",
        values.read_flag("causal", cells["causal"]) if "causal" in cells else bool(window),
        window,
        optional("page_size"),
        optional("decodes"),
    )
    if heads % call.kv_heads:
        raise RowError(f"heads is {heads:,}, which is no multiple of the {call.kv_heads:,} kv_heads")
    if window and not call.causal:
        raise RowError("it has a window, which ends at the query's own key, but causal is false")
    if (call.decodes or 0) >= call.batch:
        raise RowError(f"decodes is {call.decodes:,}; it must be less than the batch, which includes them")
    return call


def check_has_no_strays(cells: Mapping[str, str]) -> None:
    if stray := [name for name in cells if name not in (*SPELLINGS, *_SHARED)]:
        raise RowError(f"it has both the sizes of attention and a GEMM's or a layer's {stray[0]}")


def dtype_name(types: Types) -> str:
    if types.a not in DTYPES or types.b is not types.a or types.c not in (None, types.a):
        raise RowError(f"attention takes {listed(DTYPES)}, for all of its tensors")
    return types.a.name
