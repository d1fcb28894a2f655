"""What our times are compared with. A peer is a row of PEERS, and a module of this package.

The module's function `gemm` takes a GEMM's operands and returns a Contender, or raises UnsupportedError.
For a mixture of experts it gets each of the two grouped GEMMs. Its function `attention` is the same for
attention, and it may lack either. Only the worker imports these modules, since they import PyTorch.
"""

from __future__ import annotations

import enum
import importlib.util
from typing import NamedTuple


class UnsupportedError(Exception):
    """The peer does not offer this work."""


class Peer(NamedTuple):
    module: str
    package: str  # which it imports
    distributions: tuple[str, ...] = ()  # that may hold the package
    compiles: bool = False  # its kernels at their first use, into a cache on disk


# By default the libraries run, which do the same work. If none offers to, the first baseline that does runs.
LIBRARIES = {
    "torch": Peer("pytorch", "torch", ("torch",)),
    "deepgemm": Peer("deepgemm", "deep_gemm", ("sgl-deep-gemm", "deep-gemm"), compiles=True),
    "humming": Peer("humming", "humming", ("humming-kernels",), compiles=True),
}
# For attention on NVIDIA's GPUs. Elsewhere its peer is "torch".
CUDA_ATTENTION = {
    "flash3": Peer("flash3", "fa3_fwd_interface", ("fa3-fwd",)),
    "cudnn": Peer("cudnn", "torch", ("nvidia-cudnn-cu13", "nvidia-cudnn-cu12")),
}
BASELINES = {"plain": Peer("plain", "tilecast"), "unquantized": Peer("unquantized", "torch")}
PEERS = LIBRARIES | CUDA_ATTENTION | BASELINES


def is_installed(name: str) -> bool:
    return importlib.util.find_spec(PEERS[name].package) is not None


class Outcome(enum.Enum):
    ADMITTED = enum.auto()
    UNSUPPORTED = enum.auto()
    FAILED = enum.auto()


class Admission(NamedTuple):
    """What came of a peer's attempt at a workload."""

    outcome: Outcome
    remark: str  # why it was not admitted, or else what it warned of
