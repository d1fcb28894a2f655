"""How many blocks of a kernel fit on one compute unit.

AMD's rules are LLVM's: getVGPRAllocGranule, getTotalNumVGPRs, getMaxWavesPerEU, getMaxWorkGroupsPerCU,
getOccupancyWithNumSGPRs and getLocalMemorySize in AMDGPUBaseInfo.cpp; the LDS size's field in
AMDGPUUsage.rst; and, for RDNA's LDS granule, LLVM's pull request 224852. NVIDIA's follow the toolkit's
cuda_occupancy.h.
"""

from __future__ import annotations

from typing import NamedTuple

from tilecast.generator.shape import ceil_div
from tilecast.generator.targets import TARGETS_BY_NAME
from tilecast.tools.inspect.kernel import Resources


class Unit(NamedTuple):
    """A compute unit, a pair of RDNA's, or one of NVIDIA's multiprocessors."""

    waves: int  # of a SIMD
    blocks: int
    shared_bytes: int
    shared_granule: int
    reserved_shared_bytes: int = 0  # for each block
    scalar_registers: int | None = None  # of a SIMD, where its waves share them
    simds: int = 4


class Occupancy(NamedTuple):
    blocks: int
    limits: list[str]  # each resource that has no room for one more block


_CDNA = Unit(waves=8, blocks=16, shared_bytes=65_536, shared_granule=512, scalar_registers=800)
_RDNA = Unit(waves=16, blocks=32, shared_bytes=131_072, shared_granule=1024)
_AMPERE = Unit(waves=16, blocks=32, shared_bytes=167_936, shared_granule=128, reserved_shared_bytes=1024)
UNITS = {
    "cdna2": _CDNA,
    "cdna3": _CDNA,
    "cdna4": _CDNA._replace(shared_bytes=163_840, shared_granule=1280),
    "rdna3": _RDNA,
    "rdna4": _RDNA,
    "ampere": _AMPERE,
    "hopper": _AMPERE._replace(shared_bytes=233_472),
}


def occupancy(target: str, resources: Resources) -> Occupancy | None:
    if resources.shared_bytes is None:
        return None
    chip = TARGETS_BY_NAME[target]
    unit, file = UNITS[chip.isa], chip.register_file
    if unit is _RDNA and not resources.pairs_units:  # built with -mcumode
        unit = unit._replace(simds=2, blocks=unit.blocks // 2, shared_bytes=unit.shared_bytes // 2)
    waves = ceil_div(resources.threads, resources.wave_size)

    def blocks_at(waves_per_simd: int) -> int:
        return waves_per_simd * unit.simds // waves

    room = {
        "registers": blocks_at(_fitting(file.size, resources.registers, file.granule)),
        "waves": blocks_at(unit.waves),
    }
    if unit.scalar_registers and resources.scalar_registers:
        room["scalar_registers"] = blocks_at(unit.scalar_registers // resources.scalar_registers)
    if shared_bytes := resources.shared_bytes + unit.reserved_shared_bytes:
        room["shared"] = _fitting(unit.shared_bytes, shared_bytes, unit.shared_granule)
    if waves > 1 or not target.startswith("gfx"):  # AMD's limit is of barriers, and one wave needs none
        room["blocks"] = unit.blocks
    blocks = min(room.values())
    return Occupancy(blocks, [resource for resource, count in room.items() if count == blocks])


def _fitting(capacity: int, need: int, granule: int) -> int:
    return capacity // (ceil_div(max(need, 1), granule) * granule)
