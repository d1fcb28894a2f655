"""Turns one combination of values into an instance, or says why it cannot be one."""

from __future__ import annotations

from collections.abc import Sequence
from functools import lru_cache

from tilecast.common.diagnostics import listed
from tilecast.generator.dtypes import INT4, INT32, PRODUCTS, Dtype, types_of_b
from tilecast.generator.ops.gemm.instance import Combination, Instance, Pipeline
from tilecast.generator.ops.gemm.layouts import ANY_LAYOUT, DEFAULT_LAYOUT, majors
from tilecast.generator.ops.gemm.pipelines import BASIC, PRESHUFFLE, pipeline_on
from tilecast.generator.ops.gemm.rules import Rule
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES, NO_SCALES, own_scales
from tilecast.generator.ops.gemm.traits import INTRAWAVE
from tilecast.generator.refusal import Refusal
from tilecast.generator.shape import UNIT, Shape
from tilecast.generator.targets import TARGETS, Target

FALLBACK_BLOCK_TILES = (Shape(64, 64, 32), Shape(64, 64, 64), Shape(32, 64, 128))  # the first that is legal
FALLBACK_WARPS = Shape(2, 2, 1)
_PROBE_TILE = Shape(128, 128, 128)  # breaks no rule that is checked before the instruction


def resolve(combination: Combination) -> Instance | Refusal:
    if (dtype := combination.target.own(combination.dtype)) is not combination.dtype:
        combination = combination._replace(dtype=dtype)
    if not combination.dtype.is_product:
        return Refusal(Rule.DTYPE, "dtype", _why_no_product(combination.dtype))
    if (combination.scales or combination.functor) and (refusal := _refuse_fusion(combination)):
        return refusal
    if dtype.a.group and (refusal := _refuse_scaled_operands(combination)):
        return refusal
    if dtype.b.group:
        combination = combination._replace(scales=own_scales(combination.target, dtype))

    if dtype.b.is_packed and majors(combination.layout)[1] != "k":
        message = (
            f"an {dtype.b} B has K contiguous, so it takes layout rcr, ccr, rcc or ccc, "
            f"not {combination.layout}"
        )
        return Refusal(Rule.LAYOUT, "layout", message)

    return (
        _resolve_in(combination.pipeline, combination)
        if combination.pipeline
        else _resolve_in_first_legal(combination)
    )


def _refuse_scaled_operands(combination: Combination) -> Refusal | None:
    target, layout, (a, b, _) = combination.target, combination.layout, combination.dtype
    if target.operand_for(a) is not a:
        homes = listed((other for other in TARGETS if other.operand_for(a) is a), "and")
        message = f"an A of {a} needs the scaled MFMA of {homes}; {target} takes dtype bf16{b}"
        return Refusal(Rule.DTYPE, "dtype", message)
    if majors(layout) != ("k", "k"):
        return Refusal(Rule.LAYOUT, "layout", f"an A of {a} takes layout rcr or rcc, not {layout}")
    return None


def _refuse_fusion(combination: Combination) -> Refusal | None:
    """Why the combination's scales or its functor do not suit its types."""
    dtype, scales = combination.dtype, combination.scales
    a, b, c = dtype
    if b.group and scales not in (None, NO_SCALES):
        return Refusal(Rule.SCALES, "scales", f"{b} has scales of its own, and takes no scales {scales}")
    if scales is BLOCK_SCALES and b.bits != 8:
        return Refusal(Rule.SCALES, "scales", f"scales {scales} need an 8-bit B, not {dtype}")
    if scales and scales.are_groups and (a.bits != 16 or b is not INT4):
        return Refusal(Rule.SCALES, "scales", f"scales {scales} need dtype fp16i4 or bf16i4, not {dtype}")
    if c is not INT32:
        return None
    demand = f"a floating-point C, as in dtype {{a: {a}, b: {b}, c: bf16}}; that of {dtype} is {c}"
    if scales is BLOCK_SCALES:
        return Refusal(Rule.SCALES, "scales", f"scales {scales} need {demand}")
    if combination.functor:
        return Refusal(Rule.FUNCTOR, "functor", f"functor {combination.functor} needs {demand}")
    return None


def _resolve_in_first_legal(combination: Combination) -> Instance | Refusal:
    """If it is legal in none, the refusal is that of the first that suits it."""
    target, refusal = combination.target, None
    pipelines = [pipeline_on(target, name) for name in target.pipelines]
    plain = [pipeline for pipeline in pipelines if pipeline.is_default_for(combination)]
    for pipeline in [pipeline for pipeline in plain if _suits(pipeline, combination)] or plain[:1]:
        outcome = _resolve_in(pipeline.name, combination)
        if isinstance(outcome, Instance):
            return outcome
        refusal = refusal or outcome
    assert refusal
    return refusal


