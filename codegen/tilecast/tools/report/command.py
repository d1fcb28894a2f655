"""The arguments of `tilecast report`, and its files."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from tilecast.common import files
from tilecast.common.diagnostics import InputError, counted, printable
from tilecast.generator.config import words
from tilecast.tools.report import from_bench, from_table
from tilecast.tools.report.page import render
from tilecast.tools.report.runs import Run
from tilecast.tools.shapes.text import is_blank, read_records
from tilecast.tools.shapes.values import read_optional
from tilecast.tools.tuning.table_text import SIGNATURE

_PAGE = files.Kind(
    "that is no report of tilecast's",
    lambda text: text.startswith("<!doctype html>") and "\n<footer>Written by tilecast " in text,
    files.Seal("<!-- tilecast report, checksum %s -->"),
)


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("files", metavar="FILE", nargs="+", help="a tuning table, or tilecast_bench's --csv")
    parser.add_argument("-o", "--output", metavar="PAGE", required=True, help="the HTML file to write")
    parser.add_argument(
        "--compute-units",
        metavar="COUNT",
        help="of the GPU that the benchmark ran on (default: the target's usual)",
    )


def run(options: Namespace) -> int:
    units = read_optional("--compute-units", options.compute_units, words.read_number)
    if not options.output:
        raise InputError("-o is empty")
    output = files.Output("-o", options.output, _PAGE, options.files)
    is_table = {path: _is_table(path) for path in options.files}
    if units and all(is_table.values()):
        print("tilecast: note: --compute-units has no effect: a table names its own", file=sys.stderr)
    runs: list[Run] = []
    for path in is_table:
        found = from_table.read_runs(path) if is_table[path] else from_bench.read_runs(path, units)
        if not any(each.results for each in found):
            raise InputError(f"{path} has no times")
        runs += found
    output.write(render(runs))
    shapes = counted(sum(len(each.results) for each in runs), "shape")
    print(printable(f"tilecast: {output.path} shows {shapes}"))
    return 0


def _is_table(path: str) -> bool:
    if Path(path).exists() and not Path(path).is_file():  # a pipe could not be read a second time
        raise InputError(f"cannot read {path}: it is not a plain file")
    return SIGNATURE in next((line for _, line in read_records(path) if not is_blank(line)), "")
