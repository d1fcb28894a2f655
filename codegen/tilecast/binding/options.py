"""The arguments of `library.gemm` that are no arrays."""

from __future__ import annotations

import ctypes
import numbers
import operator
from typing import Any, NamedTuple

from tilecast.binding import c_api

LARGEST_INT = 2**31 - 1  # ctypes would wrap a larger one


class Options(NamedTuple):
    """Those on which a plan depends, as the caller gave them."""

    out_dtype: Any = None
    split_k: int = 0
    instance: str | None = None
    activation: str | None = None
    group_size: int | None = None
    batch_invariant: bool = False
    functor: str | None = None
    descriptor: str | None = None  # of a preshuffled b
    a_format: str | None = None
    b_format: str | None = None
    typical_rows: int = 0
    is_scaled: bool = False  # by alpha
    accumulates: bool = False  # beta is not 0

    def fields(self) -> dict[str, object]:
        """Their members of tilecast_problem."""
        if not isinstance(self.batch_invariant, bool):
            raise TypeError(f"batch_invariant is {self.batch_invariant!r}; it must be True or False")
        return {
            "split_k": read_integer("split_k", self.split_k, 0),
            "instance": read_name("instance", self.instance, "the library's `instances`"),
            "functor": read_name("functor", self.functor, "the library's config"),
            "activation": read_activation(self.activation),
            "batch_invariant": self.batch_invariant,
            "typical_rows": read_integer("typical_rows", self.typical_rows, 0),
        }


def read_integer(name: str, value: int, least: int) -> int:
    try:
        count = operator.index(value)
    except TypeError:
        raise TypeError(f"{name} is {value!r}; it must be an integer") from None
    if not least <= count <= LARGEST_INT:
        raise ValueError(f"{name} is {count}; it must be from {least} to {LARGEST_INT}")
    return count


def read_name(name: str, value: str | None, source: str) -> bytes | None:
    if value is None:
        return None
    if not isinstance(value, str):
        raise TypeError(f"{name} is {value!r}; it must be a name from {source}")
    if "\0" in value:
        raise ValueError(f"{name} is {value!r}; a name has no null character")
    return value.encode()


def read_activation(activation: str | None) -> int:
    if not (activation is None or isinstance(activation, str)) or activation not in c_api.ACTIVATIONS:
        names = ", ".join(map(repr, c_api.ACTIVATIONS))
        raise ValueError(f"activation is {activation!r}; it must be one of {names}")
    return c_api.ACTIVATIONS[activation]


def is_number(value: object) -> bool:
    return isinstance(value, (float, int)) or (
        not hasattr(type(value), "data_ptr") and isinstance(value, numbers.Real)
    )


def read_number(name: str, value: Any) -> float:
    if not is_number(value):
        raise TypeError(f"{name} is a {type(value).__name__}; it must be a number")
    return float(value)


def read_functor_arguments(functor: str | None, arguments: object) -> bytes:
    if functor is None:
        raise ValueError("functor_arguments is given, and functor is not")
    if isinstance(arguments, bytes):
        return arguments
    if not isinstance(
        arguments, (bytearray, memoryview, ctypes.Structure, ctypes.Array, ctypes._SimpleCData)
    ):
        raise TypeError(
            f"functor_arguments is a {type(arguments).__name__}; it must be bytes or a ctypes struct"
        )
    return bytes(arguments)
