"""Reads a YAML or JSON file into nodes, within the limits on size, nesting and aliases."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

import yaml

from tilecast.common import limits
from tilecast.common.diagnostics import LINE_BREAK, Errors, InputError, Location, Source, quoted
from tilecast.common.files import reporting
from tilecast.generator.config.nodes import List, Mapping, Node, Scalar, describe

_LOADER = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
_NULLS = {"~", "null", "Null", "NULL"}
_ENDS = {yaml.SequenceEndEvent, yaml.MappingEndEvent}
_PLAIN_TAGS = (None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "seq", "map")))
_MERGE_KEY = "<<"
_SHORTEN = "use lists and ranges, or make several libraries"
_SYNTAX_HINTS = (
    (r"^[ -]*\t", "indent with spaces, not tabs"),
    (r"^```", "remove the lines of backticks, which belong to Markdown"),
    (r"(?:^| )/[/*]", "a comment starts with '#'"),
)


class Budget:
    """What a run's files have taken so far. They share the limits, so many files cost no more than one."""

    def __init__(self) -> None:
        self.bytes = 0
        self.nodes = 0

    @property
    def is_spent(self) -> bool:
        return self.bytes > limits.FILE_BYTES or self.nodes > limits.NODES


def read_document(path: str, budget: Budget, errors: Errors) -> Node:
    """Raises an error that ends the reading; adds to `errors` those that do not."""
    source = Source(path, _read_text(path, budget))
    if control := yaml.reader.Reader.NON_PRINTABLE.search(source.text):
        *before, line = LINE_BREAK.split(source.text[: control.start()])
        message = f"character U+{ord(control.group()):04X} cannot appear in YAML or JSON"
        raise InputError(message, Location(source, len(before), len(line)), hint="is this a text file?")
    try:
        return _Composer(source, budget, errors).document()
    except yaml.MarkedYAMLError as error:
        raise _syntax_error(source, error) from None
    except (ValueError, OverflowError):  # how PyYAML meets an escape that names no character
        raise InputError(f"{path} has a backslash or percent escape that names no character") from None


def _read_text(path: str, budget: Budget) -> str:
    with reporting("read", path), open(path, "rb") as file:
        data = file.read(limits.FILE_BYTES + 1)
    budget.bytes += len(data)
    if budget.bytes > limits.FILE_BYTES:
        subject = path if len(data) > limits.FILE_BYTES else f"{path}, with the files before it,"
        message = f"{subject} is larger than the limit of {limits.FILE_BYTES:,} bytes"
        raise InputError(message, hint=_SHORTEN)
    # Every legal key and value is ASCII, so a replaced byte is either in a comment or reported where it is.
    text = data.decode(json.detect_encoding(data), errors="replace").replace("\N{NO-BREAK SPACE}", " ")
    # JSON may be indented with tabs, which YAML forbids.
    return text.replace("\t", " ") if text.lstrip().startswith("{") else text


def _syntax_error(source: Source, error: yaml.MarkedYAMLError) -> InputError:
    mark, context = error.problem_mark, error.context_mark
    where = Location(source, mark.line, mark.column) if mark else Location(source, 0, 0)
    notes = [f"{error.context} that starts on line {context.line + 1}"] if error.context and context else []
    lines_so_far = "\n".join(source.lines[: where.line + 1])
    hint = next((hint for sign, hint in _SYNTAX_HINTS if re.search(sign, lines_so_far, re.MULTILINE)), "")
    return InputError(f"not valid YAML or JSON: {error.problem}", where, notes=notes, hint=hint)


def _refusal(tag: str, depth: int, where: Location) -> InputError:
    if tag not in _PLAIN_TAGS:
        return InputError(f"the YAML tag {quoted(tag)} has no meaning in a config", where)
    if depth > limits.NESTING:
        return InputError(f"nested deeper than the limit of {limits.NESTING} levels", where)
    return _too_many_nodes(where)


