"""The file of results: the benchmark's CSV columns, and notes on lines that readers of those skip."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Mapping
from typing import NamedTuple

from tilecast.common import files
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.spreadsheet import text_cell

HEADER = "group,m,n,k,dtype,layout,instance,us,peer_us,peer_best_us,ratio,error"
_NOTE = "# "
CHECKSUM = "checksum"  # the kind of the note that seals the file
_RESULTS = files.Kind(
    "that holds no results of `tilecast compare`",
    lambda text: text.startswith(f"{HEADER}\n{_NOTE}"),
    files.Seal(f'{_NOTE}{CHECKSUM}: {{"sha256": "%s"}}'),
)
# A spreadsheet cuts a note into cells too.
_FORMULA_START = re.compile(r"(?<=[,;])[=+\-@]")


class Measurement(NamedTuple):
    instance: str
    us: float
    peer_us: float | None
    error: float


def row(group: str, problem: Problem, measured: Measurement) -> str:
    instance, us, peer_us, error = measured
    peer = ("", "", "") if peer_us is None else (f"{peer_us:.3f}", "", f"{peer_us / us:.4f}")
    group = text_cell(" ".join(group.split()))  # on one line
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(
        [group, *problem[:3], problem.dtype, problem.layout, instance, f"{us:.3f}", *peer, f"{error:.2e}"]
    )
    return text.getvalue()


def note(kind: str, fields: Mapping[str, object]) -> str:
    text = _FORMULA_START.sub(lambda start: f"\\u{ord(start[0]):04x}", json.dumps(fields))
    return f"{_NOTE}{kind}: {text}"


def read_note(line: str) -> tuple[str, dict[str, object]] | None:
    if not line.startswith(_NOTE):
        return None
    kind, _, fields = line.removeprefix(_NOTE).partition(": ")
    return kind, json.loads(fields)


def open_output(name: str) -> files.Output:
    output = files.Output("-o", name, _RESULTS)
    files.holds_something(output.path)  # a pipe would get every version of the file
    return output


def write(output: files.Output, lines: list[str]) -> None:
    output.write("".join(f"{line}\n" for line in (HEADER, *lines)))
