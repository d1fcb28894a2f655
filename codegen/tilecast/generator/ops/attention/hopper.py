"""Hopper's `async` pipeline: its instances, their defaults and their rules."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tilecast.generator.dtypes import Dtype
from tilecast.generator.instructions import WGMMA
from tilecast.generator.ops.attention.instance import ASYNC, ELEMENT_BYTES, Combination, Pair, name_of
from tilecast.generator.ops.attention.rules import Rule, any_of, excesses
from tilecast.generator.refusal import Refusal
from tilecast.generator.shape import Shape
from tilecast.generator.targets import Target

TILE_ROWS = (64, 128, 192, 256)
TILE_KEYS = tuple(range(32, 257, 16))
STAGES = range(2, 9)  # more than the fewest made no default instance faster

# As in ops/attention/hopper/rings.hpp and kernel.hpp.
_STAGING_BYTES = 8192  # of a warpgroup
_WORK_SLOTS, _WORK_BYTES, _STAGE_BARRIER_BYTES = 4, 96, 16
_CONSUMER_REGISTERS = {1: 255, 2: 232, 3: 160, 4: 112}  # by the warpgroups
_REGISTERS_OF_TWO_BLOCKS = 216
_WIDEST_WGMMA_OF_TWO_BLOCKS = 128  # ptxas wants each wgmma to fit the registers that a thread starts with
_RESERVED_BYTES = 1024  # of shared memory, for each block

_OTHER_REGISTERS = 28  # for the softmax's rows, the mask and the rings
_SPARE_REGISTERS = 4  # with fewer left, the compiler decides whether the kernel spills

# For prefill, best first.
_TILES = (Pair(256, 64), Pair(192, 64), Pair(128, 64))


class AsyncInstance(NamedTuple):
    target: Target
    dtype: Dtype
    head_size: int
    value_size: int
    block_tile: Pair  # query rows, and keys
    stages: int  # of K, and of V

    @property
    def pipeline(self) -> str:
        return ASYNC

    @property
    def name(self) -> str:
        return f"{name_of(self)}_s{self.stages}"

    @property
    def warps(self) -> Pair:
        """The consumer warpgroups."""
        return Pair(self.block_tile.m // WGMMA.rows, 1)

    @property
    def warp_tile(self) -> Shape:
        return Shape(WGMMA.rows, self.block_tile.n, WGMMA.k_of(self.dtype.a))

    @property
    def instruction_type(self) -> str:
        return WGMMA.cpp_type(self.dtype.a, self.block_tile.n)

    @property
    def functor(self) -> None:
        return None

    @property
    def fallback(self) -> bool:
        return False

    @property
    def threads(self) -> int:
        return (self.warps.m + 1) * WGMMA.threads

    @property
    def resident(self) -> int:
        """The blocks of a multiprocessor. A single warpgroup needs a second block to hide its waits."""
        is_narrow = max(self.value_size, self.block_tile.n) <= _WIDEST_WGMMA_OF_TWO_BLOCKS
        has_room = 2 * self._shared_bytes(1) + _RESERVED_BYTES <= self.target.shared_bytes
        return 2 if self.warps.m == 1 and is_narrow and has_room else 1

    @property
    def holds_q(self) -> bool:
        """Whether Q stays in registers, which frees its stage for the next Q at once."""
        needed = self._registers_without_q + self.head_size // 4
        return needed <= self.register_limit - _SPARE_REGISTERS

    @property
    def q_stages(self) -> int:
        has_room = self.resident == 1 and self._shared_bytes(2) <= self.target.shared_bytes
        return 2 if has_room and not self.holds_q else 1

    @property
    def shared_bytes(self) -> int:
        return self._shared_bytes(self.q_stages)

    @property
    def register_limit(self) -> int:
        return _REGISTERS_OF_TWO_BLOCKS if self.resident == 2 else _CONSUMER_REGISTERS[self.warps.m]

    @property
    def registers(self) -> int:
        """An estimate of a consumer lane's."""
        return self._registers_without_q + self.holds_q * self.head_size // 4

    @property
    def may_spill(self) -> bool:
        return self.registers > self.register_limit - _SPARE_REGISTERS

    @property
    def _registers_without_q(self) -> int:
        """The output, one tile's scores, and the weights of the tile before."""
        return self.value_size // 2 + self.block_tile.n // 2 + self.block_tile.n // 4 + _OTHER_REGISTERS

    def _shared_bytes(self, q_stages: int) -> int:
        rows, keys = self.block_tile
        elements = q_stages * rows * self.head_size + self.stages * keys * (self.head_size + self.value_size)
        barriers = (_WORK_SLOTS + q_stages + 2 * self.stages) * _STAGE_BARRIER_BYTES
        return elements * ELEMENT_BYTES + self.warps.m * _STAGING_BYTES + _WORK_SLOTS * _WORK_BYTES + barriers


def candidates(combination: Combination) -> Iterator[AsyncInstance | Refusal]:
    """Best first."""
    if refusal := next(_value_violations(combination), None):
        yield refusal
        return
    target, dtype, head_size = combination[:3]
    value_size, stages = combination.value_size or head_size, combination.stages or STAGES[0]
    for tile in [Pair(*combination.block_tile[:2])] if combination.block_tile else _TILES:
        instance = AsyncInstance(target, dtype, head_size, value_size, tile, stages)
        yield next(_violations(combination, instance), instance)


def _value_violations(combination: Combination) -> Iterator[Refusal]:
    target, tile, stages = combination.target, combination.block_tile, combination.stages
    if not target.has_tma:
        yield Refusal(
            Rule.PIPELINE, "pipeline", f"attention's {ASYNC} pipeline needs TMA, which {target} lacks"
        )
    if tile and (tile.k != 1 or tile.m not in TILE_ROWS or tile.n not in TILE_KEYS):
        keys = f"a multiple of {TILE_KEYS[1] - TILE_KEYS[0]} keys from {TILE_KEYS[0]} to {TILE_KEYS[-1]}"
        message = f"the {ASYNC} pipeline's block tile is {any_of(TILE_ROWS)} query rows by {keys}"
        yield Refusal(
            Rule.BLOCK_TILE, "block_tile", f"{message}, not {tile if tile.k != 1 else Pair(*tile[:2])}"
        )
    if stages is not None and stages not in STAGES:
        message = f"the {ASYNC} pipeline has {STAGES[0]} to {STAGES[-1]} stages, not {stages}"
        yield Refusal(Rule.STAGES, "stages", message)


def _violations(combination: Combination, instance: AsyncInstance) -> Iterator[Refusal]:
    tile, warps, warp_tile = instance.block_tile, combination.warps, combination.warp_tile
    if warps and warps != Shape(*instance.warps, 1):
        message = f"the {ASYNC} pipeline has a warpgroup for each {WGMMA.rows} rows"
        yield Refusal(Rule.WARPS, "warps", f"{message}, so a {tile} tile has warps {instance.warps}")
    if warp_tile and warp_tile != instance.warp_tile:
        message = f"the {ASYNC} pipeline multiplies a {tile} tile with a warp tile of {instance.warp_tile}"
        yield Refusal(Rule.INSTRUCTION, "warp_tile", f"{message}, not {warp_tile}")
    yield from excesses(instance)
