"""The order in which the Python packages may import each other."""

import ast
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[2] / "codegen/tilecast"

# Each list is in order. The binding and the generator know nothing of each other, and the tools use both.
BINDING = ["patterns", "gptq_overrides", "binding", "checkpoints", "nn"]
GENERATOR = [
    *("limits", "locations", "diagnostics", "files", "spreadsheet", "printing", "templating"),
    *("model", "pipelines", "config", "sweep", "output"),
]
TOOLS = ["shapes", "tuning", "compare", "report", "draw", "inspection", "commands", "cli", "__main__"]
MAY_IMPORT = {
    **{name: order[: i + 1] for order in (BINDING, GENERATOR) for i, name in enumerate(order)},
    **{name: BINDING + GENERATOR + TOOLS[: i + 1] for i, name in enumerate(TOOLS)},
    "__init__": ["binding"],
}


def imported(node):
    """The dotted names, less those that only a type checker imports."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "a relative import would hide its package"
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from imported(child)


def test_a_package_imports_only_those_before_it():
    users = {path: Path(path.relative_to(PACKAGE).parts[0]).stem for path in PACKAGE.rglob("*.py")}
    assert set(users.values()) == set(MAY_IMPORT)
    strays = [
        f"{path.relative_to(PACKAGE)} imports {name}"
        for path, user in users.items()
        for name in imported(ast.parse(path.read_text(encoding="utf-8")))
        if name.startswith("tilecast.") and name.split(".")[1] in MAY_IMPORT.keys() - MAY_IMPORT[user]
    ]
    assert strays == []
