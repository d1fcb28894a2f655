"""The libraries that this process has loaded, as PyTorch's operators find them."""

from __future__ import annotations

from typing import Protocol

from tilecast.binding.attention import AttentionRunner
from tilecast.binding.gemm import Runner
from tilecast.binding.handle import Handle
from tilecast.binding.moe import MoeRunner
from tilecast.binding.quantizing import Quantizer


class Loaded(Protocol):
    """What the operators use of a Library."""

    key: str
    handle: Handle
    runner: Runner
    moe_runner: MoeRunner
    attention_runner: AttentionRunner
    quantizer: Quantizer


# By key, since an operator's arguments cannot be objects: the last one loaded from each path.
LOADED: dict[str, Loaded] = {}
