"""Checks the arguments of attention against each other, and states them as a tilecast_attention_problem."""

from __future__ import annotations

import ctypes
from collections.abc import Sequence
from typing import Any, NamedTuple

from tilecast.binding import c_api, dtypes
from tilecast.binding.options import read_integer, read_name, read_number
from tilecast.binding.view import NeedsCopy, View, read_matrix

_ROW_MULTIPLE = c_api.ALIGNMENT // 2  # elements


class Views(NamedTuple):
    """Each has the name of the member that takes its address."""

    q: View
    k: View
    v: View
    sinks: View | None
    alibi_slopes: View | None
    bias: View | None
    cu_seqlens_q: View | None
    cu_seqlens_k: View | None
    seqused_k: View | None
    cache_leftpad: View | None
    cache_batch_idx: View | None
    block_table: View | None
    out: View | None


NAMES = Views._fields


class AttentionOptions(NamedTuple):
    causal: bool
    top_left: bool
    return_lse: bool
    window_left: int
    window_right: int
    softmax_scale: float | None
    softcap: float
    num_splits: int
    max_seqlen_q: int
    max_seqlen_k: int
    instance: str | None


def read_options(
    causal: bool,
    top_left: bool,
    return_lse: bool,
    window_size: Sequence[int],
    softmax_scale: float | None,
    softcap: float,
    *rest: Any,
) -> tuple[Any, ...]:
    """In the order of AttentionOptions, and of types that PyTorch's operator would not convert silently."""
    for name, flag in (("causal", causal), ("top_left", top_left), ("return_lse", return_lse)):
        if not isinstance(flag, bool):
            raise TypeError(f"{name} is {flag!r}; it must be True or False")
    if not isinstance(window_size, (tuple, list)) or len(window_size) != 2:
        raise TypeError(f"window_size is {window_size!r}; it must be (left, right), with -1 for no bound")
    scale = None if softmax_scale is None else read_number("softmax_scale", softmax_scale)
    return (causal, top_left, return_lse, *window_size, scale, read_number("softcap", softcap), *rest)


def result_shapes(q: Sequence[int], v: Sequence[int]) -> tuple[tuple[int, ...], tuple[int, ...]]:
    """Those of the output and of the log-sum-exp."""
    return (*q[:-1], v[-1]), (*q[:-3], q[-2], q[-3])


def state_attention(views: Views, options: AttentionOptions) -> c_api.AttentionProblem:
    """Without its addresses. Raises NeedsCopy for an array that cannot be read in place."""
    q, k, v = views.q, views.k, views.v
    dtype = dtypes.enumerator("q has dtype", q.dtype, dtypes.HALVES)
    for other in (k, v):
        dtypes.check(f"q has dtype {q.dtype}, and {other.name} has dtype", other.dtype, [q.dtype])
    _check_dimensions(views)
    batch = _read_batch(views)
    keys = _key_fields(views, batch)
    scale = options.softmax_scale
    return c_api.AttentionProblem(
        batch=batch,
        queries=q.shape[-3],
        heads=q.shape[-2],
        kv_heads=k.shape[-2],
        head_size=q.shape[-1],
        value_size=v.shape[-1],
        dtype=dtype,
        top_left=options.top_left,
        causal=options.causal,
        windowed=True,
        window_left=read_integer("window_size[0]", options.window_left, -1),
        window_right=read_integer("window_size[1]", options.window_right, -1),
        softmax_scale=None if scale is None else ctypes.pointer(ctypes.c_float(scale)),
        softcap=options.softcap,
        num_splits=read_integer("num_splits", options.num_splits, 0),
        max_seqlen_q=read_integer("max_seqlen_q", options.max_seqlen_q, 0),
        max_seqlen_k=read_integer("max_seqlen_k", options.max_seqlen_k, 0),
        instance=read_name("instance", options.instance, "the library's `attention_instances`"),
        **keys,
        **_head_fields(views, batch),
        **_bias_fields(views, keys["keys"]),
        **_out_fields(views),
        **{field: stride for view in (q, k, v) for field, stride in _input_strides(view).items()},
    )


