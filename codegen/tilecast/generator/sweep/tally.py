"""Judges each combination of one entry, and counts what becomes of them."""

from __future__ import annotations

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass, field

from tilecast.common.diagnostics import Location, Source
from tilecast.generator.config.choices import Choice
from tilecast.generator.config.entry import Entry
from tilecast.generator.config.selection import Selection
from tilecast.generator.ops.gemm.instance import Instance, Request
from tilecast.generator.refusal import Refusal, Rule
from tilecast.generator.sweep.combinations import combinations, missing_instruction
from tilecast.generator.sweep.resolve import resolve

_SELECTED = len(Selection._fields)  # Request starts with the same fields
_PIPELINE = Request._fields.index("pipeline")
_WARP_TILE = Request._fields.index("warp_tile")


@dataclass
class Dropped:
    example: Refusal
    count: int = 0


@dataclass
class Tally:
    entry: Entry
    legal: list[Request] = field(default_factory=list)  # and selected
    duplicates: int = 0  # among those
    filtered: int = 0
    dropped: dict[Rule, Dropped] = field(default_factory=dict)
    any_legal: bool = False  # selected or not
    unused: frozenset[Location] = frozenset()  # written values that must be legal somewhere, and are not

    @property
    def kept(self) -> int:
        return len(self.legal) - self.duplicates

    @property
    def dropped_count(self) -> int:
        return sum(dropped.count for dropped in self.dropped.values())

    def drop(self, refusal: Refusal, count: int = 1) -> None:
        if refusal.rule not in self.dropped:
            self.dropped[refusal.rule] = Dropped(refusal)
        self.dropped[refusal.rule].count += count


def tally_entry(entry: Entry, selection: Selection, origins: dict[Instance, Source]) -> Tally:
    """Adds the entry's instances to `origins`."""
    tally = Tally(entry)
    axes = [list(axis) for axis in entry.axes]
    unused = set() if entry.from_ck else {part for axis in axes for pick in axis for part in pick.parts}
    size = math.prod(map(len, axes[_SELECTED:]))
    for problem in itertools.product(*axes[:_SELECTED]):
        selected = selection.admits(*[pick.value for pick in problem])
        if not selected:
            tally.filtered += size
            # What a filter removes is judged too, so that no filter makes a sound entry an error.
            if not unused:
                continue
        narrowed = [*([pick] for pick in problem), *axes[_SELECTED:]]
        narrowed[_WARP_TILE] = _viable_warp_tiles(narrowed, size, tally if selected else None)
        for request, picks in combinations(narrowed):
            outcome = resolve(request)
            if isinstance(outcome, Refusal):
                if selected:
                    tally.drop(outcome)
                continue
            tally.any_legal = True
            if unused:
                unused.difference_update(*[pick.parts for pick in picks])
            if selected:
                tally.legal.append(request)
                tally.duplicates += outcome in origins
                origins.setdefault(outcome, entry.where.source)
    tally.unused = frozenset(unused)
    return tally


def _viable_warp_tiles(axes: Sequence[list[Choice]], size: int, tally: Tally | None) -> list[Choice]:
    """Of the axes of one target and dtype, which have `size` combinations. Counts the others' as dropped."""
    tiles = axes[_WARP_TILE]
    if size == len(tiles):  # probing would cost as much as judging
        return tiles
    pipelines = tuple(pick.value for pick in axes[_PIPELINE])
    viable = []
    for tile in tiles:
        refusal = missing_instruction(axes[0][0].value, axes[1][0].value, pipelines, tile.value)
        if not refusal:
            viable.append(tile)
        elif tally:
            tally.drop(refusal, size // len(tiles))
    return viable
