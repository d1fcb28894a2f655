"""The runs in a CSV file of `tilecast compare`, or of version 0.1's benchmark: one for each target."""

from __future__ import annotations

import re
import sys
from collections.abc import Iterator
from functools import partial
from typing import Any, Callable, NamedTuple

from tilecast.common.diagnostics import InputError, counted, printable, quoted
from tilecast.generator.config import words
from tilecast.generator.targets import TARGETS, Target
from tilecast.tools.report.runs import Ratio, Result, Run
from tilecast.tools.shapes import attention_columns, moe_columns, values
from tilecast.tools.shapes.moe import MoeLayer, Shape
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.row import Place, RowError, Skipped
from tilecast.tools.shapes.skipped import describe_skipped
from tilecast.tools.shapes.text import SEPARATORS, check_is_no_total, is_blank, read_records, split_cells

PEER = Ratio("vs peer", "Our speed over that of the fastest peer.")
PEER_BEST = Ratio("vs peer's best", "Our speed over that of the best of the peer's algorithms.")
PLAIN = Ratio("vs plain", "Our speed over that of our own plain call: nothing fused, and no pages.")
UNQUANTIZED = Ratio("vs unquantized", "Our speed over that of PyTorch on weights of A's type.")
CHOICE = Ratio("choice vs fastest", "The speed of the library's choice over that of its fastest instance.")

