"""Writes a config in tilecast's format, as a person would."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence

from tilecast.common.diagnostics import printable
from tilecast.generator.config.entries import OP, VERSION
from tilecast.generator.config.operation import Operation
from tilecast.generator.functor import Functor


def config_text(comments: Iterable[str], entries: Iterable[str]) -> str:
    """`entries` come from entry_text."""
    heading = "".join(f"# {printable(comment)}\n" for comment in comments)
    return f"{heading}version: {VERSION}\ninstances:\n" + "\n".join(entries)


def entry_text(operation: Operation, values: Mapping[str, object], comment: str = "") -> str:
    """`values` has the text for the operation's fields. One that is missing or None takes its default."""
    lines = [] if operation.is_default else [f"{OP}: {operation}"]
    for name, key in operation.keys.items():
        if value := values.get(key.field):
            lines.append(f"{name}: {_value_text(value)}")
    heading = f"  # {printable(comment)}\n" if comment else ""
    return heading + "  - " + "\n    ".join(lines) + "\n"


def _value_text(value: object) -> str:
    return json.dumps(value._asdict(), ensure_ascii=False) if isinstance(value, Functor) else str(value)


def list_text(values: Sequence[object]) -> str:
    return str(values[0]) if len(values) == 1 else f"[{', '.join(map(str, values))}]"
