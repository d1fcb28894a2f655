"""Batches, groups and a preshuffled B, against float64."""

from __future__ import annotations

from typing import Any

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
    need_instance,
    packed,
    product,
    spread,
    wide,
)

import tilecast
from tilecast.binding.memory import memory_of
from tilecast.binding.preshuffled import Preshuffled

G, M, N, K = 3, 10, 24, 256
A, B = integers((G, M, K)), integers((G, N, K))


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (A, B),
        (A[0], B),
        (A, B[0]),
        (A[:1], B),
        (A[:1], B[0]),
        (A[:0], B[:1]),
        (np.broadcast_to(A[0], A.shape), B),
        (integers((M, G, K)).swapaxes(0, 1), integers((G, K, N)).swapaxes(1, 2)),
        (integers((M, K, G)).transpose(2, 0, 1), B),
    ],
)
def test_batches_broadcast_and_have_any_strides(kind: Kind, a: Array, b: Array) -> None:
    assert_rounded(kind.gemm(a, b), product(a, b))


@pytest.fixture
def products(kind: Kind, monkeypatch: Any) -> list[tuple[int, int]]:
    """The batch and the M of each call of the C API."""
    api, seen = kind.library.handle.api, []
    run = api.tilecast_gemm

    def spy(library: Any, problem: Any, stream: Any) -> Any:
        seen.append((problem.batch_count, problem.m))
        return run(library, problem, stream)

    monkeypatch.setattr(api, "tilecast_gemm", spy)
    return seen


@pytest.mark.parametrize(
    ("a", "options", "expected"),
    [
        (A[:, :1].copy(), {}, (1, G)),
        (A[:, -1:], {"bias": integers((N,)), "residual": integers((G, 1, N))}, (1, G)),
        (A[:, :1], {"scale_a": factors((G, 1, 1)), "scale_b": factors((N,))}, (1, G)),
        (A[:, :1], {"scale_a": factors((1,)), "out": integers((G, 2, N))[:, 1:]}, (1, G)),
        (A, {"scale_a": factors((G, M, 1)), "residual": integers((G, M, N))}, (1, G * M)),
        (A[:, :2], {}, (G, 2)),
        (A, {"scale_a": factors((G, 1, 1))}, (G, M)),
        (A, {"scale_a": factors((M, 1))}, (G, M)),
        (A[:, :1], {"scale_b": factors((G, 1, N))}, (G, 1)),
        (A[:, :1], {"bias": integers((G, 1, N))}, (G, 1)),
        (A[:, :1], {"residual": integers((1, N))}, (G, 1)),
        (np.broadcast_to(A[0, :1], (G, 1, K)), {}, (G, 1)),
    ],
)
def test_a_batch_that_shares_b_is_one_product_if_its_rows_are_evenly_spaced(
    kind: Kind, products: Any, a: Array, options: Any, expected: Any
) -> None:
    scaled = product(a, B[0]) * wide(options.get("scale_a", 1)) * wide(options.get("scale_b", 1))
    exact = scaled + wide(options.get("bias", 0)) + wide(options.get("residual", 0))
    assert_rounded(kind.gemm(a, B[0], **options), exact)
    assert products == [expected]


def test_one_product_of_a_batch_keeps_each_rows_block_scales(kind: Kind, products: Any) -> None:
    a, b, scale_a = A[:, :1].astype(kind.fp8), B[0].astype(kind.fp8), factors((G, 1, 2))
    c = kind.gemm(a, b, scale_a=scale_a, scale_b=np.ones((1, 2), np.float32))
    assert_rounded(c, product(wide(a) * spread(scale_a, 1, 128, a.shape), b))
    assert products == [(1, G)]


