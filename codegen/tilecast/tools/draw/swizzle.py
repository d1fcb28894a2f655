"""Where a tile's vectors lie in shared memory: tile/shared_tile.hpp and tile/swizzle.hpp."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from tilecast.generator.ops.gemm.pipelines.async_tma import SWIZZLE_ROWS
from tilecast.generator.ops.gemm.pipelines.registers import VECTOR_BYTES, power_of_two_in

_FITTED_ROWS = 16
_MASKS = 16  # a nibble's values


class Place(NamedTuple):
    """In a tile. A line is what is contiguous: a row, or in a tile with M or N contiguous one place in K."""

    line: int
    byte: int


class SharedTile(NamedTuple):
    lines: int
    line_bytes: int
    masks: tuple[int, ...] | None = None  # of a MaskSwizzle; None for a RowSwizzle

    def plain(self, place: Place) -> int:
        """The address without the swizzle."""
        return place.line * self.line_bytes + place.byte

    def at(self, place: Place) -> int:
        if self.masks is not None:
            return self.plain(place) ^ _mask_of(self.masks, self.plain(place) // VECTOR_BYTES) * VECTOR_BYTES
        spread = power_of_two_in(self.line_bytes // VECTOR_BYTES, SWIZZLE_ROWS)
        swizzle = place.line // (SWIZZLE_ROWS // spread) % spread * VECTOR_BYTES
        return place.line * self.line_bytes + (place.byte ^ swizzle)

    def fitted(self, reads: Sequence[int], writes: Sequence[int]) -> SharedTile:
        """FittedSwizzle, for two phases. They number vectors through the tile, before any swizzle."""
        vectors = self.line_bytes // VECTOR_BYTES
        if vectors & (vectors - 1):
            return self

        def score(masks: tuple[int, ...]) -> tuple[bool, bool]:
            return _spreads(masks, reads), _spreads(masks, writes)

        masks: tuple[int, ...] = (0, 0, 0)
        while 1 << len(masks) < _FITTED_ROWS * vectors:
            masks = max(((*masks, mask) for mask in range(min(vectors, 1 << len(masks), _MASKS))), key=score)
        return self._replace(masks=masks)


@lru_cache(maxsize=1 << 14)
def _mask_of(masks: tuple[int, ...], vector: int) -> int:
    every = 0
    for bit, mask in enumerate(masks):
        every ^= (vector >> bit & 1) * mask
    return every


def _spreads(masks: tuple[int, ...], phase: Sequence[int]) -> bool:
    banks = [(vector ^ _mask_of(masks, vector)) % len(phase) for vector in phase if vector < 1 << len(masks)]
    return len(set(banks)) == len(banks)
