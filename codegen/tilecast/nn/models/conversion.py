"""Prepares every change to a model, and only then makes them, so that an error leaves the model whole."""

from __future__ import annotations

import functools
import warnings
from collections.abc import Collection
from typing import Any, Callable

from torch import nn
from transformers import PreTrainedModel

from tilecast.binding.error import Error
from tilecast.binding.library import Library
from tilecast.nn import replace, sources
from tilecast.nn.linear import Linear
from tilecast.nn.models import attention, experts, forwards, fusing, projection, saving
from tilecast.nn.models.report import Acceleration
from tilecast.nn.models.stacks import Stack


class Conversion:
    def __init__(
        self, model: nn.Module, library: Library, quantize: str | None, skip: Collection[str]
    ) -> None:
        self.model, self.library, self.quantize = model, library, quantize
        self.report = Acceleration()
        self._skipped = replace.skipped_names(model, skip)
        self._tied = sources.tied_modules(model)
        self._names: dict[Any, list[str]] = {}
        for name, module in model.named_modules(remove_duplicate=False):
            self._names.setdefault(module, []).append(name)
        self._new: dict[nn.Module, Linear] = {}
        self._changes: list[Callable[[], object]] = []

    def run(self) -> Acceleration:
        self._plan_linears()
        self._plan_experts()
        self._plan_attention()
        self._plan_fusions()
        # Before the model changes, since a warning may be set to raise.
        is_too_late = replace.CONVERTED in self.report.unquantized.values()
        if is_too_late or set(self.report.left.values()) - {replace.SKIPPED}:
            warnings.warn(f"accelerate {self.report}", stacklevel=3)
        self._list_other_matrices()
        for change in self._changes:
            change()
        outermost = next((each for each in self._names if isinstance(each, PreTrainedModel)), None)
        if outermost is not None:
            saving.keep_codes_apart(outermost)
        return self.report

    def _is_skipped(self, module: nn.Module) -> bool:
        return not self._skipped.isdisjoint(self._names[module])

    def _leave(self, module: nn.Module, reason: object) -> None:
        self.report.left |= dict.fromkeys(self._names[module], str(reason))

    def _plan_linears(self) -> None:
        exact = self._needing_all_bits() if self.quantize else {}
        for old, names in self._names.items():
            if isinstance(old, Linear):
                self._note_earlier(old, old.quantize is not None)
                self.report.replaced += [] if isinstance(old, Stack) else names
            elif isinstance(old, sources.plain_classes()):
                try:
                    self._plan_linear(old, names, exact.get(old))
                except (Error, TypeError, ValueError) as error:
                    self._leave(old, error)

    def _plan_linear(self, old: nn.Module, names: list[str], why_exact: str | None) -> None:
        if reason := replace.SKIPPED if self._is_skipped(old) else replace.why_not_replaced(old, False):
            raise ValueError(reason)
        new = projection.convert(names[0], old, self.library, quantize=None if why_exact else self.quantize)
        self._new[old] = new
        self.report.replaced += names
        if why_exact:
            self.report.unquantized |= dict.fromkeys(names, why_exact)
        self._changes += [functools.partial(self.model.set_submodule, name, new) for name in names]

    def _note_earlier(self, module: Any, is_quantized: bool) -> None:
        """What is tilecast's already stays as it is."""
        if self.quantize and not is_quantized:
            self.report.unquantized |= dict.fromkeys(self._names[module], replace.CONVERTED)

    def _needing_all_bits(self) -> dict[nn.Module, str]:
        """An error in these layers changes a choice, or their weights are still to be changed."""
        found = dict.fromkeys(self._tied, replace.TIED)
        for module in self._names:
            if isinstance(module, PreTrainedModel):
                found |= dict.fromkeys(_head_of(module), "it is the output head")
            for name in getattr(module, "adapter_layer_names", ()):  # PEFT's
                if isinstance(adapters := getattr(module, name, None), nn.Module):
                    found |= dict.fromkeys(adapters.modules(), "it is an adapter")
            for ending in forwards.changed_in_place(module.__class__):
                for name, part in module.named_modules():
                    if f".{name}".endswith(f".{ending}"):
                        found |= dict.fromkeys(part.modules(), "the model changes its weight in place")
            if any(map(experts.uses_interface, module.children())):
                for name, child in module.named_children():
                    if name in ("gate", "router", "shared_expert_gate"):
                        found |= dict.fromkeys(child.modules(), "it is a router")
        return found

    def _plan_experts(self) -> None:
        for module, names in self._names.items():
            if not experts.uses_interface(module):
                continue
            route = experts.left(module)
            stacks: list[Stack] = []
            try:
                if route.library is not None:
                    self._note_earlier(module, experts.is_quantized(module))
                else:
                    route, stacks = self._plan_mixture(module, names[0])
                self.report.experts += names
            except (Error, TypeError, ValueError) as error:
                self._leave(module, error)
            self._changes.append(functools.partial(experts.install, module, route, stacks))

    def _plan_mixture(self, module: Any, name: str) -> tuple[experts.Route, list[Stack]]:
        if self._is_skipped(module):
            raise ValueError(replace.SKIPPED)
        route = experts.plan(module, self.library)
        if self.quantize is None:
            experts.prepare_plain(module, self.library)
            return route, []
        return route, [
            Stack.of(self.library, weight, f"{name}.w{number}", quantize=self.quantize)
            for number, weight in enumerate(experts.weights(module), 1)
        ]

    def _plan_attention(self) -> None:
        """A config names one implementation, and one kind of mask, for all the modules that share it."""
        owners: dict[nn.Module, Any] = {}
        for model in self._names:  # an outer one comes first
            if isinstance(model, PreTrainedModel):
                owners |= dict.fromkeys(model.modules(), model)
        groups: dict[int, dict[nn.Module, attention.Route | str]] = {}
        for module in filter(attention.uses_interface, self._names):
            plan = attention.plan(module, owners.get(module), self.library)
            groups.setdefault(id(getattr(module, "config", None)), {})[module] = plan
        for plans in groups.values():
            reason = next((plan for plan in plans.values() if isinstance(plan, str)), None)
            for module, plan in plans.items():
                if self._is_skipped(module):
                    self._leave(module, replace.SKIPPED)
                elif reason or isinstance(plan, str):
                    self._leave(module, reason)
                else:
                    self.report.attention += self._names[module]
                    self._changes.append(functools.partial(attention.install, module, plan))
        for module in self._names:
            is_leaf = not any("Attention" in type(part).__name__ for part in list(module.modules())[1:])
            if (
                type(module).__name__.endswith("Attention")
                and is_leaf
                and not attention.uses_interface(module)
            ):
                reason = "it does not use transformers' attention interface"
                self._leave(module, replace.SKIPPED if self._is_skipped(module) else reason)

    def _plan_fusions(self) -> None:
        for parent, names in self._names.items():
            children = {name: self._new.get(child, child) for name, child in parent._modules.items()}
            plan = fusing.plan(parent, children, self._tied)
            if isinstance(plan, str):
                self.report.unfused |= dict.fromkeys(names, plan)
            elif plan is not None:
                self.report.fused += names
                self._changes.append(functools.partial(plan.install, parent))

    def _list_other_matrices(self) -> None:
        kinds = (*sources.plain_classes(), Linear)
        known = [each for each in self._names if isinstance(each, kinds) or experts.uses_interface(each)]
        for name, (owner, _) in replace.other_matrices(self.model, known).items():
            self.report.left[name] = replace.why_matrix_is_left(owner)


def _head_of(model: Any) -> set[nn.Module]:
    """A classifier has no output embeddings. Its head is all that it adds to the base model."""
    if (head := model.get_output_embeddings()) is not None:
        return set(head.modules())
    return set(model.modules()) - set(model.base_model.modules())
