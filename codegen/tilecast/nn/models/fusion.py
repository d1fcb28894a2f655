"""Runs layers that share their input as one product, while each stays a module of its own.

So names, states, hooks and adapters are as they were. In a call where any of those could tell the difference,
or where a gradient is needed, the layers run one by one.
"""

from __future__ import annotations

import functools
from typing import Any, Callable

from torch import Tensor, nn
from torch.nn.modules import module as every_module

from tilecast.binding.tensors import needs_gradient
from tilecast.nn.linear import Linear
from tilecast.nn.models.hub_kernels import has_own_forward
from tilecast.nn.models.packing import pack, project_packed
from tilecast.nn.models.projection import Slot, autocast_dtype


class Fusion(nn.Module):
    """A child of the layers' parent, so that it packs them again after the model is moved or loaded."""

    def __init__(
        self,
        layers: dict[str, Linear],
        argument: str,
        bypassed: dict[str, nn.Module],
        activation: str | None = None,
        down: str = "",
    ) -> None:
        """`argument` names the parent's input. With a gate, `down` is the layer that takes the product."""
        super().__init__()
        self.layers: tuple[Any, ...] = tuple(layers.values())
        self.members = tuple({**layers, **bypassed}.items())
        self.argument, self.activation, self.down = argument, activation, down
        self.pack()

    def install(self, parent: Any) -> None:
        if parent._modules.get("fusion") is self:
            return
        for layer in self.layers:
            layer._is_packed = True
            if self.activation is None:
                layer._slot = Slot()
        parent.fusion = self
        parent.__class__ = _subclass(parent.__class__, self.activation is not None)

    def pack(self) -> None:
        pack([layer._operands() for layer in self.layers])

    def product(self, parent: nn.Module, x: Any) -> Tensor | None:
        """None if the layers must run one by one."""
        if not isinstance(x, Tensor) or autocast_dtype(x) is not None:
            return None
        if every_module._global_forward_hooks or every_module._global_forward_pre_hooks:
            return None
        children = parent._modules
        for name, member in self.members:
            if children.get(name) is not member or is_observed(member):
                return None
        operands = [layer._operands() for layer in self.layers]
        if any(map(needs_gradient, [(x,), *operands])):
            return None
        for layer, its in zip(self.layers, operands):
            # A state may have brought these since.
            if layer._buffers["permutation"] is not None or _given(its) != _given(operands[0]):
                return None
        first = self.layers[0]
        return project_packed(first.library, x, operands, (*first._settings()[:-1], self.activation))

    def extra_repr(self) -> str:
        names = [name for name, _ in self.members[: len(self.layers)]]
        return ", ".join(names + ([f"activation={self.activation}"] if self.activation else []))

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        super().__setstate__(pickled)  # type: ignore[no-untyped-call]
        self.pack()

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> Fusion:
        self.pack()
        return self

    def _load_from_state_dict(self, *arguments: Any) -> None:
        super()._load_from_state_dict(*arguments)
        self.pack()


def is_observed(module: nn.Module) -> bool:
    """Whether a call of it may do more than its class's `forward`."""
    return bool(module._forward_hooks or module._forward_pre_hooks) or has_own_forward(module)


def _given(operands: tuple[Any, ...]) -> tuple[bool, bool]:
    return operands[2] is None, operands[4] is None


@functools.cache
def _subclass(base: Any, is_gated: bool) -> Any:
    """A `forward` on the instance would refer to it, and keep a deleted model's weights on the GPU."""

    def share(self: Any, *arguments: Any, **keywords: Any) -> Any:
        fusion = self._modules["fusion"]
        x = arguments[0] if arguments else keywords.get(fusion.argument)
        y = fusion.product(self, x)
        if y is None:
            return base.forward(self, *arguments, **keywords)
        for layer, part in zip(fusion.layers, y.split([layer.out_features for layer in fusion.layers], -1)):
            layer._slot.ready = x, part
        try:
            return base.forward(self, *arguments, **keywords)
        finally:
            for layer in fusion.layers:
                layer._slot.ready = None

    def gate(self: Any, *arguments: Any, **keywords: Any) -> Any:
        fusion = self._modules["fusion"]
        y = fusion.product(self, arguments[0]) if len(arguments) == 1 and not keywords else None
        return base.forward(self, *arguments, **keywords) if y is None else self._modules[fusion.down](y)

    def reduce(self: Any, protocol: int) -> tuple[Any, ...]:
        return _blank, (base, is_gated), self.__getstate__()

    forward = functools.wraps(base.forward)(gate if is_gated else share)
    members = {"forward": forward, "__reduce_ex__": reduce, "__module__": base.__module__}
    return type(base.__name__, (base,), members)


def _blank(base: Any, is_gated: bool) -> Any:
    return object.__new__(_subclass(base, is_gated))