@pytest.mark.parametrize("is_shared", [False, True])
def test_each_product_may_have_its_own_epilogue(kind: Kind, is_shared: bool) -> None:
    batch = () if is_shared else (G,)
    bias, residual = integers((*batch, N)), integers((*batch, M, N))
    scale_a, scale_b = factors((*batch, M)), factors((*batch, 1, N))
    c = kind.gemm(A, B, split_k=2, scale_a=scale_a, scale_b=scale_b, bias=bias, residual=residual)
    exact = (
        product(A, B) * wide(scale_a)[..., None] * wide(scale_b) + wide(bias)[..., None, :] + wide(residual)
    )
    assert_rounded(c, exact)


def test_a_batch_may_have_block_scales(kind: Kind) -> None:
    a, b, scale_a, scale_b = A.astype(kind.fp8), B.astype(kind.fp8), factors((G, M, 2)), factors((G, 1, 2))
    exact = product(wide(a) * spread(scale_a, 1, 128, a.shape), wide(b) * spread(scale_b, 128, 128, b.shape))
    assert_rounded(kind.gemm(a, b, scale_a=scale_a, scale_b=scale_b), exact)


@pytest.mark.parametrize("is_preshuffled", [False, True])
def test_experts_take_their_own_rows(kind: Kind, is_preshuffled: bool) -> None:
    """With int4 weights and SwiGLU, an empty group, and two rows that nobody takes."""
    a, rows, bias = integers((72, K)), np.array([67, 0, 3], np.int32), integers((G, N))
    nibbles, zeros = (integers(shape, np.int8) + 8 for shape in ((G, N, K), (G, N, 2)))
    scales, b = factors((G, N, 2), BF16), kind.put(packed(nibbles))
    if is_preshuffled:
        need_instance(kind.library, "bf16i4", "preshuffle", "_g")
        b = kind.library.preshuffle(b)
    options = {"scale_b": scales, "zero_points": zeros.astype(np.uint8), "bias": bias, "activation": "swiglu"}
    c = kind.gemm(a, b, out=np.ones((72, N // 2), BF16), group_rows=rows, **options)
    each = activated("swiglu", product(a, dequantized(nibbles, scales, zeros, 128)) + wide(bias)[:, None])
    assert_rounded(c, np.concatenate((each[0, :67], each[2, 67:70], np.ones((2, N // 2)))))


@pytest.mark.parametrize("counts", [[2, 2, 1], [2, -7, 3], [0, 0, 0], [4, 2**31 - 1, 2**31 - 1]])
def test_rows_of_a_new_array_that_no_expert_takes_are_zeros(
    kind: Kind, counts: Any, monkeypatch: Any
) -> None:
    a, rows = kind.put(A[0, :8]), kind.put(np.array(counts, np.int32))
    memory = memory_of("a", a)
    allocate = memory.empty

    def used_before(shape: Any, dtype: str) -> Any:
        array, address = allocate(shape, dtype)
        array[...] = 77
        return array, address

    monkeypatch.setattr(memory, "empty", used_before)
    exact, first = np.zeros((8, N)), 0
    for expert, count in enumerate(max(count, 0) for count in counts):
        exact[first : first + count] = product(A[0, :8][first : first + count], B[expert])
        first += count
    assert_rounded(kind.gemm(a, B, group_rows=rows), exact)


def test_without_experts_no_row_is_written(kind: Kind) -> None:
    c = kind.gemm(A[0], B[0], out=np.ones((M, N), BF16), group_rows=np.zeros(0, np.int32))
    assert_rounded(c, np.ones((M, N)))


def test_experts_may_have_a_scale_each(kind: Kind) -> None:
    """As many rows as experts, so that only the operands tell what the scales are for."""
    a, b = integers((G, K), kind.fp8), B.astype(kind.fp8)
    per_token, per_expert = factors((G,)), factors((G,), seed=1)
    c = kind.gemm(a, b, group_rows=np.array([2, 1, 0], np.int32), scale_a=per_token, scale_b=per_expert)
    each = product(a, b) * wide(per_token)[:, None] * wide(per_expert)[:, None, None]
    assert_rounded(c, np.concatenate((each[0, :2], each[1, 2:])))


@pytest.mark.parametrize("b", [B[0], B, integers((K, N)).T, integers((N, 2 * K))[:, ::2]])
def test_b_may_be_preshuffled(kind: Kind, b: Array) -> None:
    shuffled = kind.library.preshuffle(kind.put(b))
    assert shuffled.descriptor.endswith(f" bfloat16 {N}x{K}")
    for a in (A[0, :1], A[0]):
        assert_rounded(kind.gemm(a, shuffled), product(a, b))


def test_a_preshuffled_b_is_checked_against_its_descriptor(kind: Kind) -> None:
    data, text = kind.library.preshuffle(kind.put(B[0]))
    with pytest.raises(ValueError, match=r"b's data has 160 bytes, and a B of 'v1 .*' has \d+"):
        kind.gemm(A[0], Preshuffled(data[:160], text))
    with pytest.raises(ValueError, match="which no preshuffled matrix has"):
        kind.gemm(A, Preshuffled(kind.put(np.zeros((len(A), 161), np.uint8)), text))
    with pytest.raises(ValueError, match="b's descriptor is 'v1'"):
        kind.gemm(A[0], Preshuffled(data, "v1"))
    with pytest.raises(ValueError, match=r"must be \(M, K\) and \(N, K\)"):
        kind.gemm(A[0, :, :64], Preshuffled(data, text))
    with pytest.raises(tilecast.Error, match="version 9"):
        kind.gemm(A[0], Preshuffled(data, text.replace("v1", "v9")))
    with pytest.raises(ValueError, match="k is 255"):
        kind.library.preshuffle(kind.put(B[0]), k=255)


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"b": B[:2]}, ValueError, "their batches must be equal"),
        ({"a": A[None]}, ValueError, "two dimensions, or three in a batch"),
        ({"out": integers((M, N))}, ValueError, r"the product is \(3, 10, 24\)"),
        ({"bias": integers((2, N))}, ValueError, r"it must be \(24,\) or \(3, 24\)"),
        ({"a": A[:, :G], "scale_a": factors((G,))}, ValueError, r"could be .* \(3, 1, 1\) or .* \(1, 3, 1\)"),
        ({"group_rows": np.zeros(G + 1, np.int32)}, ValueError, r"with group_rows of .* must be \(M, K\)"),
        ({"a": A[0], "group_rows": np.zeros(G, np.int64)}, TypeError, "group_rows has dtype int64"),
        ({"a": A[0], "group_rows": np.zeros(2, np.int32)}, ValueError, r"must be \(G,\) and \(G, N, K\)"),
    ],
)
def test_a_bad_batch_is_named(kind: Kind, arguments: dict[str, Any], error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        kind.gemm(**{"a": A, "b": B, **arguments})


def test_without_experts_a_new_array_is_zeros(kind: Kind) -> None:
    assert_rounded(kind.gemm(A[0], B[0], group_rows=np.zeros(0, np.int32)), np.zeros((M, N)))


@pytest.mark.parametrize("typical_rows", [0, 2])
def test_masked_groups_lie_as_a_batch(kind: Kind, typical_rows: int) -> None:
    a, b, bias = integers((4, 70, 40)), integers((4, 9, 40)), integers((4, 9))
    counts = np.array([3, 0, 99, -1], np.int32)
    is_taken = np.arange(70)[:, None] < counts[:, None, None]
    exact = product(a, b) + wide(bias)[:, None]
    options = {"bias": bias, "group_rows": counts, "typical_rows": typical_rows}
    assert_rounded(kind.gemm(a, b, **options), np.where(is_taken, exact, 0))
    assert_rounded(kind.gemm(a, b, out=np.ones((4, 70, 9), a.dtype), **options), np.where(is_taken, exact, 1))
    with pytest.raises(ValueError, match=r"typical_rows needs group_rows, and an a of \(G, M, K\)"):
        kind.gemm(a[0], b, group_rows=counts, typical_rows=1)
