"""Sampled rows of attention in float64, and how far a result may be from them.

All rows would take far longer than the timing does. Rounding the softmax's weights to Q's type adds errors of
random signs, so an element's bound is on that noise.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Callable

import numpy as np
from numpy.typing import NDArray

from tilecast.binding.memory import Array
from tilecast.generator.config.words import read_dtype
from tilecast.tools.measure.machine import Machine
from tilecast.tools.measure.reference import PEER_ROUNDINGS, ROUNDINGS
from tilecast.tools.shapes.attention import Attention

REACH = math.sqrt(3)  # of uniform inputs whose variance is 1, which is then the logits' too
_SEQUENCES, _QUERIES = 8, 64  # that are sampled, the latter of each sequence
# The noise is computed for errors of a whole rounding, which is at least √3 standard deviations.
_NOISE_MULTIPLE = 4
_ACCUMULATION_ERROR = 2.0**-23 / 16  # for each key: a matrix instruction may truncate its sum of 16


def _sample(count: int, most: int) -> NDArray[np.int64]:
    """The first, the last, and random ones between."""
    if count <= most:
        return np.arange(count, dtype=np.int64)
    between = np.random.default_rng(0).choice(count - 2, most - 2, replace=False) + 1
    return np.array([0, *sorted(between), count - 1], np.int64)


class AttentionReference:
    def __init__(
        self,
        machine: Machine,
        shape: Attention,
        query_starts: Sequence[int],
        q: Array,
        keys_and_values: Callable[[int], tuple[Array, Array]],
    ) -> None:
        """`q` is (total, heads, d). `keys_and_values` gives a sequence's, as (keys, KV heads, d)."""
        self._machine, self._shape = machine, shape
        self._rounding = ROUNDINGS[read_dtype(shape.dtype).a]
        starts, memory = query_starts, machine.memory
        queries = {i: _sample(starts[i + 1] - starts[i], _QUERIES) for i in _sample(shape.batch, _SEQUENCES)}
        self._rows = memory.from_numpy(np.concatenate([starts[i] + x for i, x in queries.items()]), "int64")
        self._expected, _ = memory.empty((len(self._rows), shape.heads, shape.value_size), "float64")
        self._bound, _ = memory.empty((len(self._rows), shape.heads, shape.value_size), "float64")

        sampled, group, top = q[self._rows], shape.heads // shape.kv_heads, 0
        for sequence, chosen in queries.items():
            k, v = keys_and_values(int(sequence))
            mask = self._mask(chosen + shape.keys - (starts[sequence + 1] - starts[sequence]))
            for head in range(shape.kv_heads):
                place = slice(top, top + len(chosen)), slice(head * group, (head + 1) * group)
                wide = (machine.cast(x, "float64") for x in (sampled[place], k[:, head], v[:, head]))
                self._expected[place], self._bound[place] = self._attend(mask, *wide)
            top += len(chosen)

    def _mask(self, positions: NDArray[np.int64]) -> Array:
        """What is added to the logits of the queries at these positions: (queries, 1, keys)."""
        shape = self._shape
        behind = positions[:, None, None] - np.arange(shape.keys)
        is_hidden = shape.causal & ((behind < 0) | (behind >= (shape.window or shape.keys)))
        return self._machine.memory.from_numpy(np.where(is_hidden, -np.inf, 0), "float64")

    def _attend(self, mask: Array, q: Array, k: Array, v: Array) -> tuple[Array, Array]:
        """The result for one KV head, and its bounds."""
        keys = self._shape.keys
        logits = (q @ k.T / math.sqrt(self._shape.head_size) + mask).reshape(-1, keys)
        weights = math.e ** (logits - self._machine.row_maxima(logits)[:, None])
        weights = weights / weights.sum(1)[:, None]
        out, noise = weights @ v, (weights**2 @ v**2) ** 0.5
        # One rounding is the output's, and one that of the weights in the denominator.
        bound = (2 * abs(out) + _NOISE_MULTIPLE * noise) * (self._rounding + keys * _ACCUMULATION_ERROR)
        return out.reshape(*q.shape[:2], -1), bound.reshape(*q.shape[:2], -1)

    def error(self, out: Array) -> float:
        """`out` is (total, heads, d)."""
        difference = float(((out[self._rows] - self._expected) ** 2).sum())
        return math.sqrt(difference / (float((self._expected**2).sum()) or 1))

    def fault(self, out: Array, *, is_ours: bool) -> str | None:
        # Every row is a mean of values. That finds those which were never written, as they are NaN.
        checks = {"elements": abs(out) <= REACH * (1 + PEER_ROUNDINGS * self._rounding)}
        if is_ours:
            checks["sampled elements"] = abs(out[self._rows] - self._expected) <= self._bound
        for noun, is_right in checks.items():
            if not bool(is_right.all()):
                return f"wrong result in {int((~is_right).sum())} of {math.prod(is_right.shape)} {noun}"
        if not is_ours and (error := self.error(out)) > PEER_ROUNDINGS * self._rounding:
            return f"wrong result: its error is {error:.2e}"
        return None
