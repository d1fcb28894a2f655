"""Number formats, and the combinations of them that a product may use."""

from __future__ import annotations

from dataclasses import replace
from typing import NamedTuple

from tilecast.common.elements import STORED
from tilecast.common.elements import Element as Element

# Those that some rule names.
FP16, BF16, FP32, INT32, INT8, INT4, MXFP4, MXFP8 = (
    STORED[name] for name in ("fp16", "bf16", "fp32", "int32", "int8", "int4", "mxfp4", "mxfp8")
)
OCP = E4M3, E5M2 = STORED["e4m3"], STORED["e5m2"]
FNUZ = E4M3FNUZ, E5M2FNUZ = STORED["e4m3fnuz"], STORED["e5m2fnuz"]

# These two stand for a target's own encodings, and no instance has them.
FP8 = replace(E4M3, name="fp8", id=0, aliases=("f8", "float8"))
BF8 = replace(E5M2, name="bf8", id=0, aliases=("bfloat8",))

ELEMENTS = tuple(each for own in STORED.values() for each in ((FP8, BF8, own) if own is E4M3 else (own,)))

ACCUMULATOR_BYTES = 4

# For each type of A, those that C may have, the usual one first.
PRODUCTS = {a: tuple(STORED[c] for c in a.results) for a in ELEMENTS if a.results}


def types_of_b(a: Element) -> tuple[Element, ...]:
    return (a, *(STORED[b] for b in a.weights))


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
        if not (b is a or b.suffix) or c is not PRODUCTS.get(a, (a,))[0]:
            return f"{a}_{b}_{c}"
        return a.name if b is a else a.name + b.suffix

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
    *(Dtype.usual(a, b) for a in PRODUCTS for b in types_of_b(a)[1:] if b.suffix),
)
