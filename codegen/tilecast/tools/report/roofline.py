"""The least time that a problem could take, by the figures that the cost model has of its target."""

from __future__ import annotations

from typing import NamedTuple

from tilecast.generator.config.words import read_dtype
from tilecast.generator.targets import Target
from tilecast.tools.shapes.attention import Attention
from tilecast.tools.shapes.moe import Shape, products_of
from tilecast.tools.shapes.problem import Problem


class Roof(NamedTuple):
    bits: int  # of the operands that the matrix instructions take
    flops_per_us: float
    bytes_per_us: float

    @classmethod
    def over(cls, problem: Shape, target: Target, compute_units: int) -> Roof:
        a = target.own(read_dtype(problem.dtype)).a
        bits = a.bits if target.has_tma else target.operand_for(a).bits  # wgmma takes every type as it is
        multiply_time = target.figures.fp32_time if bits == 32 else bits / 16
        rate = target.figures.unit_flops_per_us * compute_units / multiply_time
        return cls(bits, rate, target.figures.memory_bytes_per_us)

    def flops_per_us_at(self, intensity: float) -> float:
        return min(self.flops_per_us, intensity * self.bytes_per_us)


def intensity(shape: Shape) -> float:
    """Operations for each byte."""
    return shape.flops / moved_bytes(shape)


def moved_bytes(shape: Shape) -> float:
    """A layer's are those of its two GEMMs."""
    return shape.moved_bytes if isinstance(shape, Attention) else sum(map(_bytes, products_of(shape)))


def _bytes(problem: Problem) -> float:
    """Of A, B and C, each moved once, with the scales that are part of their types."""
    a, b, c = (x.bits / 8 + (1 / x.group if x.group else 0) for x in read_dtype(problem.dtype))
    m, n, k = problem.m, problem.n, problem.k
    rows = m if problem.grouped else m * problem.batch
    # A group with no row reads no weights.
    weights = min(problem.batch, m) if problem.grouped else problem.batch
    return rows * k * a + weights * n * k * b + rows * (n / 2 if problem.gated else n) * c
