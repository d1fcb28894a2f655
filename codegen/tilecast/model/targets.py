"""The GPUs that kernels are generated for."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Callable, NamedTuple

from tilecast.model.dtypes import BF16, FNUZ, FP16, OCP, Dtype, Element
from tilecast.model.instructions import AMPERE, CDNA2, CDNA3, CDNA4, RDNA3, RDNA4, WaveInstruction
from tilecast.model.shape import ceil_div


class Figures(NamedTuple):
    """What the cost model knows of a target: TargetFigures in table.hpp."""

    unit_flops_per_us: float
    fp32_time: float
    memory_bytes_per_us: float
    usual_units: int
    chiplet_units: int = 0


@dataclass(frozen=True, eq=False)
class Target:
    name: str
    isa: str  # its generation, by which `inspect` and `draw` know its compute unit and its banks
    wave_size: int
    shared_bytes: int  # the most that one block may have
    max_threads: int
    lane_registers: Callable[[int], int]  # the most that a lane may have, in a block of so many waves
    instructions: tuple[WaveInstruction, ...]
    pipelines: tuple[str, ...]  # the default first
    preferred_stages: int  # of a pipeline that copies through registers
    figures: Figures
    fp8_encodings: tuple[Element, Element] = OCP  # what a config's fp8 and bf8 mean
    has_wave_priority: bool = False
    has_tma: bool = False
    max_counted_loads: int | None = None  # of a wave, where its waits count loads: max_vmcnt in isa.hpp
    transposed_reads: tuple[Element, ...] = ()  # that it can transpose as it reads shared memory
    lane_order: str = "vectors"  # of preshuffled B: an enumerator of LaneOrder in core/preshuffled.hpp

    def __str__(self) -> str:
        return self.name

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


def _cdna_registers(waves: int) -> int:
    """A block's waves spread over four SIMDs, and those on one SIMD share its 512 registers a lane."""
    return 512 // ceil_div(waves, 4)


def _rdna_registers(waves: int) -> int:
    """Likewise, a SIMD has 1,536 registers a lane. It deals them out by 24, and a lane can name 256."""
    return min(256, 1536 // ceil_div(waves, 4) // 24 * 24)


def _nvidia_registers(waves: int) -> int:
    """A block has 65,536 registers, of which a lane can name 255."""
    return min(255, 65_536 // (32 * waves))


GFX90A = Target(
    name="gfx90a",
    isa="cdna2",
    wave_size=64,
    shared_bytes=65_536,
    max_threads=1024,
    lane_registers=_cdna_registers,
    instructions=CDNA2,
    pipelines=("compute", "basic", "memory", "preshuffle"),
    preferred_stages=1,
    figures=Figures(1.74e6, 4, 1.6e6, 110),  # MI250X data sheet, one die
    has_wave_priority=True,
)

GFX942 = replace(
    GFX90A,
    name="gfx942",
    isa="cdna3",
    instructions=CDNA3,
    figures=Figures(4.3e6, 8, 5.3e6, 304, 38),  # MI300X data sheet
    fp8_encodings=FNUZ,
)

GFX950 = replace(
    GFX90A,
    name="gfx950",
    isa="cdna4",
    shared_bytes=163_840,
    instructions=CDNA4,
    pipelines=(*GFX90A.pipelines, "async"),
    figures=Figures(9.8e6, 16, 8.0e6, 256, 32),  # MI355X data sheet
    max_counted_loads=63,
    transposed_reads=(FP16, BF16),
)

# On RDNA, the unit that HIP counts is a pair of compute units.
GFX1100 = replace(
    GFX90A,
    name="gfx1100",
    isa="rdna3",
    wave_size=32,
    lane_registers=_rdna_registers,
    instructions=RDNA3,
    figures=Figures(2.56e6, 2, 0.96e6, 48),  # RX 7900 XTX data sheet
)

GFX1151 = replace(GFX1100, name="gfx1151", figures=Figures(2.97e6, 2, 0.256e6, 20))  # Radeon 8060S at 2.9 GHz

GFX1201 = replace(
    GFX1100,
    name="gfx1201",
    isa="rdna4",
    instructions=RDNA4,
    figures=Figures(6.1e6, 4, 0.64e6, 32),  # RX 9070 XT data sheet
)

SM_80 = Target(
    name="sm_80",
    isa="ampere",
    wave_size=32,
    shared_bytes=166_912,
    max_threads=1024,
    lane_registers=_nvidia_registers,
    instructions=AMPERE,
    pipelines=("compute", "basic", "memory", "preshuffle", "async"),
    preferred_stages=2,
    figures=Figures(2.9e6, 16, 2.0e6, 108),  # A100 data sheet
    lane_order="words",
)

SM_90A = replace(
    SM_80,
    name="sm_90a",
    isa="hopper",
    shared_bytes=232_448,
    pipelines=("async", "compute", "basic", "memory", "preshuffle"),
    figures=Figures(7.5e6, 14.8, 3.18e6, 132),  # H100
    has_tma=True,
)

TARGETS = (GFX90A, GFX942, GFX950, GFX1100, GFX1151, GFX1201, SM_80, SM_90A)
