"""Our mixture of experts behind transformers' interface."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from transformers.integrations.moe import ALL_EXPERTS_FUNCTIONS, ExpertsInterface

from tilecast.binding.activations import ACTIVATIONS, recognise
from tilecast.binding.c_api import GATED_ACTIVATIONS
from tilecast.binding.library import Library
from tilecast.binding.tensors import needs_gradient
from tilecast.nn.linear import Linear
from tilecast.nn.models.hub_kernels import without_hub_kernels
from tilecast.nn.models.stacks import Stack

NAME = "tilecast"


@dataclass(frozen=True)
class Route:
    """An experts module's `_tilecast`."""

    previous: str  # the implementation for what ours cannot take
    library: Library | None = None  # None if the module was left
    activation: str | None = None


def uses_interface(module: nn.Module) -> bool:
    return hasattr(module, "is_concatenated") and hasattr(type(module).forward, "__wrapped__")


def weight_names(module: Any) -> tuple[str, str]:
    return "gate_up_proj" if module.has_gate else "up_proj", "down_proj"


def weights(module: Any) -> list[Tensor]:
    """Each as (E, N, K)."""
    found = [getattr(module, name) for name in weight_names(module)]
    return [weight.mT for weight in found] if module.is_transposed else found


def is_quantized(module: nn.Module) -> bool:
    return isinstance(module._modules.get("w1"), Stack)


def left(module: Any) -> Route:
    """The route of a module whose config may come to name ours for the sake of others."""
    chosen = module.config._experts_implementation
    return getattr(module, "_tilecast", Route("eager" if chosen in (None, NAME) else chosen))


def plan(module: Any, library: Library) -> Route:
    """Raises ValueError with the reason to leave it."""
    found = [module._parameters.get(name) for name in weight_names(module)]
    if "forward" in vars(module) or getattr(module, "has_post_expert_norm", False):
        raise ValueError("it has a forward of its own, or a norm for each expert")
    if any(type(weight) is not nn.Parameter or weight.dtype.itemsize < 2 for weight in found):
        raise ValueError("its weights are not plain parameters")
    probe = without_hub_kernels(module)
    function = probe._apply_gate if module.has_gate else getattr(probe, "act_fn", None)
    activation = recognise(function, weights(module)[0].shape[1])  # type: ignore[arg-type]
    if activation is None or (activation in GATED_ACTIVATIONS) != module.has_gate:
        raise ValueError("its activation is none of the kernels'")
    return Route(left(module).previous, library, activation)


def prepare_plain(module: Any, library: Library) -> None:
    """Raises Error if the library has no instance. Otherwise makes K contiguous, which changes no value."""
    for weight in weights(module):
        Linear._without_values(library, weight.shape[1:], weight.dtype, {})._check_instance()
    if module.is_transposed:
        for name, weight in zip(weight_names(module), weights(module)):
            with torch.inference_mode(weight.is_inference()):
                getattr(module, name).data = weight.detach().contiguous().mT


def install(module: Any, route: Route, stacks: list[Stack]) -> None:
    module._tilecast = route
    if route.library is not None:
        module.config._experts_implementation_internal = NAME
    if stacks:
        for name in weight_names(module):
            delattr(module, name)
        module.w1, module.w2 = stacks
        # transformers would fill missing experts with random values, and refuses only another shape.
        marker = stacks[0]._encoded().weight.new_empty(stacks[0].experts, 1, 1, dtype=stacks[0]._dtype)
        module.register_buffer("down_proj", marker.fill_(torch.nan))


def mix(module: Any, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
    route, x = getattr(module, "_tilecast", None), hidden_states
    if route is None or route.library is None:
        return _by_transformers(module, x, top_k_index, top_k_weights)
    bias1 = bias2 = None
    if module.has_bias:
        bias1, bias2 = (getattr(module, f"{name}_bias") for name in weight_names(module))
    keywords: dict[str, Any] = {"activation": route.activation, "bias1": bias1, "bias2": bias2}
    if not is_quantized(module):
        w1, w2 = weights(module)
        if x.dtype != w1.dtype or needs_gradient((x, top_k_weights, w1, w2, bias1, bias2)):
            return _by_transformers(module, x, top_k_index, top_k_weights)
        return route.library.moe(x, w1, w2, top_k_index, top_k_weights, **keywords)  # type: ignore[no-any-return]

    stacks = module._modules["w1"], module._modules["w2"]
    x = x.to(stacks[0]._weight_dtype())
    if needs_gradient((x, top_k_weights, bias1, bias2)):
        return _one_by_one(stacks, x, top_k_index, top_k_weights, **keywords).to(hidden_states.dtype)
    for number, stack in enumerate(stacks, 1):
        w, scales, zero_points, _, global_scale = stack.stacked()
        keywords |= {f"w{number}": w, f"scale{number}": scales}
        keywords |= {f"zero_points{number}": zero_points, f"global_scale{number}": global_scale}
    input_format, _, b_format, *_ = stacks[0]._settings()
    keywords |= {"input_format": input_format, "b_format": b_format, "group_size": _group_size(stacks)}
    y: Tensor = route.library.moe(x, topk_ids=top_k_index, topk_weights=top_k_weights, **keywords)
    return y.to(hidden_states.dtype)


def _one_by_one(
    stacks: tuple[Any, Any], x: Tensor, ids: Tensor, factors: Tensor, activation: str, bias1: Any, bias2: Any
) -> Tensor:
    """`library.moe` has no gradient, and each expert's products have. This waits for the routes."""
    total = torch.zeros_like(x, dtype=torch.float32)
    for expert in range(stacks[0].experts):
        tokens, choices = torch.where(ids == expert)
        if len(tokens):
            inner = ACTIVATIONS[activation](stacks[0].multiply(expert, x[tokens], bias1))
            y = stacks[1].multiply(expert, inner, bias2)
            total.index_add_(0, tokens, y.float() * factors[tokens, choices, None])
    return total


def _group_size(stacks: tuple[Any, Any]) -> int | None:
    """A stack with one group in a row fits any size that is at least its K."""
    if stacks[0].quantize != "int4":
        return stacks[0].group_size  # type: ignore[no-any-return]
    sizes = [stack.group_size for stack in stacks if stack.group_size < stack.in_features]
    return sizes[0] if sizes else -1


def _by_transformers(module: Any, *arguments: Tensor) -> Tensor:
    function = ALL_EXPERTS_FUNCTIONS.get_interface(left(module).previous, type(module).forward.__wrapped__)
    return function(module, *arguments)  # type: ignore[no-any-return]


ExpertsInterface.register(NAME, mix)
