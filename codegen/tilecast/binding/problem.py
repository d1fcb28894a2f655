"""Checks a call's arrays against each other, and states them as a tilecast_problem without its addresses."""

from __future__ import annotations

import ctypes
from collections.abc import Collection
from typing import NamedTuple

from tilecast.binding import c_api, dtypes, scales
from tilecast.binding.folding import fold_batch
from tilecast.binding.options import Options, read_integer
from tilecast.binding.preshuffled import Descriptor
from tilecast.binding.view import (
    Matrix,
    NeedsCopy,
    View,
    as_matrix,
    check_dimensions,
    operand,
    read_a,
    read_b,
    read_matrix,
)


class Views(NamedTuple):
    a: View
    b: View
    out: View | None
    bias: View | None
    residual: View | None
    scale_a: View | None
    scale_b: View | None
    zero_points: View | None
    group_rows: View | None
    global_scale: View | None = None


NAMES = Views._fields
# The member of tilecast_problem that takes each one's address.
POINTERS = (
    "a",
    "b",
    "c",
    "bias",
    "residual",
    "a_scales",
    "b_scales",
    "b_zero_points",
    "group_rows",
    "b_global_scales",
)


class Statement(NamedTuple):
    problem: c_api.Problem
    shape: tuple[int, ...]  # C's
    dtype: str


class Sizes(NamedTuple):
    m: int
    n: int
    k: int
    b_dtype: str
    b_is_batched: bool
    batches: int | None
    is_grouped: bool
    is_masked: bool


def state_problem(views: Views, options: Options, products: Collection[dtypes.Product]) -> Statement:
    """`options.out_dtype` is a name here. Raises NeedsCopy for an array that cannot be read in place."""
    fields = options.fields()
    descriptor = None if options.descriptor is None else Descriptor.parse(options.descriptor)
    views = views._replace(a=operand(views.a, "a_format", options.a_format, dtypes.FORMATS_OF_A, dtypes.OF_A))
    if descriptor is None:
        views = views._replace(b=operand(views.b, "b_format", options.b_format, dtypes.FORMATS, dtypes.OF_B))
    elif options.b_format not in (None, descriptor.dtype):
        raise ValueError(f"b_format is {options.b_format!r}, and {views.b.name} is '{descriptor}'")
    sizes = _read_sizes(views, descriptor)
    if options.typical_rows and not sizes.is_masked:
        raise ValueError("typical_rows needs group_rows, and an a of (G, M, K)")
    shape = _product_shape(sizes, options.activation)

    fields |= _matrix_fields("a", read_a(views.a), dtypes.NUMBERS[views.a.dtype])
    if descriptor is None:
        fields |= _matrix_fields("b", read_b(views.b), dtypes.NUMBERS[sizes.b_dtype])
    else:
        fields |= _matrix_fields("b", _read_preshuffled(views.b, descriptor), dtypes.NUMBERS[sizes.b_dtype])
        fields["b_preshuffled"] = ctypes.pointer(descriptor.struct())
    fields |= _scale_fields(views, sizes, options)

    dtype = _product_dtype(views, options, sizes, products)
    c = _read_out(views.out, shape, options.accumulates)
    fields |= _matrix_fields("c", c, dtypes.OF_C[dtype])
    if views.bias is not None:
        fields |= _bias_fields(views.bias, sizes, dtype)
    if views.residual is not None:
        fields |= _residual_fields(views.residual, shape, dtype, c.order)

    # To the C API a batch of 0 is one product, so an empty batch becomes a product without rows.
    m = 0 if sizes.batches == 0 else sizes.m
    problem = c_api.Problem(m=m, n=sizes.n, k=sizes.k, batch_count=sizes.batches or 1, **fields)
    problem.masked_groups = sizes.is_masked
    if not sizes.is_grouped:
        fold_batch(problem, shape[-1], views.residual is not None)
    return Statement(problem, shape, dtype)


def _matrix_fields(name: str, matrix: Matrix, dtype: int) -> dict[str, int]:
    return {f"{name}_dtype": dtype, **{f"{name}_{field}": value for field, value in matrix._asdict().items()}}


