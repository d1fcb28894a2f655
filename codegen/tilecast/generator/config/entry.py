"""A sweep, as every reader hands it on."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import NamedTuple

from tilecast.common.diagnostics import Location
from tilecast.generator.config.choices import Choices
from tilecast.generator.ops.gemm.instance import Request


class Entry(NamedTuple):
    where: Location
    axes: tuple[Choices, ...]  # one for each field of Request
    combinations: int
    from_ck: bool  # CK's files list values that suit only some GPUs and types, so none need be legal
    unread: frozenset[str] = frozenset()  # fields with a value that has an error, and guesses in its place

    @classmethod
    def of(cls, where: Location, axes: Mapping[str, Choices], *, from_ck: bool = False) -> Entry:
        ordered = tuple([axes[field] for field in Request._fields])
        return cls(where, ordered, math.prod([axis.count for axis in ordered]), from_ck)

    def axis(self, field: str) -> Choices:
        return self.axes[Request._fields.index(field)]
