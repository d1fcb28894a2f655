"""The scales that change along K. The main loop applies them, so an instance is built for one kind."""

from __future__ import annotations

from dataclasses import dataclass

from tilecast.generator.dtypes import BF16, ELEMENTS, MXFP4, MXFP8, Dtype
from tilecast.generator.targets import Target


@dataclass(frozen=True, eq=False)
class Scales:
    name: str
    depth: int  # how much of K one scale covers
    suffix: str  # in an instance's name
    cpp_type: str = ""  # in ops/gemm/scales.hpp
    are_groups: bool = False  # which are applied as B is converted
    aliases: tuple[str, ...] = ()

    @property
    def multiply_accumulators(self) -> bool:
        return self in (BLOCK_SCALES, ACCUMULATOR_GROUP_SCALES)

    def __str__(self) -> str:
        return self.name


NO_SCALES = Scales("none", 0, "")
BLOCK_SCALES = Scales("block", 128, "_block", "BlockScales", aliases=("blocks",))
GROUP_SCALES = tuple(
    Scales(f"group{depth}", depth, f"_g{depth}", f"GroupScales<{depth}>", True, aliases=(f"g{depth}",))
    for depth in (32, 64, 128)
)
SCALES = (NO_SCALES, BLOCK_SCALES, *GROUP_SCALES)

# These come with a type, so neither a config nor an instance's name mentions them.
_OWN_GROUPS = {
    b: Scales(NO_SCALES.name, b.group, "", f"GroupScales<{b.group}>", True) for b in ELEMENTS if b.group
}
ACCUMULATOR_GROUP_SCALES = Scales(NO_SCALES.name, MXFP4.group, "", "AccumulatorGroupScales")
INSTRUCTION_SCALES = Scales(NO_SCALES.name, MXFP4.group, "", "InstructionScales")


def own_scales(target: Target, dtype: Dtype) -> Scales:
    """Those of a B whose type has a `group`."""
    if dtype.a.group:
        return INSTRUCTION_SCALES
    holds_mxfp4 = dtype.a is BF16 and not target.flushes_bf16_subnormals
    if dtype.b is MXFP8 or (dtype.b is MXFP4 and not holds_mxfp4):
        return ACCUMULATOR_GROUP_SCALES
    return _OWN_GROUPS[dtype.b]
