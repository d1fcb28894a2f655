"""Works out what scales cover from their shapes and types."""

from __future__ import annotations

import math
from collections.abc import Iterator
from typing import NamedTuple, Optional

from tilecast.binding import dtypes
from tilecast.binding.c_api import BLOCK, BLOCKS, GROUP_STEP, GROUPS, ROWS, TENSOR
from tilecast.binding.view import NeedsCopy, NeedsRepeat, View

_WORDS = {TENSOR: "one scale", ROWS: "a scale for each row", BLOCKS: "block scales", GROUPS: "group scales"}

# Which of an array's axes run along the batch, the rows and K.
Axes = tuple[Optional[int], Optional[int], Optional[int]]
_AXES: dict[int, tuple[Axes, ...]] = {
    0: ((None, None, None),),
    1: ((None, 0, None), (0, None, None)),
    2: ((None, 0, 1), (0, 1, None)),
    3: ((0, 1, 2),),
}
# B's rows are C's columns, so a scale for each may lie as it would to multiply C.
_AXES_OF_COLUMNS: dict[int, tuple[Axes, ...]] = {2: ((None, 1, 0),), 3: ((0, 2, 1),)}


class Operand(NamedTuple):
    """What scales are to cover."""

    name: str
    dtype: str
    rows: int
    k: int
    batches: int | None  # None: its scales cannot differ along a batch
    is_batched: bool  # whether the operand itself has a batch dimension


class Reading(NamedTuple):
    """One way to understand scales."""

    scaling: int
    axes: Axes
    group_size: int = 0

    def strides(self, view: View) -> tuple[int, int, int]:
        arranged = view.reshaped(self.axes)
        _, rows, columns = arranged.shape
        batch, row, k = (arranged.stride(axis) for axis in (-3, -2, -1))
        if 0 in view.shape:
            return 0, 0, 0
        if not view.aligned or batch < 0 or (rows > 1 and row <= 0) or (columns > 1 and k <= 0):
            raise NeedsCopy(view.name)
        return batch, row or columns * (k or 1), k or 1

    def fields(self, view: View, name: str) -> dict[str, int]:
        """Its members of tilecast_problem."""
        batch, row, k = self.strides(view)
        return {
            f"{name}_scaling": self.scaling,
            f"{name}_group_size": self.group_size,
            f"{name}_batch_stride": batch,
            f"{name}_row_stride": row,
            f"{name}_k_stride": k,
        }


