"""Reads sizes, flags and types as spreadsheets and other libraries spell them."""

from __future__ import annotations

import re
from collections.abc import Iterable
from decimal import Decimal
from functools import lru_cache
from typing import Callable, TypeVar

from tilecast.common.diagnostics import InputError, quoted
from tilecast.generator.config import words
from tilecast.generator.config.folding import folded
from tilecast.generator.dtypes import BF8, E4M3, E4M3FNUZ, E5M2FNUZ, FP8, MXFP4, MXFP8, Element
from tilecast.generator.ops.gemm.vocabulary import (
    LAYOUT_NAMES,
    SCALES_NAMES,
    are_run_time_scales,
)
from tilecast.tools.shapes.problem import MAX_SIZE
from tilecast.tools.shapes.row import RowError, Types

T = TypeVar("T")

_WHOLE = re.compile(r"([0-9]{1,20})(?:[.,]0+)?")
_THOUSANDS = re.compile(r"([1-9][0-9]{0,2}([,. _'\u2019])[0-9]{3}(?:\2[0-9]{3}){0,4})(?:(?!\2)[.,]0+)?")
_THOUSANDS_OR_DECIMALS = re.compile(r"([1-9][0-9]{0,2})([.,])000")
_SCIENTIFIC = re.compile(r"[0-9](?:[.,]([0-9]{1,20}))?[eE]\+?([0-9]{1,2})")
_FLAGS = {
    **dict.fromkeys(("1", "1.0", "true", "t", "yes", "y", "on", "x", "wahr", "vrai", "verdadero"), True),
    **dict.fromkeys(("0", "0.0", "false", "f", "no", "n", "off", "falsch", "faux", "falso"), False),
}
_DECORATION = re.compile(r"^(?:torch\.|dtypes\.|c10::|at::|hip_r_|cuda_r_)|_r$")
# hipBLASLt's f8 has meant either encoding, so it stands for the target's own.
_OTHER_NAMES = {"f8fnuz": E4M3FNUZ, "fp8fnuz": E4M3FNUZ, "bf8fnuz": E5M2FNUZ, "f8": FP8, "b8": BF8}
# These say nothing of the scales, which are all that tells MXFP4 from NVFP4.
_E2M1 = re.compile(r"(?:fp?4|float4)(?:e2m1(?:fn)?)?(?:x2)?|e2m1")


def read_size(name: str, text: str, *, comma_is_thousands: bool = False) -> int:
    text = text.lstrip("+")
    if not text:
        raise RowError(f"{name} is missing")
    either = _THOUSANDS_OR_DECIMALS.fullmatch(text)
    if either and not (comma_is_thousands and either[2] == ","):
        raise RowError(
            f"{name} is {quoted(text)}, which may be {either[1]} or {either[1]}000; write digits alone"
        )
    if match := _THOUSANDS.fullmatch(text) or _WHOLE.fullmatch(text):
        return checked_size(name, int(re.sub("[^0-9]", "", match[1])))
    if match := _SCIENTIFIC.fullmatch(text):
        if len(match[1] or "") < int(match[2]):
            raise RowError(f"{name} is {quoted(text)}, which may have been rounded; write digits alone")
        if (number := Decimal(text.replace(",", "."))) == int(number):
            return checked_size(name, int(number))
    raise RowError(f"{name} is {quoted(text)}, which is no size")


def checked_size(name: str, size: int) -> int:
    if not 1 <= size <= MAX_SIZE:
        raise RowError(f"{name} is {size:,}; it must be from 1 to {MAX_SIZE:,}")
    return size


def read_flag(name: str, text: str) -> bool:
    if (flag := _FLAGS.get(text.lower())) is None:
        raise RowError(f"{name} is {quoted(text)}; it must be true or false, or 1 or 0")
    return flag


@lru_cache(maxsize=256)
def read_element(text: str) -> Element:
    name = _DECORATION.sub("", text.lower())
    try:
        return _OTHER_NAMES.get(folded(name)) or words.ELEMENT_NAMES.read(name)
    except InputError:
        if is_e2m1(text):
            raise RowError(f"{quoted(text)} may be mxfp4 or nvfp4; write which") from None
        raise RowError(f"tilecast does not multiply {quoted(text)}") from None


def is_e2m1(text: str) -> bool:
    return bool(_E2M1.fullmatch(folded(_DECORATION.sub("", text.lower()))))


def read_mx_element(text: str) -> Element:
    """The type of an operand that is said to have an E8M0 scale for each 32 of K."""
    if is_e2m1(text):
        return MXFP4
    element = read_element(text)
    if element not in (FP8, E4M3, MXFP8, MXFP4):
        raise RowError(f"tilecast has no microscaling blocks of {element}")
    return MXFP4 if element is MXFP4 else MXFP8


@lru_cache(maxsize=256)
def read_types(text: str) -> Types:
    """One type for A and B, or a product as tilecast names it. Only a name of three types fixes C."""
    try:
        element = read_element(text)
    except RowError as unknown:
        try:
            a, b, c = words.read_dtype(text)
        except InputError:
            raise unknown from None
        return Types(a, b, c if text.count("_") == 2 else None)
    return Types(element, element)


def read_layout(text: str) -> str:
    if text not in LAYOUT_NAMES:
        raise RowError(f"layout is {quoted(text)}; it must be r or c for each of A, B and C, such as rcr")
    return LAYOUT_NAMES.read(text)


def read_scales(text: str) -> str:
    if are_run_time_scales(text):
        return "none"
    try:
        return SCALES_NAMES.read(text).name
    except InputError as error:
        raise RowError(error.message) from None


def read_option(option: str, texts: Iterable[str], reader: Callable[[str], T]) -> list[T]:
    try:
        return list(dict.fromkeys(map(reader, texts)))
    except InputError as error:
        raise InputError(f"{option}: {error.message}", hint=error.hint) from None
    except RowError as error:
        raise InputError(f"{option}: {error}") from None


def read_optional(option: str, text: str | None, reader: Callable[[str], T]) -> T | None:
    return None if text is None else read_option(option, [text], reader)[0]
