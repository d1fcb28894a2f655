"""Lets one test, written in NumPy, run on NumPy's arrays and on PyTorch's tensors."""

from __future__ import annotations

import math
import os
from typing import Any

import ml_dtypes
import numpy as np
import pytest
from numpy.typing import DTypeLike, NDArray

from tilecast.binding.library import Library

Array = NDArray[Any]
BF16 = ml_dtypes.bfloat16


def import_torch() -> Any:
    try:
        import torch
    except ModuleNotFoundError:
        if os.environ.get("TILECAST_REQUIRE_TOOLCHAINS"):
            pytest.fail("PyTorch is not installed, and TILECAST_REQUIRE_TOOLCHAINS is set")
        pytest.skip("PyTorch is not installed", allow_module_level=True)
    return torch


def need_instance(library: Library, *words: str) -> None:
    """For what inference.yaml has and configs/default.yaml need not."""
    if not any(all(word in name for word in words) for name in library.instances):
        assert library.name != "inference_gemms"
        pytest.skip(f"the library has no instance with {words}")


class Kind:
    def __init__(self, library: Library) -> None:
        self.library = library
        self.fp8 = getattr(ml_dtypes, library.fp8)

    def put(self, array: Array) -> Any:
        """With the same strides."""
        raise NotImplementedError

    def get(self, array: Any) -> Array:
        raise NotImplementedError

    def call(self, function: Any, *arguments: Any, **options: Any) -> Any:
        def put(value: Any) -> Any:
            return self.put(value) if isinstance(value, np.ndarray) else value

        result = function(*map(put, arguments), **{name: put(x) for name, x in options.items()})
        return tuple(map(self.get, result)) if isinstance(result, tuple) else self.get(result)

    def gemm(self, a: Any, b: Any, **options: Any) -> Array:
        return self.call(self.library.gemm, a, b, **options)


class NumpyKind(Kind):
    def put(self, array: Array) -> Any:
        return array

    def get(self, array: Any) -> Array:
        assert isinstance(array, np.ndarray)
        return array


class TorchKind(Kind):
    def __init__(self, library: Library, device: str) -> None:
        super().__init__(library)
        self.torch = import_torch()
        self.device = device

    def put(self, array: Array) -> Any:
        strides = [stride // array.itemsize for stride in array.strides]
        length = array.size and 1 + sum((size - 1) * step for size, step in zip(array.shape, strides))
        bits = array.view(f"i{array.itemsize}")
        span = np.lib.stride_tricks.as_strided(bits, (length,), (array.itemsize,))
        flat = self.torch.tensor(span, device=self.device).view(getattr(self.torch, array.dtype.name))
        return flat.as_strided(array.shape, strides)

    def get(self, array: Any) -> Array:
        assert array.device.type == self.device
        name = str(array.dtype).removeprefix("torch.")
        bits = array.detach().view(getattr(self.torch, f"int{8 * array.itemsize}"))
        return bits.cpu().numpy().view(getattr(ml_dtypes, name, name))


def integers(shape: tuple[int, ...], dtype: DTypeLike = BF16, seed: int = 0) -> Array:
    """Small enough for every type, and for sums to be exact, even between promotions on Hopper."""
    return np.random.default_rng([seed, *shape]).integers(-3, 4, shape).astype(dtype)


def factors(shape: tuple[int, ...], dtype: DTypeLike = np.float32, seed: int = 0) -> Array:
    return np.asarray(np.random.default_rng([seed, *shape]).uniform(0.05, 0.4, shape)).astype(dtype)


def wide(array: Array) -> Array:
    return np.asarray(array).astype(np.float64)


def product(a: Array, b: Array) -> Array:
    return wide(a) @ wide(b).swapaxes(-1, -2)


def spread(scales: Array, rows: int, depth: int, shape: tuple[int, ...]) -> Array:
    """The scale of each element, where one covers `rows` x `depth`."""
    return wide(scales).repeat(rows, -2).repeat(depth, -1)[..., : shape[-2], : shape[-1]]


def packed(nibbles: Array) -> Array:
    return (nibbles[..., ::2] << 4 | nibbles[..., 1::2]).astype(np.uint8)


def dequantized(nibbles: Array, scales: Array, zeros: Array | int, group_size: int) -> Array:
    """Each weight is rounded to the scales' type."""
    offsets = zeros if isinstance(zeros, int) else spread(zeros, 1, group_size, nibbles.shape)
    return wide(
        (spread(scales, 1, group_size, nibbles.shape) * (wide(nibbles) - offsets)).astype(scales.dtype)
    )


def activated(name: str | None, v: Array) -> Array:
    if name == "swiglu_oai":
        gate, up = np.minimum(v[..., ::2], 7), np.clip(v[..., 1::2], -7, 7)
        return activated("silu", 1.702 * gate) / 1.702 * (up + 1)
    if of_gate := {"swiglu": "silu", "geglu": "gelu", "geglu_tanh": "gelu_tanh"}.get(name):
        gate, up = np.split(v, 2, -1)
        return activated(of_gate, gate) * up
    return {
        None: lambda: v,
        "relu": lambda: np.maximum(v, 0),
        "relu2": lambda: np.maximum(v, 0) ** 2,
        "gelu": lambda: v / 2 * (1 + np.vectorize(math.erf, otypes=[float])(v / math.sqrt(2))),
        "gelu_tanh": lambda: v / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (v + 0.044715 * v**3))),
        "silu": lambda: v / 2 * (1 + np.tanh(v / 2)),
    }[name]()


def assert_rounded(c: Array, exact: Array) -> None:
    """Within one rounding to bf16, and fp32's error at the size of the largest value."""
    assert (c.shape, c.dtype) == (exact.shape, BF16)
    np.testing.assert_allclose(wide(c), exact, rtol=2.0**-8, atol=4e-6 * np.abs(exact).max(initial=1))
