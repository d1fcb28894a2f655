"""PyTorch's GEMM on our operands: hipBLASLt on ROCm, cuBLASLt on CUDA, and the CPU's beside the emulator."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator
from functools import partial
from typing import Callable

import torch

from tilecast.generator.dtypes import INT8, INT32
from tilecast.tools.compare.peers import UnsupportedError
from tilecast.tools.compare.peers.sdpa import attention
from tilecast.tools.compare.peers.tensors import bare_product, group_offsets, tensors
from tilecast.tools.measure.graphs import Contender
from tilecast.tools.measure.operands import GemmOperands

__all__ = ["attention", "gemm", "prefer_blas_lt", "usual_host_cost"]

_WORKSPACE_KIB = 64 << 10
_WORKSPACE_CAP = "CUBLAS_WORKSPACE_CONFIG"


def prefer_blas_lt() -> dict[str, object]:
    """Call it before PyTorch's first product. Returns what a reader must know of the GPU and the peer."""
    if torch.version.cuda:  # ROCm's default is larger, and CUDA's smaller
        os.environ["CUBLASLT_WORKSPACE_SIZE"] = str(_WORKSPACE_KIB)
        os.environ[_WORKSPACE_CAP] = f":{_WORKSPACE_KIB}:1"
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


@contextlib.contextmanager
def usual_host_cost() -> Iterator[None]:
    """PyTorch parses that variable in every call, which takes far longer than the rest of the call."""
    cap = os.environ.pop(_WORKSPACE_CAP, None)
    try:
        yield
    finally:
        if cap is not None:
            os.environ[_WORKSPACE_CAP] = cap


def gemm(operands: GemmOperands) -> Contender:
    problem, (a, b, c) = operands.workload.problem, operands.types
    is_scaled = "b_scales" in operands.formats
    if b is not a or b.group or (is_scaled and (a is INT8 or a.bits > 8)):
        raise UnsupportedError("it takes A and B of one type, and scales only for fp8 and bf8")
    if a.bits == 8 and (problem.grouped or problem.batch > 1):
        raise UnsupportedError("it takes no batch or groups of an 8-bit type")
    operands = bare_product(operands)
    if problem.grouped:
        return _grouped(operands)
    if is_scaled:
        return _scaled(operands)
    multiply: Callable[..., object] = torch._int_mm if c is INT32 else torch.mm
    if problem.batch > 1:
        multiply = torch.bmm
    if c not in (a, INT32):
        multiply = partial(multiply, out_dtype=getattr(torch, operands.formats["c"].dtype))
    copies = [[x.squeeze(0) for x in copy] for copy in tensors(operands, "a", "b", "c")]
    return Contender([partial(multiply, x, w.mT, out=out) for x, w, out in copies], operands)


def _scaled(operands: GemmOperands) -> Contender:
    calls = []
    for copy in tensors(operands, "a", "b", "c", "a_scales", "b_scales"):
        a, b, c, a_scales, b_scales = (tensor[0] for tensor in copy)
        if operands.workload.problem.scales == "block":  # it needs M's side of A's scales contiguous
            a_scales, b_scales = a_scales.T.contiguous().T, b_scales.contiguous()
        calls.append(partial(torch._scaled_mm, a, b.T, a_scales, b_scales.T, out_dtype=c.dtype, out=c))
    return Contender(calls, operands)


def _grouped(operands: GemmOperands) -> Contender:
    if not hasattr(torch, "_grouped_mm"):
        raise UnsupportedError("this version has no grouped GEMM")
    copies = tensors(operands, "a", "b", "c")
    ends = torch.tensor(group_offsets(operands)[1:], dtype=torch.int32, device=copies[0][0].device)

    def collect(copy: int, result: torch.Tensor) -> None:
        copies[copy][2].copy_(result)
        result.fill_(torch.nan)

    calls = [partial(torch._grouped_mm, a[0], b.mT, ends, out_dtype=c.dtype) for a, b, c in copies]
    return Contender(calls, operands, collect=collect)
