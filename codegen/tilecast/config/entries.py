"""Reads config files into entries."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilecast.config import words
from tilecast.config.choices import Choices, implied
from tilecast.config.document import read_document
from tilecast.config.keys import KEYS, VERSION
from tilecast.config.kinds import read_scalar
from tilecast.config.nodes import List, Mapping, Node, describe
from tilecast.config.selection import Selection
from tilecast.diagnostics import Errors, InputError, Location, nearest_spelling
from tilecast.model.instance import Request

_TOP_KEYS = ("version", "instances", "$schema")
_EXAMPLE = "the smallest config is 'instances: [{dtype: fp16, block_tile: 128x128x64}]'"


class Entry(NamedTuple):
    where: Location
    axes: tuple[Choices, ...]  # one for each field of Request

    @property
    def combinations(self) -> int:
        return math.prod(axis.count for axis in self.axes)


def read_entries(paths: Sequence[str], selection: Selection, errors: Errors) -> list[Entry]:
    """The well-formed entries of all the files. What is wrong with the others goes to `errors`."""
    open_values = {field: implied(values) for field, values in selection.open_values().items()}
    entries: list[Entry] = []
    for path in dict.fromkeys(paths):
        with errors.collecting():
            for node in _entry_nodes(read_document(path, errors), errors):
                with errors.collecting():
                    entries += _read_entry(node, open_values, errors)
    return entries


def _entry_nodes(root: Node, errors: Errors) -> list[Node]:
    if not isinstance(root, Mapping):
        message = f"expected a mapping with the key 'instances', found {describe(root)}"
        raise InputError(message, root.where, hint=_EXAMPLE)
    top = dict(root.known(_TOP_KEYS, errors))
    if "instances" not in top and not _is_misspelt("instances", root, _TOP_KEYS):
        raise InputError("this file lacks the key 'instances'", root.where, hint=_EXAMPLE)
    if (
        "version" in top
        and (version := read_scalar(top["version"], words.read_number, "a number")) != VERSION
    ):
        message = f"this tilecast reads configs of version {VERSION}, not {version}"
        raise InputError(message, top["version"].where)
    entries = top.get("instances", List(root.where, []))
    if not isinstance(entries, List):
        message = f"expected a list of entries, found {describe(entries)}"
        raise InputError(message, entries.where, hint="start each entry with '- '")
    return entries.items


def _read_entry(node: Node, open_values: dict[str, Choices], errors: Errors) -> Iterator[Entry]:
    """Yields the entry unless it has errors."""
    if not isinstance(node, Mapping):
        message = f"expected an entry, with keys such as dtype and block_tile, found {describe(node)}"
        raise InputError(message, node.where)
    before = errors.count
    axes = dict(open_values)
    for name, value in node.known(list(KEYS), errors):
        axes[KEYS[name].field] = KEYS[name].kind.read(value, errors)
    for name, key in KEYS.items():
        if name not in node.pairs and not axes[key.field].count and not _is_misspelt(name, node, list(KEYS)):
            hint = f"add it, or pass --{key.field}" if key.field in Selection._fields else ""
            errors.add(InputError(f"this entry lacks the key '{name}'", node.where, hint=hint))
    if errors.count == before:
        yield Entry(node.where, tuple(axes[field] for field in Request._fields))


def _is_misspelt(key: str, node: Mapping, known: Sequence[str]) -> bool:
    """Whether an unknown key, which has its own error, stands for the missing `key`."""
    return any(nearest_spelling(name, known) == key for name in node.pairs if name not in known)
