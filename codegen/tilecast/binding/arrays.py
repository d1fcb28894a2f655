"""Describes NumPy arrays as the C API's matrices."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tilecast.binding import c_api

# By name, so that only those who use bfloat16 need ml_dtypes.
DTYPES = {"float16": c_api.FP16, "bfloat16": c_api.BF16}


class Matrix(NamedTuple):
    """An array, which this keeps alive, and how the C API steps through it."""

    array: NDArray[Any]
    order: int
    stride: int

    def fields(self, name: str) -> dict[str, int]:
        """Its members of tilecast_problem."""
        return {
            name: self.array.ctypes.data,
            f"{name}_dtype": DTYPES[self.array.dtype.name],
            f"{name}_order": self.order,
            f"{name}_stride": self.stride,
        }


def read_operands(a: NDArray[Any], b: NDArray[Any]) -> tuple[Matrix, Matrix]:
    """A as M x K and B as K x N. One whose strides the C API cannot express is copied."""
    _check("a", a)
    _check("b", b)
    if a.shape[1] != b.shape[1]:
        raise ValueError(f"a is {a.shape} and b is {b.shape}; they must be (M, K) and (N, K)")
    left, right = (_describe(array) or Matrix(array.copy(order="C"), c_api.ROW_MAJOR, 0) for array in (a, b))
    other_order = c_api.COLUMN_MAJOR if right.order == c_api.ROW_MAJOR else c_api.ROW_MAJOR
    return left, Matrix(right.array.T, other_order, right.stride)


def read_output(out: NDArray[Any], shape: tuple[int, int]) -> Matrix:
    _check("out", out)
    if out.shape != shape:
        raise ValueError(f"out is {out.shape}, and the product is {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    matrix = _describe(out)
    if matrix is None:
        raise ValueError(
            f"out has strides {out.strides}; it must be aligned to its elements, with contiguous rows or "
            "columns that follow each other in memory"
        )
    return matrix


def _check(name: str, array: object) -> None:
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} is a {type(array).__name__}; it must be a NumPy array")
    if array.dtype.name not in DTYPES or not array.dtype.isnative:
        raise TypeError(f"{name} has dtype {array.dtype}; it must be float16 or ml_dtypes.bfloat16")
    if array.ndim != 2:
        raise ValueError(f"{name} has shape {array.shape}; it must have two dimensions")


def _describe(array: NDArray[Any]) -> Matrix | None:
    if array.size == 0:
        return Matrix(array, c_api.ROW_MAJOR, 0)
    if not array.flags.aligned:
        return None
    for order, view in ((c_api.ROW_MAJOR, array), (c_api.COLUMN_MAJOR, array.T)):
        lines, length = view.shape
        # NumPy gives any stride to an axis of one element.
        line_stride = view.strides[0] // view.itemsize if lines > 1 else length
        if (length == 1 or view.strides[1] == view.itemsize) and line_stride >= length:
            return Matrix(array, order, line_stride)
    return None
