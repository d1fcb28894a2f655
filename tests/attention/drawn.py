"""Draws a call with any of attention's features. All memory that must have no effect holds NaN."""

from __future__ import annotations

import itertools
import math
import random
import re
from typing import Any, NamedTuple

from reference import Sequence, Terms, int32, normal, torch, visible

NAME = re.compile(r"_attention_(?P<dtype>\w+?)_d(?P<d>\d+)(?:v(?P<dv>\d+))?_")
DTYPES = {"fp16": torch.float16, "bf16": torch.bfloat16}
UNUSED_PAGES = (-1, 2**31 - 1)  # what a block table may hold where no visible key is


class Drawn(NamedTuple):
    arguments: dict[str, Any]  # of `library.attention`
    sequences: list[Sequence]
    terms: Terms
    tokens: slice  # those of q that belong to a sequence


def limits_of(instance):
    """Its dtype, and its largest head sizes."""
    found = NAME.search(instance)
    return DTYPES[found["dtype"]], int(found["d"]), int(found["dv"] or found["d"])


def strided(draw, shape, dtype):
    """NaN, with the first axes in any order, and with padding along any axis."""
    if draw.random() < 0.4:
        return torch.full(shape, math.nan, dtype=dtype)
    order = [*draw.sample(range(len(shape) - 1), len(shape) - 1), len(shape) - 1]
    padded = [size + draw.choice([0, 0, 1]) for size in shape[:-1]] + [shape[-1] + draw.choice([0, 8])]
    whole = torch.full([padded[axis] for axis in order], math.nan, dtype=dtype)
    return whole.permute([order.index(axis) for axis in range(len(shape))])[tuple(map(slice, shape))]


