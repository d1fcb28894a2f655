"""The quantized weights of a mixture's experts."""

from __future__ import annotations

from typing import Any

from torch import Tensor

from tilecast.binding.c_api import BLOCK
from tilecast.binding.library import Library
from tilecast.nn.formats import Encoded
from tilecast.nn.linear import Linear


class Stack(Linear):
    """One product of every expert, stored as a layer with the rows of each in turn."""

    experts: int

    @classmethod
    def of(cls, library: Library, weights: Tensor, name: str, **options: Any) -> Stack:
        """`weights` is (E, N, K). Raises Error if the library has no instance for it."""
        count, rows, _ = weights.shape
        if options.get("quantize") == "fp8_block" and rows % BLOCK:
            raise ValueError(f"an expert has {rows} rows, so a block of {BLOCK} would span two experts")
        stack: Any = cls._from_weight(library, weights.detach().flatten(0, 1), None, False, options)
        stack.experts, stack._name = count, name
        stack._check_instance()
        return stack  # type: ignore[no-any-return]

    def stacked(self) -> Encoded:
        """With an axis for the experts."""
        return Encoded(*[x if x is None else x.view(self.experts, -1, x.shape[1]) for x in self._encoded()])  # type: ignore[arg-type]

    def multiply(self, expert: int, x: Tensor, biases: Tensor | None) -> Tensor:
        """By one expert's rows, with a gradient."""
        own = Encoded._make(each if each is None else each[expert] for each in self.stacked())
        return self._with_gradient(x, own, None if biases is None else biases[expert], None)
