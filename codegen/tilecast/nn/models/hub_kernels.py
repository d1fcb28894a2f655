"""Layers whose `forward` is a kernel from the Hub, which transformers has the package `kernels` install.

By that package's contract, such a forward computes the same function as the class's.
"""

from __future__ import annotations

import copy
from types import MethodType
from typing import Any, TypeVar

import torch
from torch import nn

Module = TypeVar("Module", bound=nn.Module)


def has_own_forward(module: nn.Module) -> bool:
    """Whether the instance has one that is neither the Hub's nor its class's."""
    if "forward" not in module.__dict__:
        return False
    forward = module.forward
    if not isinstance(forward, MethodType) or "_kernel_repo" not in module.__dict__:
        return True
    if forward.__func__ is type(module).forward:  # pickling turns the Hub's into this
        return False
    # The repository stays on a module whose forward is replaced or wrapped afterwards.
    layer = getattr(module._kernel_repo, "layer_name", None)
    return not _is_forward_of(forward.__func__, layer)


@torch.compiler.assume_constant_result  # type: ignore[untyped-decorator]
def _is_forward_of(function: Any, layer: str | None) -> bool:
    """Not traced, as some versions of Dynamo find a function's name unequal to every string."""
    return function.__qualname__ == f"{layer}.forward" and not hasattr(function, "__wrapped__")


def without_hub_kernels(module: Module) -> Module:
    """A shallow copy of it and of its children that runs on the CPU, as the Hub's kernels do not."""
    twin = copy.copy(module)
    if not has_own_forward(module):
        vars(twin).pop("forward", None)
    twin._modules = {
        name: child if child is None else without_hub_kernels(child)
        for name, child in module._modules.items()
    }
    return twin
