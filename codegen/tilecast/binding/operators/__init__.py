"""PyTorch's operators `tilecast::*`. A call goes through one only where PyTorch has to see it."""

from tilecast.binding.operators.attending import attention
from tilecast.binding.operators.matmul import gemm
from tilecast.binding.operators.mixture import moe
from tilecast.binding.operators.quantizing import quantize

__all__ = ["attention", "gemm", "moe", "quantize"]
