"""What a call's forms and options decide is worked out once, so that a repeat costs little."""

from __future__ import annotations

import functools
from collections.abc import Hashable, Sequence
from typing import Any, Callable, Generic, NamedTuple, TypeVar

from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array, Memory
from tilecast.binding.view import NeedsCopy, NeedsRepeat

REMEMBERED_CALLS = 8192

Call = TypeVar("Call")


class _Copy(NamedTuple):
    """An argument to replace by a copy."""

    position: int
    make: Callable[[Array], Array]


class Preparer(Generic[Call]):
    """`state(memory, views, options)` checks a call, and may raise NeedsCopy or NeedsRepeat."""

    def __init__(
        self,
        handle: Handle,
        names: Sequence[str],
        state: Callable[[Memory, list[Any], tuple[Any, ...]], Call],
    ) -> None:
        self._handle, self._names, self._state = handle, names, state
        # By type too, or split_k=2.0 would pass once split_k=2 had.
        self._remembered = functools.lru_cache(REMEMBERED_CALLS, typed=True)(self._prepare)

    def __call__(
        self, memory: Memory, arrays: list[Array | None], options: tuple[Any, ...]
    ) -> tuple[Call, list[int]]:
        """Also gives the addresses of the arrays that are there, after replacing any that needs a copy."""
        while True:
            forms, addresses = memory.read(self._names, arrays)
            try:
                call = self._remembered(memory, tuple(forms), *options)
            except TypeError:
                call = None
            # An option that cannot be hashed is a wrong one, and this says which.
            call = call or self._prepare(memory, tuple(forms), *options)
            if not isinstance(call, _Copy):
                return call, addresses
            arrays[call.position] = call.make(arrays[call.position])

    def _prepare(self, memory: Memory, forms: tuple[Hashable, ...], *options: Any) -> Call | _Copy:
        self._handle.check_reaches(memory)
        views = [form and memory.view(name, form) for name, form in zip(self._names, forms)]
        try:
            return self._state(memory, views, options)
        except NeedsCopy as needed:
            return _Copy(
                self._names.index(needed.name), functools.partial(memory.copy, arrangement=needed.arrangement)
            )
        except NeedsRepeat as needed:
            return _Copy(self._names.index(needed.name), functools.partial(memory.repeat, shape=needed.shape))
