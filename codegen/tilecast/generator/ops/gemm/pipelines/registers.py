"""Estimates a lane's registers in the pipelines that copy through them.

The data follow the tile headers exactly. What a compiler adds to them is measured: the allowances are set
so that, among random instances near a target's limit, hardly any that spills is thought to fit.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from tilecast.generator.dtypes import Element
from tilecast.generator.instructions import AMPERE, RDNA3
from tilecast.generator.ops.gemm.instance import Instance
from tilecast.generator.ops.gemm.scales import ACCUMULATOR_GROUP_SCALES, INSTRUCTION_SCALES, NO_SCALES
from tilecast.generator.shape import ceil_div

A_SIDE, B_SIDE = 0, 1  # in a Dtype, and M and N in a Shape
REGISTER_BYTES = 4
VECTOR_BYTES = 16
VECTOR_REGISTERS = VECTOR_BYTES // REGISTER_BYTES
SLICE_BUDGET = 32  # choose_slice_depth in block/block_gemm.hpp
MAX_ADDRESSABLE = 256  # the registers that an instruction can name: CDNA's 512 are half AGPRs, half VGPRs
FEWEST_ADDRESSES = 24  # and counters, with which a compiler that is short of registers makes do
GRANULE = 8  # by which registers are allocated


class Allowance(NamedTuple):
    """A compiler's registers for addresses, counters and values that it moves early."""

    fixed: int
    per_patch_across: int  # of an operand with K contiguous
    per_transposed_patch_down: int
    per_transposed_line: int
    per_transposed_patch_in_second_stage: int
    per_async_copy: int


CLANG = Allowance(36, 4, 4, 0, 8, 1)  # a line's offset is in a scalar register
PTXAS = Allowance(10, 1, 2, 4, 0, 2)
COPIES_PER_SPARE = 8
HELD_PER_SPARE_IN_CLANG = 4  # with a preshuffled B
PER_TRANSPOSED_PATCH_ACROSS = 10  # each of a block's eight rows has its own swizzle
ROW_BYTES_PER_READ_ADDRESS = 32
PER_WIDENED_VECTOR = 3  # which may be widened long before it is stored
PER_WIDENED_PATCH = 2  # for each time that its bytes grow: words on their way, and their addresses
PER_GROUPED_VECTOR = 2  # its scale and its zero point
PER_FLOAT4_TABLE = 4
SCALED_MFMA_ELEMENTS = 2048  # of an operand
PER_BLOCK_SCALED_INSTRUCTION = 2  # down and across a wave's tile


class Registers(NamedTuple):
    accumulators: int
    others: int
    least: int  # of those: the A and B that the main loop holds at once, and a few addresses

    def surely_fit(self, available: int) -> bool:
        return self.accumulators + self.others <= available and self.others <= MAX_ADDRESSABLE

    def cannot_fit(self, available: int) -> bool:
        return self.accumulators + self.least > available


class _Share(NamedTuple):
    """One operand's tile, and the threads that copy it."""

    element: Element
    rows: int
    k: int
    threads: int
    widening: int  # registers for each patch


class _Copy(NamedTuple):
    """A thread's part in copying one K tile of one operand."""

    vectors: int
    addresses: int


