"""A preshuffled B, and its descriptor as text."""

from __future__ import annotations

import ctypes
import re
from typing import NamedTuple

from tilecast.binding import c_api, dtypes
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array
from tilecast.binding.view import View

_NAMES = {number: name for name, number in dtypes.NUMBERS.items() if name != dtypes.PACKED_INT4}
_TEXT = re.compile(r"v(\d{1,9}) (\w{1,15}) (\w+) (\d{1,10})x(\d{1,10})", re.ASCII)


class Preshuffled(NamedTuple):
    """What `library.preshuffle` returns, and `library.gemm` takes as `b`. Store the two together."""

    data: Array  # uint8: one dimension, or two for a batch
    descriptor: str  # such as "v1 sm_90a bfloat16 4096x14336"


class Descriptor(NamedTuple):
    version: int
    target: str
    dtype: str
    n: int
    k: int

    @classmethod
    def parse(cls, text: str) -> Descriptor:
        match = _TEXT.fullmatch(text) if isinstance(text, str) else None
        if match is None or match[3] not in _NAMES.values():
            raise ValueError(f"b's descriptor is {text!r}; it must be one that library.preshuffle gave")
        return cls(int(match[1]), match[2], match[3], int(match[4]), int(match[5]))

    @classmethod
    def from_struct(cls, struct: c_api.Preshuffled) -> Descriptor:
        return cls(struct.version, struct.target.decode(), _NAMES[struct.dtype], struct.n, struct.k)

    def struct(self) -> c_api.Preshuffled:
        return c_api.Preshuffled(version=self.version, **self._shared_fields())

    def weights(self) -> c_api.Weights:
        """What it was made from, less the address."""
        fields = self._shared_fields()
        return c_api.Weights(b_dtype=fields.pop("dtype"), **fields)

    def _shared_fields(self) -> dict[str, object]:
        return {"target": self.target.encode(), "dtype": dtypes.NUMBERS[self.dtype], "n": self.n, "k": self.k}

    def __str__(self) -> str:
        return f"v{self.version} {self.target} {self.dtype} {self.n}x{self.k}"


def check_length(handle: Handle, data: View, text: str | None) -> None:
    """The C API takes a preshuffled B's length on trust. `text` is its descriptor, or None if it is plain."""
    if text is None:
        return
    descriptor, size, ours = Descriptor.parse(text), ctypes.c_size_t(), c_api.Preshuffled()
    handle.check(handle.api.tilecast_get_preshuffled_bytes(handle.pointer, descriptor.weights(), size, ours))
    if ours.version == descriptor.version and data.shape[-1] != size.value:
        raise ValueError(
            f"{data.name}'s data has {data.shape[-1]} bytes, and a B of '{descriptor}' has {size.value}"
        )
