"""Where candidates run: the little in which a GPU and the emulator differ. gpu.py has the GPU's."""

from __future__ import annotations

import math
import time
from collections.abc import Sequence
from typing import Callable, Protocol

import numpy as np

from tilecast.binding.memory import NUMPY, Array, Memory, numpy_dtype

Work = Callable[[], None]


class Machine(Protocol):
    memory: Memory
    rotation_bytes: int  # what must pass through the caches before an operand is surely out of them
    out_of_memory: type[Exception]

    def uniform(self, *shape: int) -> Array:
        """Random float32 in [0, 1)."""

    def cast(self, array: Array, dtype: str) -> Array: ...

    def view(self, array: Array, dtype: str) -> Array:
        """The bytes of a packed array of one dimension, as `dtype`."""

    def erf(self, array: Array) -> Array: ...

    def row_maxima(self, array: Array) -> Array: ...

    def wait(self) -> None:
        """For all that was launched. Raises RuntimeError if any of it made the device unusable."""

    def capture(self, work: Work) -> Work:
        """What repeats the launches that `work` makes."""

    def time(self, replays: Sequence[Work]) -> list[float]:
        """Runs them in turn, and returns the microseconds of each."""


class Host:
    memory: Memory = NUMPY
    rotation_bytes = 0
    out_of_memory: type[Exception] = MemoryError

    def __init__(self) -> None:
        self._random = np.random.default_rng(0)

    def uniform(self, *shape: int) -> Array:
        return self._random.random(shape, np.float32)

    def cast(self, array: Array, dtype: str) -> Array:
        return array.astype(numpy_dtype(dtype))

    def view(self, array: Array, dtype: str) -> Array:
        return array.view(numpy_dtype(dtype))

    def erf(self, array: Array) -> Array:
        return np.vectorize(math.erf)(array)

    def row_maxima(self, array: Array) -> Array:
        return array.max(axis=1)

    def wait(self) -> None:
        """The emulator has run a kernel by the time that its launch returns."""

    def capture(self, work: Work) -> Work:
        return work

    def time(self, replays: Sequence[Work]) -> list[float]:
        times = []
        for replay in replays:
            start = time.perf_counter()
            replay()
            times.append((time.perf_counter() - start) * 1e6)
        return times
