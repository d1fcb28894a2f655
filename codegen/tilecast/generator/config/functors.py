"""The key `functor`: a struct's name, and the header that defines it."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Sequence

from tilecast.common import limits
from tilecast.common.diagnostics import Errors, InputError, quoted
from tilecast.generator.config.choices import NOTHING, Choice, Choices, Written
from tilecast.generator.config.entry import Entry
from tilecast.generator.config.folding import folded
from tilecast.generator.config.kinds import Kind, Schema, object_schema, read_scalar, require
from tilecast.generator.config.nodes import Mapping, Node, Scalar, describe
from tilecast.generator.functor import Functor

_NONE = "none"
_FIELDS = ("name", "header")
_IDENTIFIER = "[A-Za-z][A-Za-z0-9_]*"
_QUALIFIED = re.compile(f"{_IDENTIFIER}(::{_IDENTIFIER})*")


class Functors(Kind):
    """{name, header}, or none."""

    def _read_one(self, node: Node, errors: Errors) -> Choices:
        if isinstance(node, Scalar) and folded(node.text) == _NONE:
            return Written(None, node.where)
        if not isinstance(node, Mapping):
            message = f"expected a functor's name and header, or {_NONE}, found {describe(node)}"
            raise InputError(message, node.where, hint='write {name: "my::Clamp", header: clamp.hpp}')
        before = errors.count
        fields = dict(node.known(_FIELDS, errors))
        if errors.count == before:  # else the unknown key is probably the missing one, misspelt
            require(node, _FIELDS, "a functor")
        if "name" in fields:
            with errors.collecting():
                name = read_scalar(fields["name"], _read_name, "a struct's name")
        if "header" in fields:
            folder = os.path.dirname(fields["header"].where.source.path)
            header = read_scalar(fields["header"], lambda text: _find_header(folder, text), "a path")
        return NOTHING if errors.count > before else Written(Functor(name, header), node.where)

    def _forms(self) -> list[Schema]:
        name = {
            "type": "string",
            "pattern": f"^{_QUALIFIED.pattern}$",
            "maxLength": limits.FUNCTOR_NAME_LENGTH,
        }
        header = {"type": "string", "minLength": 1}
        return [{"const": _NONE}, object_schema({"name": name, "header": header}, _FIELDS)]


def clash_errors(entries: Sequence[Entry]) -> Iterator[InputError]:
    """A name has one header, and no two names give their instances the same suffix."""
    firsts: dict[str, Choice] = {}
    for entry in entries:
        for pick in entry.axis("functor") if "functor" in entry.operation.fields else ():
            if (functor := pick.value) is None:
                continue
            first = firsts.setdefault(functor.tag, pick)
            note = f"the other is at {first.where}"
            if first.value.name != functor.name:
                message = f"functors {first.value} and {functor} would both name instances {functor.tag}"
                yield InputError(message, pick.where, notes=[note], hint="rename one of them")
            elif first.value.header != functor.header:
                message = f"functor {functor} has two headers, {first.value.header} and {functor.header}"
                yield InputError(message, pick.where, notes=[note], hint="name the same file in both")


def located(folder: str, path: str) -> str:
    """A link to a file stays one, since a compiler looks for that file's includes beside the link."""
    parent, name = os.path.split(os.path.join(folder, path))
    return os.path.join(os.path.realpath(parent), name)


def _read_name(text: str) -> str:
    if len(text) > limits.FUNCTOR_NAME_LENGTH:
        raise InputError(f"{quoted(text)} is longer than {limits.FUNCTOR_NAME_LENGTH} characters")
    if not _QUALIFIED.fullmatch(text):
        hint = "give it a plain name in the header, with `using`, and write that here" if "<" in text else ""
        raise InputError(f"expected a struct's name, such as my::Clamp, found {quoted(text)}", hint=hint)
    return text


def _find_header(folder: str, text: str) -> str:
    if not text.isprintable() or not os.path.isfile(path := located(folder, text)):
        message = f"there is no file {os.path.join(folder, text)}"
        raise InputError(message, hint="a header's path starts from the config file's folder")
    return path
