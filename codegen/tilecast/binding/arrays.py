"""Describes NumPy arrays as the C API's matrices."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tilecast.binding import c_api, dtypes

INT4_OFFSET = 8  # a nibble holds its value plus this


class Matrix(NamedTuple):
    """An array, which this keeps alive, and how the C API steps through it."""

    array: NDArray[Any]
    dtype: int
    order: int
    stride: int

    def fields(self, name: str) -> dict[str, int]:
        """Its members of tilecast_problem."""
        return {
            name: self.array.ctypes.data,
            f"{name}_dtype": self.dtype,
            f"{name}_order": self.order,
            f"{name}_stride": self.stride,
        }


def read_operands(a: NDArray[Any], b: NDArray[Any]) -> tuple[Matrix, Matrix]:
    """A as M x K and B as K x N. One whose strides the C API cannot express is copied."""
    a_dtype, b_dtype = _check("a", a, dtypes.OF_A), _check("b", b, dtypes.OF_B)
    k = a.shape[1]
    if b.dtype.name == dtypes.PACKED_INT4:
        if b.shape[1] != (k + 1) // 2:
            raise ValueError(
                f"a is {a.shape} and b is {b.shape}; a b of {b.dtype} holds two int4 values in each byte, "
                f"so it must be (N, {(k + 1) // 2})"
            )
    elif b.shape[1] != k:
        raise ValueError(f"a is {a.shape} and b is {b.shape}; they must be (M, K) and (N, K)")
    elif b_dtype == c_api.INT4:
        b = _pack_int4(b)

    left, right = _read(a, a_dtype), _read(b, b_dtype)
    if b_dtype == c_api.INT4:
        if right.order != c_api.ROW_MAJOR:
            right = _copy(b, b_dtype)
        right = right._replace(stride=2 * right.stride)
    other_order = c_api.COLUMN_MAJOR if right.order == c_api.ROW_MAJOR else c_api.ROW_MAJOR
    return left, right._replace(order=other_order)


def new_output(shape: tuple[int, int], dtype: DTypeLike) -> Matrix:
    chosen = np.dtype(dtype)
    enumerator = dtypes.enumerator("out_dtype is", chosen, dtypes.OF_C)
    return Matrix(np.empty(shape, chosen), enumerator, c_api.ROW_MAJOR, 0)


def read_output(out: NDArray[Any], shape: tuple[int, int], dtype: DTypeLike | None) -> Matrix:
    enumerator = _check("out", out, dtypes.OF_C)
    if dtype is not None and np.dtype(dtype) != out.dtype:
        raise TypeError(f"out has dtype {out.dtype}, and out_dtype is {np.dtype(dtype)}")
    if out.shape != shape:
        raise ValueError(f"out is {out.shape}, and the product is {shape}")
    if not out.flags.writeable:
        raise ValueError("out is read-only")
    matrix = _describe(out, enumerator)
    if matrix is None:
        raise ValueError(
            f"out has strides {out.strides}; it must be aligned to its elements, with contiguous rows or "
            "columns that follow each other in memory"
        )
    return matrix


def _check(name: str, array: object, choices: dict[str, int]) -> int:
    """Gives the C API's number for its type."""
    if not isinstance(array, np.ndarray):
        raise TypeError(f"{name} is a {type(array).__name__}; it must be a NumPy array")
    enumerator = dtypes.enumerator(f"{name} has dtype", array.dtype, choices)
    if array.ndim != 2:
        raise ValueError(f"{name} has shape {array.shape}; it must have two dimensions")
    return enumerator


def _pack_int4(values: NDArray[Any]) -> NDArray[Any]:
    """ml_dtypes spends a byte on each value."""
    rows, k = values.shape
    nibbles = np.zeros((rows, k + k % 2), np.uint8)
    nibbles[:, :k] = values.astype(np.int8) + INT4_OFFSET
    return nibbles[:, ::2] << 4 | nibbles[:, 1::2]


def _read(array: NDArray[Any], dtype: int) -> Matrix:
    return _describe(array, dtype) or _copy(array, dtype)


def _copy(array: NDArray[Any], dtype: int) -> Matrix:
    return Matrix(array.copy(order="C"), dtype, c_api.ROW_MAJOR, 0)


def _describe(array: NDArray[Any], dtype: int) -> Matrix | None:
    if array.size == 0:
        return Matrix(array, dtype, c_api.ROW_MAJOR, 0)
    if not array.flags.aligned:
        return None
    for order, view in ((c_api.ROW_MAJOR, array), (c_api.COLUMN_MAJOR, array.T)):
        lines, length = view.shape
        # NumPy gives any stride to an axis of one element.
        line_stride = view.strides[0] // view.itemsize if lines > 1 else length
        if (length == 1 or view.strides[1] == view.itemsize) and line_stride >= length:
            return Matrix(array, dtype, order, line_stride)
    return None
