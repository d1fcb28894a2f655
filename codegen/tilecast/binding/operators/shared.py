"""What the operators share: when they are needed, how they take `out`, and their refusal of derivatives."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable

import torch
from torch import Tensor
from torch.autograd import forward_ad

from tilecast.binding.error import Error
from tilecast.binding.loaded import Loaded, find
from tilecast.binding.tensors import memory_on, needs_gradient

_PLAIN_TYPES = (Tensor, torch.nn.Parameter)
_unpack_dual: Any = forward_ad.unpack_dual  # it has no annotations


def define(name: str, schema: str, kernel: Callable[..., Any], fake: Callable[..., Any]) -> None:
    torch.library.define(f"tilecast::{name}", schema)
    torch.library.impl(f"tilecast::{name}", "default", kernel)
    torch.library.register_fake(f"tilecast::{name}", fake)


def restoring_clones(kernel: Callable[..., Any]) -> Callable[..., Any]:
    """For a kernel that takes `out` first. Inductor drops the clone in `f(out.clone(), out=out)`."""

    def run(out: Tensor, *arguments: Any) -> Any:
        try:
            return kernel(out, *arguments)
        except Error as error:
            if error.status != "TILECAST_OVERLAP":
                raise
        storage = out.untyped_storage().data_ptr()
        shares = (isinstance(x, Tensor) and x.untyped_storage().data_ptr() == storage for x in arguments)
        return kernel(out, *(x.clone() if is_shared else x for x, is_shared in zip(arguments, shares)))

    return run


class OperatorPair:
    """`tilecast::NAME`, and `tilecast::NAME_out`, for a runner with `out` among its arrays.

    Both take the library's key, the other arrays and the options. The second takes `out` before those, and
    returns only the runner's other result, if any: torch.compile refuses a result that aliases an argument.
    """

    def __init__(self, name: str, runner_of: Callable[[Loaded], Any], arrays: Sequence[str]) -> None:
        self._name, self._runner_of, self._out = name, runner_of, arrays.index("out")
        self.inputs = [each for each in arrays if each != "out"]
        self.leading_arguments = ", ".join(["str library", *(f"Tensor? {each}" for each in self.inputs)])

    def call(self, library: Loaded, arrays: list[Any], options: tuple[Any, ...]) -> Any:
        """Takes and returns what the runner's `run` does."""
        refuse_tangents(arrays)
        if not is_watched(arrays):
            return self._runner_of(library).run(memory_on(arrays[0].device), arrays, options)
        out, inputs = arrays[self._out], arrays[: self._out] + arrays[self._out + 1 :]
        if out is None:
            return getattr(torch.ops.tilecast, self._name)(library.key, *inputs, *options)
        refuse_gradient_with_out(arrays)
        other = getattr(torch.ops.tilecast, f"{self._name}_out")(out, library.key, *inputs, *options)
        return out if other is None else (out, other)

    def run(self, out: Tensor | None, key: str, *rest: Any) -> Any:
        """For the operators' kernels."""
        arrays = [*rest[: self._out], out, *rest[self._out : len(self.inputs)]]
        refuse_tangents(arrays)
        return self._runner_of(loaded(key)).run(memory_on(rest[0].device), arrays, rest[len(self.inputs) :])


def refuse_backward(name: str) -> None:
    torch.library.register_autograd(f"tilecast::{name}", _backward, setup_context=_note_inputs)


def refuse_gradient_with_out(arrays: Sequence[Any]) -> None:
    if needs_gradient(arrays):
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
    return needs_gradient(arrays) or torch._C._is_tracing() or torch._C._len_torch_dispatch_stack() > 0


def loaded(key: str) -> Loaded:
    return find(key)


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
