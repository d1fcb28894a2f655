"""A config file as a tree. Scalars stay text: the key that holds one decides what it means."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Union

from tilecast.common.diagnostics import Errors, InputError, Location, quoted, spelling_hint


@dataclass
class Scalar:
    __slots__ = ("text", "where")
    where: Location
    text: str  # empty for null


@dataclass
class List:
    __slots__ = ("items", "where")
    where: Location
    items: list[Node]


@dataclass
class Mapping:
    __slots__ = ("pairs", "where")
    where: Location
    pairs: dict[str, tuple[Scalar, Node]]

    def known(self, keys: Sequence[str], errors: Errors) -> Iterator[tuple[str, Node]]:
        """The pairs whose key is among `keys`. Every other is an error."""
        for name, (key, value) in self.pairs.items():
            if name in keys:
                yield name, value
            elif (parts := name.partition(":"))[0] in keys:
                hint = f"write {quoted(f'{parts[0]}: {parts[2]}')}"
                errors.add(InputError(f"{quoted(name)} lacks a space after the colon", key.where, hint=hint))
            else:
                errors.add(
                    InputError(f"unknown key {quoted(name)}", key.where, hint=spelling_hint(name, keys))
                )


Node = Union[Scalar, List, Mapping]


def describe(node: Node) -> str:
    if isinstance(node, Scalar):
        return quoted(node.text) if node.text else "nothing"
    if isinstance(node, List):
        return "a list" if node.items else "an empty list"
    return "a mapping"
