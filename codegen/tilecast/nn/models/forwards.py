"""What a module's `forward` and other methods do, as far as their source tells."""

from __future__ import annotations

import ast
import functools
import inspect
import re
import textwrap
from typing import Any

_CHANGES_A_WEIGHT = re.compile(r"\w\.([\w.]+)\.weight(?:\.data)?\.(?:add|sub|mul|div|clamp)_\(")
_INITIALISES = re.compile("init|reset_parameters")


@functools.cache
def source_of(code: Any) -> str:
    """Of a function or a Python module. It is empty if there is none, which rules the module out."""
    try:
        return inspect.getsource(code)
    except (OSError, TypeError):
        return ""


def _nodes(forward: Any) -> list[ast.AST]:
    try:
        return list(ast.walk(ast.parse(textwrap.dedent(source_of(forward)))))
    except IndentationError:  # a string in it starts to the left of the function
        return []


def first_argument(forward: Any) -> str:
    return [*inspect.signature(forward).parameters, ""][1]


@functools.cache
def applied_to_input(forward: Any) -> set[str]:
    """The children that it calls with its first argument, before it gives that name another value."""
    nodes, argument = _nodes(forward), first_argument(forward)
    names = [node for node in nodes if isinstance(node, ast.Name) and node.id == argument]
    changes = [name.lineno for name in names if isinstance(name.ctx, ast.Store)]
    return {
        ast.unparse(node.func).removeprefix("self.")
        for node in nodes
        if isinstance(node, ast.Call)
        and list(map(ast.unparse, node.args)) == [argument]
        and all(node.lineno <= line for line in changes)
    }


@functools.cache
def attention_keywords(forward: Any) -> set[str] | None:
    """Those that it passes to transformers' attention interface, or None if it does not use that."""
    calls = [node for node in _nodes(forward) if isinstance(node, ast.Call)]
    ours = [call for call in calls if ast.unparse(call.func) == "attention_interface"]
    if not ours or not any(ast.unparse(call.func).startswith("ALL_ATTENTION_FUNCTIONS.") for call in calls):
        return None
    return {keyword.arg for call in ours for keyword in call.keywords if keyword.arg}


@functools.cache
def changed_in_place(kind: type) -> set[str]:
    """How the names end of the layers whose weights it changes as it runs, as RWKV rescales some."""
    return {
        ending
        for name, method in inspect.getmembers(kind, inspect.isfunction)
        if "weight" in inspect.unwrap(method).__code__.co_names and not _INITIALISES.search(name)
        for ending in _CHANGES_A_WEIGHT.findall(source_of(method))
    }
