"""Hopper's pipeline: a producer warpgroup fills a ring of stages with TMA, and consumers issue wgmma.

`warps` counts the consumer warpgroups, and `warp_tile` is the instruction. That has 64 rows and a
variable width. Its rows run along M, or, swapped, along N, which suits a small M. They
always do for a 4-bit B, which is widened in the registers of those rows.
"""

from __future__ import annotations

from collections.abc import Iterator
from math import gcd

from tilecast.common.diagnostics import listed
from tilecast.generator.dtypes import FP32, INT8, OCP, Dtype
from tilecast.generator.instructions import WGMMA
from tilecast.generator.ops.gemm.instance import Combination, Instance, Pipeline
from tilecast.generator.ops.gemm.layouts import majors
from tilecast.generator.ops.gemm.pipelines.shared_rules import (
    block_violations,
    refuse_accumulator_groups,
    refuse_widening,
)
from tilecast.generator.ops.gemm.rules import Rule
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES, NO_SCALES
from tilecast.generator.ops.gemm.traits import DIRECT, STAGED
from tilecast.generator.refusal import Refusal
from tilecast.generator.shape import UNIT, Shape, ceil_div
from tilecast.generator.targets import Target

MAX_WARPGROUPS = 3
MAX_EXTENT = 256  # of a TMA box
BLOCK_DEPTHS = {16: (64, 128, 256), 8: (128, 256, 512), 4: (64, 128, 256, 512)}  # by the bits of B's type
MAX_ACCUMULATORS = 192  # per lane
MAX_TRANSPOSED_ACCUMULATORS = 176  # where the stores transpose, which takes more registers
MAX_HELD = 208  # with what else a lane holds throughout a tile
THIRD_WARPGROUP_REGISTERS = 80  # what it takes from each of those limits
CHUNK_REGISTERS = 8  # of A, for each 32 of K against a preshuffled B
CHUNK_DEPTH = 32
WIDENING_REGISTERS = 24  # for each instruction of a warpgroup's stack: ops/gemm/hopper/widening_gemm.hpp
GROUP_REGISTERS = 4  # likewise, for its scales and zero points
SCALE_BYTES = 4
INT4_GROUP_BYTES, FLOAT_GROUP_BYTES = 8, 2  # of the Terms in ops/gemm/weights/register_operand.hpp
B_SCALE_SLOTS = 8  # after A's scales of one block along K
# With this few scale blocks in a K tile, ops/gemm/hopper/block_scale_ring.hpp fills several stages at once.
MAX_BLOCKS_FILLED_AHEAD = 2
MIN_STAGES = 2
MAX_DEFAULT_STAGES = 8
STAGE_BARRIER_BYTES = 16
PIECE_WIDTH = 64  # ops/gemm/hopper/output_piece.hpp
EPILOGUE_BYTES = 8192  # a warpgroup's pieces, unless it stores directly
CLUSTER_EXTENTS = (1, 2, 4)
MAX_CLUSTER_BLOCKS = 8
PANEL_ELEMENTS = 64  # along an operand's contiguous side: one 128-byte swizzle
SWIZZLE_ROWS = 8  # each block of a cluster loads whole swizzle patterns of the tile that they share

# As rows x width: two warpgroups along the rows, else one, else, for their registers, two along the width.
DEFAULT_WARPS = (Shape(2, 1, 1), UNIT, Shape(1, 2, 1))


