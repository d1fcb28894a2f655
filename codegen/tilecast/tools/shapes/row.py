"""What a reader makes of one row of a list, before the options and the library fill in the rest."""

from __future__ import annotations

from typing import NamedTuple

from tilecast.generator.dtypes import Element
from tilecast.tools.shapes.attention import Attention


class RowError(Exception):
    """Why a row gives no problem. The rest of its file is still read."""


class Types(NamedTuple):
    a: Element
    b: Element
    c: Element | None = None  # None: whichever the library has
    scaled: bool = False  # the sums are scaled, so an open C is best a model's own type
    other_a: Element | None = None  # with which the same weights run in a library that lacks this product


class Row(NamedTuple):
    """As Problem. None is what the list leaves open."""

    m: int
    n: int
    k: int
    types: Types | None = None
    layout: str | None = None
    scales: str | None = None
    preshuffled: bool | None = None
    batch: int = 1
    grouped: bool = False
    gated: bool = False
    functor: str = ""
    # With these, the row is a mixture-of-experts layer, and the fields above are of its first GEMM.
    top_k: int = 0
    activation: str = ""


class Place(NamedTuple):
    path: str
    line: int  # from 1; 0 for a model's layer, which has no line
    group: str = ""  # the row's label, or the layer's name
    extras: str = ""  # the row's run-time arguments, as written; only `compare` reads them

    def __str__(self) -> str:
        return f"{self.path}:{self.line}" if self.line else self.path


class Skipped(NamedTuple):
    place: Place
    reason: str


class Note(NamedTuple):
    """How a file was understood, where its user might have meant otherwise."""

    place: Place
    text: str


class Found(NamedTuple):
    place: Place
    row: Row | Attention


def from_blas(row: Row, trans_a: str, trans_b: str) -> Row:
    """BLAS's C is column-major. Its transpose, which is row-major, is the product with A and B swapped."""
    for letter in (trans_a, trans_b):
        if letter.upper() not in ("N", "T", "C"):
            raise RowError(f"a transpose is '{letter[:20]}'; it must be N or T")
    layout = ("r" if trans_b.upper() == "N" else "c") + ("r" if trans_a.upper() == "N" else "c") + "r"
    types = row.types and row.types._replace(a=row.types.b, b=row.types.a)
    return row._replace(m=row.n, n=row.m, types=types, layout=layout)
