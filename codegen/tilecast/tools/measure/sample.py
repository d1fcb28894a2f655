"""Random operands for a problem, and their product in float64. Arrays are NumPy's or PyTorch's alike."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tilecast.binding.c_api import BLOCK, INT4_OFFSET
from tilecast.binding.memory import Array
from tilecast.generator import dtypes
from tilecast.generator.config.words import read_dtype
from tilecast.generator.dtypes import INT4, INT8, INT32, Element
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES
from tilecast.generator.ops.gemm.vocabulary import SCALES_NAMES
from tilecast.generator.shape import ceil_div
from tilecast.tools.measure.machine import Machine
from tilecast.tools.shapes.problem import Problem

ARRAY_DTYPES = {
    dtypes.FP16: "float16",
    dtypes.BF16: "bfloat16",
    dtypes.FP32: "float32",
    dtypes.INT32: "int32",
    dtypes.INT8: "int8",
    dtypes.INT4: "int4",
    dtypes.E4M3: "float8_e4m3fn",
    dtypes.E5M2: "float8_e5m2",
    dtypes.E4M3FNUZ: "float8_e4m3fnuz",
    dtypes.E5M2FNUZ: "float8_e5m2fnuz",
}
_REACHES = {INT8: 128, INT4: INT4_OFFSET}  # a float's is 1
_ROUNDINGS = {dtypes.FP16: 2.0**-11, dtypes.BF16: 2.0**-8, dtypes.FP32: 2.0**-23}
_HOPPER_FP8_ERROR = 8 * math.sqrt(128) * 2.0**-13
_SILU_SLOPE = 1.1  # at its steepest
_WIDENED_AT_ONCE = 2**26  # elements, so that float64 copies stay small


class Operand(NamedTuple):
    data: Array  # bytes, packed
    scales: Array | None  # bytes, packed
    values: Array  # float32, scales applied: rows x K


class Sampler:
    """Draws inputs as the benchmark does: an 8-bit operand has a tensor scale unless it has finer ones."""

    def __init__(self, machine: Machine, problem: Problem, target: str) -> None:
        self._machine = machine
        self._problem = problem
        self.types = read_dtype(problem.dtype)
        self.scales = SCALES_NAMES.read(problem.scales)
        self.has_tensor_scales = (
            self.types.a.bits == 8 and self.types.c is not INT32 and not self.scales.depth
        )
        self.columns = problem.n // 2 if problem.gated else problem.n

        def spread(element: Element, is_scaled: bool) -> float:
            return (0.5 if is_scaled else _REACHES.get(element, 1)) / math.sqrt(3)

        is_scaled = self.types.a.bits == 8 and self.types.c is not INT32
        typical = spread(self.types.a, is_scaled) * spread(self.types.b, is_scaled or self.scales.are_groups)
        typical *= math.sqrt(problem.k)
        # A gated product of two long sums would pass fp16's range.
        self.alpha = float(np.float32(1 / typical)) if problem.gated else 1.0
        error = 4 * max(problem.k, 1024) * 2.0**-24
        if target == "sm_90a" and self.types.a in dtypes.OCP:
            error += _HOPPER_FP8_ERROR
        self._sum_error = error * typical * self.alpha

    def group_rows(self) -> list[int]:
        """As a router that favours no expert gives them."""
        groups = self._problem.batch
        return [
            int(rows) for rows in np.random.default_rng(0).multinomial(self._problem.m, [1 / groups] * groups)
        ]

    def a(self) -> Operand:
        return self._draw(self.types.a, self._problem.m, self._problem.layout[0] == "r", block_rows=1)

    def b(self) -> Operand:
        return self._draw(self.types.b, self._problem.n, self._problem.layout[1] == "c", block_rows=BLOCK)

    def _draw(self, element: Element, rows: int, is_along_k: bool, block_rows: int) -> Operand:
        k, reach = self._problem.k, _REACHES.get(element, 1)
        values = self._machine.uniform(rows, k + k % 2 if element is INT4 else k) * (2 * reach) - reach
        if element in _REACHES:
            values = values // 1
        if element is INT4:
            data = self._bytes((values[:, ::2] + reach) * 16 + (values[:, 1::2] + reach), "uint8")
            values = values[:, :k]
        else:
            values = self._round(values, element)
            data = self._bytes(values if is_along_k else values.T, ARRAY_DTYPES[element])

        if self.has_tensor_scales:
            scale = (self._machine.uniform(1) / 10 + 0.45) / reach
            return Operand(data, self._bytes(scale, "float32"), values * scale)
        is_grouped = self.scales.are_groups and element is INT4
        if self.scales is not BLOCK_SCALES and not is_grouped:
            return Operand(data, None, values)
        height, scale_type = (1, self.types.a) if is_grouped else (block_rows, dtypes.FP32)
        scales = self._machine.uniform(ceil_div(rows, height), ceil_div(k, self.scales.depth))
        scales = self._round((scales / 2 + 0.25) / reach, scale_type)
        each = scales[self._indices(rows, height)][:, self._indices(k, self.scales.depth)]
        return Operand(
            data, self._bytes(scales, ARRAY_DTYPES[scale_type]), self._round(values * each, scale_type)
        )

    def _indices(self, count: int, step: int) -> Array:
        return self._machine.memory.from_numpy(np.arange(count, dtype=np.int64) // step, "int64")

    def _round(self, values: Array, element: Element) -> Array:
        return self._machine.cast(self._machine.cast(values, ARRAY_DTYPES[element]), "float32")

    def _bytes(self, values: Array, dtype: str) -> Array:
        return self._machine.view(self._machine.cast(values.reshape(-1), dtype), "uint8")

    def expect(self, a: Array, b: Array, expected: Array, bound: Array) -> None:
        """Fills `expected` with the product of these values, and `bound` with how far C may be from it."""
        cast, (rows, k) = self._machine.cast, a.shape
        height = max(1, _WIDENED_AT_ONCE // k)
        width = max(1, _WIDENED_AT_ONCE // max(k, min(rows, height)))
        for top in range(0, rows, height):
            wide_a = cast(a[top : top + height], "float64") * self.alpha
            for left in range(0, self.columns, width):
                right = min(left + width, self.columns)
                result, error = wide_a @ cast(b[left:right], "float64").T, self._sum_error
                if self._problem.gated:
                    up = wide_a @ cast(b[self.columns + left : self.columns + right], "float64").T
                    error = error * _SILU_SLOPE * (abs(result) + abs(up) + 1)
                    result = result / (1 + math.e ** (-result)) * up
                place = slice(top, top + height), slice(left, right)
                expected[place] = result
                is_exact = self.types.c is INT32
                bound[place] = 0 if is_exact else (abs(result) + error) * _ROUNDINGS[self.types.c] + error
