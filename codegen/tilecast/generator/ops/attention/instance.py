"""An attention kernel's parameters: as a config asks for them, and with every default filled in."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from tilecast.generator.dtypes import Dtype
from tilecast.generator.instructions import WaveInstruction
from tilecast.generator.shape import Shape, ceil_div
from tilecast.generator.targets import Target

ASYNC, COMPUTE = "async", "compute"  # the pipelines

STRIP_COLUMNS = 64  # as in tile/row_pairs.hpp
_STRIP_THREADS = 8
ELEMENT_BYTES = 2
_SIMDS = 4

# On CDNA that leaves room for two waves on a SIMD, and keeps the accumulators in ordinary registers, where
# the softmax needs them. No other target has more.
_MOST_REGISTERS = 256
# By a wave's size: for addresses, the reads of K and V that are in flight, and the softmax's rows.
_OTHER_REGISTERS = {64: 56, 32: 72}
_SPARE_REGISTERS = 16  # with fewer left, the compiler decides whether the kernel spills


class Combination(NamedTuple):
    """One combination of an entry's values. None leaves the choice to the generator."""

    target: Target
    dtype: Dtype
    head_size: int
    value_size: int | None = None
    block_tile: Shape | None = None
    warps: Shape | None = None
    warp_tile: Shape | None = None
    pipeline: str | None = None
    stages: int | None = None


class Pair(NamedTuple):
    m: int
    n: int

    def __str__(self) -> str:
        return f"{self.m}x{self.n}"


class Tiled(Protocol):
    """What the instances of both pipelines have."""

    @property
    def target(self) -> Target: ...
    @property
    def dtype(self) -> Dtype: ...
    @property
    def head_size(self) -> int: ...
    @property
    def value_size(self) -> int: ...
    @property
    def block_tile(self) -> Pair: ...
    @property
    def warps(self) -> Pair: ...
    @property
    def warp_tile(self) -> Shape: ...
    @property
    def threads(self) -> int: ...
    @property
    def registers(self) -> int: ...
    @property
    def register_limit(self) -> int: ...
    @property
    def shared_bytes(self) -> int: ...


def name_of(of: Tiled) -> str:
    """Users store names, so a new parameter may appear only where it differs from its old behaviour."""
    sizes = f"d{of.head_size}" + (f"v{of.value_size}" if of.value_size != of.head_size else "")
    return f"{of.target}_attention_{of.dtype}_{sizes}_{of.block_tile}_{of.warps}_{of.warp_tile}"


class Instance(NamedTuple):
    """Of the `compute` pipeline, which every target has."""

    target: Target
    dtype: Dtype
    head_size: int
    value_size: int
    block_tile: Pair  # query rows, and keys
    warps: Pair  # along the rows, and along V's columns
    instruction: WaveInstruction

    @property
    def name(self) -> str:
        return name_of(self)

    @property
    def pipeline(self) -> str:
        return COMPUTE

    @property
    def stages(self) -> int:
        return 1

    @property
    def instruction_type(self) -> str:
        return self.instruction.cpp_type(self.dtype.a)

    @property
    def warp_tile(self) -> Shape:
        return self.instruction.shape

    @property
    def functor(self) -> None:
        return None

    @property
    def fallback(self) -> bool:
        return False

    @property
    def waves(self) -> int:
        return self.warps.m * self.warps.n

    @property
    def threads(self) -> int:
        return self.waves * self.target.wave_size

    @property
    def shared_bytes(self) -> int:
        q = self.block_tile.m * self.head_size * ELEMENT_BYTES
        k_and_v = self.block_tile.n * (self.head_size + self.value_size) * ELEMENT_BYTES
        return max(q, k_and_v) if self.holds_q else q + k_and_v

    @property
    def simd_waves(self) -> int:
        """How many waves the compiler must leave registers for on an AMD SIMD."""
        blocks = self.target.shared_bytes // self.shared_bytes
        return 2 if blocks * self.waves >= 2 * _SIMDS else 1

    @property
    def register_limit(self) -> int:
        return min(_MOST_REGISTERS, self.target.lane_registers(self.waves))

    @property
    def holds_q(self) -> bool:
        """Whether Q stays in registers. Otherwise each tile of keys reads it from shared memory again."""
        needed = self._registers_without_q + self._operand_registers(self.head_size)
        return needed <= self.register_limit - _SPARE_REGISTERS

    @property
    def registers(self) -> int:
        """An estimate of a lane's."""
        return self._registers_without_q + self._operand_registers(
            self.head_size if self.holds_q else self.warp_tile.k
        )

    @property
    def may_spill(self) -> bool:
        return self.registers > self.register_limit - _SPARE_REGISTERS

    @property
    def _registers_without_q(self) -> int:
        rows, keys = self.block_tile.m // self.warps.m, self.block_tile.n
        accumulators = rows * (keys + self.value_size // self.warps.n) // self.target.wave_size
        others = _OTHER_REGISTERS[self.target.wave_size]
        return accumulators + self._operand_registers(keys) + self._copy_registers + others

    def _operand_registers(self, depth: int) -> int:
        elements = self.block_tile.m // self.warps.m * depth * self.instruction.operand_copies[0]
        return elements * ELEMENT_BYTES // 4 // self.target.wave_size

    @property
    def _copy_registers(self) -> int:
        """RowPairs for K and for V, with a page and a slot for each of a thread's keys."""
        pair_threads = min(self.block_tile.n // 2, self.threads // _STRIP_THREADS)
        patch_columns = self.threads // _STRIP_THREADS // pair_threads * STRIP_COLUMNS
        vectors = ceil_div(self.head_size, patch_columns) + ceil_div(self.value_size, patch_columns)
        return self.block_tile.n // pair_threads * (4 * vectors + 2)
