"""tilecast.h, in ctypes. Structs carry their size, so these also serve a library whose structs have grown."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char, c_char_p, c_float, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path
from typing import Any, ClassVar

from tilecast.binding.loader import open_shared_library

SUCCESS = 0
ROW_MAJOR, COLUMN_MAJOR = 1, 2
ORDERS = {"r": ROW_MAJOR, "c": COLUMN_MAJOR}  # by a layout's letter
SCHEDULES = {"grid": 1, "persistent": 2}
TENSOR, ROWS, BLOCKS, GROUPS = range(1, 5)
GATED_ACTIVATIONS = {"swiglu": 5, "geglu": 6, "geglu_tanh": 7, "swiglu_oai": 8}
ACTIVATIONS: dict[str | None, int] = {None: 0, "relu": 1, "gelu": 2, "gelu_tanh": 3, "silu": 4, "relu2": 9}
ACTIVATIONS.update(GATED_ACTIVATIONS.items())

BLOCK = 128  # the side of what a block scale covers
GROUP_STEP = 32  # a group's size is a multiple of this
INT4_OFFSET = 8  # a nibble holds its value plus this
ALIGNMENT = 16  # the most that a plan asks of an address
LARGEST_SIZE = 2**31 - 2**16  # of M, N and K


def _scales(name: str) -> list[tuple[str, Any]]:
    """tilecast_scales, spread out: ctypes makes an object at each access to a nested struct."""
    return [
        (name, c_void_p),
        (f"{name}_scaling", c_int32),
        (f"{name}_group_size", c_int32),
        *((f"{name}_{axis}_stride", c_int64) for axis in ("row", "k", "batch")),
    ]


class Sized(ctypes.Structure):
    _fields_: ClassVar[Any] = (("struct_size", c_size_t),)

    def __init__(self, **fields: Any) -> None:
        super().__init__(ctypes.sizeof(self), **fields)


class Preshuffled(Sized):
    _fields_ = (
        ("version", c_int32),
        ("dtype", c_int32),
        ("n", c_int64),
        ("k", c_int64),
        ("target", c_char * 16),
    )


class Weights(Sized):
    _fields_ = (
        ("n", c_int64),
        ("k", c_int64),
        ("b", c_void_p),
        ("b_stride", c_int64),
        ("b_dtype", c_int32),
        ("b_order", c_int32),
        ("target", c_char_p),
    )


class Problem(Sized):
    _fields_ = (
        *((size, c_int64) for size in "mnk"),
        *((matrix, c_void_p) for matrix in "abc"),
        *((f"{matrix}_stride", c_int64) for matrix in "abc"),
        *((f"{matrix}_dtype", c_int32) for matrix in "abc"),
        *((f"{matrix}_order", c_int32) for matrix in "abc"),
        ("instance", c_char_p),
        ("split_k", c_int32),
        ("schedule", c_int32),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("b_preshuffled", POINTER(Preshuffled)),
        *_scales("a_scales"),
        *_scales("b_scales"),
        ("b_zero_points", c_void_p),
        ("alpha", POINTER(c_float)),
        ("beta", POINTER(c_float)),
        ("bias", c_void_p),
        ("bias_dtype", c_int32),
        ("activation", c_int32),
        ("residual", c_void_p),
        ("residual_stride", c_int64),
        ("functor", c_char_p),
        ("functor_arguments", c_char_p),
        ("functor_arguments_bytes", c_size_t),
        ("batch_count", c_int64),
        *((f"{array}_batch_stride", c_int64) for array in ("a", "b", "c", "bias", "residual")),
        ("group_rows", c_void_p),
        ("batch_invariant", c_int32),
        ("reserved", c_int32),
        ("zero_ungrouped_rows", c_int64),
        *_scales("b_global_scales"),
        ("masked_groups", c_int32),
        ("typical_rows", c_int32),
    )


def _experts(name: str) -> list[tuple[str, Any]]:
    """tilecast_experts, spread out likewise."""
    members = [
        ("stride", c_int64),
        ("expert_stride", c_int64),
        ("dtype", c_int32),
        ("order", c_int32),
        ("preshuffled", POINTER(Preshuffled)),
        *_scales("scales"),
        *_scales("global_scales"),
        ("zero_points", c_void_p),
        ("bias", c_void_p),
        ("bias_expert_stride", c_int64),
        ("bias_dtype", c_int32),
        ("input_dtype", c_int32),
        ("input_scale", c_void_p),
        ("instance", c_char_p),
    ]
    return [(name, c_void_p), *((f"{name}_{member}", kind) for member, kind in members)]


class MoeLayer(Sized):
    _fields_ = (
        *((size, c_int64) for size in ("tokens", "hidden", "intermediate", "experts", "top_k")),
        ("x", c_void_p),
        ("out", c_void_p),
        ("x_stride", c_int64),
        ("out_stride", c_int64),
        ("dtype", c_int32),
        ("activation", c_int32),
        ("topk_ids", c_void_p),
        ("topk_weights", c_void_p),
        ("id_bytes", c_int32),
        ("topk_weights_dtype", c_int32),
        ("expert_map", c_void_p),
        ("expert_map_size", c_int64),
        *_experts("w1"),
        *_experts("w2"),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("split_k", c_int32),
        ("reserved", c_int32),
    )


def _head_strides(name: str) -> list[tuple[str, Any]]:
    """tilecast_head_strides, spread out likewise."""
    return [(f"{name}_strides_{axis}", c_int64) for axis in ("batch", "token", "head")]


class AttentionProblem(Sized):
    _fields_ = (
        *((size, c_int64) for size in ("batch", "queries", "keys", "heads", "kv_heads")),
        ("head_size", c_int64),
        ("value_size", c_int64),
        *((tensor, c_void_p) for tensor in ("q", "k", "v", "out")),
        *(field for tensor in ("q", "k", "v", "out") for field in _head_strides(tensor)),
        ("dtype", c_int32),
        *((number, c_int32) for number in ("top_left", "causal", "windowed", "window_left", "window_right")),
        ("softmax_scale", POINTER(c_float)),
        ("softcap", c_float),
        ("sinks_dtype", c_int32),
        ("sinks", c_void_p),
        ("alibi_slopes", c_void_p),
        ("alibi_batch_stride", c_int64),
        ("bias", c_void_p),
        *_head_strides("bias"),
        ("bias_keys", c_int64),
        ("bias_dtype", c_int32),
        ("num_splits", c_int32),
        ("lse", c_void_p),
        *((array, c_void_p) for array in ("cu_seqlens_q", "cu_seqlens_k", "seqused_k", "cache_leftpad")),
        ("cache_batch_idx", c_void_p),
        ("block_table", c_void_p),
        *((size, c_int64) for size in ("block_table_stride", "page_size", "cache_size")),
        ("max_seqlen_q", c_int64),
        ("max_seqlen_k", c_int64),
        ("instance", c_char_p),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
    )


class Quantization(Sized):
    _fields_ = (
        ("rows", c_int64),
        ("k", c_int64),
        *((array, c_void_p) for array in ("input", "out", "scales")),
        *((f"{array}_stride", c_int64) for array in ("in", "out", "scales_row", "scales_k")),
        *((number, c_int32) for number in ("in_dtype", "out_dtype", "scaling", "reserved")),
        ("e8m0_scales", c_void_p),
        ("static_scale", c_void_p),
    )


class Instance(Sized):
    _fields_ = (
        *((text, c_char_p) for text in ("name", "target", "layout", "pipeline")),
        *((f"{matrix}_dtype", c_int32) for matrix in "abc"),
        *((shape, c_int32 * 3) for shape in ("block_tile", "warps", "warp_tile")),
        ("fallback", c_int32),
        ("scale_depth", c_int32),
        ("functor", c_char_p),
    )


def open_library(path: Path, handle_function: str) -> tuple[ctypes.CDLL, int]:
    """The file's functions, with their types declared, and the handle that they take."""
    api = open_shared_library(path)

    def declare(name: str, result: type, *arguments: type) -> None:
        try:
            function = getattr(api, name)
        except AttributeError:
            raise ValueError(f"{path} lacks {name}: an older tilecast built it, so build it again") from None
        function.restype, function.argtypes = result, arguments

    weights, descriptor, size = POINTER(Weights), POINTER(Preshuffled), POINTER(c_size_t)
    declare(handle_function, c_void_p)
    declare("tilecast_gemm", c_int, c_void_p, POINTER(Problem), c_void_p)
    declare("tilecast_get_workspace_bytes", c_int, c_void_p, POINTER(Problem), size)
    declare("tilecast_moe", c_int, c_void_p, POINTER(MoeLayer), c_void_p)
    declare("tilecast_get_moe_workspace_bytes", c_int, c_void_p, POINTER(MoeLayer), size)
    declare("tilecast_attention", c_int, c_void_p, POINTER(AttentionProblem), c_void_p)
    declare("tilecast_get_attention_workspace_bytes", c_int, c_void_p, POINTER(AttentionProblem), size)
    declare("tilecast_attention_instance", c_char_p, c_void_p, c_size_t)
    declare("tilecast_get_preshuffled_bytes", c_int, c_void_p, weights, size, descriptor)
    declare("tilecast_preshuffle", c_int, c_void_p, weights, c_void_p, c_size_t, descriptor, c_void_p)
    declare("tilecast_preshuffle_on_host", c_int, c_void_p, weights, c_void_p, c_size_t, descriptor)
    declare("tilecast_quantize", c_int, c_void_p, POINTER(Quantization), c_void_p)
    declare("tilecast_convert_to_fnuz", c_int, c_void_p, c_int32, c_void_p, c_size_t, c_void_p, c_size_t)
    declare("tilecast_instance_count", c_size_t, c_void_p)
    declare("tilecast_get_instance", c_int, c_void_p, c_size_t, POINTER(Instance))
    declare("tilecast_get_tuning_warnings", c_size_t, c_void_p, c_char_p, c_size_t)
    declare("tilecast_backend", c_char_p, c_void_p)
    declare("tilecast_last_message", c_char_p, c_void_p)
    declare("tilecast_status_name", c_char_p, c_int)
    return api, getattr(api, handle_function)()
