"""What a checkpoint's config says of single layers: which it leaves out, and their own settings."""

from __future__ import annotations

from collections.abc import Mapping
from fnmatch import fnmatchcase
from typing import Any, Callable

from tilecast.checkpoints.layer import Layer
from tilecast.common.gptq_overrides import read_overrides
from tilecast.common.patterns import LayerTable, PatternError, names_layer

Matcher = Callable[[str, str], bool]  # of a pattern and a layer's name


def apply_overrides(layer: Layer) -> None:
    """For GPTQ and AWQ: transformers' `modules_to_not_convert`, GPTQModel's `dynamic`, AutoRound's own."""
    refuse_if_listed(layer, "modules_to_not_convert", names_layer)
    layer.config = {**layer.config, **_own_settings(layer)}
    for key in ("adapter", "rotation"):
        if layer.config.get(key):
            raise layer.refusal(f"{key} is set, and is not applied")


def refuse_if_listed(layer: Layer, key: str, matcher: Matcher) -> None:
    if pattern := first_match(layer, key, layer.config.get(key), matcher):
        raise layer.refusal(f"{key} has {pattern!r}, so it is not quantized")


def first_match(layer: Layer, key: str, patterns: object, matcher: Matcher) -> str | None:
    """`key` names `patterns` in a message."""
    found = (each for each in _patterns(layer, key, patterns) if _matches(layer, key, matcher, each))
    return next(found, None)


def is_wildcard_match(pattern: str, name: str) -> bool:
    """As Quark and ModelOpt match a name: all of it."""
    return names_layer(pattern, name) if pattern.startswith("re:") else fnmatchcase(name, pattern)


def is_target(pattern: str, name: str) -> bool:
    """As compressed-tensors matches a name."""
    return names_layer(pattern, name) if pattern.startswith("re:") else pattern == name


def targeting_groups(layer: Layer, schemes: Mapping[str, Any]) -> list[str]:
    """The `config_groups` that name the layer most closely: in full, by a pattern, or as any Linear."""
    by_name, by_pattern, by_class = [], [], []
    for group, scheme in schemes.items():
        # A preset's name stands for its settings, and its value is the targets.
        targets = _patterns(
            layer, "targets", scheme.get("targets") if isinstance(scheme, Mapping) else scheme
        )
        if layer.name in targets:
            by_name.append(group)
        elif any(_matches(layer, "targets", is_target, target) for target in targets):
            by_pattern.append(group)
        elif "Linear" in targets and layer.name:
            by_class.append(group)
    return by_name or by_pattern or by_class


def _own_settings(layer: Layer) -> Mapping[str, Any]:
    try:
        overrides = read_overrides(layer.config)
        found = LayerTable(overrides).find([layer.name]) if layer.name else None
    except PatternError as error:
        raise layer.refusal(f"in its settings for single layers, {error}") from None
    if not layer.name and any(not key.startswith("-:") for key in layer.config.get("dynamic") or ()):
        raise layer.refusal("dynamic gives some layers their own settings; give this one's name as prefix")
    if found is None:
        return {}
    if found.settings is None:
        raise layer.refusal(f"dynamic has {found.key!r}, so it is not quantized")
    return found.settings


def _patterns(layer: Layer, key: str, value: object) -> list[str]:
    patterns = [] if value is None else [value] if isinstance(value, str) else value
    if not isinstance(patterns, (list, tuple, set)) or not all(isinstance(each, str) for each in patterns):
        raise layer.refusal(f"{key} is {value!r}; it must be a list of names")
    return list(patterns)


def _matches(layer: Layer, key: str, matcher: Matcher, pattern: str) -> bool:
    try:
        return bool(layer.name) and matcher(pattern, layer.name)
    except PatternError as error:
        raise layer.refusal(f"in {key}, {error}") from None