def estimate_registers(instance: Instance, *, prefetch: int, slices_held: int) -> Registers:
    block, warps = instance.block_tile, instance.warps
    copies = [_copy_of(instance, side) for side in (A_SIDE, B_SIDE)]
    copied = prefetch * VECTOR_REGISTERS * sum(copy.vectors for copy in copies)
    widened = sum(
        copy.vectors * _widened_ahead(instance, element, prefetch)
        for copy, element in zip(copies, instance.dtype)
    )
    addresses = sum(copy.addresses for copy in copies) + _read_addresses(instance)

    depth = slice_depth(instance)
    slices = slices_held * _slice_registers(instance, depth)
    count = block.k // warps.k // depth
    least = copied + slices // (slices_held if count == 1 else 1) + FEWEST_ADDRESSES
    copied += widened
    if slices_held > 1 and count > 1:
        # The reads of a third slice start early. An odd count cannot alternate between two sets at all.
        slices += slices // (2 if count % 2 else 4)
    if instance.target.instructions_for(instance.dtype)[0] is RDNA3[0]:
        # Clang may read a whole K tile before its first MMA: in `basic`, and where it transposes a deep one.
        if "mn" in instance.majors and count > slices_held:
            slices = (count + 1) * _slice_registers(instance, depth)
        elif slices_held == 1:
            slices *= count

    others = copied + copied // COPIES_PER_SPARE + slices + addresses + allowance_of(instance).fixed
    registers = Registers(block.m * block.n * warps.k // instance.threads, max(others, least), least)
    return _with_scales(registers, instance, prefetch * copies[B_SIDE].vectors, max(1, prefetch))


def estimate_preshuffle_registers(instance: Instance, *, slices_held: int) -> Registers:
    """Only A is copied and read in slices. Two K tiles of a wave's B stay in registers."""
    block, warps = instance.block_tile, instance.warps
    allowance = allowance_of(instance)
    copy = _copy_of(instance, A_SIDE)
    copied = VECTOR_REGISTERS * copy.vectors
    columns, depth = block.n // warps.n, block.k // warps.k
    addresses = copy.addresses + _read_addresses(instance) + columns // instance.warp_tile.n

    a = slices_held * instance.operand.bytes_of(block.m // warps.m * slice_depth(instance))
    b = 2 * instance.dtype.b.bytes_of(columns * depth)
    b_vectors = ceil_div(b, _distinct_lanes(instance) * VECTOR_BYTES)
    least = copied + (a + b) // (_distinct_lanes(instance) * REGISTER_BYTES) + FEWEST_ADDRESSES
    if instance.dtype.b is not instance.operand:
        b += instance.operand.bytes_of(columns * slice_depth(instance))
    operands = (a + b) // (_distinct_lanes(instance) * REGISTER_BYTES)

    held = copied + operands
    accumulators = block.m * block.n * warps.k // instance.threads
    spare = (
        held // COPIES_PER_SPARE if allowance is PTXAS else (held + accumulators) // HELD_PER_SPARE_IN_CLANG
    )
    registers = Registers(accumulators, max(held + spare + addresses + allowance.fixed, least), least)
    return _with_scales(registers, instance, b_vectors)


def _with_scales(registers: Registers, instance: Instance, b_vectors: int, prefetch: int = 1) -> Registers:
    """`b_vectors` are those that a lane has in flight."""
    if instance.scales is NO_SCALES:
        return registers
    accumulators, others, least = registers
    block, warps, tile = instance.block_tile, instance.warps, instance.warp_tile
    down, across = block.m // (warps.m * tile.m), block.n // (warps.n * tile.n)
    if instance.scales.are_groups:
        more = PER_GROUPED_VECTOR * b_vectors + _table_registers(instance)
    elif instance.scales is INSTRUCTION_SCALES:
        # For each row: its place, this K tile's scales, and a byte in flight for each instruction.
        more = (down + across) * (2 + prefetch * block.k // warps.k * tile.m // SCALED_MFMA_ELEMENTS)
    else:
        # A second set of accumulators holds the scaled total.
        more = accumulators + PER_BLOCK_SCALED_INSTRUCTION * (down + across)
        if instance.scales is ACCUMULATOR_GROUP_SCALES:
            more += accumulators // down  # a factor for each of a lane's columns
    return Registers(accumulators, others + more, least + more)


def _table_registers(instance: Instance) -> int:
    """Float4Dequantize's, for the groups of one vector."""
    group = instance.dtype.b.group
    return PER_FLOAT4_TABLE * vector_elements(instance.dtype.b) // group if group else 0


def allowance_of(instance: Instance) -> Allowance:
    return PTXAS if AMPERE[0] in instance.target.instructions else CLANG


def available_registers(instance: Instance) -> int:
    most = instance.target.lane_registers(instance.warps.volume)
    return most if most == MAX_ADDRESSABLE - 1 else most // GRANULE * GRANULE


def _copy_of(instance: Instance, side: int) -> _Copy:
    element, block = instance.dtype[side], instance.block_tile
    share = _Share(element, block[side], block.k, instance.threads, _widening(instance, element))
    if instance.majors[side] == "k":
        return _copy(share, instance.target.wave_size, allowance_of(instance))
    return _transposing_copy(share, instance.stages, allowance_of(instance))


@lru_cache(maxsize=4096)
def _copy(share: _Share, wave_size: int, allowance: Allowance) -> _Copy:
    """RegisterTile in tile/distribution.hpp."""
    row_vectors = share.k // vector_elements(share.element)
    patch_vectors = power_of_two_in(row_vectors, wave_size)
    down, across = ceil_div(share.rows, share.threads // patch_vectors), row_vectors // patch_vectors
    return _Copy(down * across, down + across * (allowance.per_patch_across + share.widening))


@lru_cache(maxsize=4096)
def _transposing_copy(share: _Share, stages: int, allowance: Allowance) -> _Copy:
    """TransposedRegisterTile in tile/transposed_distribution.hpp."""
    element, rows, k, threads, widening = share
    line_vectors, word = rows // vector_elements(element), vector_elements(element) // VECTOR_REGISTERS

    def with_depth(depth: int) -> _Copy:
        blocks = power_of_two_in(k // depth, (threads & -threads) // power_of_two_in(line_vectors, 4))
        down, across = ceil_div(line_vectors, threads // blocks), k // depth // blocks
        per_patch = (
            PER_TRANSPOSED_PATCH_ACROSS * word // 2
            + widening
            + depth * allowance.per_transposed_line
            + (stages - 1) * allowance.per_transposed_patch_in_second_stage
        )
        return _Copy(down * across * depth, down * allowance.per_transposed_patch_down + across * per_patch)

    return min(map(with_depth, (4 * word, 2 * word, word)), key=lambda copy: copy.vectors)


def slice_depth(instance: Instance) -> int:
    """choose_slice_depth in block/block_gemm.hpp."""
    wave_k, burst = instance.block_tile.k // instance.warps.k, instance.warp_tile.k
    wide = vector_elements(instance.operand) * _distinct_lanes(instance) // instance.warp_tile.m
    depth = burst
    while depth % wide and wave_k % (2 * depth) == 0:
        depth *= 2
    while wave_k % (4 * depth) == 0 and _slice_registers(instance, 2 * depth) <= SLICE_BUDGET:
        depth *= 2
    return depth


def packed_slice_depth(instance: Instance) -> int:
    """The same with a packed stage, where a slice is one vector of B for each lane."""
    return vector_elements(instance.dtype.b) * instance.target.wave_size // instance.warp_tile.n


def packed_slice_registers(instance: Instance) -> int:
    """A lane's share of such a slice of A."""
    elements = instance.block_tile.m // instance.warps.m * packed_slice_depth(instance)
    return instance.operand.bytes_of(elements) // (_distinct_lanes(instance) * REGISTER_BYTES)


def _slice_registers(instance: Instance, depth: int) -> int:
    """A lane's share of its wave's rows of A and B."""
    block, warps = instance.block_tile, instance.warps
    of_a, of_b = _operand_copies(instance)
    elements = (block.m // warps.m * of_a + block.n // warps.n * of_b) * depth
    return instance.operand.bytes_of(elements) // (instance.target.wave_size * REGISTER_BYTES)


def _distinct_lanes(instance: Instance) -> int:
    """The lanes that share out an instruction's A. The rest of the wave repeats them."""
    return instance.target.wave_size // _operand_copies(instance)[A_SIDE]


def _operand_copies(instance: Instance) -> tuple[int, int]:
    return instance.target.instructions_for(instance.dtype)[0].operand_copies


def _read_addresses(instance: Instance) -> int:
    return instance.operand.bytes_of(instance.block_tile.k // instance.warps.k) // ROW_BYTES_PER_READ_ADDRESS


def _widened_ahead(instance: Instance, element: Element, prefetch: int) -> int:
    """Registers per vector of a K tile. Before a ring's last K tiles, compilers widen them all at once."""
    if element is instance.operand or instance.operand.group or prefetch == 0:
        return 0
    return PER_WIDENED_VECTOR + (prefetch - 1) * VECTOR_REGISTERS * instance.operand.bits // element.bits


def _widening(instance: Instance, element: Element) -> int:
    if element is instance.operand or instance.operand.group:
        return 0
    return PER_WIDENED_PATCH * instance.operand.bits // element.bits


def vector_elements(element: Element) -> int:
    return VECTOR_BYTES * 8 // element.bits


def power_of_two_in(number: int, limit: int) -> int:
    return min(number & -number, limit)
