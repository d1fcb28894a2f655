"""Puts a checkpoint's quantized weights in place of a module's, which are on the meta device."""

from __future__ import annotations

from typing import Any

import torch

from tilecast.binding.library import Library
from tilecast.nn import state
from tilecast.nn.formats import Encoded
from tilecast.nn.linear import Linear
from tilecast.nn.models import experts, projection
from tilecast.nn.models.stacks import Stack
from tilecast.nn.models.states import Reader, options_of
from tilecast.nn.models.stored import Stored


def install(
    model: Any,
    name: str,
    stored: Stored,
    reader: Reader,
    library: Library,
    device: torch.device,
    dtype: torch.dtype,
) -> None:
    module = model.get_submodule(name)
    if not experts.uses_interface(module):
        own = reader.layer(stored.prefix)
        # transformers has loaded the bias. GPTQ's writers store zeros for a layer that has none.
        if (bias := own.pop("bias", None)) is not None and module.bias is None and bias.any():
            raise ValueError("it has a bias, and the model's layer has none")
        layer = projection.convert(name, module.to(dtype), library, **options_of(own))
        _fill(layer, own, device)
        model.set_submodule(name, layer)
        return

    route, weights = experts.plan(module, library), experts.weights(module)
    stacks = []
    for number, own in enumerate(reader.experts(stored, len(weights[0]), module.has_gate)):
        stacks.append(
            Stack.of(library, weights[number].to(dtype), f"{name}.w{number + 1}", **options_of(own))
        )
        _fill(stacks[-1], own, device)
    experts.install(module, route, stacks)


def _fill(layer: Linear, own: state.State, device: torch.device) -> None:
    """With copies, so that nothing stays mapped to a file that may be overwritten."""
    encoded = state.read(layer, own)
    assert isinstance(encoded, Encoded)
    if layer.quantize == "int4":  # its scales have the layer's dtype
        encoded = encoded._replace(scales=own["weight_scale"].to(layer._weight_dtype()))
    form: dict[str, Any] = {"copy": True, "memory_format": torch.contiguous_format}
    layer._store([each if each is None else each.to(device, **form) for each in encoded])
