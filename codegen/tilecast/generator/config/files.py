"""Reads a run's config files, each in whichever format it has."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from tilecast.common.diagnostics import Errors, InputError
from tilecast.generator.config import entries
from tilecast.generator.config.document import Budget, read_document
from tilecast.generator.config.entry import Entry
from tilecast.generator.config.nodes import Mapping, Node
from tilecast.generator.config.operation import Axes, Operation
from tilecast.generator.config.selection import Selection


def read_files(
    paths: Sequence[str], operations: Sequence[Operation], selection: Selection, errors: Errors
) -> list[Entry]:
    """The entries of all the files, as far as they can be read. What is wrong with them goes to `errors`."""
    open_values = {operation: selection.open_values(operation) for operation in operations}
    found: list[Entry] = []
    budget, root = Budget(), None
    for path in dict.fromkeys(paths):
        with errors.collecting():
            root = read_document(path, budget, errors)
            found += _read_entries(root, open_values, errors)
        if budget.is_spent:
            break
    if root is not None and not found and not errors.count:
        errors.add(InputError("the config has no entries", root.where))
    return found


def _read_entries(root: Node, open_values: dict[Operation, Axes], errors: Errors) -> Iterable[Entry]:
    if isinstance(root, Mapping):
        for operation, values in open_values.items():
            if (sweeps := operation.read_ck_config(root, values, errors)) is not None:
                return [Entry.of(operation, where, axes, from_ck=True) for where, axes in sweeps]
    return entries.read_entries(root, open_values, errors)
