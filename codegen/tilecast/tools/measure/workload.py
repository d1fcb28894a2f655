"""A shape to time, with the run-time arguments that a tuning table does not tell apart."""

from __future__ import annotations

import re
from typing import NamedTuple, Union

from tilecast.binding.c_api import ACTIVATIONS, GATED_ACTIVATIONS
from tilecast.common.diagnostics import listed, quoted
from tilecast.generator.config.words import read_dtype
from tilecast.generator.dtypes import INT32
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES, NO_SCALES
from tilecast.generator.ops.gemm.vocabulary import SCALES_NAMES
from tilecast.tools.shapes.attention import Attention
from tilecast.tools.shapes.moe import MoeLayer, Shape
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.row import RowError

_ACTIVATIONS = tuple(name for name in ACTIVATIONS if name and name != "swiglu")  # which is Problem.gated
_EPILOGUE = ("bias", *_ACTIVATIONS, "residual")
_OF_WEIGHTS = ("row_scales", "transposed_scales", "zero_points")
EXTRAS = (*_OF_WEIGHTS, *_EPILOGUE, "batch_invariant")


def read_extras(text: str) -> tuple[str, ...]:
    """In the order of EXTRAS. Raises RowError for any other word."""
    words = re.findall(r"[^\s,;+]+", text.lower().replace("-", "_"))
    for word in words:
        if word not in EXTRAS:
            raise RowError(f"{quoted(word)} is no extra; the extras are {listed(EXTRAS, 'and')}")
    return tuple(word for word in EXTRAS if word in words)


class Workload(NamedTuple):
    problem: Problem
    extras: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([str(self.problem), *self.extras])

    @property
    def activation(self) -> str | None:
        return next((x for x in self.extras if x in _ACTIVATIONS), "swiglu" if self.problem.gated else None)

    @property
    def has_scales_along_k(self) -> bool:
        return self.problem.scales != NO_SCALES.name or bool(read_dtype(self.problem.dtype).b.group)

    @property
    def is_fused(self) -> bool:
        """Whether it asks for more than a scaled product: an epilogue, or bits that do not depend on M."""
        return self.problem.gated or any(word in self.extras for word in (*_EPILOGUE, "batch_invariant"))

    def plain(self) -> Workload:
        """With no extras, gate, block scales or preshuffling. An int4 B keeps its group scales."""
        scales = NO_SCALES.name if self.problem.scales == BLOCK_SCALES.name else self.problem.scales
        return Workload(self.problem._replace(scales=scales, gated=False, preshuffled=False))

    def obstacle(self) -> str | None:
        """Why it cannot be timed."""
        problem, extras = self
        scales = SCALES_NAMES.read(problem.scales)
        activations = [word for word in extras if word in _ACTIVATIONS]
        gates = [word for word in activations if word in GATED_ACTIVATIONS]
        obstacles = {
            "only its program has the functor's arguments, and knows the right result": problem.functor,
            "it multiplies nothing": 0 in problem[:3],
            "it has two activations": len(activations) + (problem.gated and not gates) > 1,
            f"{' '.join(gates)} needs a gated shape": gates and not problem.gated,
            "row_scales cannot go with block or group scales": "row_scales" in extras
            and self.has_scales_along_k,
            "transposed_scales needs block or group scales": "transposed_scales" in extras
            and not self.has_scales_along_k,
            "zero_points needs group scales of an int4 B": "zero_points" in extras and not scales.are_groups,
            "an int32 C takes neither scales nor an epilogue": read_dtype(problem.dtype).c is INT32
            and set(extras) - {"batch_invariant"},
        }
        return next((reason for reason, applies in obstacles.items() if applies), None)


class MoeWorkload(NamedTuple):
    problem: MoeLayer
    extras: tuple[str, ...] = ()  # of both its GEMMs

    def __str__(self) -> str:
        return " ".join([str(self.problem), *self.extras])

    @property
    def products(self) -> list[Workload]:
        """With no activation, so the first one's C has the gate's columns too."""
        return [Workload(product._replace(gated=False), self.extras) for product in self.problem.products]

    @property
    def has_scales_along_k(self) -> bool:
        return self.products[0].has_scales_along_k

    def obstacle(self) -> str | None:
        if strays := [word for word in self.extras if word not in (*_OF_WEIGHTS, "bias")]:
            return f"a layer does not take the extra {strays[0]}"
        return self.products[0].obstacle()


class AttentionWorkload(NamedTuple):
    problem: Attention
    extras: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join([str(self.problem), *self.extras])

    @property
    def has_scales_along_k(self) -> bool:
        return False

    def plain(self) -> AttentionWorkload:
        """With a contiguous cache."""
        return AttentionWorkload(self.problem._replace(page_size=None))

    def obstacle(self) -> str | None:
        if self.extras:
            return f"attention does not take the extra {self.extras[0]}"
        if self.problem.causal and self.problem.queries > self.problem.keys:
            return "it is causal with more queries than keys, so its first queries see no key"
        return None


AnyWorkload = Union[Workload, MoeWorkload, AttentionWorkload]


def workload_of(shape: Shape, extras: tuple[str, ...]) -> AnyWorkload:
    if isinstance(shape, Attention):
        return AttentionWorkload(shape, extras)
    return MoeWorkload(shape, extras) if isinstance(shape, MoeLayer) else Workload(shape, extras)
