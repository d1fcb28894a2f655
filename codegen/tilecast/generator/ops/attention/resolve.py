"""Fills in what an attention entry leaves open."""

from __future__ import annotations

from collections.abc import Iterator

from tilecast.generator.instructions import WaveInstruction
from tilecast.generator.ops.attention import hopper
from tilecast.generator.ops.attention.instance import ASYNC, COMPUTE, Combination, Instance, Pair
from tilecast.generator.ops.attention.rules import call_violations, value_violations, violations
from tilecast.generator.refusal import Refusal

_TILES = (Pair(128, 64), Pair(128, 32), Pair(64, 64), Pair(64, 32), Pair(32, 32))  # for prefill, best first
_FEWEST_WAVES, _MOST_WAVES = 4, 8


def resolve(combination: Combination) -> Instance | hopper.AsyncInstance | Refusal:
    """The first legal candidate with registers to spare, or else the first legal one."""
    if refusal := next(call_violations(combination), None):
        return refusal
    usual = (ASYNC, COMPUTE) if combination.target.has_tma else (COMPUTE,)
    refusals = []
    for pipeline in [combination.pipeline] if combination.pipeline else usual:
        tight = []
        for candidate in hopper.candidates(combination) if pipeline == ASYNC else _checked(combination):
            if isinstance(candidate, Refusal):
                refusals.append(candidate)
            elif candidate.may_spill:
                tight.append(candidate)
            else:
                return candidate
        if tight:
            return tight[0]
    return max(refusals, key=lambda refusal: refusal.closeness)


def _checked(combination: Combination) -> Iterator[Instance | Refusal]:
    """The compute pipeline's candidates, best first."""
    if refusal := next(value_violations(combination), None):
        yield refusal
        return
    for instance in sorted(_candidates(combination), key=_drawbacks):
        yield next(violations(instance), instance)


def _drawbacks(instance: Instance) -> tuple[bool, int, bool]:
    """Waves along V's columns repeat each other's scores, so a smaller tile without them comes first.

    A wave that is alone on a CDNA SIMD has no other to hide its softmax, and some compilers then move its
    accumulators to and from the accumulation registers in every tile.
    """
    is_alone = instance.target.isa.startswith("cdna") and instance.simd_waves == 1
    return instance.waves < _FEWEST_WAVES, instance.warps.n, is_alone


def _candidates(combination: Combination) -> Iterator[Instance]:
    target, dtype, head_size, value_size, block_tile, warps = combination[:6]
    for tile in [Pair(*block_tile[:2])] if block_tile else _TILES:
        for instruction in _instructions(combination, tile):
            for each in [Pair(*warps[:2])] if warps else _warps(tile, instruction):
                yield Instance(target, dtype, head_size, value_size or head_size, tile, each, instruction)


def _instructions(combination: Combination, tile: Pair) -> list[WaveInstruction]:
    """In the target's order, but one that is too tall to give each of four waves its own rows comes last."""
    found = combination.target.instructions_for(combination.dtype)
    if combination.warp_tile:
        return [instruction for instruction in found if instruction.shape == combination.warp_tile]
    return sorted(found, key=lambda instruction: max(instruction.shape.m * _FEWEST_WAVES, tile.m))


def _warps(tile: Pair, instruction: WaveInstruction) -> Iterator[Pair]:
    """A wave for each instruction's rows. Waves along V's columns share the loads and the accumulators."""
    down = max(1, min(tile.m // instruction.shape.m, _MOST_WAVES))
    for waves in (_FEWEST_WAVES, _MOST_WAVES, down):
        if waves >= down:
            yield Pair(down, waves // down)
