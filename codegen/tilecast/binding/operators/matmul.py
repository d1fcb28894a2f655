"""`tilecast::gemm`, and `tilecast::gemm_out` for a call with `out=`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tilecast.binding import c_api, dtypes, gradients
from tilecast.binding.loaded import Loaded
from tilecast.binding.operators.shared import (
    define,
    is_watched,
    loaded,
    refuse_gradient_with_out,
    refuse_tangents,
    restoring_clones,
)
from tilecast.binding.options import Options
from tilecast.binding.preshuffled import Descriptor
from tilecast.binding.tensors import dtype_name, memory_on

# Exported programs hold these, so new ones go at the end and have defaults.
_ARGUMENTS = (
    "str library, Tensor a, Tensor b, Tensor? bias, Tensor? residual, Tensor? scale_a, Tensor? scale_b, "
    "Tensor? zero_points, Tensor? group_rows, ScalarType out_dtype, int split_k, str? instance, "
    "str? activation, int? group_size, bool batch_invariant, str? functor, str? descriptor, "
    "int[] functor_arguments, float alpha, Tensor? global_scale=None, str? a_format=None, "
    "str? b_format=None, int typical_rows=0"
)
_FIRST_OPTION = 9  # among those
_DEFAULTS: tuple[Any, ...] = (None, None, None, 0)
_REQUIRED = 19


def gemm(
    library: Loaded, arrays: list[Any], given: tuple[Any, ...], alpha: float, beta: float, arguments: bytes
) -> Any:
    """Takes what Runner.run does."""
    refuse_tangents(arrays)
    if not is_watched(arrays):
        return library.runner.run(memory_on(arrays[0].device), arrays, given, alpha, beta, arguments)

    a, b, out, *others, global_scale = arrays
    options = Options(*given)
    if out is None and options.accumulates:
        raise ValueError("beta multiplies what out holds, and out is not given")
    dtype = _product_dtype(library, arrays, options)
    *first, a_format, b_format, typical_rows = given[1:-2]
    rest = (
        library.key,
        a,
        b,
        *others,
        dtype,
        *first,
        list(arguments),
        alpha,
        global_scale,
        a_format,
        b_format,
        typical_rows,
    )
    if out is None:
        return torch.ops.tilecast.gemm(*rest)
    refuse_gradient_with_out(arrays)
    torch.ops.tilecast.gemm_out(out, beta, *rest)
    return out


def _product_dtype(library: Loaded, arrays: list[Any], options: Options) -> Any:
    """Settled before the operator, so that a cached graph does not depend on what the library holds."""
    a, b, out, bias, residual, scale_a, scale_b, *_ = arrays
    if options.out_dtype is not None:
        name = dtype_name("out_dtype", options.out_dtype)
        dtypes.check("out_dtype is", name, dtypes.OF_C)
        return getattr(torch, name)
    if out is not None or residual is not None:
        return (residual if out is None else out).dtype
    a_dtype = dtype_name("a", a.dtype)
    b_dtype = dtype_name("b", b.dtype) if options.descriptor is None else options.descriptor.split()[2]
    a_dtype, b_dtype = options.a_format or a_dtype, options.b_format or b_dtype
    dtypes.check("a has dtype", a_dtype, dtypes.FORMATS_OF_A if options.a_format else dtypes.OF_A)
    dtypes.check(
        "b has dtype", b_dtype, dtypes.NUMBERS if options.b_format or options.descriptor else dtypes.OF_B
    )
    fused = (bias, scale_a, scale_b, options.activation, options.functor)
    has_epilogue = options.is_scaled or any(part is not None for part in fused)
    bias_dtype = None if bias is None else dtype_name("bias", bias.dtype)
    return getattr(
        torch, dtypes.usual_product(library.handle.products, a_dtype, b_dtype, bias_dtype, has_epilogue)
    )


def _split(
    arguments: tuple[Any, ...], out: Tensor | None, beta: float
) -> tuple[list[Any], Options, float, bytes]:
    """Into what Runner.run takes. PyTorch leaves out the last arguments that have their defaults."""
    _, a, b, *others = arguments[:_FIRST_OPTION]
    *first, functor_arguments, alpha = arguments[_FIRST_OPTION:_REQUIRED]
    global_scale, *last = arguments[_REQUIRED:] + _DEFAULTS[len(arguments) - _REQUIRED :]
    options = Options._make((*first, *last, alpha != 1, beta != 0))
    return [a, b, out, *others, global_scale], options, alpha, bytes(functor_arguments)


def _run_gemm(out: Tensor | None, beta: float, *arguments: Any) -> Any:
    arrays, options, alpha, functor_arguments = _split(arguments, out, beta)
    refuse_tangents(arrays)
    return loaded(arguments[0]).runner.run(
        memory_on(arrays[0].device), arrays, options, alpha, beta, functor_arguments
    )


def _gemm(*arguments: Any) -> Any:
    return _run_gemm(None, 0.0, *arguments)


def _gemm_out(*arguments: Any) -> None:
    _run_gemm(*arguments)


def _fake_gemm(*arguments: Any) -> Tensor:
    """Only what the result's shape needs. The real call checks the rest."""
    (a, b, *_, group_rows, _), options, _, _ = _split(arguments, None, 0)
    b_shape = tuple(b.shape)
    if options.descriptor is not None:
        descriptor = Descriptor.parse(options.descriptor)
        b_shape = (*b_shape[:-1], descriptor.n, descriptor.k)
    if a.dim() not in (2, 3) or len(b_shape) not in (2, 3):
        raise ValueError(f"a is {tuple(a.shape)} and b is {b_shape}; each must have two or three dimensions")
    batch = _broadcast(tuple(a.shape[:-2]), b_shape[:-2]) if group_rows is None else tuple(a.shape[:-2])
    n = b_shape[-2] // 2 if options.activation in c_api.GATED_ACTIVATIONS else b_shape[-2]
    result: Tensor = a.new_empty((*batch, a.shape[-2], n), dtype=options.out_dtype)
    return result


