"""Number formats, and the combinations of them that a product may use."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple


@dataclass(frozen=True, eq=False)
class Element:
    name: str
    bits: int
    aliases: tuple[str, ...] = ()

    def __str__(self) -> str:
        return self.name

    @cached_property
    def cpp_type(self) -> str:
        """In core/number.hpp."""
        return f"{self.name}x2" if self.bits < 8 else self.name

    @cached_property
    def enumerator(self) -> str:
        """In tilecast.h."""
        return f"TILECAST_{self.name.upper()}"

    def bytes_of(self, count: int) -> int:
        return count * self.bits // 8


FP16 = Element("fp16", 16, ("float16", "f16", "half"))
BF16 = Element("bf16", 16, ("bfloat16",))
FP32 = Element("fp32", 32, ("float32", "f32", "float"))
INT32 = Element("int32", 32, ("i32",))
INT8 = Element("int8", 8, ("i8",))
INT4 = Element("int4", 4, ("i4", "pk_int4", "pk_int4_t"))
E4M3 = Element("e4m3", 8, ("e4m3fn", "float8_e4m3fn", "fp8_e4m3"))
E5M2 = Element("e5m2", 8, ("float8_e5m2", "fp8_e5m2"))
E4M3FNUZ = Element("e4m3fnuz", 8, ("float8_e4m3fnuz",))
E5M2FNUZ = Element("e5m2fnuz", 8, ("float8_e5m2fnuz",))

# These two stand for a target's own encodings, and no instance has them.
FP8 = Element("fp8", 8, ("f8", "float8"))
BF8 = Element("bf8", 8, ("bfloat8",))
OCP = (E4M3, E5M2)
FNUZ = (E4M3FNUZ, E5M2FNUZ)

ELEMENTS = (FP16, BF16, FP8, BF8, *OCP, *FNUZ, INT8, INT4, FP32, INT32)

SUM_BYTES = 4

# For each type of A, those that C may have, the usual one first.
PRODUCTS = {
    FP16: (FP16, BF16, FP32),
    BF16: (BF16, FP16, FP32),
    **dict.fromkeys((FP8, BF8, *OCP, *FNUZ), (FP16, BF16, FP32)),
    INT8: (INT32, FP16, BF16, FP32),
    FP32: (FP32, FP16, BF16),
}


def types_of_b(a: Element) -> tuple[Element, ...]:
    return (a,) if a is FP32 else (a, INT4)


class Dtype(NamedTuple):
    """The element types of A, B and C."""

    a: Element
    b: Element
    c: Element

    @classmethod
    def usual(cls, a: Element, b: Element) -> Dtype:
        return cls(a, b, PRODUCTS.get(a, (a,))[0])

    def __str__(self) -> str:
        a, b, c = self
        if b not in (a, INT4) or c is not PRODUCTS.get(a, (a,))[0]:
            return f"{a}_{b}_{c}"
        return a.name if b is a else f"{a}i4"

    @property
    def is_product(self) -> bool:
        return self.b in types_of_b(self.a) and self.c in PRODUCTS.get(self.a, ())

    def encoded(self, encodings: tuple[Element, Element]) -> Dtype:
        """With these in place of fp8 and bf8."""
        if FP8 not in self and BF8 not in self:
            return self
        meanings = dict(zip((FP8, BF8), encodings))
        return Dtype._make(meanings.get(element, element) for element in self)


# The products that one word names: fp16, or fp16i4.
NAMED_DTYPES = (
    *(Dtype.usual(a, a) for a in PRODUCTS),
    *(Dtype.usual(a, INT4) for a in PRODUCTS if INT4 in types_of_b(a)),
)
