"""What other code gets as the `weight` of a quantized or preshuffled layer."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Callable, NoReturn

import torch
from torch import Tensor
from torch.utils._pytree import tree_leaves, tree_map_only


class DecodedWeight(Tensor):
    """A tensor without memory. Each operation decodes its values anew, and one that would write raises.

    Owners such as T5's ask for the weight's dtype at every step, which so costs no decoding.
    """

    _decode: Callable[[], Tensor]
    _layer: str
    origin: Any = None  # what a layer needs to take this weight back unchanged; a view has none

    def __new__(cls, decode: Callable[[], Tensor], layer: str, shape: Sequence[int], **form: Any) -> Any:
        """`layer` is for messages, and `form` has the dtype, the device and any strides."""
        # A view must be an inference tensor only if its base is one.
        with torch.inference_mode(False):
            weight: Any = Tensor._make_wrapper_subclass(cls, shape, **form)
        weight._decode, weight._layer = decode, layer
        return weight

    @classmethod
    def around(cls, values: Tensor, layer: str) -> Any:
        """For values that are decoded already."""
        form = {"strides": values.stride(), "dtype": values.dtype, "device": values.device}
        return cls(lambda: values, layer, values.shape, **form)

    @classmethod
    def __torch_function__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        """Tensor's own would give every result this class.

        That there is one also keeps nn.TransformerEncoderLayer off the fused path that bypasses its layers.
        """
        with torch._C.DisableTorchFunctionSubclass():
            return func(*args, **(kwargs or {}))

    @classmethod
    def __torch_dispatch__(cls, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:  # type: ignore[override]
        kwargs = kwargs or {}
        for position, argument in enumerate(func._schema.arguments):
            if argument.alias_info is not None and argument.alias_info.is_write:
                for leaf in tree_leaves(
                    args[position] if position < len(args) else kwargs.get(argument.name)
                ):
                    if isinstance(leaf, cls):
                        leaf._refuse_writing()

        decoded: list[tuple[Tensor, str]] = []

        def decode(weight: DecodedWeight) -> Tensor:
            decoded.append((weight._decode(), weight._layer))
            return decoded[-1][0]

        def protect(result: Tensor) -> Any:
            """What was written to a view of the decoded values would be lost."""
            for values, layer in decoded:
                if result.layout == torch.strided and result.untyped_storage() is values.untyped_storage():
                    return cls.around(result, layer)
            return result

        args, kwargs = tree_map_only(cls, decode, (args, kwargs))
        return tree_map_only(Tensor, protect, func(*args, **kwargs))

    # The rest of Tensor's methods that bypass the dispatcher.

    @property
    def data(self) -> Tensor:
        return self

    @data.setter
    def data(self, _: Tensor) -> None:
        self._refuse_writing()

    def data_ptr(self) -> NoReturn:
        raise RuntimeError(f"the weight of {self._layer} is encoded, and has no address; use its clone()")

    def __dlpack__(self, *_: Any, **__: Any) -> NoReturn:
        self.data_ptr()

    def numpy(self, *, force: bool = False) -> Any:
        array = self._decode().numpy(force=force)
        array.flags.writeable = False
        return array

    def tolist(self) -> Any:
        return self._decode().tolist()

    def __deepcopy__(self, memo: object) -> Tensor:
        return self.clone()

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.clone().__reduce_ex__(protocol)  # type: ignore[no-untyped-call]

    def __format__(self, specification: str) -> str:
        return format(self._decode(), specification)

    def __repr__(self, *, tensor_contents: Any = None) -> str:  # type: ignore[override]
        return f"DecodedWeight({self._decode()!r})"

    def _refuse_writing(self) -> NoReturn:
        raise RuntimeError(
            f"the weight of {self._layer} is encoded, and cannot be changed in place; assign a tensor to the "
            "layer's `weight`, or use load_state_dict"
        )
