"""Reads a config in tilecast's own format into entries."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tilecast.config import words
from tilecast.config.choices import Choices
from tilecast.config.entry import Entry
from tilecast.config.keys import KEYS, VERSION
from tilecast.config.kinds import read_scalar
from tilecast.config.nodes import List, Mapping, Node, describe
from tilecast.config.selection import Selection
from tilecast.diagnostics import Errors, InputError, nearest_spelling

_ENTRY_KEYS = tuple(KEYS)
_TOP_KEYS = ("version", "instances", "$schema")
_EXAMPLE = "the smallest config is 'instances: [{dtype: fp16, block_tile: 128x128x64}]'"


def read_entries(root: Node, open_values: dict[str, Choices], errors: Errors) -> Iterator[Entry]:
    """Yields the well-formed entries. What is wrong with the others goes to `errors`."""
    required = [name for name, key in KEYS.items() if not open_values[key.field].count]
    for node in _entry_nodes(root, errors):
        before = errors.count
        axes = {**open_values, **_read_entry(node, required, errors)}
        if errors.count == before:
            yield Entry.of(node.where, axes)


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


def _read_entry(node: Node, required: Sequence[str], errors: Errors) -> dict[str, Choices]:
    if not isinstance(node, Mapping):
        message = f"expected an entry, with keys such as dtype and block_tile, found {describe(node)}"
        errors.add(InputError(message, node.where))
        return {}
    axes = {
        KEYS[name].field: KEYS[name].kind.read(value, errors)
        for name, value in node.known(_ENTRY_KEYS, errors)
    }
    for name in required:
        if name not in node.pairs and not _is_misspelt(name, node, _ENTRY_KEYS):
            hint = f"add it, or pass --{name}" if name in Selection._fields else ""
            errors.add(InputError(f"this entry lacks the key '{name}'", node.where, hint=hint))
    return axes


def _is_misspelt(key: str, node: Mapping, known: Sequence[str]) -> bool:
    """Whether an unknown key, which has its own error, stands for the missing `key`."""
    return any(nearest_spelling(name, known) == key for name in node.pairs if name not in known)
