"""Checks the arrays of a mixture of experts against each other, and states them as a tilecast_moe_layer."""

from __future__ import annotations

from typing import Any, NamedTuple

from tilecast.binding import c_api, dtypes
from tilecast.binding.handle import Handle
from tilecast.binding.options import Options, read_activation, read_integer, read_name
from tilecast.binding.preshuffled import Descriptor, check_length
from tilecast.binding.problem import Views, state_problem
from tilecast.binding.scales import check_static_scale
from tilecast.binding.view import NeedsCopy, View, as_matrix, read_matrix

AUTO = "auto"
_ID_BYTES = {"int32": 4, "int64": 8}


class LayerViews(NamedTuple):
    x: View
    topk_ids: View
    topk_weights: View
    expert_map: View | None
    out: View | None


class ExpertViews(NamedTuple):
    """Those of one stack of weights."""

    w: View
    scale: View | None
    global_scale: View | None
    zero_points: View | None
    bias: View | None
    input_scale: View | None


NAMES = (*LayerViews._fields, *(f"{name}{stack}" for stack in "12" for name in ExpertViews._fields))
_MEMBERS = ("", "_scales", "_global_scales", "_zero_points", "_bias", "_input_scale")
# The member of tilecast_moe_layer that takes each one's address.
POINTERS = (*LayerViews._fields, *(f"w{stack}{member}" for stack in "12" for member in _MEMBERS))

# The members of tilecast_experts that repeat those of tilecast_problem.
_OF_PROBLEM = {
    **{name: f"b_{name}" for name in ("stride", "dtype", "order", "preshuffled")},
    **{
        f"{scales}_{name}": f"b_{scales}_{name}"
        for scales in ("scales", "global_scales")
        for name in ("scaling", "group_size", "row_stride", "k_stride", "batch_stride")
    },
    "expert_stride": "b_batch_stride",
    "bias_expert_stride": "bias_batch_stride",
    "bias_dtype": "bias_dtype",
}


class LayerOptions(NamedTuple):
    activation: str | None
    b_format: str | None
    group_size: int | None
    input_format: str | None
    split_k: int
    instance1: str | None
    instance2: str | None
    descriptor1: str | None  # of a preshuffled w1
    descriptor2: str | None


def state_layer(handle: Handle, found: list[Any], options: LayerOptions) -> c_api.MoeLayer:
    """`found` are in the order of NAMES. Raises NeedsCopy for an array that cannot be read in place."""
    own, each = len(LayerViews._fields), len(ExpertViews._fields)
    views, first, second = (
        LayerViews(*found[:own]),
        ExpertViews(*found[own:-each]),
        ExpertViews(*found[-each:]),
    )
    x = views.x
    dtype = dtypes.enumerator("x has dtype", x.dtype, dtypes.FLOATS)
    if len(x.shape) != 2:
        raise ValueError(f"x is {x.shape}; it must be (tokens, hidden)")
    activation = read_activation(options.activation)
    experts, hidden, intermediate = _read_sizes(x, first.w, second.w, options)

    fields = _route_fields(views)
    for name, stack, k, instance, descriptor in (
        ("w1", first, hidden, options.instance1, options.descriptor1),
        ("w2", second, intermediate, options.instance2, options.descriptor2),
    ):
        stated = _state_experts(handle, stack, View.packed("x", x.dtype, (1, k)), options, descriptor)
        stated["instance"] = read_name(f"instance{name[-1]}", instance, "the library's `instances`")
        fields |= {f"{name}_{member}": value for member, value in stated.items()}
    return c_api.MoeLayer(
        tokens=x.shape[0],
        hidden=hidden,
        intermediate=intermediate,
        experts=experts,
        x_stride=read_matrix(x, (c_api.ROW_MAJOR,)).stride,
        out_stride=_out_stride(views.out, x),
        dtype=dtype,
        activation=activation,
        split_k=read_integer("split_k", options.split_k, 0),
        **fields,
    )


