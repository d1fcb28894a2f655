"""The types that each array may have. By name, which NumPy, ml_dtypes and PyTorch agree on."""

from __future__ import annotations

from collections.abc import Collection

from tilecast.binding import c_api

PACKED_INT4 = "uint8"
HALVES = {"float16": c_api.FP16, "bfloat16": c_api.BF16}
FLOATS = {**HALVES, "float32": c_api.FP32}
WIDE_FLOATS = (*FLOATS, "float64")  # whose values need no scale
BYTES = {
    "float8_e4m3fn": c_api.E4M3,
    "float8_e5m2": c_api.E5M2,
    "float8_e4m3fnuz": c_api.E4M3FNUZ,
    "float8_e5m2fnuz": c_api.E5M2FNUZ,
    "int8": c_api.INT8,
}
FNUZ_OF = {"float8_e4m3fn": "float8_e4m3fnuz", "float8_e5m2": "float8_e5m2fnuz"}

OF_A = {**FLOATS, **BYTES}
OF_B = {**OF_A, "int4": c_api.INT4, PACKED_INT4: c_api.INT4}
OF_C = {**FLOATS, "int32": c_api.INT32}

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
    # Scaled sums have the range of a model's activations, and so of bfloat16.
    choices = ["bfloat16", "float16", "float32"] if epilogue else ["float16", "bfloat16", "float32"]
    if a == "int8" and not epilogue:
        choices.insert(0, "int32")
    for choice in choices:
        if (OF_A[a], OF_B[b], OF_C[choice]) in products:
            return choice
    return choices[0]
