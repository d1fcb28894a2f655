"""Converts the layers of quantized checkpoints to the arguments of `library.gemm` and `library.moe`."""

from tilecast.checkpoints.awq import from_awq
from tilecast.checkpoints.compressed_tensors import from_compressed_tensors
from tilecast.checkpoints.experts import stack_experts
from tilecast.checkpoints.fp8 import from_fp8
from tilecast.checkpoints.gpt_oss import from_gpt_oss
from tilecast.checkpoints.gptq import from_gptq
from tilecast.checkpoints.layer import UnsupportedCheckpointError
from tilecast.checkpoints.modelopt import from_modelopt
from tilecast.checkpoints.quark import from_quark
from tilecast.checkpoints.weights import Experts, Int4Weight, ScaledWeight

__all__ = [
    "Experts",
    "Int4Weight",
    "ScaledWeight",
    "UnsupportedCheckpointError",
    "from_awq",
    "from_compressed_tensors",
    "from_fp8",
    "from_gpt_oss",
    "from_gptq",
    "from_modelopt",
    "from_quark",
    "stack_experts",
]
