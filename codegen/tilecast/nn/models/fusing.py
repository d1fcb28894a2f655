"""Finds the layers of a module that can run as one product."""

from __future__ import annotations

import copy
from typing import Any

import torch
from torch import Tensor, nn

from tilecast.binding.activations import recognise
from tilecast.binding.c_api import BLOCK
from tilecast.nn.models import forwards
from tilecast.nn.models.fusion import Fusion, is_observed
from tilecast.nn.models.hub_kernels import without_hub_kernels
from tilecast.nn.models.projection import Projection

SHARING = (("q_proj", "k_proj", "v_proj"), ("query", "key", "value"), ("q_a_proj", "kv_a_proj_with_mqa"))
GATED = (("gate_proj", "up_proj", "down_proj"), ("w1", "w3", "w2"))
_GATES = ("swiglu", "geglu", "geglu_tanh")


def plan(parent: nn.Module, children: dict[str, Any], tied: set[nn.Module]) -> Fusion | str | None:
    """The fusion, or why its layers stay apart, or None if it has no such layers.

    `children` are those that it will have. Only where their tensors lie is changed.
    """
    names = next((names for names in SHARING + GATED if all(map(_is_linear, map(children.get, names)))), None)
    if names is None:
        return None
    if isinstance(earlier := children.get("fusion"), Fusion):
        return earlier
    is_gated = names in GATED
    layers = {name: children[name] for name in (names[:2] if is_gated else names)}
    if "forward" in vars(parent) or hasattr(parent, "fusion"):
        return "their parent has a forward or a fusion of its own"
    if reason := _obstacle(list(layers.values()), is_gated):
        return reason
    if tied.intersection(parent._modules[name] for name in layers):
        return "a weight is tied to another module's"
    argument = forwards.first_argument(type(parent).forward)
    if not is_gated:
        is_shared = forwards.applied_to_input(type(parent).forward).issuperset(names)
        return Fusion(layers, argument, {}) if is_shared else "they may get different inputs"
    bypassed = {name: child for name, child in children.items() if name not in names and child is not None}
    if any(is_observed(part) for child in bypassed.values() for part in child.modules()):
        return "their activation has hooks or a forward of its own"
    activation = _gate_of(parent, names, children[names[0]].out_features)
    if activation not in _GATES:
        return "their parent computes something else than SwiGLU or GeGLU"
    return Fusion(layers, argument, bypassed, activation, names[-1])


def _is_linear(module: Any) -> bool:
    return isinstance(module, nn.Linear)


def _obstacle(layers: list[Any], is_gated: bool) -> str | None:
    if not all(isinstance(layer, Projection) for layer in layers):
        return "one of them was left"
    if any(layer.permutation is not None for layer in layers):
        return "they are act-order"
    forms = {
        (layer.in_features, layer._weight_dtype(), layer._settings(), *(x is None for x in layer._operands()))
        for layer in layers
    }
    if len(forms) > 1 or (is_gated and layers[0].out_features != layers[1].out_features):
        return "they differ in size, in format or in having a bias"
    if layers[0].quantize == "fp8_block" and any(layer.out_features % BLOCK for layer in layers[:-1]):
        return f"a block of {BLOCK} rows would span two of them"
    return None


def _gate_of(parent: nn.Module, names: tuple[str, ...], width: int) -> str | None:
    """Runs the parent around stand-ins for its layers, as in training and as in inference."""

    def between(z: Tensor, is_training: bool) -> Tensor | None:
        x, y = z.new_ones(1, 1, 1), z.new_ones(1, 1, 1)
        inputs: dict[str, Tensor] = {}

        def stand_in(name: str, result: Tensor) -> Any:
            return lambda given: (inputs.setdefault(name, given), result)[1]

        probe = copy.copy(parent)
        others = {name: child for name, child in parent._modules.items() if name not in names}
        if any(list(child.parameters()) for child in others.values() if child is not None):
            return None
        probe._modules = copy.deepcopy(others)
        vars(probe).update(zip(names, map(stand_in, names, (*z[None].chunk(2, -1), y))))
        with torch.random.fork_rng(devices=[]):
            result = without_hub_kernels(probe).train(is_training).forward(x)
        is_plain = result is y and inputs[names[0]] is x and inputs[names[1]] is x and x == y == 1
        return inputs[names[2]][0] if is_plain else None

    found = {recognise(lambda z, mode=mode: between(z, mode), 2 * width) for mode in (False, True)}  # type: ignore[misc]
    return found.pop() if len(found) == 1 else None
