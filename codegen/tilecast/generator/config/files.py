"""Reads a run's config files, each in whichever format it has."""

from __future__ import annotations

from collections.abc import Sequence

from tilecast.common.diagnostics import Errors, InputError
from tilecast.generator.config import ck, entries
from tilecast.generator.config.choices import Choices, Implied
from tilecast.generator.config.document import Budget, read_document
from tilecast.generator.config.entry import Entry
from tilecast.generator.config.nodes import Mapping
from tilecast.generator.config.selection import Selection


def read_files(paths: Sequence[str], selection: Selection, errors: Errors) -> list[Entry]:
    """The entries of all the files, as far as they can be read. What is wrong with them goes to `errors`."""
    open_values: dict[str, Choices] = {
        field: Implied(values) for field, values in selection.open_values().items()
    }
    found: list[Entry] = []
    budget, root = Budget(), None
    for path in dict.fromkeys(paths):
        with errors.collecting():
            root = read_document(path, budget, errors)
            if isinstance(root, Mapping) and ck.is_ck_config(root):
                found += ck.read_entries(root, open_values, errors)
            else:
                found += entries.read_entries(root, open_values, errors)
        if budget.is_spent:
            break
    if root is not None and not found and not errors.count:
        errors.add(InputError("the config has no entries", root.where))
    return found
