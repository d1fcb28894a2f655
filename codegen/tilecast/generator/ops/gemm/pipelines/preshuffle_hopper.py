"""The forms of `preshuffle` that Hopper's own kernels run. An entry selects one by its warp tile."""

from __future__ import annotations

from collections.abc import Iterator
from heapq import merge

from tilecast.generator.ops.gemm.instance import Combination, Instance, Pipeline
from tilecast.generator.ops.gemm.layouts import majors
from tilecast.generator.ops.gemm.pipelines.async_tma import AsyncTma
from tilecast.generator.ops.gemm.pipelines.stream import Stream
from tilecast.generator.ops.gemm.rules import Rule
from tilecast.generator.refusal import Refusal

WIDTH_STEP = 16  # the period of the exchanged rows in ops/gemm/hopper/preshuffled_gemm.hpp


class PreshuffleTma(AsyncTma):
    takes_preshuffled_b = True

    def refuse_operands(self, combination: Combination) -> Refusal | None:
        return _refuse_operands(self, combination)

    def violations(self, instance: Instance) -> Iterator[Refusal]:
        return iter(
            merge(
                super().violations(instance),
                self._width_violations(instance),
                key=lambda refusal: refusal.rule.order,
            )
        )

    def _width_violations(self, instance: Instance) -> Iterator[Refusal]:
        if instance.warp_tile.n % WIDTH_STEP:
            message = (
                f"warp_tile {instance.warp_tile}: pipeline {self} needs a wgmma whose N is a multiple "
                f"of {WIDTH_STEP}"
            )
            yield Refusal(Rule.INSTRUCTION, "warp_tile", message)


class PreshuffleStream(Stream):
    takes_preshuffled_b = True

    def refuse_operands(self, combination: Combination) -> Refusal | None:
        return _refuse_operands(self, combination) or super().refuse_operands(combination)


def _refuse_operands(pipeline: Pipeline, combination: Combination) -> Refusal | None:
    subject = f"pipeline {pipeline} with warp_tile {combination.warp_tile}"
    if combination.dtype.b.bits != 16:
        return Refusal(Rule.OPERANDS, "warp_tile", f"{subject} takes fp16 or bf16, not {combination.dtype}")
    if majors(combination.layout) != ("k", "k"):
        message = f"{subject} needs K contiguous in A, which layout {combination.layout} lacks"
        return Refusal(Rule.LAYOUT, "layout", message)
    return None
