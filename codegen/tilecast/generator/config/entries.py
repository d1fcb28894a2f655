"""Reads a config in tilecast's own format into entries."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from tilecast.common.diagnostics import Errors, InputError, listed, nearest_spelling
from tilecast.generator.config import words
from tilecast.generator.config.choices import NOTHING, Implied, Joined
from tilecast.generator.config.entry import Entry
from tilecast.generator.config.kinds import read_scalar
from tilecast.generator.config.nodes import List, Mapping, Node, Scalar, describe
from tilecast.generator.config.operation import Axes, Operation, default_operation

VERSION = 1
OP = "op"

_TOP_KEYS = ("version", "instances", "$schema")
_VERSION_NUMBER = re.compile(r"[0-9]{1,9}(\.[0-9]{1,9})?")


def read_entries(root: Node, open_values: dict[Operation, Axes], errors: Errors) -> Iterator[Entry]:
    """Yields the entries, as far as they can be read. What is wrong with them goes to `errors`."""
    default, names = default_operation(open_values), words.Vocabulary("operation", open_values)
    for node in _entry_nodes(root, f"the smallest config is 'instances: [{default.example}]'", errors):
        if not isinstance(node, Mapping):
            usual = listed((name for name, key in default.keys.items() if key.is_required), "and")
            message = f"expected an entry, with keys such as {usual}, found {describe(node)}"
            errors.add(InputError(message, node.where))
        elif operation := _read_operation(node, names, default, errors):
            yield _read_entry(node, operation, open_values[operation], errors)


def _read_operation(
    entry: Mapping, names: words.Vocabulary[Operation], default: Operation, errors: Errors
) -> Operation | None:
    """None after an error. The entry's other keys then have no known meaning, and are not judged."""
    if OP not in entry.pairs:
        return default
    try:
        return read_scalar(entry.pairs[OP][1], names.read, "the name of one operation")
    except InputError as error:
        choices = listed(f"'{OP}: {name}'" for name in names.names)
        hint = error.hint or f"write {choices}; an entry without this key is a {default}"
        errors.add(InputError(error.message, error.where, hint=hint))
        return None


def _entry_nodes(root: Node, example: str, errors: Errors) -> list[Node]:
    if not isinstance(root, Mapping):
        message = f"expected a mapping with the key 'instances', found {describe(root)}"
        raise InputError(message, root.where, hint=example)
    top = dict(root.known(_TOP_KEYS, errors))
    if "instances" not in top and "instances" not in _misspelt(root, _TOP_KEYS):
        raise InputError("this file lacks the key 'instances'", root.where, hint=example)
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


def _read_entry(node: Mapping, operation: Operation, open_values: Axes, errors: Errors) -> Entry:
    keys, axes = operation.keys, dict(open_values)
    known = (*keys, OP)
    unread: dict[str, Node | None] = {}  # by key
    start = errors.count
    for name, value in node.known(known, errors):
        if key := keys.get(name):
            before = errors.count
            axes[key.field] = key.kind.read(value, errors)
            if errors.count > before:
                unread[name] = value
    misspelt = _misspelt(node, known) if errors.count > start else {}
    for name, value in misspelt.items():
        if key := keys.get(name):
            unreported = Errors()  # the key is only a guess, so its value is not at fault
            axes[key.field] = key.kind.read(value, unreported)
            if unreported.count:
                unread[name] = value
    for name, key in keys.items():
        if not open_values[key.field].count and name not in node.pairs and name not in misspelt:
            hint = f"add it, or pass --{key.field}" if key.option else ""
            errors.add(InputError(f"this entry lacks the key '{name}'", node.where, hint=hint))
            unread[name] = None
    if not unread:
        return Entry.of(operation, node.where, axes)
    for name, written in unread.items():
        field = keys[name].field
        # What is left of a mapping may count as nothing and still have a huge factor.
        read = axes[field] if axes[field].count else NOTHING
        axes[field] = Joined([read, Implied(keys[name].kind.guesses(written))])
    guessed = frozenset(keys[name].field for name in unread)
    return Entry.of(operation, node.where, axes)._replace(unread=guessed)


def _misspelt(node: Mapping, known: Sequence[str]) -> dict[str, Node]:
    """The missing keys that unknown ones, which have their own errors, stand for; with their values."""
    return {
        meant: value
        for name, (_, value) in node.pairs.items()
        if name not in known
        and (meant := nearest_spelling(name.partition(":")[0], known))
        and meant not in node.pairs
    }
