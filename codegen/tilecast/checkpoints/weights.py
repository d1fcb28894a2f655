"""What the converters return, in arrays of the checkpoint's kind and device."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from tilecast.binding.memory import Array


@dataclass(frozen=True, eq=False)
class Int4Weight:
    """A layer of 4-bit integers, as `library.gemm` takes it."""

    b: Array  # uint8, (N, ceil(K / 2))
    scales: Array  # (N, groups)
    zero_points: Array | None  # uint8, (N, groups); None if each is 8
    group_size: int
    k: int
    permutation: Array | None  # int64, (K,): b multiplies a[:, permutation]
    bias: Array | None

    def keywords(self) -> dict[str, Any]:
        """For `library.gemm(a, self.b, ...)`. The caller applies `permutation` to `a`."""
        return _given(
            scale_b=self.scales, zero_points=self.zero_points, group_size=self.group_size, bias=self.bias
        )


@dataclass(frozen=True, eq=False)
class ScaledWeight:
    """A layer of 4-bit floats or of 8-bit values, as `library.gemm` takes it."""

    b: Array  # uint8, (N, K / 2); or float8_e4m3fn or int8, (N, K)
    scales: Array  # with a b_format, (N, blocks); else float32: (), (N, 1), or one for each 128 x 128
    k: int
    b_format: str | None = None
    group_size: int | None = None  # 128 where the scales are for blocks of 128 x 128
    global_scale: Array | None = None  # float32, (); it multiplies
    bias: Array | None = None
    input_format: str | None = None  # what the checkpoint quantizes activations to
    input_scale: Array | None = None  # float32, (): their static scale, which divides

    def keywords(self) -> dict[str, Any]:
        """For `library.gemm(a, self.b, ...)`. The caller quantizes `a`, if at all."""
        return _given(
            scale_b=self.scales,
            b_format=self.b_format,
            group_size=self.group_size,
            global_scale=self.global_scale,
            bias=self.bias,
        )


@dataclass(frozen=True, eq=False)
class Experts:
    """A mixture's experts. Each field is the argument of `library.moe` of that name."""

    w1: Array
    w2: Array
    scale1: Array
    scale2: Array
    b_format: str | None = None
    activation: str | None = None  # set only where the order of w1's rows depends on it
    bias1: Array | None = None
    bias2: Array | None = None
    global_scale1: Array | None = None
    global_scale2: Array | None = None
    zero_points1: Array | None = None
    zero_points2: Array | None = None
    group_size: int | None = None
    input_scale1: Array | None = None
    input_scale2: Array | None = None
    input_format: str | None = None  # as in ScaledWeight

    def keywords(self) -> dict[str, Any]:
        """For `library.moe(x, self.w1, self.w2, topk_ids, topk_weights, ...)`."""
        return _given(**{**vars(self), "w1": None, "w2": None}) | {"input_format": self.input_format}


def _given(**values: Any) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}
