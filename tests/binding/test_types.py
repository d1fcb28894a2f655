"""Every data type, on whichever instances the two test libraries have."""

from __future__ import annotations

from typing import Any, NamedTuple

import ml_dtypes
import numpy as np
import pytest
from numpy.typing import DTypeLike, NDArray

import tilecast
from tilecast.binding.library import Library
from tilecast.generator.config.words import read_dtype
from tilecast.generator.dtypes import Dtype
from tilecast.generator.ops.gemm.layouts import LAYOUTS
from tilecast.generator.ops.gemm.scales import SCALES, Scales

Array = NDArray[Any]
M, N, K = 19, 21, 271

TYPES: dict[str, DTypeLike] = {
    "fp16": np.float16,
    "bf16": ml_dtypes.bfloat16,
    "fp32": np.float32,
    "e4m3": ml_dtypes.float8_e4m3fn,
    "e5m2": ml_dtypes.float8_e5m2,
    "e4m3fnuz": ml_dtypes.float8_e4m3fnuz,
    "e5m2fnuz": ml_dtypes.float8_e5m2fnuz,
    "int32": np.int32,
    "int8": np.int8,
    "int4": ml_dtypes.int4,
}


class Row(NamedTuple):
    """What an instance's name says."""

    name: str
    dtype: Dtype
    layout: str
    scales: Scales

    @classmethod
    def read(cls, name: str) -> Row:
        words = name.split("_")[1:]
        end = next(i for i, word in enumerate(words) if word in (*LAYOUTS, "preshuffle", "fallback"))
        types = "_".join(words[:end])
        scales = next(each for each in reversed(SCALES) if types.endswith(each.suffix))
        layout = words[end] if words[end] in LAYOUTS else "rcr"
        return cls(name, read_dtype(types.removesuffix(scales.suffix)), layout, scales)

    def options(self, a_type: DTypeLike) -> dict[str, Any]:
        """What makes a problem one for this instance, and leaves the product as it is."""
        if self.scales.are_groups:
            return {"instance": self.name, "scale_b": np.ones(N, a_type)}
        if self.scales.depth:
            return {"instance": self.name, "scale_b": np.ones((1, 3), np.float32)}
        return {"instance": self.name}


def integers(rows: int, columns: int, dtype: DTypeLike) -> Array:
    """All of int4's values, which every type holds."""
    return np.random.default_rng([rows, columns]).integers(-8, 8, (rows, columns)).astype(dtype)


def assert_product(c: Array, a: Array, b: Array, dtype: DTypeLike) -> None:
    expected = (a.astype(np.float32) @ b.astype(np.float32).T).astype(dtype)
    assert (c.shape, c.dtype) == (expected.shape, expected.dtype)
    np.testing.assert_array_equal(c.astype(np.float64), expected.astype(np.float64))


def packed(values: Array) -> Array:
    """As docs/python.md has it. An odd K leaves the last nibble over."""
    w = np.pad(values.astype(np.int32), ((0, 0), (0, values.shape[1] % 2)), constant_values=5)
    return np.asarray(w[:, ::2] + 8 << 4 | w[:, 1::2] + 8, np.uint8)


@pytest.mark.parametrize("which", ["library", "other_targets"])
def test_every_instance_runs_by_name(request: pytest.FixtureRequest, which: str) -> None:
    library: Library = request.getfixturevalue(which)
    assert len(library.instances) > 2
    for row in map(Row.read, library.instances):
        name, dtype, layout, _ = row
        if dtype.b.group:  # test_formats.py has those
            continue
        a_type, b_type, c_type = (TYPES[element.name] for element in dtype)
        a = integers(M, K, a_type).copy("C" if layout[0] == "r" else "F")
        b = integers(N, K, b_type).copy("C" if layout[1] == "c" else "F")
        options = row.options(a_type)
        if "_preshuffle_" in name:
            with pytest.raises(tilecast.Error, match="does not take a plain B"):
                library.gemm(a, b, out_dtype=c_type, **options)
            shuffled = library.preshuffle(b, target=name.split("_")[0])
            assert_product(library.gemm(a, shuffled, out_dtype=c_type, **options), a, b, c_type)
            continue
        assert_product(library.gemm(a, b, split_k=3, out_dtype=c_type, **options), a, b, c_type)
        out = np.empty((M, N), c_type, order="F")
        assert_product(library.gemm(a, b, out=out, **options), a, b, c_type)


