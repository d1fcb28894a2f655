"""The pipeline that prefetches several K tiles into a ring of registers."""

from __future__ import annotations

from functools import lru_cache

from tilecast.generator.ops.gemm.instance import Instance
from tilecast.generator.ops.gemm.pipelines.registers import (
    SLICE_BUDGET,
    available_registers,
    estimate_registers,
    packed_slice_depth,
    packed_slice_registers,
)
from tilecast.generator.ops.gemm.pipelines.through_registers import ThroughRegisters
from tilecast.generator.ops.gemm.traits import INTERWAVE, INTRAWAVE
from tilecast.generator.shape import ceil_div

BYTES_IN_FLIGHT = 32_768  # per block
MIN_PREFETCH = 2
MAX_PREFETCH = 8
MAX_SCALED_PREFETCH = 4  # compilers work out the addresses of a whole ring's scales ahead


class Memory(ThroughRegisters):
    has_ring = True
    schedulers = (INTRAWAVE, INTERWAVE)

    def prefetch(self, instance: Instance) -> int:
        return _prefetched_k_tiles(instance, self.slices_held)

    def has_packed_stage(self, instance: Instance) -> bool:
        """Where each weight is converted by one wave, in whole vectors, and a slice of A takes few registers.

        mma.sync's lanes would conflict as they read A in the order of those vectors, and an MMA would
        span several groups.
        """
        block, warps, tile = instance.block_tile, instance.warps, instance.warp_tile
        return (
            instance.dtype.b.is_packed
            and not instance.scales.multiply_accumulators
            and not instance.operand.group
            and instance.target.lane_order == "vectors"
            and warps.m == 1
            and packed_slice_registers(instance) <= SLICE_BUDGET
            and block.k % (warps.k * packed_slice_depth(instance)) == 0
            and packed_slice_depth(instance) % tile.k == 0
        )


@lru_cache(maxsize=1 << 14)  # the templates ask again
def _prefetched_k_tiles(instance: Instance, slices_held: int) -> int:
    """Enough to keep BYTES_IN_FLIGHT in flight, or as many as the registers hold."""
    available = available_registers(instance)
    most = MAX_SCALED_PREFETCH if instance.scales.depth else MAX_PREFETCH
    wanted = min(ceil_div(BYTES_IN_FLIGHT, sum(instance.stored_bytes)), most)
    for k_tiles in range(wanted, MIN_PREFETCH, -1):
        if estimate_registers(instance, prefetch=k_tiles, slices_held=slices_held).surely_fit(available):
            return k_tiles
    return MIN_PREFETCH
