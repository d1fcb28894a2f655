"""FlashAttention 2's three functions, for the forward pass. docs/attention.md says where they differ.

Each takes FlashAttention's arguments in FlashAttention's order, and runs on `library`. By default that is the
one which `tilecast.load` opened last, among those that have attention and can read the tensors.
"""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tilecast.binding.library import Library
from tilecast.binding.loaded import LOADED
from tilecast.binding.options import read_integer
from tilecast.binding.tensors import backend_of

__all__ = ["flash_attn_func", "flash_attn_varlen_func", "flash_attn_with_kvcache"]


def flash_attn_func(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: tuple[int, int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,  # every run gives the same bits either way
    return_attn_probs: bool = False,
    *,
    library: Library | None = None,
) -> Any:
    """`q` is (batch, queries, heads, d), and `k` and `v` are (batch, keys, KV heads, d)."""
    _refuse_dropout(dropout_p)
    options = (bool(causal), softmax_scale, window_size, softcap)
    result = _library_for(q, library).attention(
        q, k, v, *options, return_lse=bool(return_attn_probs), alibi_slopes=alibi_slopes
    )
    return _with_dropout_mask(*result) if return_attn_probs else result


def flash_attn_varlen_func(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    cu_seqlens_q: Tensor,
    cu_seqlens_k: Tensor,
    max_seqlen_q: int,
    max_seqlen_k: int,
    dropout_p: float = 0.0,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: tuple[int, int] = (-1, -1),
    softcap: float = 0.0,
    alibi_slopes: Tensor | None = None,
    deterministic: bool = False,
    return_attn_probs: bool = False,
    block_table: Tensor | None = None,
    *,
    library: Library | None = None,
) -> Any:
    """`q`, `k` and `v` are (total, heads, d). With `block_table`, `k` and `v` are paged instead."""
    _refuse_dropout(dropout_p)
    result = _library_for(q, library).attention(
        q,
        k,
        v,
        bool(causal),
        softmax_scale,
        window_size,
        softcap,
        cu_seqlens_q=cu_seqlens_q,
        cu_seqlens_k=cu_seqlens_k,
        block_table=block_table,
        return_lse=bool(return_attn_probs),
        alibi_slopes=alibi_slopes,
        max_seqlen_q=max_seqlen_q,
        max_seqlen_k=max_seqlen_k,
    )
    return _with_dropout_mask(*result) if return_attn_probs else result


def flash_attn_with_kvcache(
    q: Tensor,
    k_cache: Tensor,
    v_cache: Tensor,
    k: Tensor | None = None,
    v: Tensor | None = None,
    rotary_cos: Tensor | None = None,
    rotary_sin: Tensor | None = None,
    cache_seqlens: int | Tensor | None = None,
    cache_batch_idx: Tensor | None = None,
    cache_leftpad: Tensor | None = None,
    block_table: Tensor | None = None,
    softmax_scale: float | None = None,
    causal: bool = False,
    window_size: tuple[int, int] = (-1, -1),
    softcap: float = 0.0,
    rotary_interleaved: bool = True,  # it only describes rotary_cos and rotary_sin
    alibi_slopes: Tensor | None = None,
    num_splits: int = 0,
    return_softmax_lse: bool = False,
    *,
    library: Library | None = None,
) -> Any:
    """Writes `k` and `v`, if given, into the caches after `cache_seqlens`, and then attends to the caches."""
    if rotary_cos is not None or rotary_sin is not None:
        raise NotImplementedError(
            "tilecast has no rotary embedding, so it takes no rotary_cos or rotary_sin; rotate q and k first"
        )
    library = _library_for(q, library)
    if q.ndim != 4 or k_cache.ndim != 4:
        raise ValueError(
            f"q is {tuple(q.shape)} and k_cache is {tuple(k_cache.shape)}; each needs four dimensions"
        )
    batch = q.shape[0]
    if block_table is None and cache_batch_idx is None:  # a cache may have room for more sequences
        k_cache, v_cache = k_cache[:batch], v_cache[:batch]
    lengths = cache_seqlens
    if lengths is not None and not isinstance(lengths, Tensor):
        length = read_integer("cache_seqlens", lengths, 0)
        _check_room(length + (0 if k is None else k.shape[1]), k_cache, block_table)
        lengths = torch.full((batch,), length, dtype=torch.int32, device=q.device)
    if k is not None or v is not None:
        if k is None or v is None or lengths is None:
            raise ValueError("to append to the cache, give all of k, v and cache_seqlens")
        _check_new(q, (("k", k, k_cache), ("v", v, v_cache)), lengths)
        places = _places(lengths, k.shape[1], k_cache.shape[1], cache_batch_idx, block_table)
        k_cache[places], v_cache[places] = k, v
        lengths = lengths + k.shape[1]
    return library.attention(
        q,
        k_cache,
        v_cache,
        bool(causal),
        softmax_scale,
        window_size,
        softcap,
        seqused_k=lengths,
        block_table=block_table,
        num_splits=num_splits,
        return_lse=bool(return_softmax_lse),
        alibi_slopes=alibi_slopes,
        cache_batch_idx=cache_batch_idx,
        cache_leftpad=cache_leftpad,
    )


def _library_for(q: Tensor, library: Library | None) -> Library:
    if not isinstance(q, Tensor):
        raise TypeError(f"q is a {type(q).__name__}; it must be a PyTorch tensor")
    if q.dtype not in (torch.float16, torch.bfloat16):
        raise NotImplementedError(
            f"q has dtype {q.dtype}; tilecast's attention has no fp8 or fp32, only fp16 and bf16"
        )
    if library is not None:
        return library
    for each in reversed(list(LOADED.values())):
        if (
            isinstance(each, Library)
            and each.backend == backend_of(q.device)
            and each.attention_runner.instances
        ):
            return each
    raise RuntimeError(
        f"no library with attention for tensors on {q.device} is loaded; "
        "call tilecast.load on one, or pass library="
    )


def _refuse_dropout(dropout_p: float) -> None:
    if dropout_p != 0:
        raise NotImplementedError(f"dropout_p is {dropout_p}; tilecast has no dropout, so it must be 0")


def _with_dropout_mask(out: Tensor, lse: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Without dropout, FlashAttention's third result is empty too."""
    return out, lse, out.new_empty(0)


def _check_room(length: int, k_cache: Tensor, block_table: Tensor | None) -> None:
    room = k_cache.shape[1] * (1 if block_table is None else block_table.shape[-1])
    if length > room:
        raise ValueError(f"cache_seqlens and k come to {length} keys, and a sequence's cache holds {room}")


def _check_new(q: Tensor, pairs: tuple[tuple[str, Tensor, Tensor], ...], lengths: Tensor) -> None:
    """Before anything is written, and since indexing would broadcast a wrong shape."""
    batch, tokens = q.shape[0], pairs[0][1].shape[1:2]
    for name, new, cache in pairs:
        shape = (batch, *tokens, *cache.shape[2:])
        if new.shape != shape or not new.dtype == cache.dtype == q.dtype:
            raise ValueError(
                f"{name} is {tuple(new.shape)} of {new.dtype}, and {name}_cache has {cache.dtype}; "
                f"{name} must be {shape}, and both must have {q.dtype}"
            )
    if lengths.shape != (batch,) or lengths.dtype != torch.int32:
        raise ValueError(
            f"cache_seqlens is {tuple(lengths.shape)} of {lengths.dtype}; it must be ({batch},) of int32"
        )


def _places(
    lengths: Tensor, tokens: int, page_size: int, cache_batch_idx: Tensor | None, block_table: Tensor | None
) -> tuple[Tensor, Tensor]:
    """The new tokens' indices along the cache's first two axes, found on the device as a graph needs."""
    positions = lengths[:, None] + torch.arange(tokens, device=lengths.device)
    if block_table is not None:
        if cache_batch_idx is not None:
            raise ValueError(
                "cache_batch_idx and block_table both say where a sequence's keys are; give one of them"
            )
        return block_table.gather(1, positions // page_size), positions % page_size
    rows = torch.arange(len(lengths), device=lengths.device) if cache_batch_idx is None else cache_batch_idx
    return rows[:, None], positions
