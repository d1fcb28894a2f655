"""The values that a key takes: counted before they are made, so that a huge sweep is cheap to refuse."""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Callable, NamedTuple

from tilecast.diagnostics import Location


class Choice(NamedTuple):
    value: Any
    where: Location | None = None  # the value as a whole; None if no file has it
    parts: tuple[Location, ...] = ()  # the written values and ranges that it is made of


@dataclass(frozen=True)
class Choices:
    count: int
    _make: Callable[[], Iterable[Choice]]

    def __iter__(self) -> Iterator[Choice]:
        return iter(self._make())


def written(value: object, where: Location) -> Choices:
    return Choices(1, lambda: [Choice(value, where, (where,))])


def implied(values: Sequence[object]) -> Choices:
    """Values from the command line or a default, which need not be legal in any combination."""
    return Choices(len(values), lambda: map(Choice, values))


def stepped(numbers: range, excluded: set[int], where: Location) -> Choices:
    count = len(numbers) - sum(number in numbers for number in excluded)
    return Choices(count, lambda: (Choice(n, where, (where,)) for n in numbers if n not in excluded))


def joined(lists: Sequence[Choices]) -> Choices:
    return Choices(sum(choices.count for choices in lists), lambda: itertools.chain(*lists))


def multiplied(build: Callable[..., object], factors: Sequence[Choices], where: Location) -> Choices:
    def make() -> Iterator[Choice]:
        for picks in itertools.product(*factors):
            parts = tuple(part for pick in picks for part in pick.parts)
            yield Choice(build(*(pick.value for pick in picks)), where, parts)

    return Choices(math.prod(factor.count for factor in factors), make)
