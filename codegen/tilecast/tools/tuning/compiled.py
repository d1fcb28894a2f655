"""A tuning table as it is compiled into a library."""

from __future__ import annotations

from typing import NamedTuple

from tilecast.common.diagnostics import InputWarning, Location, Source, counted
from tilecast.generator.sweep.expand import Expansion
from tilecast.tools.tuning.files import read_text
from tilecast.tools.tuning.table_text import COLUMNS, parse_table

_HEADINGS = 2
_MOST_NAMED_INSTANCES = 10


class CompiledTuning(NamedTuple):
    lines: list[str]  # empty where the file has nothing for this library, so that each row keeps its line
    warnings: list[InputWarning]


def compiled_tuning(path: str, expansion: Expansion) -> CompiledTuning:
    """Raises InputError for a damaged table. What is kept has no character that a C++ string must escape."""
    text = read_text(path)
    skipped = parse_table(text, path).warnings
    source = Source(path, text)
    source.lines = text.split("\n")
    targets = {target.name for target in expansion.by_target()}
    built = {instance.name for instances in expansion.by_target().values() for instance in instances}

    lines = [" ".join(line.split()) for line in source.lines]
    lines = ["" if line.startswith("#") else line for line in lines]
    missing: dict[str, int] = {}
    rows = [number for number, line in enumerate(lines) if line][_HEADINGS:]
    for number in rows:
        row = dict(zip(COLUMNS, map(str.strip, lines[number].split(","))))
        if row["target"] not in targets:
            lines[number] = ""
        elif row["instance"] not in built:
            missing.setdefault(row["instance"], number)

    warnings = [
        InputWarning(f"{name} is not built, so its rows are passed over", Location(source, number, 0, None))
        for name, number in list(missing.items())[:_MOST_NAMED_INSTANCES]
    ]
    if unnamed := len(missing) - len(warnings):
        warnings.append(
            InputWarning(f"{path} names {counted(unnamed, 'more instance')} that the library lacks")
        )
    if not any(lines[number] for number in rows):
        warnings.append(InputWarning(f"{path} has no row for {', '.join(sorted(targets))}"))
    while not lines[-1]:
        lines.pop()
    return CompiledTuning(lines, skipped + warnings)