def _check_dimensions(views: Views) -> None:
    q, k, v = views.q, views.k, views.v
    if views.block_table is not None:
        of_k = "with block_table it must be (pages, page size, heads, d)", 4
    elif views.cu_seqlens_k is not None:
        of_k = "with cu_seqlens_k it must be (total, heads, d)", 3
    else:
        of_k = "without cu_seqlens_k it must be (batch, keys, heads, d)", 4
    if views.cu_seqlens_q is not None:
        of_q = "with cu_seqlens_q it must be (total, heads, d)", 3
    else:
        of_q = "without cu_seqlens_q it must be (batch, queries, heads, d)", 4
    for view, (rule, dimensions) in ((q, of_q), (k, of_k)):
        if len(view.shape) != dimensions:
            raise ValueError(f"{view.name} is {view.shape}; {rule}")
    if k.shape[-1] != q.shape[-1] or v.shape[:-1] != k.shape[:-1]:
        raise ValueError(
            f"q is {q.shape}, k is {k.shape} and v is {v.shape}; q and k must have the same head size, "
            "and k and v may differ only in that"
        )
    if not k.shape[-2] or q.shape[-2] % k.shape[-2]:
        raise ValueError(f"q has {q.shape[-2]} heads, which is no multiple of the {k.shape[-2]} of k and v")
    if any(size % _ROW_MULTIPLE or not size for size in (q.shape[-1], v.shape[-1])):
        raise ValueError(
            f"q is {q.shape} and v is {v.shape}; a head size must be a positive multiple of {_ROW_MULTIPLE}"
        )


def _read_batch(views: Views) -> int:
    """Checks the arrays that have an element for each sequence."""
    offsets = views.cu_seqlens_q
    if offsets is not None and (len(offsets.shape) != 1 or offsets.shape == (0,)):
        raise ValueError(f"cu_seqlens_q is {offsets.shape}; it must be (batch + 1,)")
    batch = views.q.shape[0] if offsets is None else offsets.shape[0] - 1
    for view in (offsets, views.cu_seqlens_k):
        _check_vector(view, batch + 1, f"{batch} sequences", ["int32"])
    for view in (views.seqused_k, views.cache_leftpad, views.cache_batch_idx):
        _check_vector(view, batch, f"{batch} sequences", ["int32"])
    return batch


def _check_vector(view: View | None, length: int, reason: str, choices: Sequence[str]) -> None:
    if view is None:
        return
    dtypes.check(f"{view.name} has dtype", view.dtype, choices)
    if view.shape != (length,):
        raise ValueError(f"{view.name} is {view.shape}; with {reason} it must be ({length},)")
    if not view.is_packed():
        raise NeedsCopy(view.name)


def _key_fields(views: Views, batch: int) -> dict[str, int]:
    k, table = views.k, views.block_table
    if table is not None:
        dtypes.check("block_table has dtype", table.dtype, ["int32"])
        if len(table.shape) != 2 or table.shape[0] != batch:
            raise ValueError(
                f"block_table is {table.shape}; with {batch} sequences it must be ({batch}, pages)"
            )
        return {
            "keys": table.shape[1] * k.shape[1],
            "block_table_stride": read_matrix(table, (c_api.ROW_MAJOR,)).stride,
            "page_size": k.shape[1],
            "cache_size": k.shape[0],
        }
    if views.cache_batch_idx is not None:
        return {"keys": k.shape[-3], "cache_size": k.shape[0]}
    if views.cu_seqlens_k is None and k.shape[0] != batch:
        raise ValueError(f"k is {k.shape}; with {batch} sequences it must be ({batch}, keys, heads, d)")
    return {"keys": k.shape[-3]}


