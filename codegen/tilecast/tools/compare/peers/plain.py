"""Our own plain product or contiguous cache, by the library's choice. A ratio is a feature's price."""

from __future__ import annotations

from tilecast.tools.measure.attention_operands import AttentionOperands
from tilecast.tools.measure.graphs import Contender
from tilecast.tools.measure.launch import LIBRARYS_CHOICE
from tilecast.tools.measure.operands import GemmOperands


def gemm(operands: GemmOperands) -> Contender:
    return operands.of(operands.workload.plain()).ours(LIBRARYS_CHOICE)


def attention(operands: AttentionOperands) -> Contender:
    return operands.plain().ours(LIBRARYS_CHOICE)
