"""What compiled code gets as the `weight` of a quantized or preshuffled layer."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tilecast.nn.decoded_weight import DecodedWeight


class TracedWeight(DecodedWeight):
    """It refuses a write while the compiler traces, and the compiled graph has only the plain values."""

    decoded: Tensor

    @classmethod
    def around(cls, values: Tensor, layer: str) -> Any:
        weight = super().around(values, layer)
        weight.decoded = values
        return weight

    def __tensor_flatten__(self) -> tuple[list[str], str]:
        return ["decoded"], self._layer

    @staticmethod
    def __tensor_unflatten__(inner: dict[str, Tensor], layer: str, *_: Any) -> Any:
        return TracedWeight.around(inner["decoded"], layer)


@torch.compiler.allow_in_graph  # type: ignore[untyped-decorator]
def read_only(values: Tensor, layer: str) -> Any:
    # torch.export traces above the dispatcher, where no subclass can be unwrapped.
    is_exporting = torch._C._dispatch_tls_is_dispatch_key_included(torch._C.DispatchKey.PreDispatch)
    return values if is_exporting else TracedWeight.around(values, layer)
