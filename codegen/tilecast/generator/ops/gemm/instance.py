"""A kernel's parameters: as a config asks for them, and with every default filled in."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from tilecast.generator.dtypes import Dtype, Element
from tilecast.generator.functor import Functor
from tilecast.generator.ops.gemm.layouts import majors
from tilecast.generator.ops.gemm.scales import NO_SCALES, Scales
from tilecast.generator.ops.gemm.traits import INTRAWAVE, STAGED
from tilecast.generator.refusal import Refusal
from tilecast.generator.shape import UNIT, Shape
from tilecast.generator.targets import Target


class Combination(NamedTuple):
    """One combination of an entry's values. None leaves the choice to the generator."""

    target: Target
    dtype: Dtype
    layout: str
    block_tile: Shape
    pipeline: str | None = None
    warps: Shape | None = None
    warp_tile: Shape | None = None
    stages: int | None = None
    cluster: Shape | None = None
    scheduler: str | None = None
    epilogue: str | None = None
    scales: Scales | None = None
    functor: Functor | None = None


class Instance(NamedTuple):
    target: Target
    dtype: Dtype
    layout: str
    pipeline: Pipeline
    block_tile: Shape
    warps: Shape
    warp_tile: Shape
    stages: int
    cluster: Shape = UNIT
    scheduler: str = INTRAWAVE
    epilogue: str = STAGED
    scales: Scales = NO_SCALES
    functor: Functor | None = None
    fallback: bool = False

    @property
    def name(self) -> str:
        """Users store names, so a new parameter may appear only where it differs from its old behaviour."""
        name = f"{self.target.name}_{self.dtype}{self.scales.suffix}"
        functor = f"_with_{self.functor.tag}" if self.functor else ""
        if self.fallback:
            b_format = "_preshuffle" if self.pipeline.takes_preshuffled_b else ""
            return f"{name}{b_format}{functor}_fallback"
        name += f"_{self.layout}_{self.pipeline.name}_{self.block_tile}_{self.warps}_{self.warp_tile}"
        if self.stages != 1:
            name += f"_s{self.stages}"
        if self.cluster != UNIT:
            name += f"_c{self.cluster.m}x{self.cluster.n}"
        if self.scheduler != INTRAWAVE:
            name += f"_{self.scheduler}"
        if self.epilogue != STAGED:
            name += f"_{self.epilogue}"
        return name + functor

    @property
    def operand(self) -> Element:
        return self.target.operand_for(self.dtype.a)

    @property
    def stored_bytes(self) -> tuple[int, int]:
        """The sizes of the A tile and the B tile of one K tile, in global memory."""
        m, n, k = self.block_tile
        return self.dtype.a.bytes_of(m * k), self.dtype.b.bytes_of(n * k)

    @property
    def operand_bytes(self) -> tuple[int, int]:
        """Their sizes once they are widened."""
        m, n, k = self.block_tile
        operand = self.operand
        if operand.group:
            return self.stored_bytes
        return operand.bytes_of(m * k), operand.bytes_of(n * k)

    @property
    def has_packed_stage(self) -> bool:
        return self.pipeline.has_packed_stage(self)

    @property
    def stage_bytes(self) -> tuple[int, int]:
        """Their sizes in shared memory."""
        return self.operand_bytes[0], (self.stored_bytes if self.has_packed_stage else self.operand_bytes)[1]

    @property
    def column_major_c(self) -> bool:
        return self.layout[2] == "c"

    @property
    def majors(self) -> tuple[str, str]:
        return majors(self.layout)

    @property
    def threads(self) -> int:
        return self.pipeline.threads(self)

    @property
    def shared_bytes(self) -> int:
        return self.pipeline.shared_bytes(self)

    @property
    def may_spill(self) -> bool:
        return self.pipeline.may_spill(self)

    @property
    def instruction_type(self) -> str:
        return self.pipeline.instruction_type(self)

    @property
    def loads(self) -> str:
        return "elements" if self.fallback else self.pipeline.loads


@dataclass(frozen=True, eq=False)
class Pipeline(ABC):
    """What the generator needs to know of a main loop. pipelines/ has one for each."""

    name: str
    header: str  # under include/tilecast
    type: str

    kernel_header: ClassVar[str]
    kernel_type: ClassVar[str]
    direct_epilogue_header: ClassVar[str]
    direct_epilogue_type: ClassVar[str]
    loads: ClassVar[str]  # an enumerator of Loads in ops/gemm/table.hpp
    has_clusters: ClassVar[bool] = False
    has_ring: ClassVar[bool] = False  # a ring of prefetched K tiles in registers
    has_async_ring: ClassVar[bool] = (
        False  # a ring of stages, which every wave fills with asynchronous copies
    )
    takes_preshuffled_b: ClassVar[bool] = False
    schedulers: ClassVar[tuple[str, ...]] = (INTRAWAVE,)

    def __str__(self) -> str:
        return self.name

    def is_default_for(self, combination: Combination) -> bool:
        """Whether it is tried for the combination, which names no pipeline."""
        return not self.takes_preshuffled_b

    def type_for(self, instance: Instance) -> str:
        """The C++ type of its main loop."""
        return f"{self.type}<Config>"

    def refuse_operands(self, combination: Combination) -> Refusal | None:
        """Why no tile of this pipeline can read the combination's types in its layout."""
        return None

    @abstractmethod
    def has_instruction(self, target: Target, dtype: Dtype, warp_tile: Shape) -> bool: ...

    @abstractmethod
    def candidates(self, combination: Combination) -> Iterator[Instance]:
        """Ways to fill in what `combination` leaves open, best first. The first legal one is used."""

    @abstractmethod
    def violations(self, instance: Instance) -> Iterator[Refusal]:
        """Checks the rules in Rule's order. Only the first violation is taken, so later ones may rely on
        the earlier rules."""

    def has_packed_stage(self, instance: Instance) -> bool:
        """Whether a 4-bit B is widened only as it is read from shared memory: PackedGemm."""
        return False

    def may_spill(self, instance: Instance) -> bool:
        """Whether a legal instance is so near the limit of its registers that the compiler decides."""
        return False

    @abstractmethod
    def threads(self, instance: Instance) -> int: ...

    @abstractmethod
    def shared_bytes(self, instance: Instance) -> int: ...

    @abstractmethod
    def instruction_type(self, instance: Instance) -> str:
        """The matrix instruction's C++ type, in namespace arch."""