def _head_fields(views: Views, batch: int) -> dict[str, int]:
    """Those of the sinks and the ALiBi slopes."""
    heads, fields = views.q.shape[-2], {}
    if (sinks := views.sinks) is not None:
        _check_vector(sinks, heads, f"{heads} heads", [views.q.dtype, "float32"])
        fields["sinks_dtype"] = dtypes.FLOATS[sinks.dtype]
    if (slopes := views.alibi_slopes) is not None:
        dtypes.check("alibi_slopes has dtype", slopes.dtype, ["float32"])
        if slopes.shape not in ((heads,), (batch, heads)):
            raise ValueError(f"alibi_slopes is {slopes.shape}; it must be ({heads},) or ({batch}, {heads})")
        if not slopes.is_packed():
            raise NeedsCopy(slopes.name)
        fields["alibi_batch_stride"] = slopes.stride(-2)
    return fields


def _bias_fields(views: Views, keys: int) -> dict[str, int]:
    if (bias := views.bias) is None:
        return {}
    dtypes.check("bias has dtype", bias.dtype, [views.q.dtype, "float32"])
    rows = result_shapes(views.q.shape, views.v.shape)[1]
    columns = bias.shape[-1] if bias.shape else 0
    # Lengths that lie on the device may all be shorter than the tensors.
    is_bounded = views.cu_seqlens_k is not None or views.seqused_k is not None
    if (
        not 0 < len(bias.shape) <= len(rows) + 1
        or any(size not in (1, wanted) for size, wanted in zip(bias.shape[-2::-1], rows[::-1]))
        or not (columns in (1, keys) or (is_bounded and 0 < columns < keys))
    ):
        raise ValueError(f"bias is {bias.shape}; it must broadcast to {(*rows, keys)}")
    if 0 in bias.shape:
        return {}
    if not bias.aligned or bias.stride(-1) not in (0, 1) or min(map(bias.stride, range(-4, 0))) < 0:
        raise NeedsCopy(bias.name)
    return {
        "bias_dtype": dtypes.FLOATS[bias.dtype],
        "bias_keys": columns if bias.stride(-1) else 1,
        **_named_strides("bias", bias.stride(-4), bias.stride(-2), bias.stride(-3)),
    }


def _out_fields(views: Views) -> dict[str, int]:
    if (out := views.out) is None:
        return {}
    shape, dtype = result_shapes(views.q.shape, views.v.shape)[0], views.q.dtype
    if (out.shape, out.dtype) != (shape, dtype) or not _has_aligned_rows(out) or _repeats(out):
        raise ValueError(
            f"out is {out.shape} of {out.dtype}; it must be {shape} of {dtype}, "
            f"with contiguous rows that are aligned to {c_api.ALIGNMENT} bytes"
        )
    return _input_strides(out)


def _input_strides(view: View) -> dict[str, int]:
    if 0 in view.shape:
        return {}
    strides = [view.stride(axis) for axis in (-4, -3, -2)]
    # To the C API, strides that are all 0 mean a packed tensor.
    if not _has_aligned_rows(view) or (_repeats(view) and not any(strides)):
        raise NeedsCopy(view.name)
    return _named_strides(view.name, *strides)


def _named_strides(name: str, batch: int, token: int, head: int) -> dict[str, int]:
    return {f"{name}_strides_batch": batch, f"{name}_strides_token": token, f"{name}_strides_head": head}


def _has_aligned_rows(view: View) -> bool:
    if 0 in view.shape:
        return True
    steps = all(stride >= 0 and stride % _ROW_MULTIPLE == 0 for stride in map(view.stride, (-4, -3, -2)))
    return view.aligned and view.starts_on_vector and view.strides[-1] == 1 and steps


def _repeats(view: View) -> bool:
    return 0 not in view.shape and any(n > 1 and not stride for n, stride in zip(view.shape, view.strides))
