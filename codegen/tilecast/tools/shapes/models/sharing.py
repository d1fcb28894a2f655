"""One tensor-parallel rank's share of a layer."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from tilecast.common.diagnostics import listed
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES, GROUP_SCALES
from tilecast.generator.shape import ceil_div
from tilecast.tools.shapes.models.formats import Format
from tilecast.tools.shapes.models.layers import Part, Span

_MOST_RANKS = 64  # of those that a message suggests


class Cut(NamedTuple):
    """A rank would start among the elements that share one scale."""

    axis: str
    span: Span
    share: int


def share_of(span: Span, ranks: int) -> int:
    if not span.units:
        return span.size
    if span.may_be_copied and ranks % span.units == 0:
        return span.size // span.units
    return ceil_div(span.size, ranks)


def undivided(part: Part, ranks: int) -> Iterator[Span]:
    for span in (*part.n, part.k, part.batch) if part.is_placed else ():
        if (
            span.units % ranks
            and not span.may_be_padded
            and not (span.may_be_copied and ranks % span.units == 0)
        ):
            yield span


def cuts(part: Part, stored: Format, ranks: int) -> Iterator[Cut]:
    rows = part.n if stored.scales is BLOCK_SCALES else ()
    for axis, span in (("K", part.k), *(("N", span) for span in rows)):
        share = share_of(span, ranks)
        if stored.group_size and share != span.size and share % stored.group_size and not span.may_be_padded:
            yield Cut(axis, span, share)


def ranks_that_work(parts: Iterable[tuple[Part, Format]]) -> list[int]:
    distinct = {
        (part.n, part.k, part.batch, stored): (part, stored) for part, stored in parts if part.is_placed
    }
    return [
        ranks
        for ranks in range(1, _MOST_RANKS + 1)
        if not any(
            [*undivided(part, ranks), *cuts(part, stored, ranks)] for part, stored in distinct.values()
        )
    ]


def describe_cut(cut: Cut, stored: Format, ranks: int, working: list[int]) -> str:
    noun = "group" if stored.scales.are_groups else "block"
    remedy = f"--tensor-parallel {listed(working)} would work"
    sizes = [scales.depth for scales in GROUP_SCALES if cut.share % scales.depth == 0]
    if stored.scales.are_groups and sizes:
        remedy += f", and so would groups of {sizes[-1]}"
    return (
        f"with --tensor-parallel {ranks} a rank has {cut.share:,} of {cut.axis} = {cut.span.size:,}, "
        f"so the next starts inside a {noun} of {stored.group_size}; {remedy}"
    )
