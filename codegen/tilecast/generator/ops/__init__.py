"""The operations, a package each. config/operation.py says what one gives."""

from tilecast.generator.config.operation import Operation
from tilecast.generator.ops.gemm.operation import GEMM

OPERATIONS: tuple[Operation, ...] = (GEMM,)
