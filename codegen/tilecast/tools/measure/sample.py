"""Random inputs for a GEMM. Arrays are NumPy's or PyTorch's alike."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from tilecast.binding import c_api
from tilecast.binding.memory import Array
from tilecast.generator import dtypes
from tilecast.generator.config.words import read_dtype
from tilecast.generator.dtypes import E4M3, INT4, INT8, INT32, MXFP4, MXFP8, Element
from tilecast.generator.ops.gemm.vocabulary import SCALES_NAMES
from tilecast.generator.shape import ceil_div
from tilecast.tools.measure.machine import Machine
from tilecast.tools.measure.workload import Workload
from tilecast.tools.shapes.selector import scalings_along_k

_REACHES = {INT8: 128, INT4: c_api.INT4_OFFSET}  # a float's is 1
_ADDEND_REACH = 4  # of a bias and a residual
_E2M1_REACH = 6
_E8M0_BIAS = 127


class Format(NamedTuple):
    """How a packed matrix lies in its bytes. A 4-bit type is uint8, with half as many columns."""

    dtype: str
    rows: int
    columns: int
    is_row_major: bool


class Packed(NamedTuple):
    data: Array  # bytes
    format: Format


class Operand(NamedTuple):
    arrays: dict[str, Packed]  # by their members of tilecast_problem
    values: Array  # float32, with the scales applied


class Sampler:
    """An 8-bit operand has a tensor scale unless it has finer ones, and NVFP4 has one besides its own."""

    def __init__(self, machine: Machine, workload: Workload) -> None:
        self._machine, self.workload, self._problem = machine, workload, workload.problem
        self.types = a, b, c = read_dtype(self._problem.dtype)
        self.scales = SCALES_NAMES.read(self._problem.scales)
        self.columns = self._problem.n // 2 if self._problem.gated else self._problem.n

        self.scalings = scalings_along_k(self.types, self.scales)  # of "a" and "b", where they have scales
        if not self.scalings and c is not INT32:
            coarse = c_api.ROWS if "row_scales" in workload.extras else c_api.TENSOR
            names = "ab" if a.bits == 8 else "b" if b.bits == 8 or coarse == c_api.ROWS else ""
            self.scalings = dict.fromkeys(names, coarse)

        # Values are about as large as uniform ones from -spread to spread.
        self.spreads = [0.5 if name in self.scalings else _REACHES.get(x, 1) for name, x in zip("ab", (a, b))]
        self.typical = math.prod(self.spreads) / 3 * math.sqrt(self._problem.k)  # the size of an accumulator
        # A gated product of two long sums would pass fp16's range.
        self.alpha = float(np.float32(1 / self.typical)) if self._problem.gated else 1.0

    def group_rows(self) -> list[int]:
        """As a router that favours no expert gives them."""
        groups = self._problem.batch
        return [
            int(rows) for rows in np.random.default_rng(0).multinomial(self._problem.m, [1 / groups] * groups)
        ]

    def a(self) -> Operand:
        return self._draw("a", self.types.a, self._problem.m, self._problem.layout[0] == "r")

    def b(self) -> Operand:
        return self._draw("b", self.types.b, self._problem.n, self._problem.layout[1] == "c")

    def bias(self) -> Operand | None:
        return self._addend("bias", 1, self._problem.n)

    def residual(self) -> Operand | None:
        return self._addend("residual", self._problem.m, self.columns)

    def _addend(self, name: str, rows: int, columns: int) -> Operand | None:
        if name not in self.workload.extras:
            return None
        values = self._round((self._machine.uniform(rows, columns) * 2 - 1) * _ADDEND_REACH, self.types.c)
        packed = self._pack(values, self.types.c.array_name, self._problem.layout[2] == "r")
        return Operand({name: packed}, values)

    def _draw(self, name: str, element: Element, rows: int, is_along_k: bool) -> Operand:
        if element.group:
            return self._with_own_scales(name, element, self._draw_codes(name, element, rows, is_along_k))
        k, reach = self._problem.k, _REACHES.get(element, 1)
        values = self._machine.uniform(rows, k + k % 2 if element is INT4 else k) * (2 * reach) - reach
        if element in _REACHES:
            values = values // 1
        if element is INT4:
            data = self._pack((values[:, ::2] + reach) * 16 + (values[:, 1::2] + reach), "uint8")
            values = values[:, :k]
        else:
            values = self._round(values, element)
            data = self._pack(values, element.array_name, is_along_k)
        operand = Operand({name: data}, values)
        return self._scaled(name, operand, reach) if name in self.scalings else operand

    def _draw_codes(self, name: str, element: Element, rows: int, is_along_k: bool) -> Operand:
        """Of MXFP4, MXFP8 or NVFP4, which all get the range of E2M1."""
        k = self._problem.k
        if element is MXFP8:
            values = self._round((self._machine.uniform(rows, k) * 2 - 1) * _E2M1_REACH, E4M3)
            return Operand({name: self._pack(values, E4M3.array_name, is_along_k)}, values)
        codes = self._machine.uniform(rows, k + k % 2) * 16 // 1
        signs, steps = codes[:, :k] // 8, codes[:, :k] % 8
        magnitudes = (steps + (steps - 4).clip(min=0)) / 2 + (steps - 6).clip(min=0)  # 0, 0.5, ... 2, 3, 4, 6
        data = self._pack(codes[:, ::2] + codes[:, 1::2] * 16, "uint8")
        return Operand({name: data}, magnitudes * (1 - 2 * signs))

    def _with_own_scales(self, name: str, element: Element, operand: Operand) -> Operand:
        """They bring the values to about the size of any other scaled operand's."""
        (arrays, values), cast = operand, self._machine.cast
        rows, k = values.shape
        draws = self._machine.uniform(rows, ceil_div(k, element.group))
        is_row_major = "transposed_scales" not in self.workload.extras
        if element in (MXFP4, MXFP8):
            exponents = draws * 3 // 1 - 5
            arrays[f"{name}_scales"] = self._pack(exponents + _E8M0_BIAS, "uint8", is_row_major)
            scales = cast(2 ** cast(exponents, "float64"), "float32")  # a GPU's powf need not be exact
        else:
            scales, whole = self._round((draws + 1) / 8, E4M3), self._machine.uniform(1, 1) / 10 + 0.45
            arrays[f"{name}_scales"] = self._pack(scales, E4M3.array_name, is_row_major)
            arrays[f"{name}_global_scales"] = self._pack(whole, "float32")
            scales = scales * whole
        return Operand(arrays, values * scales[:, self._indices(k, element.group)])

    def _scaled(self, name: str, operand: Operand, reach: int) -> Operand:
        (arrays, values), scaling, extras = operand, self.scalings[name], self.workload.extras
        rows, k = values.shape
        if scaling in (c_api.TENSOR, c_api.ROWS):
            scales = (self._machine.uniform(rows if scaling == c_api.ROWS else 1, 1) / 10 + 0.45) / reach
            return Operand({**arrays, f"{name}_scales": self._pack(scales, "float32")}, values * scales)

        height = c_api.BLOCK if (name, scaling) == ("b", c_api.BLOCKS) else 1
        scale_type = self.types.a if scaling == c_api.GROUPS else dtypes.FP32
        shape = ceil_div(rows, height), ceil_div(k, self.scales.depth)
        is_row_major = "transposed_scales" not in extras
        row_of, column_of = self._indices(rows, height), self._indices(k, self.scales.depth)
        scales = self._round((self._machine.uniform(*shape) / 2 + 0.25) / reach, scale_type)
        arrays[f"{name}_scales"] = self._pack(scales, scale_type.array_name, is_row_major)
        if "zero_points" in extras:
            points = self._machine.uniform(*shape) * (2 * reach) // 1
            arrays["b_zero_points"] = self._pack(points, "uint8", is_row_major)
            values = values + reach - points[:, column_of]
        return Operand(arrays, self._round(values * scales[row_of][:, column_of], scale_type))

    def _indices(self, count: int, step: int) -> Array:
        return self._machine.memory.from_numpy(np.arange(count, dtype=np.int64) // step, "int64")

    def _round(self, values: Array, element: Element) -> Array:
        return self._machine.cast(self._machine.cast(values, element.array_name), "float32")

    def _pack(self, values: Array, dtype: str, is_row_major: bool = True) -> Packed:
        flat = self._machine.cast((values if is_row_major else values.T).reshape(-1), dtype)
        rows, columns = values.shape
        return Packed(self._machine.view(flat, "uint8"), Format(dtype, rows, columns, is_row_major))
