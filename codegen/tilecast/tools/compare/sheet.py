"""The file of results: a CSV table, with notes on lines that start as comments do."""

from __future__ import annotations

import csv
import io
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from tilecast.common import files
from tilecast.tools.measure.launch import Launch
from tilecast.tools.measure.workload import AnyWorkload
from tilecast.tools.spreadsheet import text_cell

# Version 0.1 wrote only these. `peer_best_us` stays empty, and keeps the others in their places.
_FIRST_COLUMNS = "group,m,n,k,dtype,layout,instance,us,peer_us,peer_best_us,ratio,error"
HEADER = (
    f"{_FIRST_COLUMNS},split_k,schedule,chosen,peer,all_peers,scales,preshuffled,batch,grouped,gated,extras,"
    "host_us,peer_host_us,first_call_us,peer_first_call_us,tokens,hidden,intermediate,experts,top_k,activation,"
    "queries,keys,heads,kv_heads,head_size,value_size,causal,window,page_size,decodes"
)
_NOTE = "# "
CHECKSUM = "checksum"  # the kind of the note that seals the file
_RESULTS = files.Kind(
    "that holds no results of `tilecast compare`",
    lambda text: text.startswith((f"{HEADER}\n{_NOTE}", f"{_FIRST_COLUMNS}\n{_NOTE}")),
    files.Seal(f'{_NOTE}{CHECKSUM}: {{"sha256": "%s"}}'),
)
# A spreadsheet cuts a note into cells too.
_FORMULA_START = re.compile(r"(?<=[,;])[=+\-@]")


class Timing(NamedTuple):
    us: float
    error: float
    host_us: float | None = None
    first_call_us: float | None = None


class Comparison(NamedTuple):
    """The timings of one workload."""

    ours: dict[Launch, Timing]  # the first is the one that the ratio is of
    peers: dict[str, Timing]
    is_ranking: bool = False

    @property
    def first(self) -> tuple[Launch, Timing]:
        return next(iter(self.ours.items()))

    @property
    def fastest_peer(self) -> str | None:
        return min(self.peers, key=lambda name: self.peers[name].us, default=None)

    @property
    def ratio(self) -> float | None:
        return self.peers[self.fastest_peer].us / self.first[1].us if self.fastest_peer else None

    def ranked(self) -> list[tuple[Launch, Timing]]:
        return sorted(self.ours.items(), key=lambda item: item[1].us)


def rows(group: str, workload: AnyWorkload, comparison: Comparison) -> Iterator[str]:
    """One for each launch of ours, the fastest first."""
    shared: dict[str, object] = {
        **workload.problem._asdict(),
        "layout": workload.problem.layout,
        "group": text_cell(" ".join(group.split())),  # on one line
        "extras": " ".join(workload.extras),
        "peer": comparison.fastest_peer,
        "all_peers": " ".join(f"{name}={timing.us:.3f}" for name, timing in comparison.peers.items()),
    }
    peer = comparison.peers.get(comparison.fastest_peer or "")
    for launch, timing in comparison.ranked():
        cells = {**shared, **launch._asdict(), **timing._asdict(), "error": f"{timing.error:.2e}"}
        cells["split_k"] = launch.split_k or None
        if peer:
            cells |= {f"peer_{name}": value for name, value in peer._asdict().items()}
            cells["ratio"] = f"{peer.us / timing.us:.4f}"
        if comparison.is_ranking:
            cells["chosen"] = launch == comparison.first[0]
        text = io.StringIO()
        csv.writer(text, lineterminator="").writerow(_cell(cells.get(name)) for name in HEADER.split(","))
        yield text.getvalue()


def _cell(value: object) -> object:
    return f"{value:.3f}" if isinstance(value, float) else int(value) if isinstance(value, bool) else value


def note(kind: str, fields: Mapping[str, object]) -> str:
    text = _FORMULA_START.sub(lambda start: f"\\u{ord(start[0]):04x}", json.dumps(fields))
    return f"{_NOTE}{kind}: {text}"


def read_note(line: str) -> tuple[str, dict[str, object]] | None:
    if not line.startswith(_NOTE):
        return None
    kind, _, fields = line.removeprefix(_NOTE).partition(": ")
    return kind, json.loads(fields)


def open_output(name: str, inputs: Iterable[str] = ()) -> files.Output:
    output = files.Output("-o", name, _RESULTS, inputs)
    files.holds_something(output.path)  # a pipe would get every version of the file
    return output


def write(output: files.Output, lines: list[str]) -> None:
    output.write("".join(f"{line}\n" for line in (HEADER, *lines)))
