"""Scales of every kind against float64, and the calls that make them."""

from __future__ import annotations

from typing import Any

import ml_dtypes
import numpy as np
import pytest
from kinds import (
    BF16,
    Array,
    Kind,
    activated,
    assert_rounded,
    dequantized,
    factors,
    integers,
    packed,
    product,
    spread,
    wide,
)

M, N, K = 19, 150, 300


def nibbles(shape: tuple[int, ...], most: int = 15) -> Array:
    return np.random.default_rng(shape).integers(0, most + 1, shape).astype(np.uint8)


@pytest.mark.parametrize("is_int8", [False, True])
def test_the_contracts_call(kind: Kind, is_int8: bool) -> None:
    a, b = (integers((rows, 1024), np.int8 if is_int8 else kind.fp8) for rows in (M, N))
    per_row, per_column, bias = factors((M,)), factors((N,)), integers((N,))
    c = np.zeros((M, N), BF16)
    c = kind.gemm(a, b, out=c, split_k=4, bias=bias, activation="silu", scale_a=per_row, scale_b=per_column)
    assert_rounded(
        c, activated("silu", product(a, b) * wide(per_row)[:, None] * wide(per_column) + wide(bias))
    )


@pytest.mark.parametrize(
    ("scale_a", "scale_b"),
    [
        (0.25, np.float32(3)),
        (factors(()), factors((1,))),
        (factors((1, 1)), None),
        (factors((M, 1)), factors((1, N))),
        (factors((M, 3))[:, 1], factors((N, 1))),
        (np.broadcast_to(factors(()), (M,)), factors((2 * N,))[::2]),
    ],
)
def test_tensor_and_row_scales_may_have_any_form(kind: Kind, scale_a: Any, scale_b: Any) -> None:
    a, b = integers((M, K), kind.fp8), integers((N, K), kind.fp8)
    both = wide(scale_a).reshape(-1, 1) * wide(1 if scale_b is None else scale_b).reshape(1, -1)
    assert_rounded(kind.gemm(a, b, scale_a=scale_a, scale_b=scale_b), product(a, b) * both)


@pytest.mark.parametrize(
    ("scale_a", "scale_b"),
    [
        (factors((M, 3)), factors((2, 3))),
        (factors((3, M)).T, factors((3, 2)).T),
        (factors((M, 1)), factors((2, 3))),
        (factors((M, 3)), factors((N, 1))),
    ],
)
def test_blocks_may_be_short_and_on_either_side(kind: Kind, scale_a: Array, scale_b: Array) -> None:
    a, b = integers((M, K), kind.fp8), integers((N, K), kind.fp8)
    left = spread(scale_a, 1, 128 if scale_a.shape[1] > 1 else K, a.shape)
    right = spread(scale_b, *((128, 128) if scale_b.shape[1] > 1 else (1, K)), b.shape)
    assert_rounded(
        kind.gemm(a, b, scale_a=scale_a, scale_b=scale_b), product(wide(a) * left, wide(b) * right)
    )


def test_a_row_of_scales_that_could_be_blocks_needs_settling(kind: Kind) -> None:
    a, b, scales = integers((M, K), kind.fp8), integers((3, K), kind.fp8), factors((1, 3))
    with pytest.raises(
        ValueError, match=r"could be block scales .* or a scale for each row .* group_size=128"
    ):
        kind.gemm(a, b, scale_b=scales)
    assert_rounded(kind.gemm(a, b, scale_b=scales.reshape(1, 3, 1)), product(a, b) * wide(scales))
    c = kind.gemm(a, b, scale_b=scales, group_size=128)
    assert_rounded(c, product(a, wide(b) * spread(scales, 128, 128, b.shape)))


@pytest.mark.parametrize("shape", [(32, 32), (1, 32, 32), (2, 32, 32)])
def test_a_scale_for_each_k_is_not_taken_for_one_for_each_row(kind: Kind, shape: Any) -> None:
    with pytest.raises(ValueError, match=r"scale_a is \(1, 32\), and a is 32 x 32"):
        kind.gemm(integers(shape), integers((8, 32)), scale_a=factors((1, 32)))


@pytest.mark.parametrize("shape", [(), (1,), (1, 1), (1, 1, 1)])
def test_one_scale_of_any_shape_is_batch_invariant(kind: Kind, shape: Any) -> None:
    a, b = factors((5, 16)), factors((8, 16))
    for seed in range(4):
        scales = {"scale_a": factors(shape, seed=seed), "scale_b": factors((), seed=seed + 9)}
        alone, whole, batch = (
            kind.gemm(rows, b, alpha=0.3, batch_invariant=True, **scales) for rows in (a[:1], a, a[:, None])
        )
        np.testing.assert_array_equal(alone, whole[:1])
        np.testing.assert_array_equal(batch[:, 0], whole)


