"""PyTorch's GEMM on our operands: hipBLASLt on ROCm, cuBLASLt on CUDA, and the CPU's beside the emulator."""

from __future__ import annotations

import os

import torch

from tilecast.generator.config.words import read_dtype
from tilecast.tools.measure.operands import Operands
from tilecast.tools.measure.sample import ARRAY_DTYPES
from tilecast.tools.shapes.problem import Problem

_WORKSPACE_KIB = 64 << 10


def prefer_blas_lt() -> dict[str, object]:
    """Call it before PyTorch's first product. Returns what a reader must know of the GPU and the peer."""
    if torch.version.cuda:  # ROCm's default is larger, and CUDA's smaller
        os.environ["CUBLASLT_WORKSPACE_SIZE"] = str(_WORKSPACE_KIB)
        os.environ["CUBLAS_WORKSPACE_CONFIG"] = f":{_WORKSPACE_KIB}:1"  # which caps the other
    torch.cuda.tunable.enable(False)  # TunableOp would choose among several libraries
    # For a GPU that hipBLASLt lacks, PyTorch answers with another library than the one asked for.
    is_lt = torch.backends.cuda.preferred_blas_library("cublaslt") == torch._C._BlasBackend.Cublaslt
    gpu = torch.cuda.get_device_properties(torch.cuda.current_device())
    return {
        "gpu": gpu.name,
        "architecture": gpu.gcnArchName if torch.version.hip else f"sm_{gpu.major}{gpu.minor}",
        "memory_bytes": gpu.total_memory,
        "torch_runtime": torch.version.hip or torch.version.cuda,
        "peer": ("hip" if torch.version.hip else "cu") + ("BLASLt" if is_lt else "BLAS"),
    }


class Peer:
    def __init__(self, problem: Problem, operands: Operands) -> None:
        dtype = getattr(torch, ARRAY_DTYPES[read_dtype(problem.dtype).c])
        m, n, k = problem[:3]

        def matrix(copy: int, name: str, rows: int, columns: int) -> torch.Tensor:
            flat = torch.as_tensor(operands.bytes_of(copy, name)).view(dtype)
            is_row_major = problem.layout["abc".index(name)] == "r"
            return flat.view(rows, columns) if is_row_major else flat.view(columns, rows).T

        self._copies = [
            (matrix(copy, "a", m, k), matrix(copy, "b", k, n), matrix(copy, "c", m, n))
            for copy in range(operands.copies)
        ]

    def launch(self, copy: int) -> None:
        a, b, c = self._copies[copy]
        torch.mm(a, b, out=c)