def _read_sizes(views: Views, descriptor: Descriptor | None) -> Sizes:
    a, b = views.a, views.b
    if descriptor is not None:
        if b.dtype != "uint8" or len(b.shape) not in (1, 2):
            raise ValueError(f"b's data is {b.shape} of {b.dtype}; it must be what library.preshuffle gave")
        b = b._replace(dtype=descriptor.dtype, shape=(*b.shape[:-1], descriptor.n, descriptor.k))
    check_dimensions(a)
    check_dimensions(b)

    m, k = a.shape[-2:]
    k *= 2 if a.dtype in dtypes.PACKED else 1
    if b.dtype in dtypes.PACKED and descriptor is None:
        if b.shape[-1] != (k + 1) // 2:
            values = "int4 values" if b.dtype == dtypes.PACKED_INT4 else "values"
            raise ValueError(
                f"a is {a.shape} and b is {b.shape}; a b of {b.dtype} holds two {values} in each byte, "
                f"so it must be (N, {(k + 1) // 2})"
            )
    elif b.shape[-1] != k:
        raise ValueError(f"a is {a.shape} and b is {b.shape}; they must be (M, K) and (N, K)")
    batches = _count_batches(a, b) if views.group_rows is None else _count_groups(a, b, views.group_rows)
    is_grouped = views.group_rows is not None
    return Sizes(
        m, b.shape[-2], k, b.dtype, len(b.shape) == 3, batches, is_grouped, is_grouped and len(a.shape) == 3
    )


def _count_batches(a: View, b: View) -> int | None:
    counts = {view.shape[0] for view in (a, b) if len(view.shape) == 3}
    if len(counts - {1}) > 1:
        raise ValueError(f"a is {a.shape} and b is {b.shape}; their batches must be equal, or one must be 1")
    return min(counts - {1} or counts, default=None)


def _count_groups(a: View, b: View, group_rows: View) -> int:
    dtypes.check("group_rows has dtype", group_rows.dtype, ["int32"])
    if a.shape[:-2] not in ((), group_rows.shape):
        raise ValueError(
            f"a is {a.shape}; with group_rows of {group_rows.shape} it must be (M, K), the groups' rows one "
            "after another, or (G, M, K), with room for M in each"
        )
    if len(group_rows.shape) != 1 or b.shape[:-2] not in ((), (1,), group_rows.shape):
        raise ValueError(
            f"group_rows is {group_rows.shape} and b is {b.shape}; they must be (G,) and (G, N, K)"
        )
    read_matrix(group_rows.reshaped((None, 0)), (c_api.ROW_MAJOR,))
    return group_rows.shape[0]


