"""How names are compared: case, hyphens and underscores make no difference."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Generic, TypeVar

T = TypeVar("T")


@lru_cache(maxsize=4096)
def folded(text: str) -> str:
    return text.strip().lower().replace("_", "").replace("-", "")


class Spellings(Generic[T]):
    """What each name of one kind means. `others` are further spellings, which no message offers."""

    def __init__(self, noun: str, meanings: Mapping[str, T], others: Mapping[str, T] | None = None) -> None:
        self.noun = noun
        self.names = list(meanings)
        self._meanings = {folded(word): meaning for word, meaning in {**meanings, **(others or {})}.items()}

    def __contains__(self, text: str) -> bool:
        return folded(text) in self._meanings

    def get(self, text: str) -> T | None:
        return self._meanings.get(folded(text))


def names_and_aliases(values: Iterable[T]) -> tuple[dict[str, T], dict[str, T]]:
    """For Spellings, of values that print as their names."""
    names = {str(value): value for value in values}
    return names, {alias: value for value in names.values() for alias in getattr(value, "aliases", ())}
