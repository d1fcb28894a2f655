"""The two forms in which commands print their records."""

from __future__ import annotations

import json
from collections.abc import Container, Iterable, Mapping, Sequence


def json_array(records: Iterable[Mapping[str, object]]) -> str:
    """A record a line."""
    return "[\n" + ",\n".join(f"  {json.dumps(record)}" for record in records) + "\n]"


def table_lines(columns: Mapping[str, Sequence[str]], numbers: Container[str] = ()) -> list[str]:
    """`columns` has the cells under each title. Those of `numbers` are set to the right."""
    padded = []
    for title, cells in columns.items():
        width = max(map(len, (title, *cells)))
        justify = str.rjust if title in numbers else str.ljust
        padded.append([justify(cell, width) for cell in (title, *cells)])
    return ["  ".join(row).rstrip() for row in zip(*padded)]
