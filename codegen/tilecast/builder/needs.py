"""Chooses, among a config's instances, those that a model needs."""

from __future__ import annotations

import contextlib
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

from tilecast import Error
from tilecast.builder.model import Model
from tilecast.common.diagnostics import InputWarning
from tilecast.generator.dtypes import BF16, FP16, FP32, Dtype
from tilecast.generator.ops.attention.operation import ATTENTION
from tilecast.generator.ops.gemm.instance import Combination, Instance
from tilecast.generator.ops.gemm.operation import GEMM
from tilecast.generator.ops.gemm.resolve import fallbacks, resolve
from tilecast.generator.sweep.expand import Expansion
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.selector import Selector
from tilecast.tools.tuning.cover import smallest_cover
from tilecast.tools.tuning.names import entry_values, generated_with

# Closer together where tiles are short, and so where the choice changes soonest.
_TOKENS = (*range(1, 32), *range(32, 512, 8), *range(512, 4096, 64), *range(4096, 16385, 256))
_TRAINING_TOKENS = (512, 2048, 8192)
# Few users train, so gradients get only the instances that keep them within this factor, on average.
_GRADIENT_SLOWDOWN = 1.1


def with_fp16_twins(offered: Expansion) -> Expansion:
    """The default config has some quantized products only for bf16. An fp16 model gets the same tiles."""
    origins = dict(offered.origins)
    for instance, entry in offered.origins.items():
        if isinstance(instance, Instance) and instance.dtype.b.bits <= 8 and BF16 in instance.dtype:
            dtype = Dtype._make(FP16 if element is BF16 else element for element in instance.dtype)
            fields: Any = {**entry_values(instance), "dtype": dtype}
            if dtype.b.group:  # which implies its scales
                fields["scales"] = None
            if isinstance(twin := resolve(Combination(**fields)), Instance):
                origins.setdefault(twin, entry)
    return Expansion(origins)


def needed_instances(model: Model, offered: Expansion, table: Path) -> Expansion:
    """`table` is a library of what is offered, which needs no kernels."""
    tables, names = offered.tables(), set()
    for target in offered.by_target():
        selector = Selector(str(table), target=target.name)
        selector.load_tuning(None)  # TILECAST_TUNING is for running
        products = model.products(selector)
        chosen = {*_for_inference(products, selector), *_for_gradients(products, selector, model)}
        names |= _with_sources_of_fallbacks(chosen, tables[GEMM][target])
        names.update(_for_attention(model, tables.get(ATTENTION, {}).get(target, ())))
    return Expansion({each: entry for each, entry in offered.origins.items() if each.name in names})


def _for_inference(products: Iterable[Problem], selector: Selector) -> Iterator[str]:
    for product in products:
        for tokens in _TOKENS:
            with contextlib.suppress(Error):  # too large for any instance
                yield selector.choose(product._replace(m=product.m * tokens)).choice.instance


def _for_gradients(products: Iterable[Problem], selector: Selector, model: Model) -> list[str]:
    """Of each layer's input, and of a plain weight. A quantized weight is widened for the first."""
    dtype, problems = model.dtype.name, []
    for product in products:
        for tokens in _TRAINING_TOKENS if product.batch == 1 else ():
            problems.append(Problem(tokens, product.k, product.n, dtype, "rrr"))
            if product.dtype == dtype:
                problems.append(Problem(product.n, product.k, tokens, dtype, "crr"))
    losses: dict[str, dict[int, float]] = {}
    served = 0
    for problem in problems:
        with contextlib.suppress(Error):  # a user's config may lack the type
            explanation = selector.explain(problem)
            for candidate in reversed(explanation.candidates):  # so an instance's best split stays
                loss = math.log(candidate.estimated_us / explanation.choice.estimated_us)
                losses.setdefault(candidate.instance, {})[served] = loss
            served += 1
    return smallest_cover(losses, served, math.log(_GRADIENT_SLOWDOWN), for_each=False)


def _with_sources_of_fallbacks(chosen: set[str], instances: Sequence[Any]) -> set[str]:
    """The generator adds a fallback only beside an instance of its kind."""
    kept = [each for each in instances if each.name in chosen and not each.fallback]
    for name in sorted(chosen):
        if name not in {each.name for each in (*kept, *fallbacks(kept))}:
            kept.append(next(each for each in instances if name in generated_with(each)))
    return {each.name for each in kept}


def _for_attention(model: Model, instances: Sequence[Any]) -> Iterator[str]:
    """All of the smallest sizes that hold each head. They differ in their tiles, for prefill and decoding."""
    for head, value in sorted(model.head_sizes) if model.dtype is not FP32 else ():
        able = [
            each
            for each in instances
            if each.dtype.a is model.dtype and each.head_size >= head and each.value_size >= value
        ]
        if not able:
            message = f"the config has no attention in {model.dtype} for heads of {head}, so none is built"
            print(InputWarning(message), file=sys.stderr)
            continue
        least = min((each.head_size, each.value_size) for each in able)
        yield from (each.name for each in able if (each.head_size, each.value_size) == least)
