"""The data types of include/tilecast/core/dtypes.hpp, which explains the columns."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cached_property

from tilecast.common.locations import dtype_table


@dataclass(frozen=True, eq=False)
class Element:
    name: str
    bits: int
    aliases: tuple[str, ...]
    id: int
    array_name: str
    suffix: str
    weights: tuple[str, ...]
    results: tuple[str, ...]
    group: int

    def __str__(self) -> str:
        return self.name

    @cached_property
    def cpp_type(self) -> str:
        """In core/number.hpp."""
        return f"{self.name}x2" if self.is_packed else self.name

    @cached_property
    def enumerator(self) -> str:
        """In tilecast.h."""
        return f"TILECAST_{self.name.upper()}"

    @property
    def is_packed(self) -> bool:
        """Whether a byte holds two values."""
        return self.bits < 8

    def bytes_of(self, count: int) -> int:
        return count * self.bits // 8


def _element(row: str) -> Element:
    cells = (cell.strip(' "') for cell in row.split(","))
    name, number, bits, _, _, array_name, aliases, suffix, weights, results, group = cells
    return Element(
        name,
        int(bits),
        aliases=tuple(alias for alias in (array_name, *aliases.split()) if alias != name),
        id=int(number),
        array_name=array_name,
        suffix=suffix,
        weights=tuple(weights.split()),
        results=tuple(results.split()),
        group=int(group),
    )


_ROWS = re.findall(r"^ +ROW\((.+)\)", dtype_table().read_text(encoding="utf-8"), re.MULTILINE)
STORED = {element.name: element for element in map(_element, _ROWS)}
