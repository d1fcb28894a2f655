"""The rules that several pipelines share."""

from __future__ import annotations

from collections.abc import Iterator

from tilecast.generator.ops.gemm.instance import Combination, Instance, Pipeline
from tilecast.generator.ops.gemm.rules import Rule
from tilecast.generator.ops.gemm.scales import ACCUMULATOR_GROUP_SCALES
from tilecast.generator.refusal import Refusal


def refuse_widening(pipeline: Pipeline, combination: Combination) -> Refusal | None:
    """For a pipeline whose copies pass through no register."""
    target, (a, b, _) = combination.target, combination.dtype
    operand = target.operand_for(a)
    if b is operand or operand.group:
        return None
    message = f"{target} multiplies {b} as {operand}, and the copies of pipeline {pipeline} cannot widen it"
    return Refusal(Rule.OPERANDS, "pipeline", message)


def refuse_accumulator_groups(pipeline: Pipeline, combination: Combination) -> Refusal | None:
    """For a pipeline in which one MMA spans several groups, or that has no second set of accumulators."""
    if combination.scales is not ACCUMULATOR_GROUP_SCALES:
        return None
    message = (
        f"on {combination.target}, the scales of {combination.dtype} must multiply accumulators, "
        f"which pipeline {pipeline} cannot do"
    )
    return Refusal(Rule.OPERANDS, "pipeline", message)


def scales_named(instance: Instance) -> str:
    return f"the scales of {instance.dtype.b}" if instance.dtype.b.group else f"scales {instance.scales}"


def block_violations(instance: Instance) -> Iterator[Refusal]:
    """The target's limits on a block, which hold for every pipeline."""
    target, threads, shared = instance.target, instance.threads, instance.shared_bytes
    if threads > target.max_threads:
        message = f"warps {instance.warps} needs {threads:,} threads; {target} has {target.max_threads:,}"
        yield Refusal(Rule.THREADS, "warps", message, threads / target.max_threads)
    if shared > target.shared_bytes:
        stages = f" in {instance.stages} stages" if instance.stages > 1 else ""
        message = (
            f"block_tile {instance.block_tile}{stages} needs {shared:,} bytes of shared memory; "
            f"{target} has {target.shared_bytes:,}"
        )
        one_stage_fits = instance._replace(stages=1).shared_bytes <= target.shared_bytes
        yield Refusal(
            Rule.SHARED_MEMORY,
            "stages" if one_stage_fits else "block_tile",
            message,
            instance.stages,
        )
