"""What the binding knows of an array, whether NumPy's or PyTorch's, and the C API's terms for it."""

from __future__ import annotations

import math
from collections.abc import Collection
from typing import Literal, NamedTuple

from tilecast.binding import c_api, dtypes

Arrangement = Literal["rows", "columns", "nibbles"]


class NeedsCopy(Exception):  # noqa: N818, as it is no error
    """The C API cannot read the argument `name` where it lies."""

    def __init__(self, name: str, arrangement: Arrangement = "rows") -> None:
        super().__init__(name, arrangement)
        self.name = name
        self.arrangement = arrangement


class NeedsRepeat(Exception):  # noqa: N818
    """The argument `name` has one value for each product, and must have `shape`, with one for each row."""

    def __init__(self, name: str, shape: tuple[int, ...]) -> None:
        super().__init__(name, shape)
        self.name = name
        self.shape = shape


class View(NamedTuple):
    name: str
    dtype: str
    shape: tuple[int, ...]
    strides: tuple[int, ...]  # in elements
    aligned: bool = True  # to its elements
    starts_on_vector: bool = True  # at a multiple of c_api.ALIGNMENT

    @classmethod
    def packed(cls, name: str, dtype: str, shape: tuple[int, ...]) -> View:
        """As a new row-major array lies."""
        return cls(name, dtype, shape, tuple(math.prod(shape[axis + 1 :]) for axis in range(len(shape))))

    def stride(self, axis: int) -> int:
        """0 for an axis that is missing or has one element, to which an array may give any stride."""
        return self.strides[axis] if len(self.shape) >= -axis and self.shape[axis] > 1 else 0

    def is_packed(self) -> bool:
        """Whether it lies as a new row-major array would."""
        if 0 in self.shape:
            return True
        packed = View.packed(self.name, self.dtype, self.shape).strides
        return self.aligned and all(n == 1 or s == p for n, s, p in zip(self.shape, self.strides, packed))

    def reshaped(self, axes: tuple[int | None, ...]) -> View:
        """With those of its axes, and a new one of one element for each None."""
        shape = tuple(1 if axis is None else self.shape[axis] for axis in axes)
        return self._replace(shape=shape, strides=tuple(0 if i is None else self.strides[i] for i in axes))


class Matrix(NamedTuple):
    order: int
    stride: int
    batch_stride: int


def as_matrix(view: View, orders: tuple[int, ...] = (c_api.ROW_MAJOR, c_api.COLUMN_MAJOR)) -> Matrix | None:
    """How the C API steps through the last three axes, in the first of `orders` that fits."""
    if 0 in view.shape:
        return Matrix(orders[0], 0, 0)
    if not view.aligned or view.stride(-3) < 0:
        return None
    for order in orders:
        across, along = (-2, -1) if order == c_api.ROW_MAJOR else (-1, -2)
        length = view.shape[along]
        stride = view.strides[across] if view.shape[across] > 1 else length
        if (length == 1 or view.strides[along] == 1) and stride >= length:
            return Matrix(order, stride, view.stride(-3))
    return None


def read_matrix(view: View, orders: tuple[int, ...] = (c_api.ROW_MAJOR, c_api.COLUMN_MAJOR)) -> Matrix:
    matrix = as_matrix(view, orders)
    if matrix is None:
        raise NeedsCopy(view.name, "rows" if orders[0] == c_api.ROW_MAJOR else "columns")
    return matrix


def read_a(a: View) -> Matrix:
    """Strides count values, of which an element may hold two."""
    if a.dtype not in dtypes.PACKED:
        return read_matrix(a)
    order, stride, batch_stride = read_matrix(a, (c_api.ROW_MAJOR,))
    return Matrix(order, 2 * stride, 2 * batch_stride)


def read_b(b: View) -> Matrix:
    """An array of N x K as the C API's K x N."""
    if b.dtype == "int4":
        raise NeedsCopy(b.name, "nibbles")
    matrix = read_a(b)
    return matrix._replace(order=c_api.COLUMN_MAJOR if matrix.order == c_api.ROW_MAJOR else c_api.ROW_MAJOR)


def operand(
    view: View, keyword: str, name: str | None, formats: Collection[str], plain: Collection[str]
) -> View:
    """With the format that `keyword` names, if any, in place of its type."""
    if name is None:
        dtypes.check(f"{view.name} has dtype", view.dtype, plain)
        return view
    if not isinstance(name, str) or name not in formats:
        raise ValueError(f"{keyword} is {name!r}; it must be None or one of {', '.join(map(repr, formats))}")
    dtypes.check(f"{keyword} is {name!r}, and {view.name} has dtype", view.dtype, dtypes.FORMATS[name].codes)
    return view._replace(dtype=name)


def check_dimensions(view: View) -> None:
    if len(view.shape) not in (2, 3):
        raise ValueError(
            f"{view.name} has shape {view.shape}; it must have two dimensions, or three in a batch"
        )
