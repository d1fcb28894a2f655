"""`tilecast.flash_attn`, called as FlashAttention 2 is."""

import math
import re

import pytest
from reference import Sequence, Terms, check, check_batch, int32, normal, torch

from tilecast.binding import loaded
from tilecast.flash_attn import flash_attn_func, flash_attn_varlen_func, flash_attn_with_kvcache

TERMS = Terms(softmax_scale=0.3, causal=True, window_size=(6, -1), softcap=3.0)
IN_ORDER = (0.3, True, (6, -1), 3.0)


def test_a_batch_with_every_argument_by_position():
    q, (k, v), slopes = normal(2, 5, 4, 32), normal(2, 2, 11, 2, 32), torch.rand(4)
    out, lse, mask = flash_attn_func(q, k, v, 0.0, *IN_ORDER, slopes, True, True)
    check(out, lse, [Sequence(*own, slopes) for own in zip(q, k, v)], TERMS)
    assert mask.numel() == 0
    check_batch(flash_attn_func(q, k, v), None, q, k, v)


@pytest.mark.parametrize("is_paged", [False, True])
def test_packed_sequences_with_every_argument_by_position(is_paged):
    q, (k, v), slopes = normal(7, 4, 32), normal(2, 20, 2, 32), torch.rand(2, 4)
    caches = [x.view(5, 4, 2, 32) if is_paged else x for x in (k, v)]
    lengths = (int32([0, 1, 7]), int32([0, 8, 19]), 6, 11)
    table = int32([[0, 1, 0], [2, 3, 4]]) if is_paged else None
    out, lse, _ = flash_attn_varlen_func(q, *caches, *lengths, 0.0, *IN_ORDER, slopes, False, True, table)
    check(
        out,
        lse,
        [Sequence(q[:1], k[:8], v[:8], slopes[0]), Sequence(q[1:], k[8:19], v[8:19], slopes[1])],
        TERMS,
    )


@pytest.mark.parametrize("layout", ["batch", "indexed", "padded", "paged"])
def test_new_keys_are_appended_in_place(layout):
    q, (k, v), slopes, lengths = normal(2, 3, 4, 32), normal(2, 2, 12, 2, 32), torch.rand(4), [9, 2]
    rows = [2, 0] if layout == "indexed" else [0, 1]
    padding = [4, 1] if layout == "padded" else [0, 0]
    before, after = torch.full((2, 2, 3, 12, 2, 32), math.nan, dtype=q.dtype)
    for caches, new in ((before, 0), (after, 3)):
        for i, (row, length) in enumerate(zip(rows, lengths)):
            caches[:, row, : length + new] = torch.stack([k[i], v[i]])[:, : length + new]
    added = [torch.stack([x[i, n : n + 3] for i, n in enumerate(lengths)]) for x in (k, v)]
    places = (
        int32(lengths),
        int32(rows) if layout == "indexed" else None,
        int32(padding) if layout == "padded" else None,
        int32([[0, 1, 2], [3, 4, 5]]) if layout == "paged" else None,
    )
    caches = before.view(2, 9, 4, 2, 32) if layout == "paged" else before
    out, lse = flash_attn_with_kvcache(
        q, *caches, *added, None, None, *places, *IN_ORDER, True, slopes, 2, True
    )
    torch.testing.assert_close(before, after, rtol=0, atol=0, equal_nan=True)
    assert places[0].tolist() == lengths
    keys = [slice(first, length + 3) for first, length in zip(padding, lengths)]
    check(out, lse, [Sequence(q[i], k[i, own], v[i, own], slopes) for i, own in enumerate(keys)], TERMS)


@pytest.mark.parametrize("length", [None, 5])
def test_a_cache_with_one_length_or_none(length):
    q, (k, v) = normal(2, 1, 2, 32), normal(2, 2, 9, 2, 32)
    check_batch(
        flash_attn_with_kvcache(q, k, v, cache_seqlens=length), None, q, k, v, length and [length] * 2
    )


REFUSALS = [
    (lambda x: flash_attn_func(x, x, x, 0.1), NotImplementedError, "no dropout"),
    (lambda x: flash_attn_varlen_func(x, x, x, None, None, 1, 1, 0.1), NotImplementedError, "no dropout"),
    (lambda x: flash_attn_with_kvcache(x, x, x, rotary_cos=x), NotImplementedError, "no rotary embedding"),
    (lambda x: flash_attn_func(*[x.float()] * 3), NotImplementedError, "no fp8 or fp32"),
    (lambda x: flash_attn_func(*[x.to(torch.float8_e4m3fn)] * 3), NotImplementedError, "no fp8 or fp32"),
    (lambda x: flash_attn_func(x.requires_grad_(), x, x).sum().backward(), RuntimeError, "no backward pass"),
    (lambda x: flash_attn_with_kvcache(x, x, x, x, x), ValueError, "give all of k, v and cache_seqlens"),
    (lambda x: flash_attn_with_kvcache(x, x, x, x, x, cache_seqlens=1), ValueError, "come to 5 keys"),
    (
        lambda x: flash_attn_with_kvcache(x, x, x, x[:1], x[:1], cache_seqlens=0),
        ValueError,
        "k must be (2, 4, 2, 16)",
    ),
]


@pytest.mark.parametrize(("call", "kind", "message"), REFUSALS, ids=[message for *_, message in REFUSALS])
def test_what_is_missing_or_wrong_is_refused_by_name(call, kind, message):
    with pytest.raises(kind, match=re.escape(message)):
        call(normal(2, 4, 2, 16))


def test_without_a_loaded_library_one_must_be_passed(library, monkeypatch):
    for key in list(loaded.LOADED):
        monkeypatch.delitem(loaded.LOADED, key)
    q = normal(1, 2, 1, 8)
    with pytest.raises(RuntimeError, match=re.escape("call tilecast.load on one, or pass library=")):
        flash_attn_func(q, q, q)
    check_batch(flash_attn_func(q, q, q, library=library), None, q, q, q)
