"""The kernels' activations in PyTorch's operations, to recognise a model's own and to differentiate them."""

from __future__ import annotations

import functools
from typing import Callable

import torch
from torch import Tensor
from torch.nn import functional

from tilecast.binding.c_api import GATED_ACTIVATIONS

OAI_SLOPE, OAI_LIMIT = 1.702, 7


def _gated(activation: Callable[[Tensor], Tensor], z: Tensor) -> Tensor:
    gate, up = z.chunk(2, -1)
    return activation(gate) * up


def _swiglu_oai(z: Tensor) -> Tensor:
    gate, up = z[..., ::2].clamp(max=OAI_LIMIT), z[..., 1::2].clamp(-OAI_LIMIT, OAI_LIMIT)
    return gate * torch.sigmoid(OAI_SLOPE * gate) * (up + 1)


_gelu_tanh = functools.partial(functional.gelu, approximate="tanh")

ACTIVATIONS: dict[str, Callable[[Tensor], Tensor]] = {
    "relu": functional.relu,
    "relu2": lambda z: functional.relu(z).square(),
    "gelu": functional.gelu,
    "gelu_tanh": _gelu_tanh,
    "silu": functional.silu,
    "swiglu": functools.partial(_gated, functional.silu),
    "geglu": functools.partial(_gated, functional.gelu),
    "geglu_tanh": functools.partial(_gated, _gelu_tanh),
    "swiglu_oai": _swiglu_oai,
}


def recognise(function: Callable[[Tensor], object], width: int) -> str | None:
    """The activation that `function` computes on rows of `width`, by its values from 1/256 to 65,536."""
    generator = torch.Generator().manual_seed(0)
    shape = (1 + 4096 // width, width)
    exponents, signs = torch.rand(2, *shape, generator=generator, dtype=torch.float64, device="cpu")
    z = (24 * exponents - 8).exp2() * (signs - 0.5).sign()
    try:
        found = function(z.clone())
    except Exception:  # it is a model's code, which may need anything that a sample lacks
        return None
    if not isinstance(found, Tensor) or found.dtype != z.dtype:
        return None
    for name, activation in ACTIVATIONS.items():
        if width % 2 and name in GATED_ACTIVATIONS:
            continue
        ours = activation(z)
        if ours.shape == found.shape and torch.allclose(found, ours, rtol=1e-5, atol=1e-5):
            return name
    return None
