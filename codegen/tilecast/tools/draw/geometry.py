"""Where an instance's elements lie: in threads, in shared memory and in lanes.

Each part restates the tile header that it names, and tests/draw holds it to that header.
"""

from __future__ import annotations

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from tilecast.generator.instructions import FMA, WGMMA
from tilecast.generator.ops.gemm.instance import Instance
from tilecast.generator.ops.gemm.pipelines import ASYNC_RING, ASYNC_TMA
from tilecast.generator.ops.gemm.pipelines.async_tma import is_swapped
from tilecast.generator.ops.gemm.pipelines.registers import (
    REGISTER_BYTES,
    VECTOR_BYTES,
    packed_slice_depth,
    power_of_two_in,
    slice_depth,
)
from tilecast.generator.ops.gemm.pipelines.through_registers import matching_instructions
from tilecast.generator.shape import Shape, ceil_div
from tilecast.tools.draw.banks import banks_of
from tilecast.tools.draw.swizzle import Place, SharedTile

VECTOR_WORDS = VECTOR_BYTES // REGISTER_BYTES
PANEL_BYTES = 128  # box_row_bytes in core/tensor_map.hpp
MATRIX_ROWS = 8  # NVIDIA's operands are matrices of so many rows, each a vector long


class Load(NamedTuple):
    """The vector at `place` is load number `order` of `thread` in a K tile."""

    thread: int
    order: int
    place: Place


class Read(NamedTuple):
    """One instruction that reads shared memory: so many bytes from each lane's place."""

    bytes: int
    places: tuple[Place, ...]


