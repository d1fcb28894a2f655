"""Pipelines in which every wave copies A and B through its registers to shared memory, and multiplies."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from tilecast.common.diagnostics import listed
from tilecast.generator.dtypes import ACCUMULATOR_BYTES, Dtype
from tilecast.generator.instructions import WaveInstruction
from tilecast.generator.ops.gemm.instance import Combination, Instance, Pipeline
from tilecast.generator.ops.gemm.pipelines.registers import (
    MAX_ADDRESSABLE,
    VECTOR_BYTES,
    Registers,
    available_registers,
    estimate_registers,
    vector_elements,
)
from tilecast.generator.ops.gemm.pipelines.shared_rules import block_violations, scales_named
from tilecast.generator.ops.gemm.rules import Rule
from tilecast.generator.ops.gemm.scales import NO_SCALES
from tilecast.generator.ops.gemm.traits import DIRECT, INTRAWAVE, STAGED
from tilecast.generator.refusal import Refusal
from tilecast.generator.shape import UNIT, Shape
from tilecast.generator.targets import Target

WAVE_COUNTS = (4, 8, 2, 1, 6, 3, 16)


@dataclass(frozen=True, eq=False)
class ThroughRegisters(Pipeline):
    stage_counts: tuple[int, ...]
    slices_held: int  # of A and B, read from shared memory

    kernel_header = "ops/gemm/kernel.hpp"
    kernel_type = "GemmKernel"
    direct_epilogue_header = "ops/gemm/epilogue/direct.hpp"
    direct_epilogue_type = "DirectEpilogue"
    loads = "vectors"

    def threads(self, instance: Instance) -> int:
        return instance.warps.volume * instance.target.wave_size

    def shared_bytes(self, instance: Instance) -> int:
        """The staged epilogue reuses the main loop's memory, for one MMA's accumulators per wave."""
        loop = instance.stages * sum(instance.stage_bytes)
        strips = instance.warps.volume * instance.warp_tile.m * instance.warp_tile.n * ACCUMULATOR_BYTES
        return max(loop, strips) if instance.epilogue == STAGED else loop

    def prefetch(self, instance: Instance) -> int:
        """How many K tiles the registers hold."""
        return 1

    def registers(self, instance: Instance) -> Registers:
        return estimate_registers(instance, prefetch=self.prefetch(instance), slices_held=self.slices_held)

    def may_spill(self, instance: Instance) -> bool:
        return not _registers_of(instance).surely_fit(available_registers(instance))

    def instruction_type(self, instance: Instance) -> str:
        instruction = matching_instructions(instance.target, instance.dtype, instance.warp_tile)[0]
        return instruction.cpp_type(*(instance.dtype[:2] if instance.operand.group else [instance.operand]))

    def has_instruction(self, target: Target, dtype: Dtype, warp_tile: Shape) -> bool:
        return bool(matching_instructions(target, dtype, warp_tile))

    def wave_counts(self, combination: Combination) -> tuple[int, ...]:
        """To try, best first, where the combination names no warps."""
        return WAVE_COUNTS

    def default_stages(self, combination: Combination) -> tuple[int, ...]:
        """Likewise."""
        most = combination.target.preferred_stages
        return tuple(count for count in reversed(self.stage_counts) if count <= most)

    def candidates(self, combination: Combination) -> Iterator[Instance]:
        target, dtype, layout, block = (
            combination.target,
            combination.dtype,
            combination.layout,
            combination.block_tile,
        )
        stage_counts = (combination.stages,) if combination.stages else self.default_stages(combination)
        shapes = tuple(instruction.shape for instruction in target.instructions_for(dtype))
        warp_tiles = (combination.warp_tile,) if combination.warp_tile else shapes
        tilings = [(combination.warps, tile) for tile in warp_tiles] if combination.warps else None
        options = (
            combination.cluster or UNIT,
            combination.scheduler or INTRAWAVE,
            combination.epilogue or STAGED,
        )
        fused = combination.scales or NO_SCALES, combination.functor
        for warps, warp_tile in tilings or _default_tilings(
            block.m, block.n, warp_tiles, self.wave_counts(combination)
        ):
            for stages in stage_counts:
                yield Instance(target, dtype, layout, self, block, warps, warp_tile, stages, *options, *fused)

    def violations(self, instance: Instance) -> Iterator[Refusal]:
        target, block, warps, tile = instance.target, instance.block_tile, instance.warps, instance.warp_tile
        if instance.stages not in self.stage_counts:
            message = f"pipeline {self} takes stages {listed(self.stage_counts)}, not {instance.stages}"
            yield Refusal(Rule.STAGES, "stages", message)
        if warps.k != 1 and instance.epilogue == DIRECT:
            message = (
                f"warps {warps} has {warps.k} along K, whose partial sums are added in shared memory; "
                f"epilogue {DIRECT} takes 1"
            )
            yield Refusal(Rule.WARPS, "epilogue", message)
        if instance.scales.multiply_accumulators and not _suits_scaling_gemm(instance):
            message = (
                f"block_tile {block} with warps {warps} gives a wave K = {block.k / warps.k:g}, in warp "
                f"tiles of {tile.k}; {scales_named(instance)} in pipeline {self} need a K that divides "
                f"{instance.scales.depth}, or a multiple of that in warp tiles that divide it"
            )
            yield Refusal(Rule.BLOCK_TILE, "block_tile", message)
        if not self.has_instruction(target, instance.dtype, tile):
            shapes = listed(instruction.shape for instruction in target.instructions_for(instance.dtype))
            message = (
                f"warp_tile {tile} matches no {instance.operand} instruction of {target}: "
                f"it must be {shapes}, or a multiple of that along K"
            )
            yield Refusal(Rule.INSTRUCTION, "warp_tile", message)
        for axis, extent, count, span in zip("MNK", block, warps, tile):
            if extent % (count * span):
                message = (
                    f"block_tile {block} has {axis} = {extent}, which is not a multiple of {count * span} "
                    f"(warps {warps} times warp_tile {tile} on {target})"
                )
                yield Refusal(Rule.TILING, "block_tile", message, count * span)
        yield from _vector_violations(instance)
        if instance.cluster != UNIT:
            message = f"cluster {instance.cluster} needs a pipeline with clusters, and {self} has none"
            yield Refusal(Rule.CLUSTER, "cluster", message)
        yield from block_violations(instance)
        yield from _register_violations(instance, _registers_of(instance))


@lru_cache(maxsize=16)
def _registers_of(instance: Instance) -> Registers:
    """A candidate's are asked for twice."""
    assert isinstance(instance.pipeline, ThroughRegisters)
    return instance.pipeline.registers(instance)


