"""A GEMM's result in float64, and how far C may be from it. Arrays are NumPy's or PyTorch's alike."""

from __future__ import annotations

import math

from tilecast.binding.memory import Array
from tilecast.generator import dtypes
from tilecast.generator.dtypes import INT32, Element
from tilecast.tools.measure.activations import activate, activate_gated, gate_and_up_rows
from tilecast.tools.measure.machine import Machine
from tilecast.tools.measure.sample import Sampler

ROUNDINGS = {dtypes.FP16: 2.0**-11, dtypes.BF16: 2.0**-8, dtypes.FP32: 2.0**-23}
_HOPPER_FP8_ERROR = 8 * math.sqrt(128) * 2.0**-13
PEER_ROUNDINGS = 8  # a peer may round each piece of a split K to C's type
_WIDENED_AT_ONCE = 2**26  # elements, so that float64 copies stay small


def accumulation_error(target: str, a: Element, k: int) -> float:
    """At most, as a share of an accumulator's typical size."""
    return 4 * max(k, 1024) * 2.0**-24 + (_HOPPER_FP8_ERROR if target == "sm_90a" and a in dtypes.OCP else 0)


class Reference:
    def __init__(self, machine: Machine, sampler: Sampler, target: str, shape: tuple[int, int, int]) -> None:
        """`shape` is C's: products, rows and columns."""
        self._machine, self._sampler = machine, sampler
        self._expected, _ = machine.memory.empty(shape, "float32")
        self._bound, _ = machine.memory.empty(shape, "float32")
        a, _, c = sampler.types
        error = accumulation_error(target, a, sampler.workload.problem.k)
        self._accumulator_error = error * sampler.typical * sampler.alpha
        self._peer_error = 0.0
        if c is not INT32:
            self._peer_error = PEER_ROUNDINGS * ROUNDINGS[c] + (0 if a.bits == c.bits == 16 else error)

    def compute(
        self, product: int, rows: slice, a: Array, b: Array, bias: Array | None, residual: Array | None
    ) -> None:
        """Takes values with their scales applied. `rows` are those of `a` and `residual` that count."""
        cast, columns, k = self._machine.cast, self._sampler.columns, a.shape[1]
        height = max(1, _WIDENED_AT_ONCE // k)
        width = max(1, _WIDENED_AT_ONCE // max(k, min(rows.stop - rows.start, height)))

        machine, workload, error = self._machine, self._sampler.workload, self._accumulator_error

        def linear(wide_a: Array, rows_of_b: slice) -> Array:
            result = wide_a @ cast(b[rows_of_b], "float64").T
            return result if bias is None else result + bias[:, rows_of_b]

        def activated(wide_a: Array, left: int, right: int) -> tuple[Array, Array]:
            if not (activation := workload.activation):
                return linear(wide_a, slice(left, right)), error
            if not workload.problem.gated:
                return activate(machine, activation, linear(wide_a, slice(left, right)), error)
            gate, up = (linear(wide_a, each) for each in gate_and_up_rows(activation, columns, left, right))
            return activate_gated(machine, activation, gate, up, error)

        for top in range(rows.start, rows.stop, height):
            band = slice(top, min(top + height, rows.stop))
            wide_a = cast(a[band], "float64") * self._sampler.alpha
            for left in range(0, columns, width):
                right = min(left + width, columns)
                result, off = activated(wide_a, left, right)
                if residual is not None:
                    result = result + residual[band, left:right]
                place, c = (product, band, slice(left, right)), self._sampler.types.c
                self._expected[place] = result
                self._bound[place] = 0 if c is INT32 else (abs(result) + off) * ROUNDINGS[c] + off

    def error(self, c: Array) -> float:
        difference = float(((c - self._expected) ** 2).sum())
        return math.sqrt(difference / (float((self._expected**2).sum()) or 1))

    def fault(self, c: Array) -> str | None:
        """Every element is held to a bound of its own, since a norm would hide a few wrong ones."""
        is_right = abs(c - self._expected) <= self._bound
        if bool(is_right.all()):
            return None
        return f"wrong result in {int((~is_right).sum())} of {math.prod(c.shape)} elements"

    def peers_fault(self, c: Array) -> str | None:
        error = self.error(c)
        return None if error <= self._peer_error else f"wrong result: its error is {error:.2e}"
