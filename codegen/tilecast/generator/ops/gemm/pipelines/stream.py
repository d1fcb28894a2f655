"""The pipeline for a few rows of A: all warps copy a ring of stages with cp.async, and share out K.

B is mma.sync's first operand, so the warp tile is 8 rows of A by 16 of B.
"""

from __future__ import annotations

from collections.abc import Iterator

from tilecast.common.diagnostics import listed
from tilecast.generator.dtypes import ACCUMULATOR_BYTES, FP16, OCP, Dtype
from tilecast.generator.ops.gemm.instance import Combination, Instance, Pipeline
from tilecast.generator.ops.gemm.layouts import DEFAULT_LAYOUT
from tilecast.generator.ops.gemm.pipelines.registers import VECTOR_BYTES
from tilecast.generator.ops.gemm.pipelines.shared_rules import (
    block_violations,
    refuse_accumulator_groups,
)
from tilecast.generator.ops.gemm.rules import Rule
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES, NO_SCALES
from tilecast.generator.ops.gemm.traits import STAGED
from tilecast.generator.refusal import Refusal
from tilecast.generator.shape import UNIT, Shape, ceil_div
from tilecast.generator.targets import Target

WARP_TILE = Shape(8, 16, 16)
STEP_BYTES = 64  # of a row of B, which a warp multiplies at once: ops/gemm/stream/operands.hpp
ROW_BYTES = (128, 256, 512, 1024, 2048)  # of B in a K tile
STAGE_COUNTS = range(2, 9)
DEFAULT_STAGES = (3, 2)
MAX_WARPS = 16
DEFAULT_WARP_COUNTS = (8, 4, 2, 1)
MAX_SHARE = Shape(32, 32, 4)  # of a warp: rows of A, rows of B, and steps. The registers hold no more.
MAX_COPIES = 16  # of a thread, for each of A, B and the scales in a K tile
SCALE_BYTES = 4
GROUP_ENTRY_BYTES = 8


