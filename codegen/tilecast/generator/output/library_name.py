"""Checks a library's name, which becomes part of C identifiers and file names."""

from __future__ import annotations

import re

from tilecast.common import limits
from tilecast.common.diagnostics import InputError, quoted

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9]*(?:_[A-Za-z0-9]+)*")
# <name>.h goes on the include path, where it would hide a header of the same name.
_TAKEN = re.compile(
    "tilecast|cuda|cuda_runtime|assert|complex|ctype|errno|features|fenv|float|inttypes|limits|locale|math"
    "|memory|pthread|sched|setjmp|signal|stdarg|stdbool|stddef|stdint|stdio|stdlib|string|strings|threads"
    "|time|unistd|wchar|wctype",
    re.IGNORECASE,
)


def read_library_name(text: str) -> str:
    if len(text) > limits.LIBRARY_NAME_LENGTH:
        raise InputError(f"{quoted(text)} is longer than {limits.LIBRARY_NAME_LENGTH} characters")
    if not _IDENTIFIER.fullmatch(text):
        repaired = "_".join(re.findall("[A-Za-z0-9]+", text))
        raise InputError(
            f"{quoted(text)} must start with a letter, and have only letters, digits and single underscores",
            hint=f"'{repaired}' would do" if _IDENTIFIER.fullmatch(repaired) else "",
        )
    if _TAKEN.fullmatch(text):
        raise InputError(f"{text}.h is the name of another header", hint=f"'{text}_gemms' would do")
    return text
