"""Number formats, and the combinations of them that a product may use."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple


@dataclass(frozen=True, eq=False)
class Element:
    name: str  # also its type in core/number.hpp
    bits: int
    enumerator: str  # in tilecast.h
    aliases: tuple[str, ...]

    def __str__(self) -> str:
        return self.name

    def bytes_of(self, count: int) -> int:
        return count * self.bits // 8


FP16 = Element("fp16", 16, "TILECAST_FP16", ("float16", "f16", "half"))
BF16 = Element("bf16", 16, "TILECAST_BF16", ("bfloat16",))

ELEMENTS = (FP16, BF16)

SUM_BYTES = 4


class Dtype(NamedTuple):
    """The element types of A, B and C."""

    a: Element
    b: Element
    c: Element

    def __str__(self) -> str:
        return self.a.name if self.a is self.b is self.c else f"{self.a}_{self.b}_{self.c}"


# For each pair of A and B that can be multiplied, the types that C may have.
PRODUCTS = {
    (FP16, FP16): (FP16, BF16),
    (BF16, BF16): (BF16, FP16),
}
