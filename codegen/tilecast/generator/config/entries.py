"""Reads a config in tilecast's own format into entries."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tilecast.common.diagnostics import Errors, InputError, nearest_spelling
from tilecast.generator.config import words
from tilecast.generator.config.choices import NOTHING, Choices, Implied, Joined
from tilecast.generator.config.entry import Entry
from tilecast.generator.config.guesses import guesses
from tilecast.generator.config.keys import KEYS, VERSION
from tilecast.generator.config.kinds import read_scalar
from tilecast.generator.config.nodes import List, Mapping, Node, Scalar, describe
from tilecast.generator.config.selection import Selection

_ENTRY_KEYS = tuple(KEYS)
_TOP_KEYS = ("version", "instances", "$schema")
_VERSION_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?")
_EXAMPLE = "the smallest config is 'instances: [{dtype: fp16, block_tile: 128x128x64}]'"


def read_entries(root: Node, open_values: dict[str, Choices], errors: Errors) -> Iterator[Entry]:
    """Yields the entries, as far as they can be read. What is wrong with them goes to `errors`."""
    required = [name for name, key in KEYS.items() if not open_values[key.field].count]
    for node in _entry_nodes(root, errors):
        if isinstance(node, Mapping):
            yield _read_entry(node, open_values, required, errors)
        else:
            message = f"expected an entry, with keys such as dtype and block_tile, found {describe(node)}"
            errors.add(InputError(message, node.where))


def _entry_nodes(root: Node, errors: Errors) -> list[Node]:
    if not isinstance(root, Mapping):
        message = f"expected a mapping with the key 'instances', found {describe(root)}"
        raise InputError(message, root.where, hint=_EXAMPLE)
    top = dict(root.known(_TOP_KEYS, errors))
    if "instances" not in top and "instances" not in _misspelt(root, _TOP_KEYS):
        raise InputError("this file lacks the key 'instances'", root.where, hint=_EXAMPLE)
    if "version" in top:
        _check_version(top["version"], errors)
    entries = top.get("instances", List(root.where, []))
    if not isinstance(entries, List):
        message = f"expected a list of entries, found {describe(entries)}"
        raise InputError(message, entries.where, hint="start each entry with '- '")
    return entries.items


def _check_version(node: Node, errors: Errors) -> None:
    """A newer version ends the reading, as the rest of its file may mean something else."""
    if isinstance(node, Scalar) and _VERSION_NUMBER.fullmatch(node.text) and float(node.text) > VERSION:
        raise InputError(f"this tilecast reads configs of version {VERSION}, not {node.text}", node.where)
    try:
        read_scalar(node, words.read_number, "a number")
    except InputError:
        message = f"expected a version number, found {describe(node)}"
        errors.add(InputError(message, node.where, hint=f"write 'version: {VERSION}'"))


def _read_entry(
    node: Mapping, open_values: dict[str, Choices], required: Sequence[str], errors: Errors
) -> Entry:
    axes = dict(open_values)
    unread: dict[str, Node | None] = {}
    start = errors.count
    for name, value in node.known(_ENTRY_KEYS, errors):
        key, before = KEYS[name], errors.count
        axes[key.field] = key.kind.read(value, errors)
        if errors.count > before:
            unread[key.field] = value
    misspelt = _misspelt(node, _ENTRY_KEYS) if errors.count > start else {}
    for name, value in misspelt.items():
        key, unreported = KEYS[name], Errors()  # the key is only a guess, so its value is not at fault
        axes[key.field] = key.kind.read(value, unreported)
        if unreported.count:
            unread[key.field] = value
    for name in required:
        if name not in node.pairs and name not in misspelt:
            hint = f"add it, or pass --{name}" if name in Selection._fields else ""
            errors.add(InputError(f"this entry lacks the key '{name}'", node.where, hint=hint))
            unread[KEYS[name].field] = None
    if not unread:
        return Entry.of(node.where, axes)
    for field, written in unread.items():
        # What is left of a mapping may count as nothing and still have a huge factor.
        read = axes[field] if axes[field].count else NOTHING
        axes[field] = Joined([read, Implied(guesses(field, written))])
    return Entry.of(node.where, axes)._replace(unread=frozenset(unread))


def _misspelt(node: Mapping, known: Sequence[str]) -> dict[str, Node]:
    """The missing keys that unknown ones, which have their own errors, stand for; with their values."""
    return {
        meant: value
        for name, (_, value) in node.pairs.items()
        if name not in known
        and (meant := nearest_spelling(name.partition(":")[0], known))
        and meant not in node.pairs
    }
