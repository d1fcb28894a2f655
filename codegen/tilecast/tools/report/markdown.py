"""Results as two Markdown tables: a row for each group, and then one for each shape."""

from __future__ import annotations

import re
from statistics import geometric_mean

from tilecast.common.diagnostics import printable
from tilecast.tools.report.medians import Groups, labels, sizes_heading
from tilecast.tools.report.roofline import moved_bytes
from tilecast.tools.report.runs import Ratio, Result
from tilecast.tools.shapes.attention import Attention


def render(groups: Groups) -> str:
    ratios = list(dict.fromkeys(ratio for results in groups.values() for r in results for ratio in r.ratios))
    by_group = [_group_row(group, results, ratios) for group, results in groups.items()]
    sizes = sizes_heading(result for results in groups.values() for result in results)
    by_shape = [
        _shape_row({"group": group, sizes: label}, result, ratios)
        for group, results in groups.items()
        for label, result in zip(labels(results), results)
    ]
    return f"{_table(by_group)}\n{_table(by_shape)}"


def _group_row(group: str, results: list[Result], ratios: list[Ratio]) -> dict[str, str]:
    found = {ratio: [r.ratios[ratio] for r in results if ratio in r.ratios] for ratio in ratios}
    firsts = [result.ratio for result in results if result.ratio]
    lacking = len(results) - len(firsts)
    return {
        "group": f"`{group}`" if group else "",
        "shapes": f"{len(results)} ({lacking} without a peer)" if lacking else str(len(results)),
        **{ratio.heading: _number(geometric_mean(each) if each else None) for ratio, each in found.items()},
        "lowest": _number(min(firsts, default=None)),
    }


def _shape_row(names: dict[str, str], result: Result, ratios: list[Ratio]) -> dict[str, str]:
    shape, picoseconds = result.problem, result.us * 1e6
    is_attention = isinstance(shape, Attention)
    return {
        **names,
        "tile, cluster": _tile_and_cluster(result.instance),
        "ours, µs": _number(result.us),
        "TFLOP/s": _number(shape.flops / picoseconds) if is_attention else "",
        "TB/s": _number(moved_bytes(shape) / picoseconds) if is_attention else "",
        "peer": result.peer,
        "peer, µs": _number(result.peer_us),
        **{ratio.heading: _number(result.ratios.get(ratio)) for ratio in ratios},
    }


def _tile_and_cluster(instance: str) -> str:
    tile = re.search(r"_(\d+x\d+(?:x\d+)?)_", instance)
    if not tile:
        return "fallback" if "fallback" in instance else instance
    cluster = re.search(r"_c(\d+x\d+)(_|$)", instance)
    return f"{tile[1]}, {cluster[1]}" if cluster and cluster[1] != "1x1" else tile[1]


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.2f}"


def _table(rows: list[dict[str, str]]) -> str:
    """Without its empty columns."""
    titles = [title for title in rows[0] if any(row[title] for row in rows)]
    heading, *lines = (
        "| " + " | ".join(re.sub(r"[|<]", r"\\\g<0>", printable(cell)) for cell in cells) + " |\n"
        for cells in (titles, *([row[title] for title in titles] for row in rows))
    )
    return "".join([heading, "|---" * len(titles) + "|\n", *lines])
