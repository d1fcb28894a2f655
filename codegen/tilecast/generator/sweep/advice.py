"""Finds the legal combination nearest to an illegal one."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import Any

from tilecast.generator.ops.gemm.instance import Instance, Request
from tilecast.generator.ops.gemm.layouts import LAYOUTS
from tilecast.generator.ops.gemm.traits import EPILOGUES, SCHEDULERS
from tilecast.generator.refusal import Refusal, Rule
from tilecast.generator.shape import Shape
from tilecast.generator.sweep.resolve import resolve

_PURPOSES = ("scales", "functor")  # another value would compute something else
_OPTIONAL = tuple(field for field in Request._field_defaults if field not in _PURPOSES)
_TILE_STEPS = (8, 16, 32, 64, 128)
_TILE_EXTENTS = (16, 32, 64, 96, 128, 192, 256)
_COUNTS = (1, 2, 4, 8)
_MOST_STAGES = 32
_MOST_SUMS = 128 * 1024  # of a block: no target has more registers, so a larger tile is not worth a try
_TRIES_IN_A_RUN = 800
_FEWEST_TRIES = 8  # for one field, once those are spent


class Adviser:
    """One for a run, so that a config full of hopeless values is still refused quickly."""

    def __init__(self) -> None:
        self._tries_left = _TRIES_IN_A_RUN

    def advise(self, request: Request, refusal: Refusal) -> str:
        """A change that makes `request` legal, in words; empty if there is no small one."""
        if refusal.rule in (Rule.DTYPE, Rule.SCALES, Rule.FUNCTOR):
            return ""
        written = [field for field in _OPTIONAL if getattr(request, field) is not None]
        for field in dict.fromkeys([refusal.field, *written, "block_tile"]):
            tries = max(_FEWEST_TRIES, self._tries_left)
            for value in itertools.islice(_alternatives(request, field), tries):
                self._tries_left -= 1
                outcome = _resolve_with(request, {field: value})
                if isinstance(outcome, Instance):
                    subject = "" if field == refusal.field == "block_tile" else f"{field} "
                    return f"{subject}{getattr(outcome, field)} fits"
        for count in range(1, len(written) + 1):
            for fields in itertools.combinations(written, count):
                if isinstance(_resolve_with(request, dict.fromkeys(fields)), Instance):
                    return f"leave out {' and '.join(fields)}, and the defaults fit"
        return ""

    def advise_alone(self, request: Request, field: str) -> str:
        """For an optional key of an entry that has other faults too, which no change of this key mends."""
        for value in itertools.islice(_alternatives(request, field), _FEWEST_TRIES):
            if isinstance(outcome := _resolve_with(request, {field: value}), Instance):
                return f"{field} {getattr(outcome, field)} fits"
        return f"leave out {field}, and it takes its default"


def _resolve_with(request: Request, changes: dict[str, Any]) -> Instance | Refusal:
    return resolve(request._replace(**changes))


def _alternatives(request: Request, field: str) -> Iterator[object]:
    """Other values for a field, nearest first. None stands for the default."""
    value = getattr(request, field)
    if value is None or field in _PURPOSES:
        return
    if field == "pipeline":
        yield from request.target.pipelines
    elif field == "layout":
        yield from LAYOUTS
    elif field == "scheduler":
        yield from SCHEDULERS
    elif field == "epilogue":
        yield from EPILOGUES
    elif field == "stages":
        yield from sorted(range(1, _MOST_STAGES + 1), key=lambda stages: abs(stages - value))
    elif field == "block_tile":
        yield from _nearby_tiles(value)
    elif field == "warp_tile":
        shapes = [instruction.shape for instruction in request.target.instructions_for(request.dtype)]
        yield from _by_distance(value, shapes)
        yield None
    else:
        yield from _by_distance(value, [Shape(m, n, 1) for n in _COUNTS for m in _COUNTS])


@lru_cache(maxsize=128)
def _nearby_tiles(tile: Shape) -> list[Shape]:
    def nearby(extent: int) -> list[int]:
        rounded = {step * count for step in _TILE_STEPS for count in (extent // step, -(-extent // step))}
        return sorted({*rounded, *_TILE_EXTENTS} - {0})

    rows, columns, depths = map(nearby, tile)
    faces = [(m, n) for m in rows for n in columns if m * n <= _MOST_SUMS]
    return _by_distance(tile, [Shape(m, n, k) for m, n in faces for k in depths])


def _by_distance(origin: Shape, shapes: Sequence[Shape]) -> list[Shape]:
    """Fewest changed extents first, then the least change by ratio. A tie changes K before M or N."""
    m0, n0, k0 = origin

    def distance(shape: Shape) -> tuple[int, float, bool]:
        m, n, k = shape
        ratios = abs(math.log2(m / m0)) + abs(math.log2(n / n0)) + abs(math.log2(k / k0))
        return (m != m0) + (n != n0) + (k != k0), ratios, k == k0

    return sorted(shapes, key=distance)
