"""What `list` and `explain` print."""

from __future__ import annotations

from collections.abc import Iterator

from tilecast.common.diagnostics import counted
from tilecast.common.printing import json_array, table_lines
from tilecast.generator.config.operation import Instance, Operation
from tilecast.generator.sweep.expand import Expansion
from tilecast.generator.sweep.tally import Tally


def instances_as_json(expansion: Expansion) -> str:
    return json_array(
        {**operation.record(instance), "op": operation.name}
        for operation, rows in _rows(expansion)
        for instance in rows
    )


def instances_as_tables(expansion: Expansion) -> str:
    """One for each operation."""
    tables = []
    for operation, rows in _rows(expansion):
        columns = {name: [str(getattr(instance, name)) for instance in rows] for name in operation.columns}
        columns["fallback"] = ["yes" if instance.fallback else "no" for instance in rows]
        tables.append("\n".join(table_lines(columns)))
    return "\n\n".join(tables)


def _rows(expansion: Expansion) -> Iterator[tuple[Operation, list[Instance]]]:
    for operation, table in expansion.tables().items():
        yield operation, [instance for rows in table.values() for instance in rows]


def explanation(expansion: Expansion) -> str:
    lines = [line for tally in expansion.tallies for line in _explain_entry(tally)]
    fallbacks = sum(map(len, expansion.by_target().values())) - len(expansion.origins)
    dropped = sum(tally.dropped_count for tally in expansion.tallies)
    total = f"{counted(len(expansion.origins), 'instance')} and {counted(fallbacks, 'fallback')}"
    if tight := [instance for instance in expansion.origins if instance.may_spill]:
        lines.append(f"{len(tight):9,}  kept, but near the limit of registers: the compiler may spill some")
        lines.append(f"{'':9}  such as: {tight[0].name}")
    return "\n".join([*lines, f"{total}; {counted(dropped, 'combination')} dropped"])


def _explain_entry(tally: Tally) -> Iterator[str]:
    fates = {
        "dropped": tally.dropped_count,
        "merged with an earlier one": tally.duplicates,
        "filtered out": tally.filtered,
    }
    outcome = ", ".join([f"{tally.kept:,} kept", *(f"{n:,} {fate}" for fate, n in fates.items() if n)])
    yield f"{tally.entry.where}: {counted(tally.entry.combinations, 'combination')}: {outcome}"
    for rule, dropped in sorted(tally.dropped.items(), key=lambda pair: -pair[1].count):
        yield f"{dropped.count:9,}  {rule.value}"
        yield f"{'':9}  such as: {dropped.example.message}"