class AsyncTma(Pipeline):
    kernel_header = "ops/gemm/hopper/kernel.hpp"
    kernel_type = "SpecialisedGemmKernel"
    direct_epilogue_header = "ops/gemm/hopper/direct_epilogue.hpp"
    direct_epilogue_type = "WarpgroupDirectEpilogue"
    loads = "tma"
    has_clusters = True

    def is_default_for(self, combination: Combination) -> bool:
        """Three `warps` without a pipeline are those of `compute`, and a config's names never change."""
        return not combination.warps or combination.warps.volume != MAX_WARPGROUPS

    def threads(self, instance: Instance) -> int:
        return WGMMA.threads * (instance.warps.volume + 1)

    def shared_bytes(self, instance: Instance) -> int:
        return _unbuffered_bytes(instance) + (_buffer_bytes(instance) if self.buffers_c(instance) else 0)

    def buffers_c(self, instance: Instance) -> bool:
        """Whether a tile of C waits in shared memory for its stores: ops/gemm/hopper/deferred_epilogue.hpp.

        The stages come first. A single warpgroup leaves the room to a second block.
        """
        is_plain = instance.dtype.b.bits == 16 and not self.takes_preshuffled_b
        if is_plain or instance.epilogue != STAGED or instance.warps.volume == 1:
            return False
        return 0 < _buffer_bytes(instance) <= instance.target.shared_bytes - _unbuffered_bytes(instance)

    def instruction_type(self, instance: Instance) -> str:
        tile = instance.warp_tile
        return WGMMA.cpp_type(instance.dtype.a, _transposed_if(tile, is_swapped(instance)).n)

    def refuse_operands(self, combination: Combination) -> Refusal | None:
        a, b, _ = combination.dtype
        if b.is_packed and a.bits == 16:
            return refuse_accumulator_groups(self, combination)
        if a is FP32:
            message = f"pipeline {self} on {combination.target} multiplies with wgmma, which takes no {a}"
            return Refusal(Rule.OPERANDS, "pipeline", message)
        if b is not a or b not in WGMMA.elements:
            return refuse_widening(self, combination)
        if a.bits == 8 and majors(combination.layout) != ("k", "k"):
            message = (
                f"pipeline {self} takes {a} in layout rcr or rcc, not {combination.layout}: "
                "wgmma transposes only 16-bit operands"
            )
            return Refusal(Rule.LAYOUT, "layout", message)
        return None

    def has_instruction(self, target: Target, dtype: Dtype, warp_tile: Shape) -> bool:
        m, n, k = warp_tile
        return k == WGMMA.k_of(dtype.a) and WGMMA.rows in (m, n)

    def candidates(self, combination: Combination) -> Iterator[Instance]:
        target, dtype, layout, block = (
            combination.target,
            combination.dtype,
            combination.layout,
            combination.block_tile,
        )
        epilogue = combination.epilogue or (STAGED if dtype.c.bits == 16 else DIRECT)
        swap = combination.warp_tile.m != WGMMA.rows if combination.warp_tile else block.m % WGMMA.rows != 0
        swap = swap or dtype.b.is_packed
        for swapped in (swap,) if combination.warp_tile or dtype.b.is_packed else (swap, not swap):
            for warps in (
                [combination.warps]
                if combination.warps
                else [_transposed_if(w, swapped) for w in DEFAULT_WARPS]
            ):
                width = max(1, _transposed_if(block, swapped).n // _transposed_if(warps, swapped).n)
                tile = combination.warp_tile or _transposed_if(
                    Shape(WGMMA.rows, width, WGMMA.k_of(dtype.a)), swapped
                )
                instance = Instance(
                    target,
                    dtype,
                    layout,
                    self,
                    block,
                    warps,
                    tile,
                    0,
                    combination.cluster or UNIT,
                    epilogue=epilogue,
                    scales=combination.scales or NO_SCALES,
                    functor=combination.functor,
                )
                yield instance._replace(stages=combination.stages or _default_stages(instance))

    def violations(self, instance: Instance) -> Iterator[Refusal]:
        block, warps = instance.block_tile, instance.warps
        if instance.epilogue == STAGED and instance.dtype.c.bits != 16:
            message = f"pipeline {self} stages only a 16-bit C; {instance.dtype.c} takes epilogue {DIRECT}"
            yield Refusal(Rule.EPILOGUE, "epilogue", message)
        if instance.stages < MIN_STAGES:
            message = f"pipeline {self} takes at least {MIN_STAGES} stages, not {instance.stages}"
            yield Refusal(Rule.STAGES, "stages", message)
        if warps.k != 1 or warps.volume > MAX_WARPGROUPS:
            message = (
                f"warps {warps} does not suit pipeline {self}, where it counts warpgroups of "
                f"{WGMMA.threads} threads: at most {MAX_WARPGROUPS} in all, and 1 along K"
            )
            yield Refusal(Rule.WARPS, "warps", message)
        for demand in _unmet_by_block(block, instance.dtype):
            yield Refusal(
                Rule.BLOCK_TILE, "block_tile", f"block_tile {block}: pipeline {self} needs {demand}"
            )
        yield from _tiling_violations(instance)
        yield from _layout_violations(instance)
        yield from _cluster_violations(instance)
        yield from block_violations(instance)
        yield from _register_violations(instance)


def _register_violations(instance: Instance) -> Iterator[Refusal]:
    block, warps, tile = instance.block_tile, instance.warps, instance.warp_tile
    needed = block.m * block.n // (WGMMA.threads * warps.volume)
    most = (
        MAX_TRANSPOSED_ACCUMULATORS if is_swapped(instance) != instance.column_major_c else MAX_ACCUMULATORS
    )
    lost = THIRD_WARPGROUP_REGISTERS if warps.volume == MAX_WARPGROUPS else 0
    most, purpose = most - lost, "its accumulators"
    if (instance.dtype.a in OCP or instance.scales is BLOCK_SCALES) and needed <= most:
        needed, most = needed + tile.m * tile.n // WGMMA.threads, MAX_HELD - lost
        purpose = "its accumulators and one instruction's, which are added to them in fp32"
    if instance.dtype.b.is_packed and needed <= most:
        each = WIDENING_REGISTERS + (GROUP_REGISTERS if instance.scales.are_groups else 0)
        needed, most = needed + block.n // (warps.n * WGMMA.rows) * each, MAX_HELD - lost
        purpose = "its accumulators and its widened B"
    if instance.pipeline.takes_preshuffled_b and needed <= most:
        chunks = block.m // (warps.m * WGMMA.rows) * block.k // CHUNK_DEPTH
        needed, most = needed + chunks * CHUNK_REGISTERS, MAX_HELD - lost
        purpose = "its accumulators and its share of A"
    if needed > most:
        message = (
            f"block_tile {block} with warps {warps} needs {needed} registers a lane for {purpose}; "
            f"pipeline {instance.pipeline} has {most}"
        )
        yield Refusal(Rule.REGISTERS, "block_tile", message, needed / most)


def is_swapped(instance: Instance) -> bool:
    return instance.warp_tile.m != WGMMA.rows or instance.dtype.b.is_packed


def _transposed_if(shape: Shape, swapped: bool) -> Shape:
    """From M x N to the instruction's rows x width, or back."""
    return shape.transposed() if swapped else shape


def _stage_bytes(instance: Instance) -> int:
    return sum(instance.stored_bytes) + _scale_bytes(instance) + STAGE_BARRIER_BYTES


def _scale_bytes(instance: Instance) -> int:
    """The bytes of scales in one stage."""
    block, scales = instance.block_tile, instance.scales
    if scales is BLOCK_SCALES:
        blocks = block.k // scales.depth
        tables = 2 if blocks <= MAX_BLOCKS_FILLED_AHEAD else 1
        return tables * blocks * (block.m + B_SCALE_SLOTS) * SCALE_BYTES
    group_bytes = FLOAT_GROUP_BYTES if instance.dtype.b.group else INT4_GROUP_BYTES
    return block.n * max(1, block.k // scales.depth) * group_bytes if scales.are_groups else 0


def _epilogue_bytes(instance: Instance) -> int:
    if instance.epilogue != STAGED:
        return 0
    rows, columns, _ = _transposed_if(instance.block_tile, instance.column_major_c)
    broadcast = (rows + 2 * columns) * SCALE_BYTES + STAGE_BARRIER_BYTES  # ops/gemm/hopper/broadcast.hpp
    return instance.warps.volume * EPILOGUE_BYTES + broadcast


def _unbuffered_bytes(instance: Instance) -> int:
    return instance.stages * _stage_bytes(instance) + _epilogue_bytes(instance)


def _buffer_bytes(instance: Instance) -> int:
    """What a whole tile of C takes beyond the first piece of each warp."""
    swapped = is_swapped(instance)
    block, warps, tile = (
        _transposed_if(s, swapped) for s in (instance.block_tile, instance.warps, instance.warp_tile)
    )
    pieces = block.m // (warps.m * WGMMA.rows) * ceil_div(tile.n, PIECE_WIDTH)
    return instance.warps.volume * (pieces - 1) * EPILOGUE_BYTES


def _default_stages(instance: Instance) -> int:
    room = instance.target.shared_bytes - _epilogue_bytes(instance)
    return max(MIN_STAGES, min(MAX_DEFAULT_STAGES, room // _stage_bytes(instance)))


def _unmet_by_block(block: Shape, dtype: Dtype) -> Iterator[str]:
    if max(block.m, block.n) > MAX_EXTENT:
        yield f"M and N of at most {MAX_EXTENT}"
    if block.k not in BLOCK_DEPTHS[dtype.b.bits]:
        yield f"a K of {listed(BLOCK_DEPTHS[dtype.b.bits])} in {dtype}"
    if dtype.b.is_packed and block.n % WGMMA.rows:
        yield f"an N that is a multiple of {WGMMA.rows} in {dtype}"
    if not any(side.m % WGMMA.rows == 0 and side.n in WGMMA.widths for side in (block, block.transposed())):
        yield f"one of M and N to be a multiple of {WGMMA.rows}, and the other of {WGMMA.widths.step}"


def _tiling_violations(instance: Instance) -> Iterator[Refusal]:
    swapped = is_swapped(instance)
    row_axis, width_axis = ("N", "M") if swapped else ("M", "N")
    block, warps, tile = (
        _transposed_if(s, swapped) for s in (instance.block_tile, instance.warps, instance.warp_tile)
    )
    element = instance.dtype.a
    k = WGMMA.k_of(element)
    if tile.m != WGMMA.rows or not WGMMA.has_width(element, tile.n) or tile.k != k:
        widths = "8, 24 or a multiple of 16" if element is INT8 else f"a multiple of {WGMMA.widths.step}"
        message = (
            f"warp_tile {instance.warp_tile} is no {element} wgmma: it must be {WGMMA.rows}xWx{k} or "
            f"Wx{WGMMA.rows}x{k}, with W {widths} up to {WGMMA.widths[-1]}"
        )
        yield Refusal(Rule.INSTRUCTION, "warp_tile", message)
    for axis, extent, relation, span, holds in (
        (row_axis, block.m, "a multiple of ", warps.m * tile.m, block.m % (warps.m * tile.m) == 0),
        (width_axis, block.n, "", warps.n * tile.n, block.n == warps.n * tile.n),
    ):
        if not holds:
            message = (
                f"block_tile {instance.block_tile} has {axis} = {extent}, which is not {relation}{span} "
                f"(warps {instance.warps} times warp_tile {instance.warp_tile})"
            )
            yield Refusal(Rule.TILING, "block_tile", message)
    span = gcd(instance.warp_tile.n, BLOCK_SCALES.depth)
    spans = instance.block_tile.n // span
    if instance.scales is BLOCK_SCALES and 2 * spans > B_SCALE_SLOTS:
        message = (
            f"scales {BLOCK_SCALES} need N to be at most {B_SCALE_SLOTS // 2} spans that straddle no block; "
            f"block_tile {instance.block_tile} with warps {instance.warps} has {spans} of {span}"
        )
        yield Refusal(Rule.TILING, "block_tile", message)


def _layout_violations(instance: Instance) -> Iterator[Refusal]:
    for axis, major, extent in zip("MN", instance.majors, instance.warp_tile):
        if major == "mn" and extent % PANEL_ELEMENTS:
            message = (
                f"layout {instance.layout} has {axis} contiguous, so the warp tile's {axis} must be a "
                f"multiple of {PANEL_ELEMENTS}; block_tile {instance.block_tile} with warps {instance.warps} "
                f"gives {extent}"
            )
            yield Refusal(Rule.TILING, "block_tile", message)


def _cluster_violations(instance: Instance) -> Iterator[Refusal]:
    block, cluster = instance.block_tile, instance.cluster
    extents_are_legal = cluster.m in CLUSTER_EXTENTS and cluster.n in CLUSTER_EXTENTS and cluster.k == 1
    if not extents_are_legal or cluster.volume > MAX_CLUSTER_BLOCKS:
        message = (
            f"cluster {cluster} must have {listed(CLUSTER_EXTENTS)} blocks along each of M and N, "
            f"1 along K, and at most {MAX_CLUSTER_BLOCKS} in all"
        )
        yield Refusal(Rule.CLUSTER, "cluster", message)
    for axis, extent, sharers in (("N", block.n, cluster.m), ("M", block.m, cluster.n)):
        if extent % (SWIZZLE_ROWS * sharers):
            message = (
                f"cluster {cluster} needs the block tile's {axis} to be a multiple of "
                f"{SWIZZLE_ROWS * sharers}; block_tile {block} has {extent}"
            )
            yield Refusal(Rule.CLUSTER, "cluster", message)
