"""The order in which the Python packages may import each other, and that no imports form a circle."""

from __future__ import annotations

import ast
import graphlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import pytest

CODEGEN = Path(__file__).resolve().parents[2] / "codegen"
MODULES = {path.relative_to(CODEGEN).with_suffix("").parts: path for path in CODEGEN.rglob("*.py")}

# Each list is in order. A running program and the generator know nothing of each other; the tools use both.
RUNNING_PROGRAM = ["common", "binding", "__init__", "checkpoints", "flash_attn", "nn"]
GENERATOR = ["common", "generator"]
COMMAND_LINE = ["tools", "builder", "commands", "cli", "__main__"]
MAY_IMPORT = {
    **{name: order[: i + 1] for order in (RUNNING_PROGRAM, GENERATOR) for i, name in enumerate(order)},
    **{name: RUNNING_PROGRAM + GENERATOR + COMMAND_LINE[: i + 1] for i, name in enumerate(COMMAND_LINE)},
}
# The operations come last, so the code that they share can import nothing of any.
ORDER_WITHIN = {
    "generator": ["config", "sweep", "output", "ops"],
    "tools": ["shapes", "measure", "tuning", "compare", "report", "draw", "inspect"],
}

Module = tuple[str, ...]  # a package's own file ends in "__init__"


class Import(NamedTuple):
    user: Module
    used: Module

    def __str__(self) -> str:
        return f"{'.'.join(self.user)} imports {'.'.join(self.used)}"


def imported(node: ast.AST, *, is_for_types: bool = False) -> Iterator[tuple[str, bool]]:
    """Each dotted name, in functions too, and whether only a type checker imports it."""
    if isinstance(node, ast.Import):
        yield from ((alias.name, is_for_types) for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "a relative import would hide its package"
        yield from ((f"{node.module}.{alias.name}", is_for_types) for alias in node.names)
    is_for_types |= isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"
    for child in ast.iter_child_nodes(node):
        yield from imported(child, is_for_types=is_for_types)


def module_of(name: str) -> Module:
    """`name` is a module's, or that of something in one."""
    parts = tuple(name.split("."))
    candidates = (parts, (*parts, "__init__"), parts[:-1], (*parts[:-1], "__init__"))
    return next(candidate for candidate in candidates if candidate in MODULES)


def imports_of(user: Module, source: str) -> Iterator[Import]:
    """An annotation may name any module of its own folder."""
    for name, is_for_types in imported(ast.parse(source)):
        if name.split(".")[0] == "tilecast":
            used = module_of(name)
            if not is_for_types or used[:-1] != user[:-1]:
                yield Import(user, used)


def circle(imports: list[Import]) -> list[str]:
    """Among the modules and packages of any one folder, where a package counts as a whole. Empty if none."""
    graph: graphlib.TopologicalSorter[str] = graphlib.TopologicalSorter()
    for user, used in imports:
        depth = len(os.path.commonprefix([user, used])) + 1
        graph.add(".".join(user[:depth]), ".".join(used[:depth]))
    try:
        graph.prepare()
    except graphlib.CycleError as error:
        return list(error.args[1])
    return []


@pytest.fixture(scope="module")
def imports() -> list[Import]:
    return [each for user, path in MODULES.items() for each in imports_of(user, path.read_text("utf-8"))]


def test_a_layer_imports_only_those_before_it(imports: list[Import]) -> None:
    assert {module[1] for module in MODULES} == MAY_IMPORT.keys()
    assert [str(each) for each in imports if each.used[1] not in MAY_IMPORT[each.user[1]]] == []


@pytest.mark.parametrize("layer", ORDER_WITHIN)
def test_a_layers_package_imports_only_those_before_it(imports: list[Import], layer: str) -> None:
    order = ORDER_WITHIN[layer]
    assert {module[2] for module in MODULES if module[1] == layer and len(module) > 3} >= set(order)
    later = {(layer, name): [(layer, other) for other in order[i + 1 :]] for i, name in enumerate(order)}
    assert [str(each) for each in imports if each.used[1:3] in later.get(each.user[1:3], [])] == []


def test_no_imports_form_a_circle(imports: list[Import]) -> None:
    assert circle(imports) == []


@pytest.mark.parametrize(
    ("user", "source"),
    [
        ("tilecast.binding.operators", "def late(): import tilecast.binding.library"),
        ("tilecast.binding.handle", "from tilecast import Error"),
        ("tilecast.tools.measure.launch", "if TYPE_CHECKING: from tilecast.tools.tuning import cover"),
    ],
)
def test_a_new_circle_is_found(imports: list[Import], user: str, source: str) -> None:
    assert circle([*imports, *imports_of(module_of(user), source)])
