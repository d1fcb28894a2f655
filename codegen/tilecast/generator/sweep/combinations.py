"""Walks the combinations of an entry's values."""

from __future__ import annotations

import itertools
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache

from tilecast.generator.config.choices import Choice
from tilecast.generator.dtypes import Dtype
from tilecast.generator.ops.gemm.instance import Request
from tilecast.generator.ops.gemm.layouts import DEFAULT_LAYOUT
from tilecast.generator.refusal import Refusal, Rule
from tilecast.generator.shape import Shape
from tilecast.generator.sweep.resolve import resolve
from tilecast.generator.targets import Target

_PROBE_TILE = Shape(128, 128, 128)  # breaks no rule that is checked before the instruction


def combinations(axes: Sequence[Iterable[Choice]]) -> Iterator[tuple[Request, tuple[Choice, ...]]]:
    """Each request, with the choice behind each of its fields."""
    lists = [list(axis) for axis in axes]
    values = itertools.product(*[[pick.value for pick in picks] for picks in lists])
    return zip(map(Request._make, values), itertools.product(*lists))


@lru_cache(maxsize=4096)
def missing_instruction(
    target: Target, dtype: Dtype, pipelines: tuple[str | None, ...], warp_tile: Shape | None
) -> Refusal | None:
    """Why a warp tile is illegal in all these pipelines, whatever else it is combined with.

    Most of a CK sweep is dropped for this reason, and need not be walked.
    """
    if warp_tile is None:
        return None
    refusal = None
    for pipeline in pipelines:
        outcome = resolve(Request(target, dtype, DEFAULT_LAYOUT, _PROBE_TILE, pipeline, warp_tile=warp_tile))
        if not isinstance(outcome, Refusal) or outcome.rule is not Rule.INSTRUCTION:
            return None
        refusal = refusal or outcome
    return refusal
