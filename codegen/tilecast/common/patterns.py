"""Matches layers' names against the patterns in a checkpoint's config, in bounded time.

A config comes from whoever published the model, and `re` cannot be stopped once it backtracks.
"""

from __future__ import annotations

import fnmatch
import math
import re
import time
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Generic, TypeVar

T = TypeVar("T")

_WILDCARD = re.compile(r"^re:|[*?\[]")
_SPARE_SECONDS = 1.0  # what one pattern may take beyond...
_SECONDS_PER_NAME = 1e-4  # ...this, which is some 20 times an ordinary match
_MOST_REPEATS = 10_000  # `regex` spells out a counted repeat as it compiles
_MOST_SHOWN = 60  # characters of a pattern in a message
_LEAST_REPEATS = re.compile(r"\{0*([1-9][0-9]*)[,}]")


class PatternError(ValueError):
    """A pattern, or a table of them, is malformed; or a match takes too long."""


def matches_expression(expression: str, name: str) -> bool:
    """As `re.match`: from the start of `name`, and not necessarily to its end."""
    return _compiled(expression).matches(name)


def names_layer(pattern: str, name: str) -> bool:
    """`pattern` is a regular expression after `re:`, or else whole parts of `name`, with shell wildcards.

    So `mlp.gate` and `layers.*.mlp` name `model.layers.0.mlp.gate`, and `mlp.gate` spares `mlp.gate_proj`.
    """
    if pattern.startswith("re:"):
        return matches_expression(pattern.removeprefix("re:"), name)
    parts = f".{pattern.strip('.')}."
    if _WILDCARD.search(pattern):
        return fnmatch.fnmatchcase(f".{name}.", f"*{parts}*")  # it never backtracks over a `*`
    return parts in f".{name}."


class LayerTable(Generic[T]):
    """Values by the patterns of `names_layer`. A config may name tens of thousands of layers, one by one."""

    def __init__(self, values: Mapping[str, T]) -> None:
        self._patterns = {key: value for key, value in values.items() if _WILDCARD.search(key)}
        self._names = {key.strip("."): value for key, value in values.items() if key not in self._patterns}

    def find(self, names: Sequence[str]) -> T | None:
        """For a layer that has these names. One in full counts first, then the first pattern, then a part."""
        for name in names:
            if name in self._names:
                return self._names[name]
        for pattern, value in self._patterns.items():
            if any(names_layer(pattern, name) for name in names):
                return value
        for steps in (name.split(".") for name in names if self._names):
            for end in range(len(steps), 0, -1):
                for start in range(end):
                    if (part := ".".join(steps[start:end])) in self._names:
                        return self._names[part]
        return None


class _Expression:
    def __init__(self, text: str) -> None:
        import regex  # only a config with a regular expression needs it

        self._shown = f"'{text}'" if len(text) <= _MOST_SHOWN else f"'{text[:_MOST_SHOWN]}...'"
        self._spare_seconds = _SPARE_SECONDS
        try:
            re.compile(text)  # checkpoints are written in its syntax, which `regex` extends
            if math.prod(map(int, _LEAST_REPEATS.findall(text))) > _MOST_REPEATS:
                raise re.error("it repeats too often")
            self._pattern = regex.compile(text)
        except (re.error, regex.error, OverflowError, RecursionError) as error:
            raise PatternError(f"{self._shown} is no usable regular expression: {error}") from None

    def matches(self, name: str) -> bool:
        allowed = min(self._spare_seconds, _SPARE_SECONDS) + _SECONDS_PER_NAME
        start = time.thread_time()
        try:
            found = self._pattern.match(name, timeout=_SPARE_SECONDS)
        except TimeoutError:
            found, allowed = None, 0.0
        self._spare_seconds = allowed - (time.thread_time() - start)
        if self._spare_seconds < 0:
            self._spare_seconds = _SPARE_SECONDS
            raise PatternError(f"the pattern {self._shown} takes too long to match {name}; simplify it")
        return found is not None


_compiled = lru_cache(maxsize=4096)(_Expression)
