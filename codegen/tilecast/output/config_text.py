"""Writes a config in tilecast's format, as a person would."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from tilecast.config.keys import KEYS, VERSION
from tilecast.diagnostics import printable


def config_text(comments: Iterable[str], entries: Iterable[str]) -> str:
    """`entries` come from entry_text."""
    heading = "".join(f"# {printable(comment)}\n" for comment in comments)
    return f"{heading}version: {VERSION}\ninstances:\n" + "\n".join(entries)


def entry_text(values: Mapping[str, object], comment: str = "") -> str:
    """`values` has the text for fields of Request. One that is missing or None is left to its default."""
    lines = [f"{name}: {values[key.field]}" for name, key in KEYS.items() if values.get(key.field)]
    heading = f"  # {printable(comment)}\n" if comment else ""
    return heading + "  - " + "\n    ".join(lines) + "\n"


def list_text(values: Sequence[object]) -> str:
    return str(values[0]) if len(values) == 1 else f"[{', '.join(map(str, values))}]"
