"""Extents along M, N and K."""

from __future__ import annotations

from typing import NamedTuple


class Shape(NamedTuple):
    m: int
    n: int
    k: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}x{self.k}"

    @property
    def volume(self) -> int:
        return self.m * self.n * self.k

    def transposed(self) -> Shape:
        return Shape(self.n, self.m, self.k)


UNIT = Shape(1, 1, 1)


def ceil_div(a: int, b: int) -> int:
    return -(-a // b)