class Stream(Pipeline):
    kernel_header = "ops/gemm/stream/kernel.hpp"
    kernel_type = "StreamKernel"
    loads = "stream"

    def is_default_for(self, combination: Combination) -> bool:
        return False

    def threads(self, instance: Instance) -> int:
        return instance.warps.volume * instance.target.wave_size

    def shared_bytes(self, instance: Instance) -> int:
        block = instance.block_tile
        ring = instance.stages * (sum(instance.stored_bytes) + _scale_bytes(instance))
        return max(ring, instance.warps.k * block.m * (block.n * ACCUMULATOR_BYTES + VECTOR_BYTES))

    def instruction_type(self, instance: Instance) -> str:
        return f"MmaSync<{FP16 if instance.dtype.a in OCP else instance.dtype.a}, 16, 8, 16>"

    def refuse_operands(self, combination: Combination) -> Refusal | None:
        a, b, _ = combination.dtype
        if not (a.bits == 16 and b.bits != 8) and not (a in OCP and b is a):
            message = (
                f"pipeline {self} takes a 16-bit A with a B of 16 or 4 bits, or 8-bit floats on both sides, "
                f"not {combination.dtype}"
            )
            return Refusal(Rule.OPERANDS, "pipeline", message)
        if combination.layout != DEFAULT_LAYOUT:
            message = f"pipeline {self} takes layout {DEFAULT_LAYOUT}, not {combination.layout}"
            return Refusal(Rule.LAYOUT, "layout", message)
        return refuse_accumulator_groups(self, combination)

    def has_instruction(self, target: Target, dtype: Dtype, warp_tile: Shape) -> bool:
        return warp_tile == WARP_TILE

    def candidates(self, combination: Combination) -> Iterator[Instance]:
        across = ceil_div(combination.block_tile.n, MAX_SHARE.n)
        default_warps = [
            Shape(1, n, max(1, count // n)) for count in DEFAULT_WARP_COUNTS for n in (across, 2 * across - 1)
        ]
        for warps in [combination.warps] if combination.warps else default_warps:
            for stages in [combination.stages] if combination.stages else DEFAULT_STAGES:
                yield Instance(
                    combination.target,
                    combination.dtype,
                    combination.layout,
                    self,
                    combination.block_tile,
                    warps,
                    combination.warp_tile or WARP_TILE,
                    stages,
                    combination.cluster or UNIT,
                    epilogue=combination.epilogue or STAGED,
                    scales=combination.scales or NO_SCALES,
                    functor=combination.functor,
                )

    def violations(self, instance: Instance) -> Iterator[Refusal]:
        block, warps, b = instance.block_tile, instance.warps, instance.dtype.b
        if instance.epilogue != STAGED:
            yield Refusal(Rule.EPILOGUE, "epilogue", f"pipeline {self} takes only epilogue {STAGED}")
        if instance.stages not in STAGE_COUNTS:
            message = (
                f"pipeline {self} takes {STAGE_COUNTS[0]} to {STAGE_COUNTS[-1]} stages, not {instance.stages}"
            )
            yield Refusal(Rule.STAGES, "stages", message)
        if warps.m != 1 or warps.volume > MAX_WARPS:
            message = f"warps {warps}: pipeline {self} takes 1 along M, and at most {MAX_WARPS} in all"
            yield Refusal(Rule.WARPS, "warps", message)
        depths = [length * 8 // b.bits for length in ROW_BYTES]
        if block.m % WARP_TILE.m or block.m > MAX_SHARE.m or block.k not in depths:
            message = (
                f"block_tile {block}: pipeline {self} needs an M that is a multiple of {WARP_TILE.m} up to "
                f"{MAX_SHARE.m}, and in {instance.dtype} a K of {listed(depths)}"
            )
            yield Refusal(Rule.BLOCK_TILE, "block_tile", message)
        if instance.warp_tile != WARP_TILE:
            message = f"pipeline {self} takes warp_tile {WARP_TILE}, not {instance.warp_tile}"
            yield Refusal(Rule.INSTRUCTION, "warp_tile", message)
        yield from _tiling_violations(instance)
        if instance.cluster != UNIT:
            yield Refusal(Rule.CLUSTER, "cluster", f"pipeline {self} takes no cluster")
        yield from block_violations(instance)
        copies = ceil_div(
            max(*(size // VECTOR_BYTES for size in instance.stored_bytes), 2 * _scale_entries(instance)),
            instance.threads,
        )
        if copies > MAX_COPIES:
            message = f"block_tile {block} with warps {warps} is too much for each thread to copy"
            yield Refusal(Rule.COPIES, "block_tile", message, copies / MAX_COPIES)


def _tiling_violations(instance: Instance) -> Iterator[Refusal]:
    block, warps = instance.block_tile, instance.warps
    step = STEP_BYTES * 8 // instance.dtype.b.bits
    unit = BLOCK_SCALES.depth if instance.scales is BLOCK_SCALES else step
    for axis, extent, count, least, most in (
        ("N", block.n, warps.n, WARP_TILE.n, MAX_SHARE.n),
        ("K", block.k, warps.k, unit, MAX_SHARE.k * step),
    ):
        if extent % (count * least) or extent > count * most:
            message = (
                f"block_tile {block} with warps {warps}: in pipeline {instance.pipeline}, a warp's share of "
                f"{axis} must be a multiple of {least} up to {most}"
            )
            yield Refusal(Rule.TILING, "block_tile", message)


def _scale_entries(instance: Instance) -> int:
    """Of a stage: ops/gemm/stream/scales.hpp."""
    block, scales = instance.block_tile, instance.scales
    if scales is NO_SCALES:
        return 0
    depth = scales.depth * (2 if instance.dtype.b.group else 1)  # 4-bit floats' scales come in pairs
    return block.k // depth * (block.n if scales.are_groups else block.m + block.n // 8)


def _scale_bytes(instance: Instance) -> int:
    entries = _scale_entries(instance)
    if instance.scales.are_groups:
        return (entries + instance.block_tile.n) * GROUP_ENTRY_BYTES
    return ceil_div(entries * SCALE_BYTES, VECTOR_BYTES) * VECTOR_BYTES