@pytest.mark.parametrize(
    ("a_type", "b_type", "c_type"),
    [("e4m3fnuz", "e4m3fnuz", "fp16"), ("int8", "int8", "int32"), ("fp16", "int4", "fp16")],
)
def test_c_has_the_usual_type_by_default(library: Library, a_type: str, b_type: str, c_type: str) -> None:
    a, b = integers(M, K, TYPES[a_type]), integers(N, K, TYPES[b_type])
    assert_product(library.gemm(a, b), a, b, TYPES[c_type])


def test_the_other_encoding_is_refused(library: Library) -> None:
    codes = np.full((16, 128), 0x38, np.uint8)
    own, other = codes.view(ml_dtypes.float8_e4m3fnuz), codes.view(ml_dtypes.float8_e4m3fn)
    assert (library.gemm(own, own) == 32).all()
    with pytest.raises(tilecast.Error, match="does not multiply e4m3 by e4m3 into fp16") as refusal:
        library.gemm(other, other)
    assert "convert_to_fnuz" in refusal.value.message
    assert "config entry" not in refusal.value.message
    with pytest.raises(tilecast.Error, match=r"convert_to_fnuz.*\{a: e4m3fnuz, b: e4m3fnuz, c: fp32\}"):
        library.gemm(other, other, out_dtype=np.float32)


def test_int8_is_exact_up_to_the_deepest_k_and_refused_past_it(library: Library) -> None:
    least = np.full((1, 133_200), -128, np.int8)
    assert library.gemm(least[:, :131_071], least[:, :131_071]).item() == 131_071 * 128 * 128
    for k in (131_072, 133_200):
        with pytest.raises(tilecast.Error, match=f"k is {k}, .* can overflow past a K of 131071"):
            library.gemm(least[:, :k], least[:, :k])


@pytest.mark.parametrize("k", [0, 1, 2, 64, K])
def test_int4_may_come_packed_with_any_strides(library: Library, k: int) -> None:
    a, b = integers(M, k, np.float16), integers(N, k, ml_dtypes.int4)
    assert_product(library.gemm(a, np.asfortranarray(b)), a, b, np.float16)
    nibbles = packed(b)
    padded = np.pad(nibbles, ((0, 0), (1, 2)))[:, 1:-2]
    for view in (nibbles, padded, np.asfortranarray(nibbles), nibbles.repeat(2, axis=1)[:, ::2]):
        assert_product(library.gemm(a, view), a, b, np.float16)


def test_packed_int4_is_read_in_place(library: Library) -> None:
    b = np.zeros((N, 64), np.uint8)
    # A copy would overlap nothing.
    with pytest.raises(tilecast.Error, match="c overlaps b"):
        library.gemm(integers(M, 128, np.float16), b, out=b.view(np.float16)[:M, :N])


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ({"a": integers(M, K, ml_dtypes.int4)}, TypeError, "a has dtype int4; it must be one of float16, "),
        ({"b": integers(N, K, np.uint8)}, ValueError, r"two int4 values in each byte, so .* \(N, 136\)"),
        ({"b": integers(N, 136, ml_dtypes.int4)}, ValueError, r"must be \(M, K\) and \(N, K\)"),
        ({"out": integers(M, N, np.int8)}, TypeError, "out has dtype int8; .* float32, int32$"),
        ({"out_dtype": np.float64}, TypeError, "out_dtype is float64"),
        ({"out": integers(M, N, np.float16), "out_dtype": "float32"}, TypeError, "and out_dtype is float32"),
        ({"out_dtype": np.int32}, tilecast.Error, "does not multiply fp16 by fp16 into int32"),
    ],
)
def test_a_bad_type_is_named(
    library: Library, arguments: dict[str, Any], error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=message):
        library.gemm(**{"a": integers(M, K, np.float16), "b": integers(N, K, np.float16), **arguments})
