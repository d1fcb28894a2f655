"""The values that a key takes: counted before they are made, so that a huge sweep is cheap to refuse."""

from __future__ import annotations

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Any, Callable, NamedTuple

from tilecast.common.diagnostics import Location


class Choice(NamedTuple):
    value: Any
    where: Location | None = None  # the value as a whole; None if no file has it
    parts: tuple[Location, ...] = ()  # the written values and ranges that it is made of


class Choices(ABC):
    __slots__ = ("count",)
    count: int

    @abstractmethod
    def at(self, index: int) -> Choice:
        """One of them, without making the others."""

    def __iter__(self) -> Iterator[Choice]:
        return map(self.at, range(self.count))


class Written(Choices):
    __slots__ = ("_value", "_where")

    def __init__(self, value: object, where: Location) -> None:
        self.count = 1
        self._value = value
        self._where = where

    def at(self, index: int) -> Choice:
        return Choice(self._value, self._where, (self._where,))


class Implied(Choices):
    """Values from the command line or a default, which need not be legal in any combination."""

    def __init__(self, values: Sequence[object]) -> None:
        self.count = len(values)
        self._values = values

    def at(self, index: int) -> Choice:
        return Choice(self._values[index])


class Stepped(Choices):
    def __init__(self, numbers: range, excluded: set[int], where: Location) -> None:
        self._gaps = sorted(numbers.index(number) for number in excluded if number in numbers)
        self.count = len(numbers) - len(self._gaps)
        self._numbers = numbers
        self._where = where

    def at(self, index: int) -> Choice:
        for gap in self._gaps:
            index += gap <= index
        return Choice(self._numbers[index], self._where, (self._where,))


class Joined(Choices):
    def __init__(self, lists: Sequence[Choices]) -> None:
        self.count = sum([choices.count for choices in lists])
        self._lists = lists

    def at(self, index: int) -> Choice:
        for choices in self._lists:
            if index < choices.count:
                return choices.at(index)
            index -= choices.count
        raise IndexError(index)

    def __iter__(self) -> Iterator[Choice]:
        return itertools.chain(*self._lists)


class Multiplied(Choices):
    """What `build` makes of each combination of the factors. The last factor varies fastest."""

    def __init__(self, build: Callable[..., object], factors: Sequence[Choices], where: Location) -> None:
        self.count = math.prod([factor.count for factor in factors])
        self._build = build
        self._factors = factors
        self._where = where

    def at(self, index: int) -> Choice:
        picks = []
        for factor in reversed(self._factors):
            index, digit = divmod(index, factor.count)
            picks.append(factor.at(digit))
        return self._combine(picks[::-1])

    def __iter__(self) -> Iterator[Choice]:
        return map(self._combine, itertools.product(*self._factors))

    def _combine(self, picks: Sequence[Choice]) -> Choice:
        parts = tuple(part for pick in picks for part in pick.parts)
        return Choice(self._build(*(pick.value for pick in picks)), self._where, parts)


NOTHING = Implied(())