def _too_many_nodes(where: Location) -> InputError:
    message = f"more than the limit of {limits.NODES:,} keys and values, with aliases expanded"
    return InputError(message, where, hint=_SHORTEN)


class _Composer:
    """Builds nodes from the parser's events. PyYAML's own composer has no limits and hides duplicate keys."""

    def __init__(self, source: Source, budget: Budget, errors: Errors) -> None:
        self._source = source
        self._errors = errors
        self._events: Iterator[Any] = iter(_LOADER(source.text).get_event, None)
        self._anchors: dict[str, tuple[Node, int]] = {}  # with the count of nodes that an alias adds
        self._budget = budget

    def document(self) -> Node:
        roots = (self._node(event, depth=0) for event in self._events if isinstance(event, yaml.NodeEvent))
        documents = (root for root in roots if not isinstance(root, Scalar) or root.text)
        first = next(documents, Scalar(Location(self._source, 0, 0), ""))
        if second := next(documents, None):
            hint = "join the two lists of instances, or pass two files"
            raise InputError("a second YAML document starts here", second.where, hint=hint)
        return first

    def _node(self, event: Any, depth: int) -> Node:
        kind, budget = type(event), self._budget
        if kind is yaml.AliasEvent:
            return self._alias(str(event.anchor), self._span(event, event))
        before = budget.nodes
        budget.nodes += 1
        if event.tag not in _PLAIN_TAGS or depth > limits.NESTING or before >= limits.NODES:
            raise _refusal(event.tag, depth, self._span(event, event))
        node: Node
        if kind is yaml.ScalarEvent:
            text = event.value
            node = Scalar(self._span(event, event), "" if text in _NULLS else text.strip())
            if len(text) > limits.TEXT_LENGTH:
                message = f"this text is longer than the limit of {limits.TEXT_LENGTH:,} characters"
                raise InputError(message, node.where)
        else:
            node = self._collection(event, depth)
        if event.anchor:
            self._anchors[event.anchor] = node, budget.nodes - before
        return node

    def _collection(self, start: Any, depth: int) -> Node:
        children = []
        for event in self._events:
            if type(event) in _ENDS:
                break
            children.append(self._node(event, depth + 1))
        where = self._span(start, event)
        return (
            List(where, children)
            if type(start) is yaml.SequenceStartEvent
            else self._mapping(where, children)
        )

    def _mapping(self, where: Location, children: list[Node]) -> Mapping:
        pairs: dict[str, tuple[Scalar, Node]] = {}
        for key, value in zip(children[::2], children[1::2]):
            if not isinstance(key, Scalar):
                raise InputError(f"expected a key, found {describe(key)}", key.where)
            if key.text in pairs:
                note = f"it is first given on line {pairs[key.text][0].where.line + 1}"
                hint = "keep one; several values go in a list, and a new entry starts with '- '"
                self._errors.add(
                    InputError(f"duplicate key {quoted(key.text)}", key.where, notes=[note], hint=hint)
                )
            else:
                pairs[key.text] = key, value
        if _MERGE_KEY in pairs:
            merge_key, merged = pairs.pop(_MERGE_KEY)
            for base in merged.items if isinstance(merged, List) else [merged]:
                if not isinstance(base, Mapping):
                    raise InputError(f"'<<' merges a mapping, not {describe(base)}", merge_key.where)
                for name, pair in base.pairs.items():
                    pairs.setdefault(name, pair)
        return Mapping(where, pairs)

    def _alias(self, anchor: str, where: Location) -> Node:
        if anchor not in self._anchors:
            raise InputError(f"alias {quoted(anchor)} names no anchor that ends before it", where)
        node, size = self._anchors[anchor]
        self._budget.nodes += size
        if self._budget.nodes > limits.NODES:
            raise _too_many_nodes(where)
        return node

    def _span(self, first: Any, last: Any) -> Location:
        start, end = first.start_mark, last.end_mark
        line, column = start.line, start.column
        width = (end.column - column or 1) if end.line == line else None
        return tuple.__new__(Location, (self._source, line, column, width))  # twice as fast as Location()