@pytest.mark.parametrize("has_zero_points", [False, True])
@pytest.mark.parametrize(
    ("k", "size", "given"),
    [
        (256, 32, None),
        (256, 128, None),
        (448, 128, None),
        (288, 96, 96),
        (192, 128, 128),
        (200, 200, None),
        (200, 200, -1),
    ],
)
def test_groups(kind: Kind, k: int, size: int, given: int | None, has_zero_points: bool) -> None:
    a, b, shape = integers((M, k)), nibbles((40, k)), (40, -(-k // size))
    scales, zeros = factors(shape, BF16), nibbles(shape, 16) if has_zero_points else None
    c = kind.gemm(a, packed(b), scale_b=scales, zero_points=zeros, group_size=given)
    assert_rounded(c, product(a, dequantized(b, scales, 8 if zeros is None else zeros, size)))


@pytest.mark.parametrize("orders", ["FF", "FC", "CF"])
def test_zero_points_need_not_lie_as_the_scales_do(kind: Kind, orders: Any) -> None:
    a, b, scales, zeros = integers((M, 256)), nibbles((40, 256)), factors((40, 4), BF16), nibbles((40, 4))
    c = kind.gemm(a, packed(b), scale_b=scales.copy(orders[0]), zero_points=zeros.copy(orders[1]))
    assert_rounded(c, product(a, dequantized(b, scales, zeros, 64)))


@pytest.mark.parametrize("shape", [(40,), (1, 40)])
def test_a_group_for_each_channel_may_be_a_vector(kind: Kind, shape: tuple[int, ...]) -> None:
    a, b, scales, zeros = integers((M, 256)), nibbles((40, 256)), factors((40, 1), BF16), nibbles((40, 1))
    c = kind.gemm(a, packed(b), scale_b=scales.reshape(shape), zero_points=zeros.reshape(shape))
    assert_rounded(c, product(a, dequantized(b, scales, zeros, 256)))


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"scale_b": factors((N, 2), BF16)}, ValueError, "could be of 96 or 128; give group_size"),
        ({"scale_b": factors((N, 12), BF16)}, ValueError, "12 groups for K = 192, which no group size"),
        ({"scale_b": factors((3, N), BF16)}, ValueError, r"scale_b is \(3, 150\), .* \(N, groups\)"),
        ({"scale_b": factors((N, 3), BF16), "group_size": 32}, ValueError, r"\(150, 6\) for groups of 32"),
        ({"scale_b": factors((N, 4), BF16), "group_size": 48}, ValueError, "group_size is 48"),
        ({"scale_b": factors((N, 3), np.float16)}, TypeError, "scale_b has dtype float16"),
        ({"scale_b": factors((N, 3))}, ValueError, "or of dtype bfloat16 for group scales"),
        ({"scale_a": factors((M,), BF16)}, TypeError, "scale_a has dtype bfloat16; it must be float32"),
        ({"scale_a": factors((N,))}, ValueError, r"scale_a is \(150,\), and a is 19 x 192"),
        ({"scale_b": factors((N,)), "group_size": 64}, ValueError, "group_size is 64, and no scales"),
        ({"scale_b": factors((N,)), "zero_points": nibbles((N,))}, ValueError, "zero_points needs"),
        ({"scale_b": factors((N, 3), BF16), "zero_points": nibbles((3, N))}, ValueError, "zero_points is"),
        ({"scale_b": factors((N, 3), BF16), "zero_points": integers((N, 3))}, TypeError, "zero_points has"),
    ],
)
def test_bad_scales_are_named(kind: Kind, arguments: dict[str, Any], error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        kind.gemm(integers((M, 192)), nibbles((N, 96)), **arguments)


@pytest.mark.parametrize("blocks", [False, True])
@pytest.mark.parametrize(
    "x",
    [
        factors((M, K), BF16),
        factors((2, 3, K)),
        factors((3, 2, K)).swapaxes(0, 1),
        factors((K, 5), np.float16).T,
        factors((K,)),
        factors((0, K)),
    ],
)
def test_quantize_takes_each_largest_value_to_the_types(kind: Kind, x: Array, blocks: bool) -> None:
    for name, largest, step in (
        (kind.library.fp8, float(ml_dtypes.finfo(kind.fp8).max), 16),
        ("int8", 127, 0.5),
    ):
        codes, scales = map(kind.get, kind.library.quantize(kind.put(x), name, blocks=blocks))
        starts = range(0, K, 128 if blocks else K)
        assert (codes.shape, codes.dtype.name, scales.dtype) == (x.shape, name, np.float32)
        np.testing.assert_allclose(scales, np.maximum.reduceat(wide(x), starts, -1) / largest, rtol=1e-6)
        exact = wide(x) / wide(scales).repeat(starts.step, -1)[..., :K]
        assert (np.abs(wide(codes) - exact) <= (step if name == "int8" else exact / step) + 1e-4).all()


def test_quantize_does_not_take_a_size_of_block_for_true(kind: Kind) -> None:
    with pytest.raises(TypeError, match="blocks is 64"):
        kind.library.quantize(kind.put(integers((M, K))), "int8", blocks=64)


def test_quantize_names_a_bad_type(kind: Kind) -> None:
    with pytest.raises(TypeError, match="x has dtype int8"):
        kind.library.quantize(kind.put(integers((M, K), np.int8)), "int8")
    with pytest.raises(TypeError, match="dtype is float16; it must be one of float8_e4m3fn"):
        kind.library.quantize(kind.put(integers((M, K))), "float16")


@pytest.mark.parametrize("dtype", [ml_dtypes.float8_e4m3fn, ml_dtypes.float8_e5m2])
def test_fnuz_keeps_every_finite_value(kind: Kind, dtype: Any) -> None:
    codes = np.arange(256, dtype=np.uint8).view(dtype)
    b, scales = codes[np.isfinite(wide(codes))].reshape(-1, 2).T, factors((2, 1))
    given = kind.put(b), kind.put(scales)
    new, new_scales = map(kind.get, kind.library.convert_to_fnuz(*given))
    assert new.dtype.name.endswith("fnuz")
    np.testing.assert_array_equal(wide(new) * new_scales, wide(b) * scales)
    np.testing.assert_array_equal(kind.get(given[1]), factors((2, 1)))
    with pytest.raises(TypeError, match=r"b has dtype float8_e.m.fnuz"):
        kind.library.convert_to_fnuz(kind.put(new), given[1])
