"""Gradients through a quantized or preshuffled weight, which gets none itself."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tilecast.binding import gradients
from tilecast.nn.formats import Encoded


class EncodedProduct(torch.autograd.Function):
    """It keeps only the codes, and decodes them in the backward pass.

    The rounding of a quantized input counts as the identity.
    """

    @staticmethod
    def forward(
        ctx: Any, layer: Any, x: Tensor, bias: Tensor | None, residual: Tensor | None, *encoded: Any
    ) -> Tensor:
        ctx.layer, ctx.shape, ctx.activation = layer, x.shape, layer.activation
        ctx.save_for_backward(None if layer.activation is None else x, bias, *encoded)
        y: Tensor = layer._multiply_encoded(x, Encoded(*encoded), bias, residual)
        return y.detach()  # autograd would forbid changing a view in place

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        layer, (x, bias, *encoded) = ctx.layer, ctx.saved_tensors
        _, of_x, of_bias, of_residual, *_ = ctx.needs_input_grad
        weight = layer._values(Encoded(*encoded), gradient.dtype)
        rows = gradient.reshape(-1, gradient.shape[-1])
        a = None if x is None else x.reshape(-1, x.shape[-1])
        found = gradients.of_product(
            layer.library, rows, (a, weight, bias, None), (of_x, False, of_bias, False), ctx.activation
        )
        of_input = None if found.a is None else found.a.view(ctx.shape)
        return None, of_input, found.bias, gradient if of_residual else None, *[None] * len(encoded)
