"""FlashAttention-3's forward pass, as the package fa3-fwd builds it."""

from __future__ import annotations

import importlib
from functools import partial

import torch

from tilecast.tools.compare.peers import UnsupportedError
from tilecast.tools.compare.peers.tensors import attention_contender
from tilecast.tools.measure.attention_operands import AttentionOperands
from tilecast.tools.measure.graphs import Contender

_AUTOMATIC_SPLITS = 0  # its default is 1, which leaves most of the GPU idle in decoding


def attention(operands: AttentionOperands) -> Contender:
    shape = operands.workload.problem
    flags = importlib.import_module("fa3_fwd_config").CONFIG["build_flags"]
    for feature, flag, is_needed in (
        ("fp16", "FP16", shape.dtype == "fp16"),
        ("windows", "LOCAL", shape.window),
    ):
        if is_needed and flags[f"FLASHATTENTION_DISABLE_{flag}"]:
            raise UnsupportedError(f"it is built without {feature}")
    interface = importlib.import_module("fa3_fwd_interface")
    options = {
        "causal": shape.causal,
        "window_size": (shape.window - 1, 0) if shape.window else (-1, -1),
        "num_splits": _AUTOMATIC_SPLITS,
    }

    def bind(q: torch.Tensor, k: torch.Tensor, v: torch.Tensor) -> partial[torch.Tensor]:
        if not shape.decodes:
            return partial(interface.flash_attn_func, q.view(shape.batch, -1, *q.shape[1:]), k, v, **options)
        starts = operands.query_starts, [shape.keys * index for index in range(shape.batch + 1)]
        offsets = (torch.tensor(each, dtype=torch.int32, device=q.device) for each in starts)
        packed = q, k.flatten(0, 1), v.flatten(0, 1)
        return partial(
            interface.flash_attn_varlen_func, *packed, *offsets, shape.queries, shape.keys, **options
        )

    return attention_contender(operands, bind)
