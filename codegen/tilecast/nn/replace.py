"""Puts tilecast's Linear in place of PyTorch's throughout a model."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Any

import torch
from torch import Tensor, nn

from tilecast.binding.error import Error
from tilecast.binding.library import Library
from tilecast.nn import sources, state
from tilecast.nn.linear import Linear

# The reasons that would surprise nobody, and so give no warning.
SKIPPED = "it is in skip"
EMBEDDING = "it is an embedding"
CONVERTED = "it is tilecast's already"

# An encoded copy would miss changes to the other holder's weight, not all of which PyTorch counts.
TIED = "its weight is tied to another module's"

_EXAMPLES = 3


@dataclass(frozen=True)
class Replacement:
    """What `replace_linears` did. `print` gives a summary."""

    replaced: list[str]  # the layers' full names
    left: dict[str, str]  # each other linear layer, and each matrix outside one, with the reason
    replaced_weights: int  # counts of elements
    left_weights: int

    def __str__(self) -> str:
        share = self.replaced_weights / max(self.replaced_weights + self.left_weights, 1)
        lines = [f"replaced {len(self.replaced)} layers, with {share:.1%} of the weights"]
        for reason in dict.fromkeys(self.left.values()):
            lines.append(f"left {some_of([n for n, its in self.left.items() if its == reason])}: {reason}")
        return "\n".join(lines)


def some_of(names: list[str]) -> str:
    more = f" and {len(names) - _EXAMPLES} more" if len(names) > _EXAMPLES else ""
    return ", ".join(names[:_EXAMPLES]) + more


def replace_linears(
    model: nn.Module, library: Library, *, skip: Collection[str] = (), **options: Any
) -> Replacement:
    """Replaces each plain `nn.Linear` and `Conv1D` inside `model`, or after an error none.

    `skip` has full names of layers or of their parents, with shell wildcards.
    """
    kinds: tuple[type[nn.Module], ...] = (*sources.plain_classes(), Linear)
    if isinstance(model, kinds):
        raise ValueError(f"model is itself an nn.Linear or the like; use Linear.from_linear on {model!r}")
    names: dict[nn.Module, list[str]] = {}
    for name, module in model.named_modules(remove_duplicate=False):
        if isinstance(module, kinds):
            names.setdefault(module, []).append(name)
    skipped = skipped_names(model, skip)
    encodes = options.get("quantize") is not None or options.get("preshuffle")
    tied = sources.tied_modules(model) if encodes else set()

    new: dict[nn.Module, Linear] = {}
    left: dict[str, str] = {}
    for old, aliases in names.items():
        if reason := SKIPPED if skipped.intersection(aliases) else why_not_replaced(old, old in tied):
            left |= dict.fromkeys(aliases, reason)
        else:
            new[old] = _convert(aliases[0], old, library, options)

    matrices = other_matrices(model, names)
    left |= {
        name: SKIPPED if name in skipped else why_matrix_is_left(owner)
        for name, (owner, _) in matrices.items()
    }
    left_layers = [layer for layer in names if layer not in new]
    report = Replacement(
        replaced=[name for old in new for name in names[old]],
        left=left,
        replaced_weights=sum(map(_count_weights, new)),
        left_weights=sum(map(_count_weights, left_layers)) + _count({x for _, x in matrices.values()}),
    )
    # Before the model changes, since a warning may be set to raise.
    if set(left.values()) - {SKIPPED, EMBEDDING, CONVERTED}:
        warnings.warn(f"replace_linears {report}", stacklevel=2)

    for old, aliases in names.items():
        for name in aliases:
            path, _, child = name.rpartition(".")
            parent: Any = model.get_submodule(path)
            if old in new:
                parent._modules[child] = new[old]
            elif type(old) in sources.plain_classes():
                hook = functools.partial(_meet_codes, child, left[name], library, options)
                parent.register_load_state_dict_pre_hook(hook)
    return report


def _meet_codes(
    child: str, why_left: str, library: Library, options: dict[str, Any], *arguments: Any
) -> None:
    """A state may have codes for a layer that was left, which would take them for values."""
    parent, given, prefix, *_ = arguments
    name, old = prefix + child, parent._modules.get(child)
    if type(old) not in sources.plain_classes():
        return
    if not any(f"{name}.{key}" in given and not hasattr(old, key) for key in state.ENCODING_KEYS):
        return
    if why_left != TIED:
        raise RuntimeError(f"cannot load {name}.weight: it is encoded, and the layer was left as {why_left}")
    layer, own = _convert(name, old, library, options), state.within(given, f"{name}.")
    try:
        state.read(layer, own)
    except ValueError as error:
        raise RuntimeError(f"cannot load {name}.weight: {error}") from None
    parent._modules[child] = layer


def skipped_names(model: nn.Module, skip: Collection[str]) -> set[str]:
    """The names of modules and parameters that match, or lie within one that does."""
    patterns = [skip] if isinstance(skip, str) else list(skip)
    if not all(isinstance(pattern, str) for pattern in patterns):
        raise TypeError(f"skip is {patterns}; it must have names, which may have shell wildcards")
    modules = [name for name, _ in model.named_modules(remove_duplicate=False) if name]
    names = modules + [name for name, _ in model.named_parameters(remove_duplicate=False)]
    matches = {each: [name for name in names if name == each or fnmatchcase(name, each)] for each in patterns}
    if unknown := [pattern for pattern, found in matches.items() if not found]:
        raise ValueError(
            f"skip has {unknown}, which name nothing in the model; give full names, or patterns such as "
            "'*.down_proj'"
        )
    skipped = {name for found in matches.values() for name in found}
    for name in names:  # a parent comes before what it holds
        parent, _, child = name.rpartition(".")
        if parent in skipped:
            skipped.add(name)
        elif child == "weight" and name in skipped and name not in modules:
            skipped.add(parent)
    return skipped


def why_not_replaced(layer: nn.Module, is_tied: bool) -> str | None:
    if isinstance(layer, Linear):
        return CONVERTED
    if reason := sources.obstacle(layer):
        return reason
    if type(layer) not in sources.plain_classes():
        return f"it is a subclass, {type(layer).__name__}"
    if taken := [name for name in sources.own_attributes(layer) if Linear._reserves(name)]:
        return f"it has its own {taken[0]}"
    return TIED if is_tied else None


def _convert(name: str, old: nn.Module, library: Library, options: dict[str, Any]) -> Linear:
    problem = f"cannot replace {name}, so no layer was replaced"
    try:
        with torch.inference_mode(False):  # or no gradient could pass through the codes
            layer = Linear.from_linear(library, old, **options).train(old.training)
        layer._check_instance()
    except Error as error:
        raise Error(f"{problem}: {error.message}", error.status) from None
    except (TypeError, ValueError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(f"{problem}: {error}") from None
    vars(layer).update(sources.own_attributes(old), _name=name)
    return layer


def other_matrices(model: nn.Module, layers: Collection[nn.Module]) -> dict[str, tuple[nn.Module, Tensor]]:
    """The parameters outside `layers` that are more than vectors, each with the module that holds it."""
    inside = {part for layer in layers for part in layer.modules()}
    return {
        name: (module, parameter)
        for prefix, module in model.named_modules()
        if module not in inside
        for name, parameter in module.named_parameters(prefix, recurse=False)
        if not nn.parameter.is_lazy(parameter) and sum(size > 1 for size in parameter.shape) > 1
    }


def why_matrix_is_left(owner: nn.Module) -> str:
    if isinstance(owner, (nn.Embedding, nn.EmbeddingBag)):
        return EMBEDDING
    return f"it belongs to a {type(owner).__name__}, which is no linear layer"


def _count_weights(layer: Any) -> int:
    """Without reading `weight`, which a parametrization would compute."""
    rows, k = (layer.nf, layer.nx) if hasattr(layer, "nf") else (layer.out_features, layer.in_features)
    return int(rows * k)


def _count(tensors: Collection[Tensor]) -> int:
    return sum(tensor.numel() for tensor in tensors)
