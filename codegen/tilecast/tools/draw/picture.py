"""An instance's picture."""

from __future__ import annotations

from tilecast.generator.ops.gemm.instance import Instance
from tilecast.tools.draw.bank_panel import bank_panel
from tilecast.tools.draw.block_panel import block_panel
from tilecast.tools.draw.canvas import render
from tilecast.tools.draw.copy_panel import copy_panel
from tilecast.tools.draw.geometry import Operand, Tiling
from tilecast.tools.draw.lane_panel import lane_panel


def picture(instance: Instance) -> str:
    tiling = Tiling(instance)
    a, b = Operand(tiling, 0), Operand(tiling, 1)
    types = ", ".join(f"{name} in {element}" for name, element in zip("ABC", instance.dtype))
    subtitle = (
        f"{types}; pipeline {instance.pipeline}; {instance.threads:,} threads; "
        f"{instance.shared_bytes:,} bytes of shared memory"
    )
    panels = [block_panel(tiling), lane_panel(tiling, a, b), copy_panel(a, b), bank_panel(a, b)]
    return render(instance.name, subtitle, panels)
