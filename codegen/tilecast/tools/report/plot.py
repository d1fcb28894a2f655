"""Results as an SVG: a bar for each shape, from 1 to its ratio."""

from __future__ import annotations

import io
import math
from statistics import geometric_mean

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tilecast.common.diagnostics import InputError, printable
from tilecast.tools.report.medians import Groups, labels, sizes_heading
from tilecast.tools.report.runs import Result

# Each has a contrast of about 4 to both white and near-black, so the background can stay transparent.
# Colour-blind readers tell blue from orange.
INK, FASTER, SLOWER = "#767d86", "#2f7fd6", "#d4590f"

WIDTH_INCHES, ROW_INCHES, MARGIN_INCHES = 7.5, 0.16, 0.7


def set_style() -> None:
    matplotlib.rcdefaults()
    matplotlib.rcParams.update({"font.size": 8, "font.sans-serif": ["DejaVu Sans", "Verdana"]})
    matplotlib.rc("text", color=INK, parse_math=False)
    matplotlib.rc("xtick", color=INK)
    # Text stays text, which keeps the file small, and the same results give the same bytes.
    matplotlib.rc("svg", fonttype="none", hashsalt="tilecast")


def write_label(axes: Axes, row: int, text: str, weight: str = "normal") -> None:
    place = axes.get_yaxis_transform()
    axes.text(-0.01, row, printable(text), ha="right", va="center", weight=weight, transform=place)


def write_beside(axes: Axes, row: int, ratio: float, text: str, weight: str = "normal") -> None:
    faster = ratio >= 1
    axes.annotate(
        text,
        (ratio, row),
        xytext=(4 if faster else -4, 0),
        textcoords="offset points",
        ha="left" if faster else "right",
        va="center",
        color=FASTER if faster else SLOWER,
        weight=weight,
    )


def draw_group(axes: Axes, first_row: int, group: str, results: list[Result]) -> None:
    write_label(axes, first_row, group or "all", "bold")
    if ratios := [result.ratio for result in results if result.ratio]:
        mean = geometric_mean(ratios)
        axes.plot(mean, first_row, "D", markersize=3.5, color=FASTER if mean >= 1 else SLOWER)
        write_beside(axes, first_row, mean, f"{mean:.2f}", "bold")
    for row, (label, result) in enumerate(zip(labels(results), results), first_row + 1):
        write_label(axes, row, label)
        if result.ratio is None:
            axes.annotate("no peer", (1, row), xytext=(4, 0), textcoords="offset points", va="center")
        else:
            axes.barh(
                row, result.ratio - 1, left=1, height=0.7, color=FASTER if result.ratio >= 1 else SLOWER
            )
            write_beside(axes, row, result.ratio, f"{result.ratio:.2f}")


def draw_scale(axes: Axes, ratios: list[float]) -> None:
    """Logarithmic, so that a loss is as long as the win that would make up for it."""
    lowest, highest = min(*ratios, 0.9), max(*ratios, 1.1)
    room_for_labels = (highest / lowest) ** 0.1
    lowest, highest = lowest / room_for_labels, highest * room_for_labels
    octaves = range(math.floor(math.log2(lowest)), math.ceil(math.log2(highest)) + 1)
    steps = (1, 1.2, 1.6) if highest / lowest < 4 else (1, 1.5) if highest / lowest < 20 else (1,)
    ticks = [tick for octave in octaves for step in steps if lowest <= (tick := step * 2**octave) <= highest]
    axes.set_xscale("log")
    axes.set_xticks(ticks, [f"{tick:.3g}×" for tick in ticks])
    axes.minorticks_off()
    axes.set_xlim(lowest, highest)
    axes.tick_params(axis="x", length=0, labeltop=True)
    axes.grid(axis="x", color=INK, alpha=0.25, linewidth=0.5)
    axes.set_axisbelow(True)
    axes.axvline(1, color=INK, linewidth=1)


def draw(groups: Groups, title: str | None) -> Figure:
    results = [result for members in groups.values() for result in members]
    ratios = [result.ratio for result in results if result.ratio is not None]
    if not ratios:
        raise InputError("no shape has a peer's time, so there is no ratio to draw")
    rows = len(results) + 2 * len(groups) - 1  # a heading for each group, and a gap before the next
    figure = Figure(figsize=(WIDTH_INCHES, rows * ROW_INCHES + MARGIN_INCHES), layout="constrained")
    axes = figure.subplots()
    axes.set_frame_on(False)
    axes.set_yticks([])
    axes.set_ylim(rows - 0.3, -0.7)
    draw_scale(axes, ratios)
    row = 0
    for group, members in groups.items():
        draw_group(axes, row, group, members)
        row += len(members) + 2
    types = dict.fromkeys(f"{result.problem.dtype} {result.problem.layout}" for result in results)
    kinds = dict.fromkeys(next(iter(result.ratios)).heading for result in results if result.ratios)
    axes.set_title(printable(title or f"{', '.join(types)}: {', '.join(kinds)}"), weight="bold", loc="left")
    sizes = sizes_heading(results)
    key = f"Above 1, tilecast is faster. Shapes are {sizes}; a diamond is a group's geometric mean."
    axes.set_xlabel(key, color=INK, loc="left")
    return figure


def render(groups: Groups, title: str | None) -> str:
    set_style()
    text = io.StringIO()
    draw(groups, title).savefig(
        text, format="svg", transparent=True, metadata={"Date": None, "Creator": None}
    )
    return text.getvalue()