def _broadcast(of_a: tuple[int, ...], of_b: tuple[int, ...]) -> tuple[int, ...]:
    """A size that depends on data cannot be compared with 1, so it is taken to equal the other."""
    from torch.fx.experimental.symbolic_shapes import statically_known_true  # slow to import

    if not of_a or not of_b:
        return of_a or of_b
    for size, other in ((of_a, of_b), (of_b, of_a)):
        if statically_known_true(size[0] == 1):
            return other
    torch._check(of_a[0] == of_b[0], lambda: "a's and b's batches differ")  # type: ignore[no-untyped-call]
    return of_a


def _fake_gemm_out(*_: Any) -> None:
    return None


def _keep_for_backward(ctx: Any, inputs: tuple[Any, ...], output: Tensor) -> None:
    (a, b, _, bias, residual, *others), options, ctx.alpha, _ = _split(inputs, None, 0)
    ctx.key, ctx.activation = inputs[0], options.activation
    ctx.forms = [(x.shape, x.dtype) if isinstance(x, Tensor) and x.requires_grad else None for x in inputs]
    ctx.has_gradient = (
        dtype_name("a", a.dtype) in dtypes.FLOATS
        and a.dtype == b.dtype
        and all(each is None for each in (*others, options.functor))
    )
    if ctx.has_gradient:
        # Behind a frozen weight, as under LoRA, the input need not stay in memory.
        needs_a = b.requires_grad or options.activation is not None or b.dim() == 3
        ctx.save_for_backward(a if needs_a else None, b, bias)
        ctx.residual_shape = None if residual is None else residual.shape


def _backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
    if not ctx.has_gradient:  # through an operator, since torch.compile traces a pass that may never run
        return tuple(form and torch.ops.tilecast.no_gradient(gradient, *form) for form in ctx.forms)
    inputs, wanted = (*ctx.saved_tensors, ctx.residual_shape), [form is not None for form in ctx.forms[1:5]]
    found = gradients.of_product(loaded(ctx.key), gradient, inputs, wanted, ctx.activation, ctx.alpha)
    return None, *found, *[None] * (len(ctx.forms) - 5)


define("gemm", f"({_ARGUMENTS}) -> Tensor", _gemm, _fake_gemm)
define(
    "gemm_out",
    f"(Tensor(a!) out, float beta, {_ARGUMENTS}) -> ()",
    restoring_clones(_gemm_out),
    _fake_gemm_out,
)
torch.library.register_autograd("tilecast::gemm", _backward, setup_context=_keep_for_backward)
