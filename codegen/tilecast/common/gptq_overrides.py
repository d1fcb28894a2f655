"""Reads the settings that a GPTQ or AWQ config gives single layers: GPTQModel's and AutoRound's."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from tilecast.common.patterns import PatternError

_IS_EXPRESSION = re.compile(r"[*+?^$()\[|\\]")


class Override(NamedTuple):
    key: str  # as the config spells it
    settings: Mapping[str, Any] | None  # None: the layer is not quantized


def read_overrides(config: Mapping[str, Any]) -> dict[str, Override]:
    """By patterns for a LayerTable, in which the first match counts. Raises PatternError."""
    found: dict[str, Override] = {}
    for key, value in _mapping("dynamic", config.get("dynamic")).items():
        settings = None if key.startswith("-:") else _mapping(f"dynamic's {key!r}", value)
        found.setdefault("re:" + re.sub("^[+-]:", "", key), Override(key, settings))
    for key, value in _mapping("extra_config", config.get("extra_config")).items():
        pattern = f"re:.*(?:{key})" if _IS_EXPRESSION.search(key) else key
        found[pattern] = Override(key, _mapping(f"extra_config's {key!r}", value))
    return found


def _mapping(subject: str, value: object) -> Mapping[str, Any]:
    if value is not None and not isinstance(value, Mapping):
        raise PatternError(f"{subject} is {value!r:.60}; it must be a dict")
    return value or {}