_BASELINES = {"plain": PLAIN, "unquantized": UNQUANTIZED}
_NEEDED = ("m", "n", "k", "dtype", "layout", "instance", "us")
_FEATURES: dict[str, Callable[[str], object]] = {
    "scales": values.read_scales,
    "batch": partial(values.read_size, "batch"),
    **{flag: partial(values.read_flag, flag) for flag in ("preshuffled", "grouped", "gated")},
}
_THOUSANDS = re.compile(r"[0-9]{1,3}([,. '])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_DECIMAL = re.compile(r"[0-9]+(?:([.,])[0-9]+)?(?:[eE][+-]?[0-9]+)?")
_SHORTEST_US, _LONGEST_US = 1e-6, 1e12


class Line(NamedTuple):
    problem: Shape
    extras: str
    group: str
    instance: str
    split_k: int | None
    schedule: str
    us: float
    peer: str
    peers: dict[Ratio, float]  # their times
    is_chosen: bool | None  # None unless the run had --all


def read_runs(path: str, compute_units: int | None) -> list[Run]:
    skipped: list[Skipped] = []
    runs: dict[Target | None, Run] = {}
    for lines in _by_shape(read_lines(path, skipped)):
        chosen = next((line for line in lines if line.is_chosen), lines[0])
        fastest = min(lines, key=lambda line: line.us)
        ratios = {ratio: us / chosen.us for ratio, us in chosen.peers.items()}
        if chosen.is_chosen:
            ratios[CHOICE] = fastest.us / chosen.us
        target = next((t for t in TARGETS if chosen.instance.startswith(f"{t.name}_")), None)
        if target not in runs:
            runs[target] = _start(path, target, compute_units)
        rival = fastest.instance if chosen.is_chosen else None
        timed = frozenset(line.instance for line in lines)
        result = Result(
            chosen.problem, chosen.group, chosen.instance, chosen.split_k, chosen.us, ratios, rival, timed
        )
        peer_us = next(iter(chosen.peers.values()), None)
        runs[target].results.append(result._replace(extras=chosen.extras, peer=chosen.peer, peer_us=peer_us))
    for warning in describe_skipped(skipped):
        print(printable(warning), file=sys.stderr)
    for run in runs.values() if skipped else ():
        run.remarks.append(f"Left out: {counted(len(skipped), 'row')} of the file that gave no result.")
    return list(runs.values())


def _start(path: str, target: Target | None, compute_units: int | None) -> Run:
    units = compute_units or (target.figures.usual_units if target else 0)
    device = f"{target or 'an unknown target'}"
    if target:
        device += f" {'with' if compute_units else 'assumed to have'} {counted(units, 'compute unit')}"
    return Run(path, device, target, units, "library's choice", "fastest")


def _by_shape(lines: Iterator[Line]) -> list[list[Line]]:
    """--all writes a line for each instance. Other lines stand alone, even where a shape is repeated."""
    shapes: dict[object, list[Line]] = {}
    for index, line in enumerate(lines):
        key = index if line.is_chosen is None else (line.group, line.problem, line.extras)
        shapes.setdefault(key, []).append(line)
    return list(shapes.values())


def read_lines(path: str, skipped: list[Skipped]) -> Iterator[Line]:
    names: list[str] = []
    separator = ""
    for number, record in read_records(path):
        text = record.rstrip("\n")
        if header := _find_header(text):
            separator, names = header
        elif names and not is_blank(text):
            cells = split_cells(text, separator)
            try:
                check_is_no_total(cells)
                if any(cells[len(names) :]) or (len(cells) < len(names) and text == record):
                    raise RowError(f"the header has {len(names)} cells, and the row has {len(cells)}")
                yield _read_line({**dict.fromkeys(names, ""), **dict(zip(names, cells))}, separator)
            except RowError as error:
                skipped.append(Skipped(Place(path, number), str(error)))
    if not names:
        raise InputError(
            f"{path} is neither a tuning table nor results of `tilecast compare`",
            hint=f"the header of results has the columns {', '.join(_NEEDED)}",
        )


def _find_header(text: str) -> tuple[str, list[str]] | None:
    for separator in SEPARATORS if "instance" in text.lower() else ():
        names = [re.sub("[ -]", "_", name.lower()) for name in split_cells(text, separator)]
        if set(names).issuperset(_NEEDED):
            return separator, names
    return None


def _read_line(cells: dict[str, str], separator: str) -> Line:
    try:
        dtype = words.read_dtype(cells["dtype"])
    except InputError as error:
        raise RowError(error.message) from None
    if not cells["instance"]:
        raise RowError("instance is missing")
    peers = {"peer_us": _BASELINES.get(cells.get("peer", ""), PEER), "peer_best_us": PEER_BEST}
    return Line(
        _read_shape({name: text for name, text in cells.items() if text}, str(dtype)),
        cells.get("extras", ""),
        cells.get("group", ""),
        cells["instance"],
        values.read_size("split_k", cells["split_k"]) if cells.get("split_k") else None,
        cells.get("schedule", ""),
        _read_time("us", cells["us"], separator),
        cells.get("peer", ""),
        {
            ratio: _read_time(name, cells[name], separator)
            for name, ratio in peers.items()
            if cells.get(name, "-").strip("-")
        },
        values.read_flag("chosen", cells["chosen"]) if cells.get("chosen") else None,
    )


def _read_shape(cells: dict[str, str], dtype: str) -> Shape:
    if "queries" in cells and "m" not in cells:
        return attention_columns.read_attention(cells, comma_is_thousands=False)
    features: dict[str, Any] = {name: read(cells[name]) for name, read in _FEATURES.items() if name in cells}
    if "tokens" in cells and "m" not in cells:
        tokens, hidden, intermediate, experts, top_k = moe_columns.read_sizes(cells, comma_is_thousands=False)
        weights = {name: value for name, value in features.items() if name in MoeLayer._fields}
        activation = moe_columns.read_activation(cells)
        return MoeLayer(tokens, hidden, intermediate, experts, top_k, activation, dtype, **weights)
    m, n, k = (values.read_size(side, cells.get(side, "")) for side in "mnk")
    return Problem(m, n, k, dtype, values.read_layout(cells.get("layout", "")), **features)


def _read_time(name: str, text: str, separator: str) -> float:
    """Results have three decimals, so 6,140 has a decimal comma unless commas part the cells."""
    decimal, thousands = _DECIMAL.fullmatch(text), _THOUSANDS.fullmatch(text)
    us = 0.0
    if thousands and (not decimal or decimal[1] == separator):
        us = float(text.replace(thousands[1], "").replace(",", "."))
    elif decimal:
        us = float(text.replace(",", "."))
    if not _SHORTEST_US <= us <= _LONGEST_US:
        raise RowError(f"{name} is {quoted(text)}, which is no time in microseconds")
    return us
