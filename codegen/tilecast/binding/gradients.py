"""The gradients of a product, which are products too."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor

from tilecast.binding.activations import ACTIVATIONS


class Gradients(NamedTuple):
    a: Tensor | None
    b: Tensor | None
    bias: Tensor | None
    residual: Tensor | None


def of_product(
    library: Any,
    gradient: Tensor,
    inputs: Sequence[Any],
    wanted: Sequence[bool],
    activation: str | None,
    alpha: float = 1.0,
) -> Gradients:
    """For `activation(alpha * a @ b.T + bias) + residual`. `inputs` and `wanted` are in Gradients' order.

    Of the residual, `inputs` has only the shape. `a` is needed only for an activation and for b's gradient.
    """
    a, b, bias, residual_shape = inputs
    of_a = of_b = of_bias = None
    of_residual = gradient.sum_to_size(residual_shape) if wanted[3] else None
    if activation is not None and any(wanted[:3]):
        # The forward pass never stored what the activation took.
        z = library.gemm(a, b, bias=bias, alpha=alpha, out_dtype=gradient.dtype)
        gradient = torch.ops.tilecast.through_activation(activation, z, gradient)
    if wanted[2]:
        rows = gradient.sum(-2, dtype=torch.float32)
        is_shared = bias.numel() == bias.shape[-1]
        of_bias = (rows.sum_to_size(bias.shape[-1]) if is_shared else rows).reshape(bias.shape).to(bias.dtype)
    gradient = gradient.to(b.dtype)
    if wanted[0]:
        of_a = library.gemm(gradient, b.mT, alpha=alpha)
        of_a = of_a.sum_to_size(a.shape) if b.dim() == 3 else of_a
    if wanted[1]:
        if a.dim() == 3 and b.dim() == 2:  # one product then adds up the batch, in fp32
            a, gradient = a.flatten(0, 1), gradient.flatten(0, 1)
        of_b = library.gemm(gradient.mT, a.mT, alpha=alpha).sum_to_size(b.shape)
    return Gradients(of_a, of_b, of_bias, of_residual)


def _through(activation: str, z: Tensor, gradient: Tensor) -> Tensor:
    pull_back = torch.func.vjp(ACTIVATIONS[activation], z.float())[1]
    found: Tensor = pull_back(gradient.float())[0]
    return found


# An operator that decomposes, since PyTorch 2.6's compiler cannot follow vjp within a backward pass.
torch.library.define("tilecast::through_activation", "(str activation, Tensor z, Tensor gradient) -> Tensor")
torch.library.impl("tilecast::through_activation", "CompositeImplicitAutograd", _through)
