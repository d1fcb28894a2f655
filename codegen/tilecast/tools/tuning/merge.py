"""`tilecast merge`."""

from __future__ import annotations

import dataclasses
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence

from tilecast.common.diagnostics import InputWarning, counted, listed, printable
from tilecast.common.files import output_path
from tilecast.tools.tuning.journal import editing, read_results
from tilecast.tools.tuning.progress import INCOMPLETE, regret
from tilecast.tools.tuning.table import UNDATED, Part, Record, Table


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "tables", metavar="TABLE", nargs="+", help="where two have a problem, the newer measurement wins"
    )
    parser.add_argument(
        "-o", "--output", metavar="TABLE", required=True, help="the table to write, or to add to"
    )


def run(options: Namespace) -> int:
    output = output_path(options.output)
    tables = [read_results(path) for path in options.tables]
    with editing(output) as journal:
        merged = journal.table
        replaced = sum(_add(table, merged) for table in tables)
        merged.part = None
        journal.write_table()

    summary = f"{output} has {counted(len(merged.records), 'problem')}"
    if replaced:
        summary += f"; {counted(replaced, 'result')} gave way to newer ones"
    print(printable(f"tilecast: {summary}"))
    for device in sorted({key.device for key in merged.records}):
        if line := regret(
            {key.problem: record for key, record in merged.records.items() if key.device == device}
        ):
            print(f"tilecast: {device}: {line}")
    gaps = list(_gaps([table.part for table in tables if table.part]))
    for gap in gaps:
        print(
            InputWarning(gap, hint="run the same `tilecast tune` again, and merge its tables"),
            file=sys.stderr,
        )
    return INCOMPLETE if gaps else 0


def _add(table: Table, merged: Table) -> int:
    """Returns how many results gave way."""
    replaced = 0
    for key, record in table.records.items():
        present = merged.records.get(key)
        if present is None:
            merged.records[key] = record
        elif record.measured == present.measured != UNDATED:
            merged.records[key] = _joined(present, record)
        else:
            # The sort is stable, so among undated ones the later table counts as the newer.
            older, newer = sorted((present, record), key=lambda each: each.measured)
            if older.times and not newer.times and newer.model is None:
                # A run that stopped within this problem has only found failures.
                times = {launch: us for launch, us in older.times.items() if launch not in newer.failures}
                newer = dataclasses.replace(newer, times=times, held=older.held & times.keys())
            else:
                # Whole, since the times of different runs do not compare.
                replaced += older != newer
            merged.records[key] = newer
    known = set(merged.comments)
    merged.comments += [comment for comment in table.comments if comment not in known]
    return replaced


def _joined(present: Record, other: Record) -> Record:
    """Two parts of one measurement, such as a table and what prune kept of it."""
    return Record(
        other.times | present.times,
        other.held | present.held,
        present.model or other.model,
        other.failures | present.failures,
        present.measured,
    )


def _gaps(parts: Sequence[Part]) -> Iterator[str]:
    for ranks in sorted({part.ranks for part in parts}):
        present = {part.rank for part in parts if part.ranks == ranks}
        finished = {part.rank for part in parts if part.ranks == ranks and part.is_finished}
        for which, state in ((set(range(ranks)) - present, "missing"), (present - finished, "unfinished")):
            if which:
                subject = (
                    f"rank {min(which)} of {ranks} is"
                    if len(which) == 1
                    else f"ranks {listed(sorted(which), 'and')} of {ranks} are"
                )
                yield f"{subject} {state}"