def _product_shape(sizes: Sizes, activation: str | None) -> tuple[int, ...]:
    is_gated = activation in c_api.GATED_ACTIVATIONS
    if is_gated and sizes.n % 2:
        raise ValueError(f"b has {sizes.n} rows; for {activation} it must have the gate's and as many more")
    shape = (sizes.m, sizes.n // 2 if is_gated else sizes.n)
    return shape if sizes.batches is None or sizes.is_grouped != sizes.is_masked else (sizes.batches, *shape)


def _read_preshuffled(data: View, descriptor: Descriptor) -> Matrix:
    batch_bytes = data.stride(-2)
    if batch_bytes == data.shape[-1] and batch_bytes % c_api.ALIGNMENT:  # a copy would be no better
        raise ValueError(f"b has rows of {batch_bytes} bytes, which no preshuffled matrix has")
    if data.stride(-1) not in (0, 1) or batch_bytes < 0 or batch_bytes % c_api.ALIGNMENT:
        raise NeedsCopy(data.name)
    element_bits = dtypes.BITS[descriptor.dtype]
    return Matrix(0, 0, batch_bytes * 8 // element_bits)


def _scale_fields(views: Views, sizes: Sizes, options: Options) -> dict[str, int]:
    group_size = 0 if options.group_size is None else read_integer("group_size", options.group_size, -1)
    a_dtype = views.a.dtype
    fields: dict[str, int] = {}
    of_a = of_b = None
    for dtype, view, name in (
        (a_dtype, views.scale_a, views.a.name),
        (sizes.b_dtype, views.scale_b, views.b.name),
    ):
        if dtype in dtypes.FORMATS and view is None:
            raise ValueError(f"{name} is {dtype}, which needs an array of scales")
    if views.scale_a is not None:
        covered = scales.Operand("a", a_dtype, sizes.m, sizes.k, sizes.batches, len(views.a.shape) == 3)
        of_a = scales.read_scales(views.scale_a, covered, a_dtype, group_size)
        if options.batch_invariant:
            scales.check_invariant(views.scale_a, of_a, sizes.m)
        fields |= of_a.fields(views.scale_a, "a_scales")
    if views.scale_b is not None:
        covered = scales.Operand("b", sizes.b_dtype, sizes.n, sizes.k, sizes.batches, sizes.b_is_batched)
        of_b = scales.read_scales(views.scale_b, covered, a_dtype, group_size)
        fields |= of_b.fields(views.scale_b, "b_scales")
    if views.global_scale is not None:
        if of_b is None or of_b.scaling not in (c_api.BLOCKS, c_api.GROUPS):
            raise ValueError(f"{views.global_scale.name} needs scales of blocks or groups under it")
        rows = scales.Operand("b", "float32", sizes.n, sizes.k, sizes.batches, sizes.b_is_batched)
        fields |= scales.read_scales(views.global_scale, rows, a_dtype, 0).fields(
            views.global_scale, "b_global_scales"
        )
    if views.zero_points is not None:
        scales.check_zero_points(views.zero_points, views.scale_b, of_b)

    if group_size and of_b is not None and sizes.b_dtype in dtypes.FORMATS and group_size != of_b.group_size:
        raise ValueError(f"group_size is {group_size}, and that of {sizes.b_dtype} is {of_b.group_size}")
    scalings = {reading.scaling for reading in (of_a, of_b) if reading is not None}
    if (
        group_size
        and c_api.GROUPS not in scalings
        and (group_size != c_api.BLOCK or c_api.BLOCKS not in scalings)
    ):
        raise ValueError(
            f"group_size is {group_size}, and no scales are such: groups need an int4 b and a scale_b "
            f"of a's 16-bit dtype, and the blocks of 8-bit types are {c_api.BLOCK} deep"
        )
    return fields


def _product_dtype(views: Views, options: Options, sizes: Sizes, products: Collection[dtypes.Product]) -> str:
    if views.out is not None:
        dtypes.check("out has dtype", views.out.dtype, dtypes.OF_C)
        if options.out_dtype not in (None, views.out.dtype):
            raise TypeError(f"out has dtype {views.out.dtype}, and out_dtype is {options.out_dtype}")
        return views.out.dtype
    if options.out_dtype is not None:
        dtypes.check("out_dtype is", options.out_dtype, dtypes.OF_C)
        return str(options.out_dtype)
    if views.residual is not None:
        dtypes.check("residual has dtype", views.residual.dtype, dtypes.FLOATS)
        return views.residual.dtype
    fused = (views.bias, views.scale_a, views.scale_b, options.activation, options.functor)
    has_epilogue = options.is_scaled or any(part is not None for part in fused)
    bias = None if views.bias is None else views.bias.dtype
    return dtypes.usual_product(products, views.a.dtype, sizes.b_dtype, bias, has_epilogue)


def _read_out(out: View | None, shape: tuple[int, ...], accumulates: bool) -> Matrix:
    if out is None:
        if accumulates:
            raise ValueError("beta multiplies what out holds, and out is not given")
        return Matrix(c_api.ROW_MAJOR, shape[-1], shape[1] * shape[2] if len(shape) == 3 else 0)
    if out.shape != shape:
        raise ValueError(f"out is {out.shape}, and the product is {shape}")
    matrix = as_matrix(out)
    if matrix is None:
        raise ValueError(
            f"out has strides of {out.strides} elements; it must be aligned to its elements, with contiguous "
            "rows or columns that follow each other in memory"
        )
    return matrix


def _bias_fields(bias: View, sizes: Sizes, c_dtype: str) -> dict[str, int]:
    dtypes.check(f"{bias.name} has dtype", bias.dtype, list(dict.fromkeys((c_dtype, "float32"))))
    n, batches = sizes.n, sizes.batches
    shared, each = [(n,), (1, n), (1, 1, n)], [] if batches is None else [(batches, n), (batches, 1, n)]
    if bias.shape not in shared + each:
        raise ValueError(
            f"{bias.name} is {bias.shape}; it must be {' or '.join(map(str, shared[:1] + each[:1]))}"
        )
    row = bias.reshaped((0 if len(bias.shape) > 1 else None, None, -1))
    batch_stride = read_matrix(row, (c_api.ROW_MAJOR,)).batch_stride
    return {"bias_dtype": dtypes.OF_C[bias.dtype], "bias_batch_stride": batch_stride}


def _residual_fields(residual: View, shape: tuple[int, ...], c_dtype: str, c_order: int) -> dict[str, int]:
    if residual.dtype != c_dtype:
        raise TypeError(f"residual has dtype {residual.dtype}; it must be the product's, {c_dtype}")
    if residual.shape not in (shape, shape[-2:], (1, *shape[-2:])[-len(shape) :]):
        raise ValueError(f"residual is {residual.shape}, and the product is {shape}")
    _, stride, batch_stride = read_matrix(residual, (c_order,))
    return {"residual_stride": stride, "residual_batch_stride": batch_stride}