def ceil_div(count: int, size: int) -> int:
    return -(-count // size)


def read_scales(view: View, operand: Operand, a_dtype: str, group_size: int) -> Reading:
    """`group_size` is the caller's, or 0."""
    if operand.dtype in dtypes.FORMATS:
        return _read_own(view, operand)
    is_int4 = dtypes.OF_B[operand.dtype] == dtypes.INT4
    if is_int4 and any(view.dtype in each.scales for each in dtypes.FORMATS.values()):
        raise TypeError(f"{view.name} has dtype {view.dtype}, as that of 4-bit floats; name their b_format")
    takes_groups = is_int4 and a_dtype in dtypes.HALVES
    dtypes.check(f"{view.name} has dtype", view.dtype, ["float32", a_dtype] if takes_groups else ["float32"])
    if view.dtype != "float32":
        return _read_groups(view, operand, group_size)

    grids = {ROWS: (operand.rows, 1), TENSOR: (1, 1)} if view.shape else {TENSOR: (1, 1)}
    if operand.dtype in dtypes.BYTES:
        block_rows = operand.rows if operand.name == "a" else ceil_div(operand.rows, BLOCK)
        grids[BLOCKS] = (block_rows, ceil_div(operand.k, BLOCK))
    readings = [reading for scaling, grid in grids.items() for reading in _fits(view, operand, scaling, grid)]
    if not readings:
        choices = [f"{grid} for {_WORDS[scaling]}" for scaling, grid in grids.items() if scaling != TENSOR]
        if takes_groups:
            choices.append(f"of dtype {a_dtype} for {_WORDS[GROUPS]}")
        raise ValueError(f"{_mismatch(view, operand)}; it must be a scalar, or {', or '.join(choices)}")
    if group_size == BLOCK:
        readings = [reading for reading in readings if reading.scaling == BLOCKS] or readings
    return _only(view, readings)


def check_invariant(scale_a: View, reading: Reading, rows: int) -> None:
    """At M = 1 an array of one scale is also one for each row, which the kernels apply in another order."""
    if reading.scaling == TENSOR and scale_a.shape and rows > 1:
        raise NeedsRepeat(scale_a.name, (scale_a.shape[0], rows, 1))


def check_static_scale(scale: View) -> None:
    dtypes.check(f"{scale.name} has dtype", scale.dtype, ["float32"])
    if math.prod(scale.shape) != 1:
        raise ValueError(f"{scale.name} is {scale.shape}; a static scale is one number")
    if not scale.aligned:
        raise NeedsCopy(scale.name)


def check_zero_points(zero_points: View, scales: View | None, reading: Reading | None) -> None:
    dtypes.check("zero_points has dtype", zero_points.dtype, ["uint8"])
    if scales is None or reading is None or reading.scaling != GROUPS:
        raise ValueError("zero_points needs an int4 b, and a scale_b of a's 16-bit dtype")
    if zero_points.shape != scales.shape:
        raise ValueError(f"zero_points is {zero_points.shape}; it must be {scales.shape}, as scale_b is")
    if reading.strides(zero_points) != reading.strides(scales):
        raise NeedsCopy(scales.name if zero_points.is_packed() else zero_points.name)


def _fits(view: View, operand: Operand, scaling: int, grid: tuple[int, int]) -> Iterator[Reading]:
    """The ways in which `view` has `grid` scales for each product."""
    orders = _AXES.get(len(view.shape), ())
    if operand.name == "b" and grid[1] == 1 and scaling != BLOCKS:
        orders += _AXES_OF_COLUMNS.get(len(view.shape), ())
    for axes in orders:
        # (1, K) would multiply along K, and so must never pass for the rows' scales of a batch of one.
        if axes == (0, 1, None) and (not operand.is_batched or view.shape == (1, operand.k)):
            continue
        batches, rows, columns = view.reshaped(axes).shape
        may_vary = operand.is_batched or len(view.shape) == 3
        if (rows, columns) == grid and (batches == 1 or (may_vary and batches == operand.batches)):
            yield Reading(scaling, axes)


def _only(view: View, readings: list[Reading]) -> Reading:
    """The first, if all give each element the same scale."""
    meanings = {view.reshaped(reading.axes).shape: reading for reading in reversed(readings)}
    if len(meanings) == 1:
        return readings[0]
    described = [
        f"{_WORDS[reading.scaling]}{' of each product' if shape[0] > 1 else ''} as {shape}"
        for shape, reading in meanings.items()
    ]
    if any(reading.scaling == BLOCKS and reading.axes[0] is None for reading in meanings.values()):
        advice = f"give it one of those shapes, with group_size={BLOCK} for blocks"
    else:
        advice = "give it one of those shapes"
    raise ValueError(f"{view.name} is {view.shape}, which could be {' or '.join(described)}; {advice}")


def _read_own(view: View, operand: Operand) -> Reading:
    """Those of one of the FORMATS."""
    group, _, types = dtypes.FORMATS[operand.dtype]
    dtypes.check(f"{operand.name} is {operand.dtype}, and {view.name} has dtype", view.dtype, types)
    grid = (operand.rows, ceil_div(operand.k, group))
    readings = list(_fits(view, operand, GROUPS, grid))
    if not readings:
        raise ValueError(f"{_mismatch(view, operand)}; for {operand.dtype} it must be {grid}")
    return _only(view, readings)._replace(group_size=group)


def _read_groups(view: View, operand: Operand, group_size: int) -> Reading:
    k = operand.k
    if group_size == -1 or group_size >= max(k, 1):
        count = 1
    elif group_size % GROUP_STEP:
        raise ValueError(
            f"group_size is {group_size}; it must be a multiple of {GROUP_STEP}, or -1 for all of K"
        )
    elif group_size:
        count = ceil_div(k, group_size)
    else:
        count = view.shape[-1] if view.shape[-2:-1] == (operand.rows,) else 1
    readings = list(_fits(view, operand, GROUPS, (operand.rows, count)))
    if not readings:
        wanted = f"({operand.rows}, {count}) for groups of {group_size}" if group_size else "(N, groups)"
        raise ValueError(f"{_mismatch(view, operand)}; it must be {wanted}")
    is_whole = count == 1 or k == 0
    size = max(k, 1) if is_whole else group_size or _group_size(view, k, count)
    return _only(view, readings)._replace(group_size=size)


def _group_size(view: View, k: int, count: int) -> int:
    sizes = [size for size in range(GROUP_STEP, k, GROUP_STEP) if ceil_div(k, size) == count]
    # Nobody leaves a short last group with a size that is no power of two, unless nothing else fits.
    usual = [size for size in sizes if k % size == 0 or size & (size - 1) == 0] or sizes
    if len(usual) == 1:
        return usual[0]
    problem = f"{view.name} has {count} groups for K = {k}"
    if not usual:
        raise ValueError(f"{problem}, which no group size that is a multiple of {GROUP_STEP} gives")
    raise ValueError(f"{problem}, so they could be of {' or '.join(map(str, usual))}; give group_size")


def _mismatch(view: View, operand: Operand) -> str:
    batch = "" if operand.batches is None else f" in a batch of {operand.batches}"
    return f"{view.name} is {view.shape}, and {operand.name} is {operand.rows} x {operand.k}{batch}"
