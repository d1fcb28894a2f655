"""What users' scripts rely on: Python's signatures, flags, CMake's keywords and instances' names."""

from __future__ import annotations

import argparse
import ast
import contextlib
import io
import json
import re
from collections.abc import Iterator
from pathlib import Path

import tilecast.cli

ROOT = Path(__file__).resolve().parents[2]
Facts = Iterator[tuple[str, str]]

# Each module's public names; None: those of its __all__. Their source is read, as some import PyTorch.
_PUBLIC = {
    "tilecast": ("BuildError", "Error", "build", "load"),
    "tilecast.binding.library": ("Library",),
    "tilecast.binding.preshuffled": ("Preshuffled",),
    "tilecast.checkpoints": None,
    "tilecast.flash_attn": None,
    "tilecast.nn": None,
}
_CMAKE_FILES = ("add_kernel", "add_library", "install_library")
# What a name stands for. A key that is added later must leave these instances as they are.
_PARAMETERS = {
    "gemm": "target dtype layout pipeline block_tile warps warp_tile stages cluster scheduler epilogue "
    "scales",
    "attention": "target dtype head_size value_size block_tile warps warp_tile",
}


def python() -> Facts:
    for module, names in _PUBLIC.items():
        for name in names or ast.literal_eval(_definition(module, "__all__")[1].value):
            yield from _describe(f"python {module}.{name}", *_definition(module, name))


def _definition(module: str, name: str) -> tuple[str, ast.stmt]:
    """Follows tilecast's own imports, and gives the module where they end too."""
    path = ROOT.joinpath("codegen", *module.split("."))
    source = path / "__init__.py" if path.is_dir() else path.with_suffix(".py")
    for node in ast.parse(source.read_text()).body:
        imports = isinstance(node, ast.ImportFrom) and node.module.split(".")[0] == "tilecast"
        if imports and name in (alias.name for alias in node.names):
            return _definition(node.module, name)
        defined = ast.unparse(node.targets[0]) if isinstance(node, ast.Assign) else getattr(node, "name", "")
        if name == defined:
            return module, node
    raise LookupError(f"{module} no longer has {name}")


def _flatten(module: str, node: ast.ClassDef) -> tuple[list[str], dict[str, ast.FunctionDef]]:
    """Its bases from outside tilecast, and its methods. Users cannot tell which of our classes has one."""
    bases, methods = [], {}
    for base in map(ast.unparse, node.bases):
        try:
            outer, inherited = _flatten(*_definition(module, base))
        except LookupError:
            outer, inherited = [base], {}
        bases += outer
        methods = inherited | methods
    return bases, methods | {part.name: part for part in node.body if isinstance(part, ast.FunctionDef)}


def _describe(key: str, module: str, node: ast.stmt) -> Facts:
    if isinstance(node, ast.FunctionDef):
        yield from _signature(key, node)
        return
    bases, methods = _flatten(module, node)
    yield key, f"class({', '.join(bases)})"
    fields = [field.target.id for field in node.body if isinstance(field, ast.AnnAssign)]
    if "NamedTuple" in bases:  # callers unpack it, so it cannot grow
        yield f"{key} fields", " ".join(fields)
    elif any("dataclass" in ast.unparse(decorator) for decorator in node.decorator_list):
        yield from ((f"{key}.{field}", f"field {index}") for index, field in enumerate(fields))
    for name, method in methods.items():
        if name == "__init__" or not name.startswith("_"):
            yield from _signature(f"{key}.{name}", method)


def _signature(key: str, function: ast.FunctionDef) -> Facts:
    given = function.args
    positional = given.posonlyargs + given.args
    defaults = [None] * (len(positional) - len(given.defaults)) + given.defaults + given.kw_defaults
    parameters = list(zip(positional + given.kwonlyargs, defaults))
    kinds = {ast.unparse(decorator) for decorator in function.decorator_list}
    kind = min(kinds & {"classmethod", "property", "staticmethod"}, default="function")
    needed = [p.arg + ("" if p in positional else "=") for p, default in parameters if default is None]
    yield key, f"{kind}({', '.join(needed)})"
    for index, (parameter, default) in enumerate(parameters):
        if default is not None:
            place = f"position {index}" if index < len(positional) else "keyword"
            yield f"{key}({parameter.arg})", f"{place}, default {ast.unparse(default)}"


def command_line() -> Facts:
    def commands(asked: str | None) -> dict[str, argparse.ArgumentParser]:
        return tilecast.cli._parser(asked)._subparsers._group_actions[0].choices

    for command in commands(None):
        actions = [action for action in commands(command)[command]._actions if action.dest != "help"]
        # Before Python 3.12, argparse calls a list that may be empty required.
        required = [action for action in actions if action.required and action.nargs != "*"]
        needed = [(a.option_strings or [f"<{a.nargs or 1}>"])[-1] for a in required]
        yield f"command {command}", " ".join(["needs", *(needed or ["nothing"])])
        for action in actions:
            for flag in action.option_strings:
                yield f"command {command} {flag}", "switch" if action.nargs == 0 else f"<{action.nargs or 1}>"


def cmake() -> Facts:
    for name in _CMAKE_FILES:
        call = rf'function\(tilecast_{name} .*?cmake_parse_arguments\(.*?"(.*?)"\s+"(.*?)"\s+"(.*?)"\)'
        lists = re.search(call, (ROOT / "cmake" / f"{name}.cmake").read_text(), re.DOTALL).groups()
        for keywords, kind in zip(lists, ("switch", "<1>", "<+>")):
            yield from ((f"cmake tilecast_{name} {word}", kind) for word in keywords.split(";") if word)


def instances(config: Path) -> Facts:
    with contextlib.redirect_stdout(io.StringIO()) as listing:
        if tilecast.cli.main(["list", str(config), "--json"]) != 0:
            raise ValueError(f"{config} is no longer read")
    for row in json.loads(listing.getvalue()):
        # A fallback's name promises no tile.
        keys = _PARAMETERS[row["op"]].split()
        meaning = "fallback" if row["fallback"] else " ".join(str(row[key]) for key in keys)
        yield f"instance {row['name']}", meaning
