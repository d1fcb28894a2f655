"""cuDNN's attention, through PyTorch."""

from __future__ import annotations

from functools import partial
from typing import Callable

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel

from tilecast.tools.compare.peers import UnsupportedError, sdpa
from tilecast.tools.measure.attention_operands import AttentionOperands
from tilecast.tools.measure.graphs import Contender


def attention(operands: AttentionOperands) -> Contender:
    if not torch.version.cuda:
        raise UnsupportedError("it needs a PyTorch that is built for CUDA")
    if sdpa.needs_mask(operands.workload.problem):
        raise UnsupportedError(
            "PyTorch would pass this mask as a matrix, and cuDNN would compute every score"
        )
    contender = sdpa.attention(operands)
    return contender._replace(calls=[partial(_with_cudnn, call) for call in contender.calls])


def _with_cudnn(call: Callable[[], torch.Tensor]) -> torch.Tensor:
    with sdpa_kernel(SDPBackend.CUDNN_ATTENTION):
        return call()
