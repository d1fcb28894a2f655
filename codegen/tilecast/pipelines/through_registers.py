"""Pipelines in which every wave copies A and B through its registers to shared memory, and multiplies."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache

from tilecast.diagnostics import listed
from tilecast.model.dtypes import SUM_BYTES
from tilecast.model.instance import Instance, Request
from tilecast.model.instructions import WaveInstruction
from tilecast.model.refusal import Refusal, Rule
from tilecast.model.shape import UNIT, Shape, ceil_div
from tilecast.pipelines.pipeline import Pipeline, block_violations

VECTOR_BYTES = 16
VECTOR_REGISTERS = 4
OTHER_REGISTERS = 32  # addresses and counters
MIN_SLICE_DEPTH = 16
WAVE_COUNTS = (4, 8, 2, 1, 6, 3)  # to try, when the config names no warps


@dataclass(frozen=True, eq=False)
class ThroughRegisters(Pipeline):
    stage_counts: tuple[int, ...]
    slices_held: int  # of A and B, read from shared memory

    kernel_header = "kernel/gemm.hpp"
    kernel_type = "GemmKernel"
    loads = "vectors"

    def threads(self, instance: Instance) -> int:
        return instance.warps.volume * instance.target.wave_size

    def shared_bytes(self, instance: Instance) -> int:
        """The epilogue reuses the K loop's memory, for one instruction's sums a wave."""
        loop = instance.stages * sum(instance.operand_bytes)
        epilogue = instance.warps.m * instance.warps.n * instance.warp_tile.m * instance.warp_tile.n
        return max(loop, epilogue * SUM_BYTES)

    def registers(self, instance: Instance) -> int:
        threads = self.threads(instance)
        sums = instance.block_tile.m * instance.block_tile.n // threads
        vectors = sum(ceil_div(size, VECTOR_BYTES * threads) for size in instance.operand_bytes)
        return (
            sums
            + VECTOR_REGISTERS * vectors
            + self.slices_held * _slice_registers(instance)
            + OTHER_REGISTERS
        )

    def instruction_type(self, instance: Instance) -> str:
        return _matching_instructions(instance)[0].cpp_type(instance.dtype.a)

    def candidates(self, request: Request) -> Iterator[Instance]:
        target, dtype, layout, block = request.target, request.dtype, request.layout, request.block_tile
        preferred = [count for count in reversed(self.stage_counts) if count <= target.preferred_stages]
        shapes = tuple(instruction.shape for instruction in target.instructions_for(dtype))
        warp_tiles = (request.warp_tile,) if request.warp_tile else shapes
        tilings = [(request.warps, tile) for tile in warp_tiles] if request.warps else None
        for warps, warp_tile in tilings or _default_tilings(block.m, block.n, warp_tiles):
            for stages in [request.stages] if request.stages else preferred:
                cluster = request.cluster or UNIT
                yield Instance(target, dtype, layout, self, block, warps, warp_tile, stages, cluster)

    def violations(self, instance: Instance) -> Iterator[Refusal]:
        target, block, warps, tile = instance.target, instance.block_tile, instance.warps, instance.warp_tile
        if instance.stages not in self.stage_counts:
            message = f"pipeline {self} takes stages {listed(self.stage_counts)}, not {instance.stages}"
            yield Refusal(Rule.STAGES, "stages", message)
        if warps.k != 1:
            yield Refusal(
                Rule.WARPS, "warps", f"warps {warps} has {warps.k} along K; pipeline {self} takes 1"
            )
        if not _matching_instructions(instance):
            shapes = listed(instruction.shape for instruction in target.instructions_for(instance.dtype))
            message = (
                f"warp_tile {tile} matches no {instance.dtype.a} instruction of {target}: "
                f"it must be {shapes}, or a multiple of that along K"
            )
            yield Refusal(Rule.INSTRUCTION, "warp_tile", message)
        for axis, extent, count, step in zip("MNK", block, warps, tile):
            if extent % (count * step):
                message = (
                    f"block_tile {block} has {axis} = {extent}, which is not a multiple of {count * step} "
                    f"(warps {warps} times warp_tile {tile} on {target})"
                )
                yield Refusal(Rule.TILING, "block_tile", message, count * step)
        if instance.cluster != UNIT:
            message = f"cluster {instance.cluster} needs a pipeline with clusters, and {self} has none"
            yield Refusal(Rule.CLUSTER, "cluster", message)
        yield from block_violations(instance)
        needed, available = self.registers(instance), target.lane_registers(warps.volume)
        if needed > available:
            message = (
                f"block_tile {block} with warps {warps} needs about {needed:,} registers a lane; "
                f"{target} has {available} for a block of {self.threads(instance):,} threads"
            )
            yield Refusal(Rule.REGISTERS, "block_tile", message, needed / available)


def _slice_registers(instance: Instance) -> int:
    """A lane's share of its wave's rows of A and B, for the least depth that it reads at once."""
    block, warps = instance.block_tile, instance.warps
    a_bytes, b_bytes = instance.operand_bytes
    depth = min(block.k, max(instance.warp_tile.k, MIN_SLICE_DEPTH))
    return (a_bytes // warps.m + b_bytes // warps.n) * depth // block.k // (instance.target.wave_size * 4)


def _matching_instructions(instance: Instance) -> list[WaveInstruction]:
    m, n, k = instance.warp_tile
    return [
        instruction
        for instruction in instance.target.instructions_for(instance.dtype)
        if instruction.shape[:2] == (m, n) and k % instruction.shape.k == 0
    ]


@lru_cache(maxsize=4096)
def _default_tilings(m: int, n: int, warp_tiles: tuple[Shape, ...]) -> list[tuple[Shape, Shape]]:
    """Pairs of warps and warp tile that cover m x n, best first; if none does, the one that comes closest."""
    tilings = [
        (warps, tile)
        for count in WAVE_COUNTS
        for tile in warp_tiles
        for warps in _arrangements(count, m, n)
        if m % (warps.m * tile.m) == 0 and n % (warps.n * tile.n) == 0
    ]
    return tilings or [(UNIT, warp_tiles[-1])]


def _arrangements(count: int, m: int, n: int) -> list[Shape]:
    """The squarest first; between equals, the one whose waves read the least from shared memory."""
    grids = [Shape(rows, count // rows, 1) for rows in range(1, count + 1) if count % rows == 0]
    return sorted(grids, key=lambda warps: (warps.m + warps.n, m / warps.m + n / warps.n))
