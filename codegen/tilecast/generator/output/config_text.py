"""Writes a config in tilecast's format, as a person would."""

from __future__ import annotations

import json
from collections.abc import Iterable, Mapping, Sequence

from tilecast.common.diagnostics import printable
from tilecast.generator.config.keys import KEYS, VERSION
from tilecast.generator.functor import Functor
from tilecast.generator.ops.gemm.scales import NO_SCALES


def config_text(comments: Iterable[str], entries: Iterable[str]) -> str:
    """`entries` come from entry_text."""
    heading = "".join(f"# {printable(comment)}\n" for comment in comments)
    return f"{heading}version: {VERSION}\ninstances:\n" + "\n".join(entries)


def entry_text(values: Mapping[str, object], comment: str = "") -> str:
    """`values` has the text for fields of Request. One that is missing or None is left to its default."""
    lines = [
        f"{name}: {_value_text(value)}"
        for name, key in KEYS.items()
        if (value := values.get(key.field)) and value is not NO_SCALES
    ]
    heading = f"  # {printable(comment)}\n" if comment else ""
    return heading + "  - " + "\n    ".join(lines) + "\n"


def _value_text(value: object) -> str:
    return json.dumps(value._asdict(), ensure_ascii=False) if isinstance(value, Functor) else str(value)


def list_text(values: Sequence[object]) -> str:
    return str(values[0]) if len(values) == 1 else f"[{', '.join(map(str, values))}]"
