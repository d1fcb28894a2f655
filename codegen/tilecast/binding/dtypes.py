"""The NumPy types that each matrix may have. By name, so that only those who use one of ml_dtypes need it."""

from __future__ import annotations

from typing import Any

import numpy as np

from tilecast.binding import c_api

_HALVES = {"float16": c_api.FP16, "bfloat16": c_api.BF16}
PACKED_INT4 = "uint8"

OF_A = {
    **_HALVES,
    "float8_e4m3fn": c_api.E4M3,
    "float8_e5m2": c_api.E5M2,
    "float8_e4m3fnuz": c_api.E4M3FNUZ,
    "float8_e5m2fnuz": c_api.E5M2FNUZ,
    "int8": c_api.INT8,
}
OF_B = {**OF_A, "int4": c_api.INT4, PACKED_INT4: c_api.INT4}
OF_C = {**_HALVES, "float32": c_api.FP32, "int32": c_api.INT32}


def enumerator(subject: str, dtype: np.dtype[Any], choices: dict[str, int]) -> int:
    """The C API's number for `dtype`. `subject` starts the message if it is none of `choices`."""
    if dtype.name not in choices or not dtype.isnative:
        raise TypeError(f"{subject} {dtype}; it must be one of {', '.join(choices)}")
    return choices[dtype.name]


def usual_product(a: np.dtype[Any]) -> np.dtype[Any]:
    """C's type where the caller names none: that of a config's `dtype` with A's name."""
    if a.name in _HALVES:
        return a
    return np.dtype(np.int32 if a.name == "int8" else np.float16)
