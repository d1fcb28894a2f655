"""A call of attention, without its data."""

from __future__ import annotations

from typing import NamedTuple

LAYOUT = "bshd"  # (batch, tokens, heads, d), packed
ELEMENT_BYTES = 2


class Attention(NamedTuple):
    """The last query of a sequence is at the position of its last key."""

    batch: int
    queries: int  # of each sequence
    keys: int
    heads: int
    kv_heads: int
    head_size: int
    value_size: int
    dtype: str  # "fp16" or "bf16"; empty while a list leaves it open
    causal: bool = False
    window: int | None = None  # the keys that a causal query sees, its own included
    page_size: int | None = None
    decodes: int | None = None  # so many of the sequences, from the first on, have only one query

    def __str__(self) -> str:
        return " ".join([f"{self.batch}x{self.queries}x{self.keys}", self.dtype, *self.features])

    @property
    def layout(self) -> str:
        return LAYOUT

    @property
    def features(self) -> list[str]:
        sizes = f"{self.head_size}" + (f"/{self.value_size}" if self.value_size != self.head_size else "")
        optional = {"window": self.window, "page_size": self.page_size, "decodes": self.decodes}
        return [
            "attention",
            f"heads={self.heads}/{self.kv_heads}",
            f"d={sizes}",
            *(["causal"] if self.causal else []),
            *(f"{name}={value}" for name, value in optional.items() if value),
        ]

    @property
    def total_queries(self) -> int:
        return sum(sequences * queries for sequences, queries in self._sequences)

    @property
    def flops(self) -> int:
        scores = sum(sequences * self._scores(queries) for sequences, queries in self._sequences)
        return round(2 * self.heads * (self.head_size + self.value_size) * scores)

    @property
    def moved_bytes(self) -> int:
        """Of Q, the output, and the keys and values that some query sees, each moved once."""
        reach = self.window or self.keys
        keys = sum(sequences * min(self.keys, reach + queries - 1) for sequences, queries in self._sequences)
        rows = self.total_queries * self.heads + keys * self.kv_heads
        return rows * (self.head_size + self.value_size) * ELEMENT_BYTES

    @property
    def _sequences(self) -> list[tuple[int, int]]:
        """How many sequences have how many queries."""
        decodes = self.decodes or 0
        return [(decodes, 1), (self.batch - decodes, self.queries)]

    def _scores(self, queries: int) -> float:
        """The mask's area, so that a causal square counts as half, as FlashAttention's figures have it."""
        reach = self.window or self.keys
        if not self.causal or queries == 1:
            return queries * min(self.keys, reach)

        def area_before(position: int) -> float:
            return (position**2 - max(position - reach, 0) ** 2) / 2

        return area_before(self.keys) - area_before(max(self.keys - queries, 0))
