"""An encoded weight cannot share a parameter's memory, so it is encoded again when that changes."""

from __future__ import annotations

import weakref
from typing import Any

from torch import Tensor


class Tie:
    """It holds the parameter weakly: one that nothing else has cannot change, and its memory is wanted."""

    def __init__(self, parameter: Tensor | None, is_behind: bool = False) -> None:
        self._reference = None if parameter is None else weakref.ref(parameter)
        self._version = None if is_behind else self._current_version()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a model is tied to the copy's parameter."""
        return Tie, (self._parameter(), self.changed() is not None)

    def changed(self) -> Tensor | None:
        """The parameter, if it has changed since `catch_up`."""
        return None if self._current_version() == self._version else self._parameter()

    def catch_up(self) -> None:
        self._version = self._current_version()

    def _parameter(self) -> Tensor | None:
        return None if self._reference is None else self._reference()

    def _current_version(self) -> int:
        parameter = self._parameter()
        return 0 if parameter is None or parameter.is_inference() else parameter._version
