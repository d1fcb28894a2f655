"""The pipeline that keeps a ring of K steps on their way to its registers."""

from __future__ import annotations

from tilecast.model.instance import Instance
from tilecast.model.shape import ceil_div
from tilecast.model.traits import SCHEDULERS
from tilecast.pipelines.through_registers import ThroughRegisters

BYTES_IN_FLIGHT = 32_768  # a block's
MIN_PREFETCH = 2
MAX_PREFETCH = 8


class Memory(ThroughRegisters):
    has_ring = True
    schedulers = SCHEDULERS

    def prefetch(self, instance: Instance) -> int:
        return min(max(ceil_div(BYTES_IN_FLIGHT, sum(instance.operand_bytes)), MIN_PREFETCH), MAX_PREFETCH)
