"""States a call of attention for the C API, and asks the current device how it would run."""

from __future__ import annotations

import itertools
from ctypes import POINTER, c_char_p, c_int, c_int32, c_size_t, c_void_p

from tilecast.binding import c_api
from tilecast.binding.handle import Handle
from tilecast.generator.config.words import read_dtype
from tilecast.generator.shape import ceil_div
from tilecast.tools.shapes.attention import Attention

_ANY_ADDRESS = 256  # a plan reads no device memory


class Plan(c_api.Sized):
    _fields_ = (
        ("instance", c_char_p),
        ("split_k", c_int32),
        ("schedule", c_int32),
        ("workspace_bytes", c_size_t),
    )


def attention_instances(handle: Handle) -> list[str]:
    """Of every target. Each name starts with its target's."""
    names = (handle.api.tilecast_attention_instance(handle.pointer, index) for index in itertools.count())
    return [name.decode() for name in itertools.takewhile(bool, names)]


def describe_attention(shape: Attention, instance: str, splits: int) -> c_api.AttentionProblem:
    """With packed tensors, and with neither their addresses nor a workspace."""
    call = c_api.AttentionProblem(
        **{size: getattr(shape, size) for size in Attention._fields[: Attention._fields.index("dtype")]},
        dtype=read_dtype(shape.dtype).a.id,
        causal=shape.causal,
        num_splits=splits,
        instance=instance.encode() or None,
    )
    if shape.window:
        call.windowed, call.window_left, call.window_right = True, shape.window - 1, 0
    if shape.decodes:
        call.cu_seqlens_q, call.queries, call.max_seqlen_q = _ANY_ADDRESS, shape.total_queries, shape.queries
    if shape.page_size:  # a server's lengths lie on the device, as its pages do
        pages = ceil_div(shape.keys, shape.page_size)
        call.block_table = call.seqused_k = _ANY_ADDRESS
        call.page_size, call.cache_size = shape.page_size, shape.batch * pages
        call.keys, call.max_seqlen_k = pages * shape.page_size, shape.keys
    return call


def plan_attention(handle: Handle, call: c_api.AttentionProblem) -> Plan:
    """Raises tilecast.Error if nothing serves."""
    ask, plan = handle.api.tilecast_get_attention_plan, Plan()
    ask.restype, ask.argtypes = c_int, (c_void_p, POINTER(c_api.AttentionProblem), POINTER(Plan))
    handle.check(ask(handle.pointer, call, plan))
    return plan
