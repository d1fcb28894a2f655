"""What follows the sum, against float64."""

from __future__ import annotations

import ctypes
import struct
from typing import Any

import numpy as np
import pytest
from kinds import BF16, Kind, activated, assert_rounded, factors, integers, need_instance, product, wide

import tilecast

M, N, K = 19, 46, 300
A, B = integers((M, K)), integers((N, K))
SUMS = product(A, B)


class Stamp(ctypes.Structure):
    _fields_ = (("factor", ctypes.c_float), ("row_terms", ctypes.c_void_p))


@pytest.mark.parametrize("split_k", [0, 4])
@pytest.mark.parametrize("activation", [None, "relu", "gelu", "gelu_tanh", "silu", "swiglu"])
def test_the_steps_come_in_the_documented_order(kind: Kind, activation: str | None, split_k: int) -> None:
    shape = (M, N // 2 if activation == "swiglu" else N)
    bias, residual, old = integers((N,)), integers(shape, seed=1), integers(shape, seed=2)
    beta = 0 if activation == "swiglu" else -0.5
    options = {"alpha": 0.02, "beta": beta, "bias": bias, "activation": activation, "residual": residual}
    c = kind.gemm(A, B, out=old.copy(), split_k=split_k, **options)
    v = 0.02 * SUMS + wide(bias) + (beta * wide(old) if beta else 0)
    assert_rounded(c, activated(activation, v) + wide(residual))


def test_numbers_may_change_between_calls_of_one_shape(kind: Kind) -> None:
    for alpha, beta in ((1, 0), (2, 1), (np.float32(0.5), 3.0), (1.0, 1), (0, 0)):
        old = integers((M, N))
        assert_rounded(
            kind.gemm(A, B, out=old.copy(), alpha=alpha, beta=beta), alpha * SUMS + beta * wide(old)
        )


@pytest.mark.parametrize("bias", [factors((N,)), integers((1, N)), integers((2 * N,))[::2]])
def test_a_bias_may_be_fp32_a_row_or_strided(kind: Kind, bias: Any) -> None:
    assert_rounded(kind.gemm(A, B, bias=bias), SUMS + wide(bias))


@pytest.mark.parametrize("out_order", ["C", "F"])
@pytest.mark.parametrize(
    "residual",
    [integers((M, N)), integers((N, M)).T, integers((M, 2 * N))[:, :N], integers((M, 2 * N))[:, ::2]],
)
def test_a_residual_may_have_any_layout(kind: Kind, residual: Any, out_order: Any) -> None:
    c = kind.gemm(A, B, out=np.zeros((M, N), BF16, out_order), residual=residual)
    assert_rounded(c, SUMS + wide(residual))


def test_the_residual_may_be_out(kind: Kind) -> None:
    out = kind.put(integers((M, N)))
    assert kind.library.gemm(kind.put(A), kind.put(B), out, residual=out) is out
    assert_rounded(kind.get(out), SUMS + wide(integers((M, N))))


def test_with_no_k_the_epilogue_gets_zeros(kind: Kind) -> None:
    c = kind.gemm(A[:, :0], B[:, :0], bias=integers((N,)), activation="relu")
    assert_rounded(c, np.zeros((M, 1)) + np.maximum(wide(integers((N,))), 0))


def test_a_functor_takes_bytes_or_a_struct(kind: Kind) -> None:
    need_instance(kind.library, "tests_stamp")
    terms = kind.put(factors((M,)))
    address = terms.ctypes.data if isinstance(terms, np.ndarray) else terms.data_ptr()
    for arguments, factor in ((Stamp(2, address), 2), (struct.pack("fP", -0.5, address), -0.5)):
        c = kind.gemm(A, B, functor="tests::Stamp", functor_arguments=arguments)
        assert_rounded(c, factor * SUMS + wide(factors((M,)))[:, None] + np.arange(N) % 13)
    with pytest.raises(tilecast.Error, match="TILECAST_BAD_SIZE"):
        kind.gemm(A, B, functor="tests::Stamp", functor_arguments=b"1234")


def test_a_row_may_be_independent_of_the_others(kind: Kind) -> None:
    """The last term of each sum cancels the first, so what remains shows the order of the others."""
    a, b = factors((130, 2048), BF16), factors((24, 2048), BF16)
    a[:, 0], a[:, -1], b[:, -1] = 2**20, -(2**20), b[:, 0]
    whole = kind.gemm(a, b, batch_invariant=True)
    for rows in (1, 17):
        np.testing.assert_array_equal(wide(kind.gemm(a[:rows], b, batch_invariant=True)), wide(whole[:rows]))
    for other in (np.asfortranarray(a), np.pad(a, ((0, 0), (1, 0)))[:, 1:]):
        np.testing.assert_array_equal(wide(kind.gemm(other, b, batch_invariant=True)), wide(whole))


@pytest.mark.parametrize("special", [np.inf, -np.inf, np.nan])
@pytest.mark.parametrize(("dtype", "blocks"), [("int8", False), ("fp8", False), ("fp8", True)])
def test_a_quantized_row_that_was_not_finite_gives_no_finite_result(
    kind: Kind, dtype: str, blocks: bool, special: float
) -> None:
    dtype = kind.library.fp8 if dtype == "fp8" else dtype
    x = A.copy()
    x[3, 200] = special
    a, scale_a = kind.library.quantize(kind.put(x), dtype, blocks=blocks)
    b, _ = kind.library.quantize(kind.put(B), dtype)
    scale_b = np.ones((1, 3) if blocks else (N,), np.float32)
    c = kind.gemm(a, b, scale_a=scale_a, scale_b=scale_b, activation="relu")
    assert np.isfinite(wide(c)).sum(axis=1).tolist() == [0 if row == 3 else N for row in range(M)]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"activation": "tanh"}, ValueError, "activation is 'tanh'; it must be one of None, 'relu'"),
        ({"activation": ["relu"]}, ValueError, r"activation is \['relu'\]"),
        ({"activation": "swiglu", "b": B[:45]}, ValueError, "b has 45 rows"),
        ({"activation": "swiglu", "out": integers((M, N))}, ValueError, r"the product is \(19, 23\)"),
        ({"alpha": "2"}, TypeError, "alpha is a str"),
        ({"alpha": factors((1,))}, TypeError, "alpha is a .*; it must be a number"),
        ({"beta": 1}, ValueError, "out is not given"),
        ({"bias": integers((M,))}, ValueError, r"bias is \(19,\); it must be \(46,\)"),
        ({"bias": integers((N,), np.float16)}, TypeError, "bias has dtype float16; .* bfloat16, float32"),
        ({"bias": [0.0] * N}, TypeError, "bias is a list"),
        ({"residual": integers((N, M))}, ValueError, r"residual is \(46, 19\)"),
        ({"residual": factors((M, N)), "out": integers((M, N))}, TypeError, "residual has dtype float32"),
        ({"functor_arguments": b"1"}, ValueError, "functor is not"),
        ({"functor": "f", "functor_arguments": 3}, TypeError, "functor_arguments is a int"),
        ({"functor": "absent"}, tilecast.Error, "absent"),
        ({"batch_invariant": "no"}, TypeError, "batch_invariant is 'no'"),
    ],
)
def test_a_bad_argument_is_named(kind: Kind, arguments: dict[str, Any], error: Any, message: str) -> None:
    with pytest.raises(error, match=message):
        kind.gemm(**{"a": A, "b": B, **arguments})


def test_fp32_operands_keep_their_precision(kind: Kind) -> None:
    a, b = (np.random.default_rng(rows).uniform(-1, 1, (rows, K)).astype(np.float32) for rows in (M, N))
    bias = factors((N,))
    c = kind.gemm(a, b, bias=bias)
    assert c.dtype == np.float32
    np.testing.assert_allclose(c, wide(a) @ wide(b).T + wide(bias), rtol=0, atol=K * 2.0**-22)