def _read_sizes(x: View, w1: View, w2: View, options: LayerOptions) -> tuple[int, int, int]:
    """The experts, the hidden size and the intermediate size."""
    first, second = _shape_of(w1, options.descriptor1), _shape_of(w2, options.descriptor2)
    sides = 2 if options.activation in c_api.GATED_ACTIVATIONS else 1
    if len(first) != 3 or first[1] % sides:
        side = "2 * intermediate" if sides == 2 else "intermediate"
        raise ValueError(
            f"w1 is {first}; with activation {options.activation!r} it must be (experts, {side}, hidden)"
        )
    experts, hidden, intermediate = first[0], x.shape[1], first[1] // sides
    for w, shape, descriptor, rows, k in (
        (w1, first, options.descriptor1, first[1], hidden),
        (w2, second, options.descriptor2, hidden, intermediate),
    ):
        is_packed = descriptor is None and (options.b_format or w.dtype) in dtypes.PACKED
        wanted = (experts, rows, (k + 1) // 2 if is_packed else k)
        if shape != wanted:
            raise ValueError(
                f"{w.name} is {shape}; with {experts} experts, a hidden size of {hidden} and an intermediate "
                f"size of {intermediate} it must be {wanted}"
            )
    return experts, hidden, intermediate


def _shape_of(w: View, text: str | None) -> tuple[int, ...]:
    if text is None:
        return w.shape
    descriptor = Descriptor.parse(text)
    return (*w.shape[:-1], descriptor.n, descriptor.k)


def _route_fields(views: LayerViews) -> dict[str, Any]:
    ids, weights, expert_map = views.topk_ids, views.topk_weights, views.expert_map
    if len(ids.shape) != 2 or ids.shape[0] != views.x.shape[0] or weights.shape != ids.shape:
        raise ValueError(
            f"x is {views.x.shape}, topk_ids is {ids.shape} and topk_weights is {weights.shape}; "
            "the last two must be (tokens, top_k)"
        )
    if expert_map is not None:
        dtypes.check("expert_map has dtype", expert_map.dtype, ["int32"])
        if len(expert_map.shape) != 1 or expert_map.shape == (0,):
            raise ValueError(f"expert_map is {expert_map.shape}; it must have one element for each id")
    fields = {
        "top_k": ids.shape[1],
        "id_bytes": dtypes.enumerator("topk_ids has dtype", ids.dtype, _ID_BYTES),
        "topk_weights_dtype": dtypes.enumerator("topk_weights has dtype", weights.dtype, dtypes.FLOATS),
        "expert_map_size": 0 if expert_map is None else expert_map.shape[0],
    }
    for view in (ids, weights, expert_map):
        if view is not None and not view.is_packed():
            raise NeedsCopy(view.name)
    return fields


def _state_experts(
    handle: Handle, stack: ExpertViews, row: View, options: LayerOptions, descriptor: str | None
) -> dict[str, Any]:
    """As for the grouped GEMM of one `row` of activations."""
    counts = View.packed("group_rows", "int32", stack.w.shape[:1])
    views = Views(
        row, stack.w, None, stack.bias, None, None, stack.scale, stack.zero_points, counts, stack.global_scale
    )
    product = Options(group_size=options.group_size, descriptor=descriptor, b_format=options.b_format)
    problem = state_problem(views, product, handle.products).problem
    check_length(handle, stack.w, descriptor)
    if stack.w.shape[0] > 1 and 0 not in stack.w.shape and not problem.b_batch_stride:
        raise NeedsCopy(stack.w.name)
    fields = {member: getattr(problem, name) for member, name in _OF_PROBLEM.items()}
    fields["input_dtype"] = _input_dtype(options.input_format, problem.b_dtype)
    if (scale := stack.input_scale) is not None:
        if fields["input_dtype"] not in dtypes.BYTES.values():
            raise ValueError(f"{scale.name} is given, and the activations are not quantized to fp8 or int8")
        check_static_scale(scale)
    return fields


def _input_dtype(input_format: str | None, w_dtype: int) -> int:
    if input_format is None or input_format == AUTO:
        return w_dtype if input_format and w_dtype in dtypes.BYTES.values() else 0
    return dtypes.enumerator(
        f"input_format, unless it is None or {AUTO!r}, is", input_format, dtypes.QUANTIZED
    )


def _out_stride(out: View | None, x: View) -> int:
    if out is None:
        return 0
    matrix = as_matrix(out, (c_api.ROW_MAJOR,)) if (out.shape, out.dtype) == (x.shape, x.dtype) else None
    if matrix is None:
        raise ValueError(
            f"out is {out.shape} of {out.dtype}; it must be {x.shape} of {x.dtype}, with contiguous rows"
        )
    return matrix.stride
