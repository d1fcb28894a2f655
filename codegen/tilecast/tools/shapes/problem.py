"""A problem, without its data: all that the choice of an instance, and so a tuning row, is keyed by."""

from __future__ import annotations

from typing import NamedTuple

from tilecast.generator.ops.gemm.layouts import DEFAULT_LAYOUT

MAX_SIZE = 2**31 - 2**16  # of M, N and K: tilecast_problem in tilecast.h


class Problem(NamedTuple):
    """C[M,N] = A[M,K] * transpose(B[N,K]). Words are spelled as in a config, so problems sort."""

    m: int  # of a grouped problem, the rows of all its groups
    n: int  # B's rows, which in a gated problem are twice C's columns
    k: int
    dtype: str  # str(Dtype), which words.read_dtype reads: "bf16", "fp16i4", "e4m3_e4m3_bf16"
    layout: str = DEFAULT_LAYOUT
    scales: str = "none"  # or "block", "group32", "group64", "group128"
    preshuffled: bool = False
    batch: int = 1  # of a grouped problem, the count of groups
    grouped: bool = False
    gated: bool = False  # SwiGLU, or another activation of a gate and an up projection
    functor: str = ""

    def __str__(self) -> str:
        return " ".join([f"{self.m}x{self.n}x{self.k}", self.dtype, self.layout, *self.features])

    @property
    def features(self) -> list[str]:
        """A word for each way in which it is more than a plain product."""
        words = {
            f"scales={self.scales}": self.scales != "none",
            "preshuffled": self.preshuffled,
            f"{'groups' if self.grouped else 'batch'}={self.batch}": self.grouped or self.batch > 1,
            "gated": self.gated,
            f"functor={self.functor}": bool(self.functor),
        }
        return [word for word, applies in words.items() if applies]

    @property
    def flops(self) -> int:
        return 2 * self.m * self.n * self.k * (1 if self.grouped else self.batch)
