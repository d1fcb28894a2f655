"""An operation's operands as PyTorch's tensors, which is how the peers take them."""

from __future__ import annotations

import itertools
from typing import Callable

import torch

from tilecast.tools.compare.peers import UnsupportedError
from tilecast.tools.measure.attention_operands import AttentionOperands
from tilecast.tools.measure.graphs import Contender
from tilecast.tools.measure.operands import GemmOperands


def bare_product(operands: GemmOperands) -> GemmOperands:
    """As another library takes them, with a B that is not preshuffled."""
    workload = operands.workload
    if workload.is_fused:
        raise UnsupportedError("it runs with no epilogue and no batch invariance")
    return operands.of(workload._replace(problem=workload.problem._replace(preshuffled=False)))


def tensors(operands: GemmOperands, *members: str) -> list[list[torch.Tensor]]:
    """For each copy, views of these members as products x rows x columns. B has N rows."""

    def view(copy: int, member: str) -> torch.Tensor:
        dtype, rows, columns, is_row_major = operands.formats[member]
        flat = torch.as_tensor(operands.pool.bytes_of(copy, member)).view(getattr(torch, dtype))
        return flat.view(-1, rows, columns) if is_row_major else flat.view(-1, columns, rows).mT

    return [[view(copy, member) for member in members] for copy in range(operands.pool.copies)]


def group_offsets(operands: GemmOperands) -> list[int]:
    """The first row of each group, and then M."""
    return [0, *itertools.accumulate(operands.group_rows)]


def attention_contender(
    operands: AttentionOperands, bind: Callable[..., Callable[[], torch.Tensor]]
) -> Contender:
    """`bind` makes a call of a copy's Q, as (total, heads, d), and its K and V, which have a batch axis.

    The call returns a new tensor, with the output's order of axes. No peer takes pages.
    """
    operands = operands.plain()

    def view(copy: int, member: str) -> torch.Tensor:
        flat = torch.as_tensor(operands.pool.bytes_of(copy, member)).view(getattr(torch, operands.dtype))
        return flat.view(operands.shapes[member])

    def collect(copy: int, result: torch.Tensor) -> None:
        view(copy, "out").view(result.shape).copy_(result)
        result.fill_(torch.nan)

    calls = [bind(*(view(copy, member) for member in "qkv")) for copy in range(operands.pool.copies)]
    return Contender(calls, operands, collect=collect)
