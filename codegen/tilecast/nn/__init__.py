"""PyTorch modules that run on a tilecast library."""

from tilecast.nn.linear import Linear
from tilecast.nn.replace import Replacement, replace_linears

__all__ = ["Linear", "Replacement", "replace_linears"]
