"""--target, --dtype and --layout: filters, and the values for an entry that leaves the key out."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from tilecast.generator.dtypes import Dtype
from tilecast.generator.ops.gemm.instance import Request
from tilecast.generator.ops.gemm.layouts import DEFAULT_LAYOUT
from tilecast.generator.targets import TARGETS, Target


class Selection(NamedTuple):
    """Each is empty if its option was not given."""

    target: Sequence[Target] = ()
    dtype: Sequence[Dtype] = ()
    layout: Sequence[str] = ()

    def admits(self, target: Target, dtype: Dtype, layout: str) -> bool:
        return (
            (not self.target or target in self.target)
            and (not self.dtype or target.own(dtype) in map(target.own, self.dtype))
            and (not self.layout or layout in self.layout)
        )

    def open_values(self) -> dict[str, Sequence[object]]:
        """For each field of Request, what stands in for a missing key. Nothing does for a required one."""
        return {
            **dict.fromkeys(Request._field_defaults, (None,)),
            "target": [target for target in TARGETS if target in self.target] or TARGETS,
            "dtype": self.dtype,
            "layout": self.layout or (DEFAULT_LAYOUT,),
            "block_tile": (),
        }
