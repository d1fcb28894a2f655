"""PyTorch modules that run on a tilecast library, and whole models of them."""

from tilecast.nn.linear import Linear
from tilecast.nn.models.accelerating import accelerate
from tilecast.nn.models.pretrained import from_pretrained
from tilecast.nn.models.report import Acceleration
from tilecast.nn.replace import Replacement, replace_linears

__all__ = ["Acceleration", "Linear", "Replacement", "accelerate", "from_pretrained", "replace_linears"]
