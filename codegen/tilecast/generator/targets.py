"""The GPUs that kernels are generated for: their generations, and the table of targets."""

from __future__ import annotations

import re
from ast import literal_eval
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Callable, NamedTuple

from tilecast.common.locations import target_table
from tilecast.generator.dtypes import BF16, FNUZ, FP16, OCP, Dtype, Element
from tilecast.generator.instructions import AMPERE, CDNA2, CDNA3, CDNA4, RDNA3, RDNA4, WaveInstruction
from tilecast.generator.shape import ceil_div


class Figures(NamedTuple):
    """What the cost model knows of a target: TargetFigures in table.hpp."""

    unit_flops_per_us: float
    fp32_time: float
    memory_bytes_per_us: float
    usual_units: int
    chiplet_units: int = 0


class RegisterFile(NamedTuple):
    """That of one SIMD."""

    size: int  # for each lane
    granule: int  # by which a wave is given its registers


@dataclass(frozen=True, eq=False)
class Generation:
    """What the targets of one instruction set share."""

    isa: str  # its name, by which `inspect` and `draw` know its compute unit and its banks
    wave_size: int
    shared_bytes: int  # the most that one block may have
    max_threads: int
    share_registers: Callable[[RegisterFile, int], int]  # among so many waves of a block
    instructions: tuple[WaveInstruction, ...]
    pipelines: tuple[str, ...]  # the default first
    preferred_stages: int  # of a pipeline that copies through registers
    fp8_encodings: tuple[Element, Element] = OCP  # what a config's fp8 and bf8 mean
    has_wave_priority: bool = False
    has_tma: bool = False
    flushes_bf16_subnormals: bool = False  # in its matrix instructions
    max_counted_loads: int | None = None  # of a wave, where its waits count loads: max_vmcnt in isa.hpp
    transposed_reads: tuple[Element, ...] = ()  # that it can transpose as it reads shared memory
    lane_order: str = "vectors"  # of preshuffled B: an enumerator of LaneOrder in ops/gemm/preshuffled.hpp


@dataclass(frozen=True, eq=False)
class _Chip:
    name: str
    register_file: RegisterFile
    figures: Figures


@dataclass(frozen=True, eq=False)
class Target(Generation, _Chip):
    def __str__(self) -> str:
        return self.name

    def lane_registers(self, waves: int) -> int:
        """The most that a lane may have, in a block of so many waves."""
        return self.share_registers(self.register_file, waves)

    def own(self, dtype: Dtype) -> Dtype:
        return dtype.encoded(self.fp8_encodings)

    def operand_for(self, a: Element) -> Element:
        """What the matrix instructions multiply, for this A. An A or a B of another type is widened to it."""
        return a if a in self._instructions_by_element else FP16

    def instructions_for(self, dtype: Dtype) -> list[WaveInstruction]:
        return self._instructions_by_element[self.operand_for(dtype.a)]

    @cached_property
    def _instructions_by_element(self) -> dict[Element, list[WaveInstruction]]:
        found: dict[Element, list[WaveInstruction]] = {}
        for instruction in self.instructions:
            for element in instruction.elements:
                found.setdefault(element, []).append(instruction)
        return found


def _cdna_registers(file: RegisterFile, waves: int) -> int:
    """A block's waves spread over four SIMDs, and those on one SIMD share its registers."""
    return file.size // ceil_div(waves, 4)


def _rdna_registers(file: RegisterFile, waves: int) -> int:
    """Likewise, in whole granules, and a lane can name 256."""
    return min(256, file.size // ceil_div(waves, 4) // file.granule * file.granule)


def _nvidia_registers(file: RegisterFile, waves: int) -> int:
    """A block has the registers of all four SIMDs, and a lane can name 255."""
    return min(255, 4 * file.size // waves)


_CDNA2 = Generation(
    isa="cdna2",
    wave_size=64,
    shared_bytes=65_536,
    max_threads=1024,
    share_registers=_cdna_registers,
    instructions=CDNA2,
    pipelines=("compute", "basic", "memory", "preshuffle"),
    preferred_stages=1,
    has_wave_priority=True,
    flushes_bf16_subnormals=True,
)

_CDNA3 = replace(_CDNA2, isa="cdna3", instructions=CDNA3, fp8_encodings=FNUZ, flushes_bf16_subnormals=False)

_CDNA4 = replace(
    _CDNA2,
    isa="cdna4",
    shared_bytes=163_840,
    instructions=CDNA4,
    pipelines=(*_CDNA2.pipelines, "async"),
    flushes_bf16_subnormals=False,
    max_counted_loads=63,
    transposed_reads=(FP16, BF16),
)

_RDNA3 = replace(_CDNA2, isa="rdna3", wave_size=32, share_registers=_rdna_registers, instructions=RDNA3)

_RDNA4 = replace(_RDNA3, isa="rdna4", instructions=RDNA4, flushes_bf16_subnormals=False)

_AMPERE = Generation(
    isa="ampere",
    wave_size=32,
    shared_bytes=166_912,
    max_threads=1024,
    share_registers=_nvidia_registers,
    instructions=AMPERE,
    pipelines=("compute", "basic", "memory", "preshuffle", "async"),
    preferred_stages=2,
    lane_order="words",
)

_HOPPER = replace(
    _AMPERE,
    isa="hopper",
    shared_bytes=232_448,
    pipelines=("async", "compute", "basic", "memory", "preshuffle", "stream"),
    has_tma=True,
)

GENERATIONS = {each.isa: each for each in (_CDNA2, _CDNA3, _CDNA4, _RDNA3, _RDNA4, _AMPERE, _HOPPER)}

_ROW = re.compile(r"^#define TILECAST_TARGET_(\w+) +([^/\n]+)", re.MULTILINE)


def _target_of_row(name: str, row: str) -> Target:
    isa, registers, granule, *figures = map(str.strip, row.split(","))
    return Target(
        name,
        RegisterFile(int(registers), int(granule)),
        Figures(*map(literal_eval, figures)),
        **vars(GENERATIONS[isa]),
    )


TARGETS = tuple(_target_of_row(*row) for row in _ROW.findall(target_table().read_text(encoding="utf-8")))
TARGETS_BY_NAME = {target.name: target for target in TARGETS}