class Tiling:
    """Warps over the block tile, and lanes over an instruction: block/, and the instructions in arch/.

    With wgmma a warp here is a warpgroup, and a lane one of its threads.
    """

    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.share = Shape._make(whole // count for whole, count in zip(instance.block_tile, instance.warps))
        self.has_warpgroups = instance.pipeline is ASYNC_TMA
        self.swapped = self.has_warpgroups and is_swapped(instance)  # wgmma's height lies along N
        if self.has_warpgroups:
            self.family, self.shape, self.lanes = WGMMA.template, instance.warp_tile, WGMMA.threads
            self.copies, self.slice_depth = (1, 1), self.shape.k
        else:
            found = matching_instructions(instance.target, instance.dtype, instance.warp_tile)[0]
            self.family, self.shape, self.lanes = found.template, found.shape, instance.target.wave_size
            self.copies = found.operand_copies
            self.slice_depth = (packed_slice_depth if instance.has_packed_stage else slice_depth)(instance)
        self.by_matrix = self.family in ("MmaSync", "Wgmma")
        self.is_grid = self.family == FMA.template  # of lanes, each with whole rows of A and B
        sharers = 1 if self.is_grid else self.lanes // self.copies[0] // self.shape.m
        self.groups = VECTOR_WORDS if self.by_matrix else sharers

    def corner(self, warp: int) -> Shape:
        """Of the warp's share."""
        rectangle, along_k = divmod(warp, self.instance.warps.k)
        down, across = divmod(rectangle, self.instance.warps.n)
        return Shape(down * self.share.m, across * self.share.n, along_k * self.share.k)

    def operand_rows(self, side: int, lane: int) -> range:
        """Those of an instruction's A or B that the lane holds a part of."""
        if self.is_grid:
            first, stride = divmod(lane, self.copies[0])[side], self.lanes // self.copies[side]
        elif self.by_matrix:
            first, stride = lane // self.groups, MATRIX_ROWS
        else:
            first, stride = lane % self.shape.m, self.shape.m
        return range(first, self.shape[side], stride)

    def holders(self, side: int, lane: int) -> list[int]:
        """The lanes that hold the same part of A or B as this one."""

        def part(holder: int) -> tuple[range, int]:
            return self.operand_rows(side, holder), self.operand_group(holder)

        return [other for other in range(self.lanes) if part(other) == part(lane)]

    def operand_group(self, lane: int) -> int:
        """Which of the lanes that share a row this is."""
        return lane % self.groups if self.by_matrix else lane // self.shape.m % self.groups

    def accumulators(self, lane: int) -> list[tuple[int, int]]:
        """The row and column of each of the lane's values. wgmma's rows are those of its height."""
        values = range(self.shape.m * self.shape.n // self.lanes)
        if self.is_grid:
            return list(product(self.operand_rows(0, lane), self.operand_rows(1, lane)))
        if self.by_matrix:
            warp, lane = divmod(lane, self.instance.target.wave_size)
            return [
                (warp * 16 + v // 2 % 2 * 8 + lane // 4, v // 4 * 8 + lane % 4 * 2 + v % 2) for v in values
            ]
        group, row = divmod(lane, self.shape.m)
        run = {"Mfma": 4, "WmmaRdna3": 1, "WmmaRdna4": 8}[self.family]
        return [(row, (v // run * (self.lanes // self.shape.m) + group) * run + v % run) for v in values]


class Operand:
    """One K tile of A (side 0) or of B (side 1), on its way from global memory to the lanes."""

    def __init__(self, tiling: Tiling, side: int) -> None:
        instance = tiling.instance
        self.tiling, self.instance, self.side = tiling, instance, side
        self.name, self.axis, self.stored = "AB"[side], "MN"[side], instance.dtype[side]
        self.is_preshuffled = side == 1 and instance.pipeline.takes_preshuffled_b
        self.is_k_major = instance.majors[side] == "k"
        rows, k = instance.block_tile[side], instance.block_tile.k
        self.lines, length = (rows, k) if self.is_k_major else (k, rows)  # in global memory
        self.line_bytes = self.stored.bytes_of(length)
        # Whether it is int4 even in shared memory.
        self.is_packed = self.stored.is_packed and (tiling.has_warpgroups or instance.has_packed_stage)
        self.is_read_transposed = instance.pipeline is ASYNC_RING and not self.is_k_major
        self._staged = self.stored if self.is_packed else instance.operand
        self.shared = self._shared_tile()

    def _shared_tile(self) -> SharedTile:
        instance, tiling = self.instance, self.tiling
        if tiling.has_warpgroups:  # the first panel of tile/panel_tile.hpp
            return SharedTile(self.lines, min(self.line_bytes, PANEL_BYTES))
        writes = [lane * self._staged.bits // self.stored.bits for lane in range(8)]
        if self.is_read_transposed:  # tile/transposed_tile.hpp
            vectors = self.line_bytes // VECTOR_BYTES
            further = 2 if tiling.shape.m == 32 else 8 * vectors
            reads = [at % 2 + at // 2 % 4 * vectors + at // 8 * further for at in range(16)]
            return SharedTile(self.lines, self.line_bytes).fitted(reads, writes)
        # SwizzledTile in block/operand_stage.hpp
        tile = SharedTile(instance.block_tile[self.side], self._staged.bytes_of(instance.block_tile.k))
        vectors = tile.line_bytes // VECTOR_BYTES
        run = 1 if self.is_packed else self._growth_in_lanes
        stride = run if tiling.shape.m == 16 and tiling.groups > 1 else 0
        reads = [lane % 16 * vectors + lane // 16 * stride for lane in banks_of(instance.target).wide_phase]
        return tile if tiling.by_matrix else tile.fitted(reads, writes)

    def loads(self) -> list[Load]:
        """Of a tile that threads copy to shared memory."""
        if self.instance.pipeline is ASYNC_RING:
            return list(self._direct_loads())
        if self.is_k_major:
            return list(self._vector_loads())
        return list(self._block_loads(self.block_depth()))

    def _vector_loads(self) -> Iterator[Load]:
        """tile/distribution.hpp."""
        threads, vectors = self.instance.threads, self.line_bytes // VECTOR_BYTES
        width = power_of_two_in(vectors, self.instance.target.wave_size)
        for line, vector in product(range(self.lines), range(vectors)):
            (down, row), (across, column) = divmod(line, threads // width), divmod(vector, width)
            order = down * (vectors // width) + across
            yield Load(row * width + column, order, Place(line, vector * VECTOR_BYTES))

    def _direct_loads(self) -> Iterator[Load]:
        """tile/async_distribution.hpp."""
        for place in product(range(self.lines), range(0, self.line_bytes, VECTOR_BYTES)):
            order, thread = divmod(self.shared.at(Place(*place)) // VECTOR_BYTES, self.instance.threads)
            yield Load(thread, order, Place(*place))

    def block_depth(self) -> int:
        """choose_block_depth in tile/transposed_distribution.hpp."""
        word = REGISTER_BYTES // self.stored.bytes_of(1)
        return min((4 * word, 2 * word, word), key=lambda d: max(load.order for load in self._block_loads(d)))

    def _block_loads(self, depth: int) -> Iterator[Load]:
        """TransposedRegisterTile, there."""
        threads, vectors = self.instance.threads, self.line_bytes // VECTOR_BYTES
        elements = VECTOR_BYTES // self.stored.bytes_of(1)
        neighbours = power_of_two_in(vectors, 4)
        blocks = power_of_two_in(self.lines // depth, (threads & -threads) // neighbours)
        patches = range(ceil_div(vectors, threads // blocks)), range(0, self.lines, blocks * depth)
        for thread in range(threads):
            first = thread // neighbours % blocks * depth
            if blocks * depth >= 8 * elements:
                first ^= (first // elements ^ first // (4 * elements)) % 2 * 5 * elements
            own = thread // (neighbours * blocks) * neighbours + thread % neighbours
            for order, (down, across, line) in enumerate(product(*patches, range(depth))):
                if (vector := own + down * (threads // blocks)) < vectors:
                    yield Load(thread, order, Place(first + across + line, vector * VECTOR_BYTES))

    def preshuffled_words(self, lane: int) -> list[Place]:
        """What the lane's first load holds, as places in plain B: ops/gemm/preshuffled.hpp."""
        row, group = self.tiling.operand_rows(self.side, lane)[0], self.tiling.operand_group(lane)
        first, stride = (
            (REGISTER_BYTES, VECTOR_BYTES) if self.tiling.by_matrix else (VECTOR_BYTES, REGISTER_BYTES)
        )
        return [Place(row, group * first + word * stride) for word in range(VECTOR_WORDS)]

    def registers(self, lane: int) -> list[list[Place]]:
        """For each instruction along a K tile, the lane's words, from the corner of their fragment.

        Those of a packed B are as if it had been widened in place.
        """
        tiling, words = self.tiling, self._instruction_words
        rows, group, run = tiling.operand_rows(self.side, lane), tiling.operand_group(lane), self._run_words
        own = range(tiling.share.k // tiling.shape.k * words)
        dealt = [((word // run * tiling.groups + group) * run + word % run) * REGISTER_BYTES for word in own]
        held = [[Place(row, byte) for byte in dealt[at : at + words] for row in rows] for at in own[::words]]
        return list(map(sorted, held)) if tiling.is_grid else held

    def reads(self, warp: int) -> list[Read]:
        """All that a warp reads of one K tile: warp/warp_gemm.hpp."""
        tiling, corner = self.tiling, self.tiling.corner(warp)
        rows, first_byte = tiling.shape[self.side], self._staged.bytes_of(corner.k)
        fragment, address = self._fragment_reads(), self._transposed if self.is_read_transposed else Place
        return [
            Read(size, tuple(address(first + line, first_byte + byte) for line, byte in places))
            for first in range(corner[self.side], corner[self.side] + tiling.share[self.side], rows)
            for size, places in fragment
        ]

    @staticmethod
    def _transposed(row: int, byte: int) -> Place:
        """Where a lane points to get four halves of its row from `byte` on: TransposedTile::read."""
        return Place(byte // 2 + row % 16 // 4, (row // 16 * 16 + row % 4 * 4) * 2)

    @property
    def is_read_by_matrix(self) -> bool:
        """With ldmatrix, where a lane gives an address and other lanes get what lies there."""
        return self.tiling.by_matrix and self._run_words == 1

    def _fragment_reads(self) -> list[Read]:
        tiling, lanes = self.tiling, range(self.tiling.lanes)
        if self.is_read_by_matrix:
            rows, k_bytes = tiling.shape[self.side], self.instance.operand.bytes_of(tiling.share.k)
            return [
                Read(
                    VECTOR_BYTES,
                    tuple(Place(at % rows, byte + at // rows % 2 * VECTOR_BYTES) for at in lanes),
                )
                for byte in range(0, k_bytes, 2 * VECTOR_BYTES)
            ]
        if self.is_packed:  # PackedGemm::read_b in ops/gemm/mainloop/packed_gemm.hpp
            rows, row_bytes = tiling.shape.n, self.stored.bytes_of(tiling.share.k)
            return [
                Read(VECTOR_BYTES, tuple(Place(at % rows, byte + at // rows * VECTOR_BYTES) for at in lanes))
                for byte in range(0, row_bytes, tiling.lanes // rows * VECTOR_BYTES)
            ]
        most = 2 if self.is_read_transposed else min(self._run_words, VECTOR_WORDS)
        size = power_of_two_in(self._slice_words, most) * REGISTER_BYTES
        held = [[word for words in self.registers(lane) for word in words] for lane in lanes]
        return [Read(size, places) for places in zip(*held) if places[0].byte % size == 0]

    @property
    def _instruction_words(self) -> int:
        """A lane's, in one row."""
        return self.instance.operand.bytes_of(self.tiling.shape.k) // self.tiling.groups // REGISTER_BYTES

    @property
    def _slice_words(self) -> int:
        return self.tiling.slice_depth // self.tiling.shape.k * self._instruction_words

    @property
    def _run_words(self) -> int:
        """The lanes that share a row are dealt its words so many at a time."""
        by_matrix = self.tiling.by_matrix
        # run_words in ops/gemm/mainloop/preshuffled_loader.hpp, and PackedGemm::read_a
        if self._lanes_load_b:
            return (1 if by_matrix else VECTOR_WORDS) * self._growth_in_lanes
        return 1 if by_matrix else power_of_two_in(self._slice_words, VECTOR_WORDS)

    @property
    def _lanes_load_b(self) -> bool:
        """Whether a lane gets whole vectors of B in the type that they have in global memory."""
        return self.instance.pipeline.takes_preshuffled_b or self.instance.has_packed_stage

    @property
    def _growth_in_lanes(self) -> int:
        """By how much a lane then widens them."""
        return self.instance.operand.bits // self.instance.dtype.b.bits if self._lanes_load_b else 1
