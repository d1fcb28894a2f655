"""PyTorch on weights of A's type, in place of narrower ones. Against it, a ratio is quantizing's gain."""

from __future__ import annotations

from tilecast.generator.dtypes import BF16
from tilecast.generator.ops.gemm.scales import NO_SCALES
from tilecast.tools.compare.peers import UnsupportedError, pytorch
from tilecast.tools.measure.graphs import Contender
from tilecast.tools.measure.operands import GemmOperands
from tilecast.tools.measure.workload import Workload


def gemm(operands: GemmOperands) -> Contender:
    a, b, _ = operands.types
    if b is a and not a.group:
        raise UnsupportedError("it stands in only for a B that is narrower than A, and for MX formats")
    wide = BF16 if a.group else a
    dtype = str(operands.types._replace(a=wide, b=wide))
    problem = operands.workload.plain().problem._replace(dtype=dtype, scales=NO_SCALES.name)
    return pytorch.gemm(operands.of(Workload(problem)))
