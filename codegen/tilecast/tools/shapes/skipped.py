"""Names the rows of a file that gave no problem, in few lines however many they are."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from tilecast.common.diagnostics import counted
from tilecast.tools.shapes.row import Place, Skipped

_MOST_REASONS = 100
_MOST_RANGES = 50


def describe_skipped(skipped: Iterable[Skipped]) -> Iterator[str]:
    by_reason: dict[str, dict[Place, None]] = {}
    for place, reason in skipped:
        by_reason.setdefault(reason, {})[place] = None
    groups = [(reason, list(places)) for reason, places in by_reason.items()]
    for reason, places in groups[:_MOST_REASONS]:
        first = places[0]
        if not first.line:
            yield f"{first}: warning: skipped {', '.join(place.group for place in places)}: {reason}"
            continue
        yield f"{first}: warning: skipped {counted(len(places), 'row')}: {reason}"
        if len(places) > 1:
            yield f"  note: lines {_ranges(place.line for place in places)}"
    if rest := [place for _, places in groups[_MOST_REASONS:] for place in places]:
        yield f"{rest[0]}: warning: skipped {counted(len(rest), 'more row')}, for other reasons"
        yield f"  note: lines {_ranges(place.line for place in rest)}"


def _ranges(lines: Iterable[int]) -> str:
    ranges: list[list[int]] = []
    for line in sorted(lines):
        if ranges and line <= ranges[-1][1] + 1:
            ranges[-1][1] = line
        else:
            ranges.append([line, line])
    shown = [f"{first}-{last}" if last > first else str(first) for first, last in ranges[:_MOST_RANGES]]
    return ", ".join(shown) + (", ..." if len(ranges) > _MOST_RANGES else "")
