"""Attention with each kind of array, and as a PyTorch operator. tests/attention has its features."""

from __future__ import annotations

from typing import Any

import numpy as np
import pytest
from kinds import Kind, import_torch, integers, wide

from tilecast.binding.library import Library


def test_each_kind_of_array_gives_the_weighted_values(kind: Kind) -> None:
    q, k, v = (
        integers((2, 3, length, 24), seed=seed).swapaxes(1, 2) for seed, length in enumerate((5, 40, 40))
    )
    out, lse = kind.call(kind.library.attention, q, k, v[..., 4:20], softmax_scale=0.125, return_lse=True)
    weights = np.exp(np.einsum("bqhd,bkhd->bhqk", wide(q), wide(k)) / 8)
    exact = np.einsum("bhqk,bkhd->bqhd", weights / weights.sum(-1, keepdims=True), wide(v[..., 4:20]))
    # One rounding of the weights and one of the output, whose values are at most 3.
    np.testing.assert_allclose(wide(out), exact, rtol=0, atol=2 * 3 * 2.0**-8)
    np.testing.assert_allclose(lse, np.log(weights.sum(-1)), rtol=1e-5)


@pytest.mark.parametrize("return_lse", [False, True])
def test_the_operators_pass_pytorchs_checks(inference: Library, device: str, return_lse: bool) -> None:
    torch = import_torch()
    import tilecast.binding.operators  # noqa: F401

    q, k, v, out = (torch.randn(2, 5, 2, 16, device=device).bfloat16() for _ in range(4))
    arguments = (
        inference.key,
        q,
        k,
        v,
        *[None] * 9,
        True,
        False,
        return_lse,
        3,
        -1,
        None,
        0.0,
        2,
        0,
        0,
        None,
    )
    torch.library.opcheck(torch.ops.tilecast.attention, arguments)
    torch.library.opcheck(torch.ops.tilecast.attention_out, (out, *arguments))


def test_it_compiles_whole_with_dynamic_shapes(inference: Library, device: str) -> None:
    torch = import_torch()
    from test_operators import compiled

    from tilecast.flash_attn import flash_attn_with_kvcache

    def layer(q: Any, k: Any, lengths: Any) -> Any:
        out = torch.empty_like(q)
        _, lse = inference.attention(q, k, k, causal=True, max_seqlen_k=k.shape[1], out=out, return_lse=True)
        inference.attention(out.clone(), k, k, out=out)  # whose operator's result is never used
        options = {"cache_seqlens": lengths, "window_size": (4, 0), "library": inference}
        return out, lse, flash_attn_with_kvcache(out, k.clone(), k.clone(), q, q, **options)

    function, lengths = compiled(layer, device, dynamic=True), torch.tensor([1, 4], device=device).int()
    for queries, keys in ((3, 9), (5, 40)):
        q, k = (torch.randn(2, length, 2, 16, device=device).bfloat16() for length in (queries, keys))
        assert all(map(torch.equal, function(q, k, lengths), layer(q, k, lengths)))
