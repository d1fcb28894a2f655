"""The modules that a Linear can be made from: those that compute `x @ weight.T + bias`, and nothing else."""

from __future__ import annotations

import sys
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from tilecast.binding import dtypes
from tilecast.binding.tensors import dtype_name

_PLAIN_TENSORS = (Tensor, nn.Parameter)
_OF_EVERY_MODULE = vars(nn.Module())
_HOOKS = [name for name in _OF_EVERY_MODULE if name.endswith("_hooks")]


def plain_classes() -> tuple[type[nn.Module], ...]:
    """No model can hold transformers' Conv1D before its module is imported."""
    conv1d = getattr(sys.modules.get("transformers.pytorch_utils"), "Conv1D", None)
    return (nn.Linear,) if conv1d is None else (nn.Linear, conv1d)


def is_transposed(module: nn.Module) -> bool:
    """Conv1D is a linear layer whose weight is K x N."""
    return not isinstance(module, nn.Linear)


def own_attributes(module: nn.Module) -> dict[str, Any]:
    """What other code has noted on the module."""
    usual = {*_OF_EVERY_MODULE, "in_features", "out_features"}
    return {name: value for name, value in vars(module).items() if name not in usual}


def obstacle(module: Any) -> str | None:
    """Why a Linear made from the weight and the bias might not do what `module` does."""
    if parametrize.is_parametrized(module):
        return "it has a parametrization"
    if "forward" in vars(module) or type(module).forward not in (kind.forward for kind in plain_classes()):
        return "it has a forward of its own"
    # The older weight_norm, spectral_norm and prune are hooks too.
    if any(getattr(module, hooks) for hooks in _HOOKS):
        return "it has hooks"
    parts = {*module._parameters, *module._buffers, *module._modules}
    if others := sorted(parts - {"weight", "bias"}):
        return f"it also holds {', '.join(others)}"
    for name in ("weight", "bias"):
        tensor = getattr(module, name)
        if tensor is None:
            continue
        if name not in module._parameters or type(tensor) not in _PLAIN_TENSORS:
            return f"its {name} is a {type(tensor).__name__}, not a plain parameter"
        if (dtype := dtype_name(name, tensor.dtype)) not in dtypes.WIDE_FLOATS:
            return f"its {name} is {dtype}, and so may need scales"
    return None


def tied_modules(model: nn.Module) -> set[nn.Module]:
    """Those with a parameter `weight` whose memory another module has too, even as a transposed view."""
    holders: dict[object, set[nn.Module]] = {}
    for module in model.modules():
        for tensor in (*module.parameters(recurse=False), *module.buffers(recurse=False)):
            holders.setdefault(_memory(tensor), set()).add(module)
    # A scripted module's _parameters has no get().
    weights = ((module, dict(module._parameters.items()).get("weight")) for module in model.modules())
    return {module for module, x in weights if x is not None and len(holders[_memory(x)]) > 1}


def _memory(tensor: Tensor) -> object:
    has_address = type(tensor) in _PLAIN_TENSORS and tensor.layout == torch.strided and tensor.data_ptr()
    return (tensor.device, tensor.data_ptr()) if has_address and not tensor.is_meta else id(tensor)


def check(name: str, module: nn.Module) -> None:
    if not isinstance(module, plain_classes()):
        raise TypeError(
            f"{name} is a {type(module).__name__}; it must be an nn.Linear or transformers' Conv1D"
        )
    if reason := obstacle(module):
        raise ValueError(f"cannot convert {name}, {module!r}: {reason}")
