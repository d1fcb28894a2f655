"""Random tokens and routes for a mixture of experts, its result in float64, and how far ours may be from it.

A bound on the worst case of two GEMMs in a row would pass almost anything. The weights have random signs, so
the errors of the values between the GEMMs add up as noise does, and the bounds are on that noise.
"""

from __future__ import annotations

import math

import numpy as np

from tilecast.binding.memory import Array
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES
from tilecast.tools.measure.activations import activate, activate_gated, gate_and_up_rows
from tilecast.tools.measure.machine import Machine
from tilecast.tools.measure.quantizer import quantized
from tilecast.tools.measure.reference import ROUNDINGS, accumulation_error
from tilecast.tools.measure.sample import Sampler
from tilecast.tools.measure.workload import MoeWorkload
from tilecast.tools.shapes.moe import NO_ACTIVATION

_ELEMENT_SIGMAS = 8
_TOKEN_SIGMAS = 2  # of a long row's norm
_ACCUMULATION_SIGMAS = 4  # in the bound of accumulation_error


class MoeReference:
    """Give it each expert's w1, and then each expert's w2. Rows are sorted by expert."""

    def __init__(self, machine: Machine, workload: MoeWorkload, target: str) -> None:
        self._machine, self._layer, self._target = machine, workload.problem, target
        layer, memory, sampler = workload.problem, machine.memory, Sampler(machine, workload.products[0])
        self._inputs, _, self._own = sampler.types
        self._weight_size = sampler.spreads[1] / math.sqrt(3)

        # A router that favours no expert, and names none twice for a token.
        random = np.random.default_rng(0)
        ids = random.random((layer.tokens, layer.experts), np.float32).argsort(axis=1)[:, : layer.top_k]
        shares = random.uniform(0.5, 1.5, ids.shape) / layer.top_k
        self.topk_ids, self.topk_weights = np.ascontiguousarray(ids, np.int32), shares.astype(np.float32)
        self.expert_rows = [int(rows) for rows in np.bincount(ids.reshape(-1), minlength=layer.experts)]
        slots = ids.reshape(-1).argsort(kind="stable")
        self._tokens = memory.from_numpy((slots // layer.top_k).astype(np.int64), "int64")
        self._shares = memory.from_numpy(self.topk_weights.reshape(-1, 1)[slots], "float32")

        # Gates of about 1 are where an activation bends, and keep the result within fp16's range.
        x = (machine.uniform(layer.tokens, layer.hidden) * 2 - 1) * (machine.uniform(layer.tokens, 1) + 0.5)
        # Values that are already quantized lie far from any tie, so no two quantizers differ on them.
        x = self._quantized(x * (math.sqrt(3 / layer.hidden) / self._weight_size))
        self.x = machine.cast(machine.cast(x, self._own.array_name), "float32")
        self._multiplied = self._quantized(self.x)

        self._activated: dict[
            int, tuple[Array, Array]
        ] = {}  # by first row: values, and their rows' variances
        self._expected, _ = memory.empty((layer.tokens, layer.hidden), "float64")
        self._variance, _ = memory.empty((layer.tokens, layer.hidden), "float64")
        self._expected[:], self._variance[:] = 0, 0

    def _quantized(self, rows: Array) -> Array:
        if self._inputs is self._own:
            return rows
        span = BLOCK_SCALES.depth if self._layer.scales == BLOCK_SCALES.name else self._inputs.group
        return quantized(self._machine, rows, self._inputs, span or rows.shape[1])

    def _linear(self, rows: Array, w: Array, bias: Array | None) -> tuple[Array, Array]:
        """The result, and the standard deviation that accumulation may add to each row."""
        wide = self._machine.cast(rows, "float64")
        result = wide @ self._machine.cast(w, "float64").T
        typical = (wide**2).sum(1)[:, None] ** 0.5 * self._weight_size
        error = typical * accumulation_error(self._target, self._inputs, w.shape[1]) / _ACCUMULATION_SIGMAS
        return result if bias is None else result + bias, error

    def read_w1(self, rows: slice, w: Array, bias: Array | None) -> None:
        machine, layer = self._machine, self._layer
        values, error = self._linear(self._multiplied[self._tokens[rows]], w, bias)
        if layer.gated:
            gate, up = gate_and_up_rows(layer.activation, layer.intermediate, 0, layer.intermediate)
            values, error = activate_gated(machine, layer.activation, values[:, gate], values[:, up], error)
        elif layer.activation != NO_ACTIVATION:
            values, error = activate(machine, layer.activation, values, error)
        # Ours may fall on the other side of a tie, which changes the sign of this error but not its size.
        stored = machine.cast(machine.cast(values, self._own.array_name), "float32")
        variance = error**2 + (values * ROUNDINGS[self._own]) ** 2 + (self._quantized(stored) - values) ** 2
        self._activated[rows.start] = values, machine.cast(variance, "float32")

    def read_w2(self, rows: slice, w: Array, bias: Array | None) -> None:
        activated, variance = self._activated.pop(rows.start)
        values, error = self._linear(activated, w, bias)
        tokens, shares = self._tokens[rows], self._shares[rows]
        self._expected[tokens] += shares * values
        self._variance[tokens] += shares**2 * (
            variance @ (w**2).T + error**2 + (values * ROUNDINGS[self._own]) ** 2
        )

    def error(self, out: Array) -> float:
        return math.sqrt(float(((out - self._expected) ** 2).sum()) / (float((self._expected**2).sum()) or 1))

    def fault(self, out: Array) -> str | None:
        """An element's own bound finds a few wrong ones, and its token's a small error in all of them."""
        squares = (out - self._expected) ** 2
        variance = self._variance + (self._expected * ROUNDINGS[self._own]) ** 2
        token_sigmas = _TOKEN_SIGMAS + (_ELEMENT_SIGMAS - _TOKEN_SIGMAS) / math.sqrt(self._layer.hidden)
        for noun, is_right in (
            ("elements", squares <= _ELEMENT_SIGMAS**2 * variance),
            ("tokens", squares.sum(1) <= token_sigmas**2 * variance.sum(1)),
        ):
            if not bool(is_right.all()):
                return f"wrong result in {int((~is_right).sum())} of {math.prod(is_right.shape)} {noun}"
        return None
