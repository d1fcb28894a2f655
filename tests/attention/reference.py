"""Attention in plain PyTorch, a sequence at a time, and the accuracy that tilecast must have beside it."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from kinds import import_torch

torch = import_torch()


class Terms(NamedTuple):
    """What all sequences of a call share, under the names that `library.attention` has."""

    causal: bool = False
    top_left: bool = False
    window_size: tuple[int, int] = (-1, -1)
    softmax_scale: float | None = None
    softcap: float = 0.0
    sinks: Any = None


class Sequence(NamedTuple):
    q: Any  # (queries, heads, d)
    k: Any  # (keys, KV heads, d)
    v: Any
    slopes: Any = None  # (heads,)
    bias: Any = None  # (heads, queries, keys)


def normal(*shape, dtype=torch.bfloat16):
    return torch.randn(shape).to(dtype)


def int32(values):
    return torch.tensor(values, dtype=torch.int32)


def distances(queries, keys, terms):
    """From each query's position to each key."""
    return torch.arange(keys) - torch.arange(queries)[:, None] - (0 if terms.top_left else keys - queries)


def visible(queries, keys, terms):
    distance, (left, right) = distances(queries, keys, terms), terms.window_size
    right = 0 if terms.causal else right
    return ((distance >= -left) | (left < 0)) & ((distance <= right) | (right < 0))


def attend(sequence, terms, dtype):
    """The output and the log-sum-exp, with each step's result in `dtype`."""
    queries, heads, size = sequence.q.shape
    keys, group = len(sequence.k), heads // sequence.k.shape[1]
    q = sequence.q.to(dtype).transpose(0, 1)
    k, v = (x.to(dtype).transpose(0, 1).repeat_interleave(group, 0) for x in (sequence.k, sequence.v))
    logits = q @ k.mT * (size**-0.5 if terms.softmax_scale is None else terms.softmax_scale)
    if terms.softcap:
        logits = terms.softcap * torch.tanh(logits / terms.softcap)
    if sequence.slopes is not None:
        logits = logits - (
            sequence.slopes.double()[:, None, None] * distances(queries, keys, terms).abs()
        ).to(dtype)
    if sequence.bias is not None:
        logits = logits + sequence.bias.to(dtype)
    logits = logits.masked_fill(~visible(queries, keys, terms), -math.inf)
    sinks = torch.full((heads,), -math.inf) if terms.sinks is None else terms.sinks
    logits = torch.cat([logits, sinks.to(dtype)[:, None, None].expand(heads, queries, 1)], -1)
    is_empty = (logits == -math.inf).all(-1, keepdim=True)
    weights = logits.softmax(-1).masked_fill(is_empty, 0)[..., :keys]
    return (weights @ v).transpose(0, 1), logits.logsumexp(-1)


PLAIN = Terms()


def check(out, lse, sequences, terms=PLAIN):
    """The largest error may be twice plain PyTorch's, or three times with a soft cap, plus one rounding.

    `out` and `lse`, which may be None, are as `library.attention` returns them.
    """
    dtype = sequences[0].q.dtype
    exact, exact_lse = zip(*(attend(each, terms, torch.float64) for each in sequences))
    exact, exact_lse = torch.cat(exact), torch.cat(exact_lse, 1)
    plain = torch.cat([attend(each, terms, dtype)[0] for each in sequences])
    out = out.flatten(0, -3)
    assert (out.shape, out.dtype) == (exact.shape, dtype)
    if not out.numel():
        return
    error, plain_error = ((x.double() - exact).abs().max().item() for x in (out, plain))
    rounding = torch.finfo(dtype).eps / 2 * exact.abs().max().item()
    assert error <= (3 if terms.softcap else 2) * plain_error + rounding
    sees_nothing = torch.cat([~visible(len(each.q), len(each.k), terms).any(1) for each in sequences])
    assert not out[sees_nothing].any()
    if lse is not None:
        assert lse.dtype == torch.float32
        torch.testing.assert_close(lse.movedim(-2, 0).flatten(1).double(), exact_lse, rtol=1e-5, atol=1e-4)


def check_batch(out, lse, q, k, v, lengths=None, **terms):
    """For sequences that are the first `lengths` keys of each row of `k` and `v`."""
    lengths = lengths or [k.shape[1]] * len(q)
    check(out, lse, [Sequence(q[i], k[i, :n], v[i, :n]) for i, n in enumerate(lengths)], Terms(**terms))
