"""The linear layers of an accelerated model."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from tilecast.binding.library import Library
from tilecast.binding.projecting import project
from tilecast.nn import sources
from tilecast.nn.linear import Linear
from tilecast.nn.models.packing import with_own_storage


class Slot:
    """Holds a layer's input and result, from when a fused product gives it until the layer is called."""

    ready: tuple[Tensor, Tensor] | None = None


class ModelLayer(Linear):
    """Unlike a Linear, it follows autocast, on which training in mixed precision relies."""

    _slot: Slot | None = None
    _is_packed = False
    _autocast_dtypes: tuple[torch.dtype, ...] = ()  # those that its library has

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        slot = self._slot
        if slot is not None and (ready := slot.ready) is not None and ready[0] is x and residual is None:
            slot.ready = None
            return ready[1]
        if (dtype := autocast_dtype(x)) is None:
            return Linear.forward(self, x, residual)
        if self._buffers["codes"] is not None:
            return Linear.forward(self, x.to(self._weight_dtype()), residual).to(dtype)
        if dtype not in self._autocast_dtypes:
            weight, *_, bias = self._operands()
            y = nn.functional.linear(x, weight, bias)
            return y if residual is None else y + residual
        operands = tuple(each if each is None else each.to(dtype) for each in self._operands())
        return project(self.library, x.to(dtype), operands, self._settings(), residual)

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        own: dict[str, Any] = {}
        super()._save_to_state_dict(own, prefix, keep_vars)
        if self._is_packed and not keep_vars:
            own = {key: with_own_storage(tensor) for key, tensor in own.items()}
        destination.update(own)


# Libraries such as PEFT find the layers that they adapt by these classes.
class Projection(ModelLayer, nn.Linear):  # type: ignore[misc]
    """In place of an nn.Linear."""


class TransposedProjection(ModelLayer, Conv1D):  # type: ignore[misc]
    """In place of a Conv1D."""


def autocast_dtype(x: Tensor) -> torch.dtype | None:
    device = "cuda" if x.is_cuda else "cpu"
    return torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else None


def convert(name: str, old: nn.Module, library: Library, **options: Any) -> Linear:
    """Raises Error if the library has no instance for it."""
    kind = TransposedProjection if sources.is_transposed(old) else Projection
    layer = kind.from_linear(library, old, **options).train(old.training)
    layer._check_instance()
    halves = (torch.bfloat16, torch.float16) if layer.quantize is None else ()
    served = tuple(dtype for dtype in halves if _multiplies(layer, dtype))
    vars(layer).update(sources.own_attributes(old), _name=name, _autocast_dtypes=served)
    return layer


def _multiplies(layer: Linear, dtype: torch.dtype) -> bool:
    weight = torch.empty(layer._weight_shape, dtype=dtype, device="meta")
    return layer.library.supports(weight[:1], weight)
