"""The pipeline that keeps a ring of K steps on their way to its registers."""

from __future__ import annotations

from tilecast.model.instance import Instance
from tilecast.model.shape import ceil_div
from tilecast.model.traits import SCHEDULERS
from tilecast.pipelines.registers import available_registers, estimate_registers
from tilecast.pipelines.through_registers import ThroughRegisters

BYTES_IN_FLIGHT = 32_768  # a block's
MIN_PREFETCH = 2
MAX_PREFETCH = 8


class Memory(ThroughRegisters):
    has_ring = True
    schedulers = SCHEDULERS

    def prefetch(self, instance: Instance) -> int:
        """As many steps as keep those bytes in flight, or as many as the registers hold."""
        steps = min(ceil_div(BYTES_IN_FLIGHT, sum(instance.stored_bytes)), MAX_PREFETCH)
        while steps > MIN_PREFETCH:
            needed = estimate_registers(instance, prefetch=steps, slices_held=self.slices_held)
            if needed.surely_fit(available_registers(instance)):
                return steps
            steps -= 1
        return MIN_PREFETCH
