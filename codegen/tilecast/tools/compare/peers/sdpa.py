"""PyTorch's scaled_dot_product_attention, with the back end that it chooses."""

from __future__ import annotations

from typing import Callable

import torch

from tilecast.tools.compare.peers import UnsupportedError
from tilecast.tools.compare.peers.tensors import attention_contender
from tilecast.tools.measure.attention_operands import AttentionOperands
from tilecast.tools.measure.graphs import Contender
from tilecast.tools.shapes.attention import Attention


def needs_mask(shape: Attention) -> bool:
    """`is_causal` aligns top left, which is our mask only in a square. A single query sees every key."""
    return (shape.window or shape.keys) < shape.keys or (shape.causal and 1 < shape.queries < shape.keys)


def attention(operands: AttentionOperands) -> Contender:
    shape = operands.workload.problem
    if shape.decodes:
        raise UnsupportedError("it takes sequences of one length")
    is_causal = shape.causal and shape.queries > 1 and not needs_mask(shape)
    is_grouped = shape.heads != shape.kv_heads

    def bind(*tensors: torch.Tensor) -> Callable[[], torch.Tensor]:
        q, k, v = (x.view(shape.batch, -1, *x.shape[-2:]).transpose(1, 2) for x in tensors)
        mask = _mask(shape, q.device) if needs_mask(shape) else None
        return lambda: torch.nn.functional.scaled_dot_product_attention(
            q, k, v, mask, is_causal=is_causal, enable_gqa=is_grouped
        ).transpose(1, 2)

    return attention_contender(operands, bind)


def _mask(shape: Attention, device: torch.device) -> torch.Tensor:
    first = shape.keys - shape.queries  # the first query's position
    everything = torch.ones(shape.queries, shape.keys, dtype=torch.bool, device=device)
    return everything.tril(first).triu(first + 1 - (shape.window or shape.keys))