def _suits(pipeline: Pipeline, combination: Combination) -> bool:
    return (
        not pipeline.refuse_operands(combination)
        and combination.scheduler in (None, *pipeline.schedulers)
        and (combination.cluster in (None, UNIT) or pipeline.has_clusters)
        and (
            not combination.warp_tile
            or pipeline.has_instruction(combination.target, combination.dtype, combination.warp_tile)
        )
    )


def _resolve_in(name: str, combination: Combination) -> Instance | Refusal:
    target = combination.target
    if name not in target.pipelines:
        homes = listed((other for other in TARGETS if name in other.pipelines), "and")
        return Refusal(Rule.PIPELINE, "pipeline", f"pipeline {name} runs on {homes}, not on {target}")

    pipeline = pipeline_on(target, name, combination.warp_tile)
    if refusal := pipeline.refuse_operands(combination):
        return refusal
    if combination.scheduler and combination.scheduler not in pipeline.schedulers:
        message = (
            f"pipeline {name} takes scheduler {listed(pipeline.schedulers)}, not {combination.scheduler}"
        )
        return Refusal(Rule.SCHEDULER, "scheduler", message)
    if combination.scheduler not in (None, INTRAWAVE) and not target.has_wave_priority:
        message = (
            f"scheduler {combination.scheduler} alternates waves by their priority, "
            f"and those of {target} have none"
        )
        return Refusal(Rule.SCHEDULER, "scheduler", message)

    return _best_candidate(pipeline, combination)


def _best_candidate(pipeline: Pipeline, combination: Combination) -> Instance | Refusal:
    """The first that has registers to spare, else the first that is legal."""
    refusals, tight = [], None
    for candidate in pipeline.candidates(combination):
        if refusal := next(pipeline.violations(candidate), None):
            refusals.append(refusal)
        elif pipeline.may_spill(candidate):
            tight = tight or candidate
        else:
            return candidate
    return tight or max(refusals, key=lambda refusal: refusal.closeness)


def _why_no_product(dtype: Dtype) -> str:
    a, b, c = dtype
    if a not in PRODUCTS:
        rule = f"A may be {listed(PRODUCTS)}"
    elif b not in types_of_b(a):
        rule = f"tilecast multiplies {a} by {listed(types_of_b(a))}"
    else:
        rule = f"the C of {a} may be {listed(PRODUCTS[a])}"
    return f"dtype has A in {a}, B in {b} and C in {c}; {rule}"


def fallback(model: Instance, pipeline: Pipeline = BASIC) -> Instance:
    """The instance that computes what `model` does, in any size, layout, stride and alignment."""
    combination = Combination(model.target, model.dtype, DEFAULT_LAYOUT, UNIT, pipeline.name, FALLBACK_WARPS)
    combination = combination._replace(
        scales=None if model.dtype.b.group else model.scales, functor=model.functor
    )
    outcomes = (resolve(combination._replace(block_tile=tile)) for tile in FALLBACK_BLOCK_TILES)
    instance = next(outcome for outcome in outcomes if isinstance(outcome, Instance))
    return instance._replace(layout=ANY_LAYOUT, fallback=True)


def fallbacks(instances: Sequence[Instance]) -> list[Instance]:
    """Those that one target's instances bring."""
    shuffled = _models([instance for instance in instances if instance.pipeline.takes_preshuffled_b])
    return [*map(fallback, _models(instances)), *(fallback(model, PRESHUFFLE) for model in shuffled)]


def _models(instances: Sequence[Instance]) -> list[Instance]:
    """One for each dtype, kind of scales and functor: that with the smallest groups, which serve the rest."""
    models: dict[object, Instance] = {}
    for instance in instances:
        scales = instance.scales
        key = instance.dtype, scales.are_groups or scales, instance.functor
        if scales.depth < models.setdefault(key, instance).scales.depth:
            models[key] = instance
    return list(models.values())


@lru_cache(maxsize=4096)
def missing_instruction(
    target: Target, dtype: Dtype, pipelines: tuple[str | None, ...], warp_tile: Shape | None
) -> Refusal | None:
    """Why a warp tile is illegal in all these pipelines, whatever else it is combined with.

    Most of a CK sweep is dropped for this reason, and need not be walked.
    """
    if warp_tile is None:
        return None
    refusal = None
    for pipeline in pipelines:
        outcome = resolve(
            Combination(target, dtype, DEFAULT_LAYOUT, _PROBE_TILE, pipeline, warp_tile=warp_tile)
        )
        if not isinstance(outcome, Refusal) or outcome.rule is not Rule.INSTRUCTION:
            return None
        refusal = refusal or outcome
    return refusal