def _suits_scaling_gemm(instance: Instance) -> bool:
    """No burst of MMAs may straddle two blocks of K."""
    k, waves, depth = instance.block_tile.k, instance.warps.k, instance.scales.depth
    return depth * waves % k == 0 or (k % (depth * waves) == 0 and depth % instance.warp_tile.k == 0)


def _vector_violations(instance: Instance) -> Iterator[Refusal]:
    """A tile is copied in whole vectors, along K and along the side that is contiguous."""
    block = instance.block_tile
    for element, major, axis, rows in zip(instance.dtype, instance.majors, "MN", block):
        vector = vector_elements(element)
        for side, extent in (("K", block.k), (axis, rows if major == "mn" else 0)):
            if extent % vector:
                message = (
                    f"block_tile {block} has {side} = {extent}, which is not a multiple of {vector}, "
                    f"the {element} values in a load of {VECTOR_BYTES} bytes"
                )
                yield Refusal(Rule.TILING, "block_tile", message, vector)


def _register_violations(instance: Instance, registers: Registers) -> Iterator[Refusal]:
    available = available_registers(instance)
    if registers.cannot_fit(available):
        needed, purpose = registers.accumulators + registers.least, ""
    elif registers.accumulators > MAX_ADDRESSABLE:
        needed, purpose, available = registers.accumulators, " for its accumulators", MAX_ADDRESSABLE
    else:
        return
    message = (
        f"block_tile {instance.block_tile} with warps {instance.warps} needs at least {needed:,} "
        f"registers a lane{purpose}; {instance.target} has {available} for a block of "
        f"{instance.threads:,} threads"
    )
    yield Refusal(Rule.REGISTERS, "block_tile", message, needed / available)


@lru_cache(maxsize=4096)
def matching_instructions(target: Target, dtype: Dtype, warp_tile: Shape) -> list[WaveInstruction]:
    m, n, k = warp_tile
    return [
        instruction
        for instruction in target.instructions_for(dtype)
        if instruction.shape[:2] == (m, n) and k % instruction.shape.k == 0
    ]


@lru_cache(maxsize=4096)
def _default_tilings(
    m: int, n: int, warp_tiles: tuple[Shape, ...], wave_counts: tuple[int, ...]
) -> list[tuple[Shape, Shape]]:
    """Pairs of warps and warp tile that cover m x n, best first; if none does, the one that comes closest."""
    tilings = [
        (warps, tile)
        for count in wave_counts
        for tile in warp_tiles
        for warps in _arrangements(count, m, n)
        if m % (warps.m * tile.m) == 0 and n % (warps.n * tile.n) == 0
    ]
    return tilings or [(UNIT, warp_tiles[-1])]


def _arrangements(count: int, m: int, n: int) -> list[Shape]:
    """The squarest first; between equals, the one whose waves read the least from shared memory."""
    grids = [Shape(rows, count // rows, 1) for rows in range(1, count + 1) if count % rows == 0]
    return sorted(grids, key=lambda warps: (warps.m + warps.n, m / warps.m + n / warps.n))
