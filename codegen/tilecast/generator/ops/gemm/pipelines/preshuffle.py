"""The pipeline that reads preshuffled B straight into its registers, and keeps only A in shared memory."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import merge

from tilecast.generator.dtypes import ACCUMULATOR_BYTES, FP32
from tilecast.generator.ops.gemm.instance import Combination, Instance
from tilecast.generator.ops.gemm.pipelines.registers import (
    Registers,
    estimate_preshuffle_registers,
    vector_elements,
)
from tilecast.generator.ops.gemm.pipelines.shared_rules import refuse_accumulator_groups
from tilecast.generator.ops.gemm.pipelines.through_registers import WAVE_COUNTS, ThroughRegisters
from tilecast.generator.ops.gemm.rules import Rule
from tilecast.generator.ops.gemm.traits import STAGED
from tilecast.generator.refusal import Refusal

STAGES = 2
ROW_BYTES_MULTIPLE = 512  # PreshuffledFormat in ops/gemm/preshuffled.hpp


class Preshuffle(ThroughRegisters):
    takes_preshuffled_b = True

    def shared_bytes(self, instance: Instance) -> int:
        loop = STAGES * instance.operand_bytes[0]
        strips = instance.warps.volume * instance.warp_tile.m * instance.warp_tile.n * ACCUMULATOR_BYTES
        return max(loop, strips) if instance.epilogue == STAGED else loop

    def registers(self, instance: Instance) -> Registers:
        return estimate_preshuffle_registers(instance, slices_held=self.slices_held)

    def refuse_operands(self, combination: Combination) -> Refusal | None:
        if combination.dtype.a.group:
            return Refusal(Rule.OPERANDS, "pipeline", f"pipeline {self} takes no A of {combination.dtype.a}")
        if combination.dtype.b is not FP32:
            return refuse_accumulator_groups(self, combination)
        return Refusal(
            Rule.OPERANDS, "pipeline", f"pipeline {self} takes a B of 16 bits or fewer, not {FP32}"
        )

    def default_stages(self, combination: Combination) -> tuple[int, ...]:
        return (STAGES,)

    def candidates(self, combination: Combination) -> Iterator[Instance]:
        """Waves that lie one above the other load the same B, so those side by side come first."""
        found = list(super().candidates(combination))
        if not combination.warps:
            found.sort(key=lambda instance: (WAVE_COUNTS.index(instance.warps.volume), instance.warps.m))
        return iter(found)

    def violations(self, instance: Instance) -> Iterator[Refusal]:
        return iter(
            merge(
                super().violations(instance),
                self._format_violations(instance),
                key=lambda refusal: refusal.rule.order,
            )
        )

    def _format_violations(self, instance: Instance) -> Iterator[Refusal]:
        block, warps, tile, b = instance.block_tile, instance.warps, instance.warp_tile, instance.dtype.b
        if instance.majors[1] != "k":
            message = (
                f"pipeline {self} reads B in a format of its own, made from either order, "
                f"so it takes layout rcr, ccr, rcc or ccc, not {instance.layout}"
            )
            yield Refusal(Rule.LAYOUT, "layout", message)
        padded = ROW_BYTES_MULTIPLE * 8 // b.bits
        if padded % block.k:
            message = (
                f"block_tile {block} has K = {block.k}, which does not divide {padded}, "
                f"the multiple to which a preshuffled {b} B is padded"
            )
            yield Refusal(Rule.BLOCK_TILE, "block_tile", message)
        load = vector_elements(b) * max(1, instance.target.wave_size // tile.n)
        if block.k % (warps.k * load):
            message = (
                f"block_tile {block} has K = {block.k}, which is not a multiple of {warps.k * load}: "
                f"with warps {warps} and warp_tile {tile} on {instance.target}, "
                f"a wave loads preshuffled B {load} deep"
            )
            yield Refusal(Rule.TILING, "block_tile", message, warps.k * load)
