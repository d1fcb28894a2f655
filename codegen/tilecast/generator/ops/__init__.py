"""The operations, a package each. config/operation.py says what one gives."""

from tilecast.generator.config.operation import Operation
from tilecast.generator.ops.attention.operation import ATTENTION
from tilecast.generator.ops.gemm.operation import GEMM

OPERATIONS: tuple[Operation, ...] = (GEMM, ATTENTION)

# Those that every library has, and that no config describes. Each has only its folder in templates/.
BUILT_IN = ("moe", "quantize")