def draw_call(seed, instances, longest, batches=(1, 3)):
    draw = random.Random(seed)
    torch.manual_seed(draw.getrandbits(32))
    instance = draw.choice(instances)
    dtype, *largest = limits_of(instance)
    size, value_size = (draw.choice([most, 8 * draw.randint(1, most // 8)]) for most in largest)
    batch, kv_heads = draw.randint(*batches), draw.randint(1, 2)
    heads = kv_heads * draw.choice([1, 1, 2, 3, 4, 8])

    def length(most):
        return draw.choice(
            [draw.randint(0, 2), 16 * draw.randint(1, 8), *(draw.randint(1, most) for _ in range(4))]
        )

    packs_q = draw.random() < 0.5
    layout = draw.choice(["batch", "cache", "packed", "paged", "paged"])
    queries = [draw.choice([1, length(longest // heads)]) for _ in range(batch)]
    keys = [length(longest) for _ in range(batch)]
    queries, keys = (
        queries if packs_q else queries[:1] * batch,
        keys[:1] * batch if layout == "batch" else keys,
    )

    terms = draw_terms(draw, heads, size, dtype, longest)
    sequences = [
        Sequence(
            normal(m, heads, size, dtype=dtype),
            *(normal(n, kv_heads, d, dtype=dtype) for d in (size, value_size)),
        )
        for m, n in zip(queries, keys)
    ]
    arguments, tokens = lay_out_queries(draw, sequences, packs_q)
    arguments |= lay_out_keys(draw, sequences, terms, layout)
    if draw.random() < 0.25:
        slopes = arguments["alibi_slopes"] = 0.3 * torch.rand(draw.choice([(heads,), (batch, heads)]))
        sequences = [each._replace(slopes=own) for each, own in zip(sequences, slopes.expand(batch, heads))]
    if draw.random() < 0.25:
        sequences = add_bias(draw, sequences, arguments)
    if draw.random() < 0.3:
        arguments["out"] = strided(draw, (*arguments["q"].shape[:-1], value_size), dtype)
    if draw.random() < 0.3:
        arguments |= {"max_seqlen_q": max(queries), "max_seqlen_k": max(keys)}
    arguments |= terms._asdict()
    arguments |= {
        "num_splits": draw.choice([0, 0, 1, 2, 3, 7]),
        "instance": draw.choice([instance, instance, None]),
    }
    return Drawn(arguments, sequences, terms, tokens)


def draw_terms(draw, heads, size, dtype, longest):
    def bound():
        return draw.choice([-1, 0, draw.randint(1, 20), draw.randint(1, longest), 2**31 - 1])

    return Terms(
        causal=draw.random() < 0.5,
        top_left=draw.random() < 0.25,
        window_size=(bound(), bound()) if draw.random() < 0.4 else (-1, -1),
        softmax_scale=draw.choice([None] * 6 + [factor * size**-0.5 for factor in (0.3, 3, -1, 0)]),
        softcap=draw.choice([0.0] * 8 + [1.5, 30.0, 1e4]),
        sinks=2 * normal(heads, dtype=draw.choice([dtype, torch.float32])) if draw.random() < 0.3 else None,
    )


def lay_out_queries(draw, sequences, packs):
    first = sequences[0].q
    if not packs:
        q = strided(draw, (len(sequences), *first.shape), first.dtype)
        return {"q": q.copy_(torch.stack([each.q for each in sequences]))}, slice(None)
    offsets = list(
        itertools.accumulate((len(each.q) for each in sequences), initial=draw.choice([0, 0, 0, 2]))
    )
    q = strided(draw, (offsets[-1] + draw.choice([0, 0, 5]), *first.shape[1:]), first.dtype)
    tokens = slice(offsets[0], offsets[-1])
    q[tokens] = torch.cat([each.q for each in sequences])
    return {"q": q, "cu_seqlens_q": int32(offsets)}, tokens


def lay_out_keys(draw, sequences, terms, layout):
    """Only the keys that some query sees are written."""
    batch, arguments = len(sequences), {}
    has_padding = layout != "batch" and draw.random() < 0.25
    padding = [draw.randint(0, 9) * has_padding for _ in sequences]
    used = [len(each.k) + before for each, before in zip(sequences, padding)]
    if has_padding:
        arguments["cache_leftpad"] = int32(padding)
    has_offsets = layout == "packed" or (layout == "paged" and draw.random() < 0.3)
    if layout != "batch" and (not has_offsets or draw.random() < 0.3):
        arguments["seqused_k"] = int32(used)
    room = [n + draw.randint(0, 9) * ("seqused_k" in arguments) for n in used]
    offsets = list(itertools.accumulate(room, initial=0))
    if has_offsets:
        arguments["cu_seqlens_k"] = int32(offsets)

    seen = [visible(len(each.q), len(each.k), terms).any(0).nonzero()[:, 0] for each in sequences]
    tokens = [keys + before for keys, before in zip(seen, padding)]
    if layout == "packed":
        shape, places = (offsets[-1],), [(own + first,) for own, first in zip(tokens, offsets)]
    elif layout == "paged":
        page_size = draw.choice([1, 3, 16, 16, 48, 256])
        width = max(room) // page_size + 1
        pages = torch.randperm(batch * width + 1)[1:].reshape(batch, width)
        shape = (batch * width + 1, page_size)
        places = [(row[own // page_size], own % page_size) for row, own in zip(pages, tokens)]
        table = torch.full((batch, width + draw.randint(0, 1)), draw.choice(UNUSED_PAGES), dtype=torch.int32)
        for row, own, (page, _) in zip(table, tokens, places):
            row[own // page_size] = page.int()
        arguments["block_table"] = table[:, :width]
    else:
        is_indexed = layout == "cache" and draw.random() < 0.5
        rows = draw.sample(range(batch + 2), batch) if is_indexed else range(batch)
        shape, places = (batch + 2 * is_indexed, max(room)), list(zip(rows, tokens))
        if is_indexed:
            arguments["cache_batch_idx"] = int32(rows)
    for name in "kv":
        values = [getattr(each, name) for each in sequences]
        arguments[name] = strided(draw, (*shape, *values[0].shape[1:]), values[0].dtype)
        for place, own, keys in zip(places, values, seen):
            arguments[name][place] = own[keys]
    return arguments


def add_bias(draw, sequences, arguments):
    """It broadcasts along any axes, and may hide keys."""
    q, keys = arguments["q"], max(1, *(len(each.k) for each in sequences))
    rows = (*q.shape[:-3], q.shape[-2], q.shape[-3])
    shape = [draw.choice([size, size, 1]) for size in rows] + [keys]
    bias = normal(*shape, dtype=draw.choice([q.dtype, torch.float32]))
    bias = arguments["bias"] = bias.masked_fill(torch.rand(shape) < draw.choice([0, 0.3]), -math.inf)
    whole = bias.expand(*rows, keys)
    if "cu_seqlens_q" in arguments:
        offsets = arguments["cu_seqlens_q"].tolist()
        whole = [whole[:, first:end] for first, end in zip(offsets, offsets[1:])]
    return [each._replace(bias=own[..., : len(each.k)]) for each, own in zip(sequences, whole)]
