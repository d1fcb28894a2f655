"""Extents along M, N and K."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple


class Shape(NamedTuple):
    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return _text(self)

    @property
    def volume(self) -> int:
        return self.m * self.n * self.k

    def transposed(self) -> Shape:
        return Shape(self.n, self.m, self.k)


@lru_cache(maxsize=4096)
def _text(shape: Shape) -> str:
    """A large library prints a few shapes many times."""
    return f"{shape.m}x{shape.n}x{shape.k}"


UNIT = Shape(1, 1, 1)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)
