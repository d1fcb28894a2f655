"""The types that each array may have. By name, which NumPy, ml_dtypes and PyTorch agree on."""

from __future__ import annotations

from collections.abc import Collection
from typing import NamedTuple

from tilecast.common.elements import STORED

# Each gives the values of tilecast_dtype.
OF_A = {a.array_name: a.id for a in STORED.values() if a.results and not a.group}
OF_B = {**OF_A, **{b.array_name: b.id for b in STORED.values() if b.suffix and not b.group}}
OF_C = {STORED[c].array_name: STORED[c].id for a in STORED.values() for c in a.results}

BITS = {element.array_name: element.bits for element in STORED.values()}
BYTES = {name: number for name, number in OF_A.items() if BITS[name] == 8}
HALVES = {name: number for name, number in OF_A.items() if BITS[name] == 16}
FLOATS = {name: number for name, number in OF_A.items() if BITS[name] >= 16}
WIDE_FLOATS = (*FLOATS, "float64")  # whose values need no scale
FNUZ_OF = {"float8_e4m3fn": "float8_e4m3fnuz", "float8_e5m2": "float8_e5m2fnuz"}

PACKED_INT4 = "uint8"
OF_B[PACKED_INT4] = INT4 = OF_B["int4"]


class Format(NamedTuple):
    """A type that always has scales. No array's type tells it, so a keyword names it."""

    group: int
    codes: tuple[str, ...]  # the types of arrays that may hold it, the usual one first
    scales: tuple[str, ...]  # and its scales


_E2M1, _E4M3, _E8M0 = ("uint8", "float4_e2m1fn_x2"), ("float8_e4m3fn", "uint8"), ("uint8", "float8_e8m0fnu")
FORMATS = {
    name: Format(STORED[name].group, codes, scales)
    for name, codes, scales in (("mxfp4", _E2M1, _E8M0), ("nvfp4", _E2M1, _E4M3), ("mxfp8", _E4M3, _E8M0))
}
FORMATS_OF_A = {name: STORED[name].id for name in FORMATS if STORED[name].results}
QUANTIZED = BYTES | FORMATS_OF_A  # what `library.quantize` gives
NUMBERS = OF_B | {name: STORED[name].id for name in FORMATS}  # of any operand, once it has its format's name
PACKED = (
    PACKED_INT4,
    *(name for name in FORMATS if STORED[name].is_packed),
)  # with two values in each element

Product = tuple[int, int, int]  # the numbers of an instance's types of A, B and C


def check(subject: str, dtype: str, choices: Collection[str]) -> None:
    """`subject` starts the message if `dtype` is none of `choices`."""
    if dtype not in choices:
        allowed = ", ".join(choices) if len(choices) == 1 else f"one of {', '.join(choices)}"
        raise TypeError(f"{subject} {dtype}; it must be {allowed}")


def enumerator(subject: str, dtype: str, choices: dict[str, int]) -> int:
    check(subject, dtype, choices)
    return choices[dtype]


def usual_product(products: Collection[Product], a: str, b: str, bias: str | None, epilogue: bool) -> str:
    """C's type where the caller names none and gives no residual."""
    if a in FLOATS:
        return a
    if bias is not None and bias in HALVES:
        return bias
    # Scaled accumulators have the range of a model's activations, and so of bfloat16.
    choices = ["bfloat16", "float16", "float32"] if epilogue else ["float16", "bfloat16", "float32"]
    if a == "int8" and not epilogue:
        choices.insert(0, "int32")
    for choice in choices:
        if (NUMBERS[a], NUMBERS[b], OF_C[choice]) in products:
            return choice
    return choices[0]
