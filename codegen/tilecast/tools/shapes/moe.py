"""A mixture-of-experts layer, without its data, and the two grouped GEMMs that tilecast_moe makes of it."""

from __future__ import annotations

from typing import NamedTuple, Union

from tilecast.binding.c_api import GATED_ACTIVATIONS
from tilecast.generator.ops.gemm.layouts import DEFAULT_LAYOUT
from tilecast.tools.shapes.attention import Attention
from tilecast.tools.shapes.problem import Problem

NO_ACTIVATION = "none"
SIZES = ("tokens", "hidden", "intermediate", "experts", "top_k")


class MoeLayer(NamedTuple):
    """The last three fields are as in Problem, and hold for both GEMMs. The tokens have C's type."""

    tokens: int
    hidden: int
    intermediate: int
    experts: int
    top_k: int
    activation: str  # as `library.moe` names it, or NO_ACTIVATION
    dtype: str
    scales: str = "none"
    preshuffled: bool = False

    def __str__(self) -> str:
        return " ".join([f"{self.tokens}x{self.hidden}x{self.intermediate}", self.dtype, *self.features])

    @classmethod
    def starting_with(cls, first: Problem, top_k: int, activation: str) -> MoeLayer:
        intermediate = first.n // 2 if first.gated else first.n
        sizes = first.m // top_k, first.k, intermediate, first.batch, top_k
        return cls(*sizes, activation, first.dtype, first.scales, first.preshuffled)

    @property
    def layout(self) -> str:
        return DEFAULT_LAYOUT

    @property
    def gated(self) -> bool:
        return self.activation in GATED_ACTIVATIONS

    @property
    def products(self) -> tuple[Problem, Problem]:
        """As a tuning table and the log have them."""
        kind = self.dtype, self.layout, self.scales, self.preshuffled, self.experts
        second = Problem(self.tokens * self.top_k, self.hidden, self.intermediate, *kind, grouped=True)
        n = self.intermediate * (2 if self.gated else 1)
        return second._replace(n=n, k=self.hidden, gated=self.gated), second

    def product_labels(self, label: str) -> list[str]:
        """For a layer that has this label, or none."""
        names = "gate_up_proj" if self.gated else "up_proj", "down_proj"
        return [f"{label}.{name}" if label else name for name in names]

    @property
    def features(self) -> list[str]:
        weights = self.products[1]._replace(batch=1, grouped=False).features
        return [*weights, "moe", f"experts={self.experts}", f"top_k={self.top_k}", self.activation]

    @property
    def flops(self) -> int:
        return sum(product.flops for product in self.products)


Shape = Union[Problem, MoeLayer, Attention]


def products_of(shape: Shape) -> tuple[Problem, ...]:
    if isinstance(shape, Attention):
        return ()
    return shape.products if isinstance(shape, MoeLayer) else (shape,)
