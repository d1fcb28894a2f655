"""Turns a batch whose products share B into one product of all their rows, which reads B once."""

from __future__ import annotations

from tilecast.binding import c_api

_SHARED_BY_ALL_ROWS = (
    "b_batch_stride",
    "b_scales_batch_stride",
    "b_global_scales_batch_stride",
    "bias_batch_stride",
)


def fold_batch(problem: c_api.Problem, c_columns: int, has_residual: bool) -> None:
    """Leaves `problem` as it is unless the rows of all its products follow each other at one stride."""
    rows = problem.m * problem.batch_count
    # A functor is told each element's batch and row.
    if problem.functor or any(getattr(problem, name) for name in _SHARED_BY_ALL_ROWS):
        return
    if rows == problem.m or rows > c_api.LARGEST_SIZE:
        return
    if (problem.a_order, problem.c_order) != (c_api.ROW_MAJOR, c_api.ROW_MAJOR):
        return

    # For each array that has rows: its members for the two strides, and the least stride between rows.
    arrays = [("a_stride", "a_batch_stride", problem.k), ("c_stride", "c_batch_stride", c_columns)]
    if has_residual:
        arrays.append(("residual_stride", "residual_batch_stride", c_columns))
    scaling = problem.a_scales_scaling
    is_one_scale = scaling == c_api.ROWS and problem.m == 1 and not problem.a_scales_batch_stride
    if is_one_scale and not problem.batch_invariant:  # the kernels apply the two kinds in different orders
        scaling = c_api.TENSOR
    if scaling in (c_api.ROWS, c_api.BLOCKS, c_api.GROUPS):
        arrays.append(("a_scales_row_stride", "a_scales_batch_stride", 1))
    elif problem.a_scales_batch_stride:
        return

    strides = [getattr(problem, batch if problem.m == 1 else row) for row, batch, _ in arrays]
    for stride, (_, batch, least) in zip(strides, arrays):
        if stride < least or getattr(problem, batch) != stride * problem.m:
            return
    for stride, (row, batch, _) in zip(strides, arrays):
        setattr(problem, row, stride)
        setattr(problem, batch, 0)
    problem.m, problem.batch_count, problem.a_scales_scaling = rows, 1, scaling
