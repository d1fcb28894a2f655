"""What the operators share: when they are needed, and their refusal of derivatives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

import torch
from torch import Tensor
from torch.autograd import forward_ad

from tilecast.binding.loaded import LOADED, Loaded

_PLAIN_TYPES = (Tensor, torch.nn.Parameter)
_unpack_dual: Any = forward_ad.unpack_dual  # it has no annotations


def define(name: str, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
    torch.library.define(f"tilecast::{name}", schema)
    torch.library.impl(f"tilecast::{name}", "default", kernel)
    torch.library.register_fake(f"tilecast::{name}", fake)


def refuse_backward(name: str) -> None:
    torch.library.register_autograd(f"tilecast::{name}", _backward, setup_context=_note_inputs)


def refuse_gradient_with_out(arrays: Sequence[Any]) -> None:
    if _needs_gradient(arrays):
        raise RuntimeError("out= cannot be given while an argument requires a gradient; use torch.no_grad()")


def refuse_tangents(arrays: Sequence[Any]) -> None:
    """A result without a tangent counts as a constant, so forward mode would give a derivative of zero."""
    if forward_ad._current_level < 0:
        return
    for array in arrays:
        if isinstance(array, Tensor) and _unpack_dual(array).tangent is not None:
            raise RuntimeError("tilecast has no forward-mode derivative; use nn.Linear")


def is_watched(arrays: Sequence[Any]) -> bool:
    """Whether a compiler, a tracer or autograd must learn of the call."""
    first = arrays[0]
    if torch.compiler.is_compiling() or type(first) not in _PLAIN_TYPES or first.is_meta:
        return True
    return _needs_gradient(arrays) or torch._C._is_tracing() or torch._C._len_torch_dispatch_stack() > 0


def _needs_gradient(arrays: Sequence[Any]) -> bool:
    if torch.is_grad_enabled():
        for array in arrays:
            if array is not None and getattr(array, "requires_grad", False):
                return True
    return False


def loaded(key: str) -> Loaded:
    if key not in LOADED:
        raise RuntimeError(f"this process has not loaded the library {key}; call tilecast.load on it first")
    return LOADED[key]


def _no_gradient(*_: Any) -> Tensor:
    raise RuntimeError(
        "this call of tilecast has no backward pass, which only Linear and a gemm of floats without scales, "
        "groups or a functor have; detach its result"
    )


def _fake_no_gradient(gradient: Tensor, shape: Sequence[int], dtype: torch.dtype) -> Tensor:
    return gradient.new_empty(shape, dtype=dtype)


def _note_inputs(ctx: Any, inputs: Sequence[Any], output: object) -> None:
    ctx.forms = [(x.shape, x.dtype) if isinstance(x, Tensor) and x.requires_grad else None for x in inputs]


def _backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
    """Refuses through an operator, since torch.compile traces a backward pass that may never run."""
    return tuple(form and torch.ops.tilecast.no_gradient(gradients[-1], *form) for form in ctx.forms)


define(
    "no_gradient",
    "(Tensor gradient, SymInt[] shape, ScalarType dtype) -> Tensor",
    _no_gradient,
    _fake_no_gradient,
)
