"""A user's C++ struct that an instance applies to each element of its result."""

from __future__ import annotations

import re
from typing import NamedTuple


class Functor(NamedTuple):
    name: str  # a qualified C++ identifier
    header: str  # an absolute path, which no generated file may show

    def __str__(self) -> str:
        return self.name

    @property
    def tag(self) -> str:
        """Its part of the names of instances and files. In one case, as some file systems have only one."""
        return "_".join(re.findall("[a-z0-9]+", self.name.lower()))
