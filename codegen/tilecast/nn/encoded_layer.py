"""A linear layer's weight in the form that the kernels read, and what other code sees of it."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import Any, Callable, NamedTuple

import torch
from torch import Tensor, nn

from tilecast.binding import dtypes
from tilecast.binding.c_api import BLOCK, GATED_ACTIVATIONS, GROUP_STEP
from tilecast.binding.error import Error
from tilecast.binding.library import Library
from tilecast.binding.options import read_activation, read_integer
from tilecast.binding.tensors import dtype_name
from tilecast.nn import formats, state
from tilecast.nn.decoded_weight import DecodedWeight
from tilecast.nn.formats import FLOAT4, Encoded

EIGHT_BITS = ("fp8", "fp8_block", "int8")
FORMATS = (None, *EIGHT_BITS, "int4", *FLOAT4)
ROWS_AT_ONCE = 128 * BLOCK  # which bounds the memory that quantizing takes
USUAL_GROUP_SIZE = 128
BUFFERS = ("codes", *state.KEYS[1:])  # in the order of Encoded


class _Origin(NamedTuple):
    """A weight that is assigned back, or to a layer of the same format, is shared and not rounded again."""

    format: tuple[object, ...]
    encoded: Encoded


class EncodedLayer(nn.Module):
    """The options and the state of a Linear.

    A plain layer's `weight` is a parameter. A quantized or preshuffled one has `codes` instead, which its
    `weight` decodes, so that no other code takes them for values.
    """

    library: Library
    quantize: str | None
    group_size: int | None
    preshuffle: bool
    activation: str | None
    batch_invariant: bool
    weight_only = False  # whether the activations of an 8-bit layer stay in 16 bits
    descriptor: str | None  # if it is preshuffled
    code_dtype: torch.dtype | None  # that of the weight, if it has 8 bits

    weight: Tensor
    bias: nn.Parameter | None
    codes: Tensor | None
    weight_scale: Tensor | None
    weight_zero_point: Tensor | None
    permutation: Tensor | None
    weight_scale_2: Tensor | None

    _weight_shape: tuple[int, int]  # N x K
    _dtype: torch.dtype  # of the weight's values, if neither its codes nor its scales have it
    _is_transposed = False  # whether `weight` is K x N, as a Conv1D's is
    _name = ""  # within its model, if that is known

    def __init__(
        self,
        library: Library,
        in_features: int,
        out_features: int,
        bias: bool = True,
        device: torch.device | str | None = None,
        dtype: torch.dtype | None = None,
        *,
        quantize: str | None = None,
        group_size: int | None = None,
        preshuffle: bool = False,
        activation: str | None = None,
        batch_invariant: bool = False,
        weight_only: bool = False,
    ) -> None:
        nn.Module.__init__(self)  # a subclass may also be an nn.Linear, whose own would make a weight
        check_library(library)
        check_format(quantize)
        if weight_only and quantize not in EIGHT_BITS:
            raise ValueError(f"weight_only is for the 8-bit formats, and quantize is {quantize!r}")
        if preshuffle and quantize in FLOAT4:
            raise ValueError(f"quantize is {quantize!r}, which a layer cannot preshuffle")
        read_activation(activation)
        if (
            activation in GATED_ACTIVATIONS
            and activation != "swiglu_oai"
            and quantize == "fp8_block"
            and out_features % BLOCK
        ):
            raise ValueError(
                f"out_features is {out_features}; {activation} in fp8_block needs a multiple of {BLOCK}"
            )
        self.library = library
        self.in_features = in_features
        self.out_features = out_features
        self.quantize = quantize
        self.group_size = _read_group_size(quantize, group_size, in_features)
        self.preshuffle = preshuffle
        self.activation = activation
        self.batch_invariant = batch_invariant
        self.weight_only = weight_only
        self.descriptor = self.code_dtype = None
        if quantize in EIGHT_BITS:
            self.code_dtype = torch.int8 if quantize == "int8" else getattr(torch, library.fp8)

        rows = out_features * (2 if activation in GATED_ACTIVATIONS else 1)
        self._weight_shape = (rows, in_features)
        start = nn.Linear(in_features, rows, bias, device, dtype)
        self._take(start.weight, start.bias)

    def __getattr__(self, name: str) -> Any:
        if name != "weight" or self._buffers["codes"] is None:
            return super().__getattr__(name)
        encoded, dtype = self._encoded(), self._weight_dtype()
        if torch.compiler.is_compiling():
            from tilecast.nn.traced_weight import read_only  # it imports the compiler, which is slow

            # The compiler drops the decoding if only the dtype is used.
            return read_only(self._decode(encoded, dtype), self._title())
        # It keeps these tensors when the layer is assigned others, as a parameter would keep its values.
        decode = functools.partial(self._decode, encoded, dtype)
        weight = DecodedWeight(
            decode, self._title(), self._shape(), dtype=dtype, device=encoded.weight.device
        )
        weight.origin = _Origin(self._format(), encoded)
        return weight

    def __setattr__(self, name: str, value: Any) -> None:
        if name != "weight" or self._buffers["codes"] is None:
            super().__setattr__(name, value)
            return
        if isinstance(value, DecodedWeight) and value.origin and value.origin.format == self._format():
            self._store(value.origin.encoded)
            return
        problem = f"cannot assign to the weight of {self._title()}"
        if not isinstance(value, Tensor) or dtype_name(name, value.dtype) not in dtypes.WIDE_FLOATS:
            raise TypeError(
                f"{problem}: it takes a tensor of floating-point values, and quantizes them itself"
            )
        if isinstance(value, nn.Parameter):
            raise TypeError(
                f"{problem}: it is encoded, and so cannot be tied to a parameter; to encode the values that "
                "the parameter has now, assign its detach()"
            )
        try:
            self._store(self._encode_given(value))
        except ValueError as error:
            raise ValueError(f"{problem}: {error}") from None

    def __setstate__(self, pickled: dict[str, Any]) -> None:
        super().__setstate__(pickled)  # type: ignore[no-untyped-call]
        if "codes" not in self._buffers:  # a model that version 0.1 saved whole
            codes, bias = self._buffers.pop("weight", None), self.bias
            self._store(Encoded(codes, *map(self._buffers.get, BUFFERS[1:])))  # type: ignore[arg-type]
            self._dtype = torch.bfloat16 if bias is None else bias.dtype

    @classmethod
    def _reserves(cls, name: str) -> bool:
        return hasattr(cls, name) or name in EncodedLayer.__annotations__

    def _title(self) -> str:
        return self._name or f"{type(self).__name__}({self.extra_repr()})"

    def _shape(self) -> tuple[int, ...]:
        """That of `weight`."""
        return self._weight_shape[::-1] if self._is_transposed else self._weight_shape

    def _format(self) -> tuple[object, ...]:
        encoding = (self.quantize, self.code_dtype, self.group_size, self.descriptor)
        return (*encoding, self._weight_shape, self._is_transposed, self._weight_dtype())

    def _take(self, weight: Tensor, bias: nn.Parameter | None) -> None:
        self._dtype = weight.dtype
        if self.quantize is None and not self.preshuffle:
            self._store((None,) * len(BUFFERS))
            self.weight = weight
        else:
            self._store(self._encode(weight))
        self.register_parameter("bias", bias)

    def _encoded(self) -> Encoded:
        return Encoded(*(self._buffers[name] for name in BUFFERS))  # type: ignore[arg-type]

    def _store(self, tensors: Sequence[Tensor | None]) -> None:
        for name, tensor in zip(BUFFERS, tensors):
            self.register_buffer(name, tensor, persistent=False)  # state.py saves them

    def _overwrite(self, encoded: Encoded) -> None:
        """In place, since a captured graph has the addresses, unless zero points or an order come or go."""
        ours = self._encoded()
        if [x is None for x in ours] != [x is None for x in encoded]:
            codes, scales, *optional = (
                x if x is None else x.to(ours.weight.device, copy=True) for x in encoded
            )
            self._store((codes, scales if scales is None else scales.to(self._weight_dtype()), *optional))
            return
        for old, new in zip(ours, encoded):
            if old is not None and new is not None:
                old.copy_(new.detach())

    def _encode(self, weight: Tensor) -> Encoded:
        weight = weight.detach().T if self._is_transposed else weight.detach()
        if self.code_dtype is None:
            dtypes.check("the layer's dtype is", dtype_name("dtype", weight.dtype), dtypes.HALVES)
        if self.quantize is None:
            return self._shuffled(Encoded(weight))
        parts = [weight] if weight.is_meta else torch.split(weight, ROWS_AT_ONCE)
        return self._shuffled(formats.concatenate([self._round(part) for part in parts]))

    def _round(self, weight: Tensor) -> Encoded:
        if self.code_dtype is not None:
            encode = formats.to_blocks if self.quantize == "fp8_block" else formats.to_rows
            return encode(weight, self.code_dtype)
        if self.group_size is not None:
            return formats.to_groups(weight, self.group_size)
        return formats.to_float4(weight, str(self.quantize))

    def _encode_given(self, weight: Tensor) -> Encoded:
        """For new values of a layer that already has some."""
        if weight.shape != self._shape():
            raise ValueError(f"it is {tuple(weight.shape)}, and the layer takes {self._shape()}")
        values = weight.clone() if isinstance(weight, DecodedWeight) else weight
        return self._encode(values if self.code_dtype is not None else values.to(self._weight_dtype()))

    def _shuffled(self, encoded: Encoded) -> Encoded:
        if not self.preshuffle:
            return encoded
        data, self.descriptor = self.library.preshuffle(encoded.weight, k=self.in_features)
        return encoded._replace(weight=data)

    def _weight_dtype(self) -> Any:
        if self.code_dtype is not None or self.quantize in FLOAT4:
            return self._dtype
        if self.weight_scale is not None:
            return self.weight_scale.dtype
        return self.weight.dtype if self.descriptor is None else getattr(torch, self.descriptor.split()[2])

    def _decode(self, encoded: Encoded, dtype: torch.dtype) -> Tensor:
        values = self._values(encoded, dtype)
        return (values.T if self._is_transposed else values).contiguous()

    def _values(self, encoded: Encoded, dtype: torch.dtype) -> Tensor:
        """As N x K."""
        codes, scales, zeros, permutation, _ = encoded
        rows, k = self._weight_shape
        if self.descriptor is not None:
            is_int4 = self.quantize == "int4"
            stored = torch.uint8 if is_int4 else self.code_dtype or dtype
            row_bytes = (k + 1) // 2 if is_int4 else k * stored.itemsize
            codes = formats.unshuffle(codes, self.descriptor.split()[1], rows, row_bytes).view(stored)
        if scales is None:
            values = codes
        elif self.quantize in FLOAT4:
            values = formats.from_float4(encoded, self.quantize, k)
        elif self.code_dtype is None:
            values = formats.from_groups(Encoded(codes, scales, zeros, permutation), self.group_size or k, k)
        else:
            values = formats.from_bytes(codes, scales, self.quantize == "fp8_block")
        return values.to(dtype)

    def _apply(self, fn: Callable[[Tensor], Tensor], recurse: bool = True) -> EncodedLayer:
        """`to(dtype)` and `type` would cast codes as if they were values, so those are only moved."""
        if self.codes is None:
            return super()._apply(fn, recurse)  # type: ignore[no-untyped-call, no-any-return]
        encoded = self._encoded()
        # An int4 weight's scales have the layer's dtype, and change with it.
        fixed = encoded._replace(scales=None) if self.quantize == "int4" else encoded

        def apply(tensor: Tensor) -> Tensor:
            if any(tensor is each for each in fixed):
                sample = fn(tensor.new_empty(0))
                if sample.dtype != tensor.dtype:
                    return tensor.to(sample.device)
            return fn(tensor)

        super()._apply(apply, recurse)  # type: ignore[no-untyped-call]
        self._dtype = fn(encoded.weight.new_empty(0, dtype=self._dtype)).dtype
        return self

    def _save_to_state_dict(self, destination: dict[str, Any], prefix: str, keep_vars: bool) -> None:
        if self.codes is not None:
            destination.update({prefix + key: tensor for key, tensor in state.write(self).items()})
        super()._save_to_state_dict(destination, prefix, keep_vars)

    def _load_from_state_dict(self, given: dict[str, Any], prefix: str, *others: Any) -> None:
        """`given` is a copy, which Module lets this change. A weight that is refused changes nothing."""
        metadata, _, missing_keys, _, errors = others
        own = state.within(given, prefix)
        keys = [key for key in ("weight", *state.ENCODING_KEYS) if key in own]
        try:
            if self.codes is None:
                state.check_plain(own)
            elif keys:
                self._load(state.read(self, own), metadata.get("assign_to_params_buffers", False))
                for key in keys:
                    del given[prefix + key]
            else:
                missing_keys.append(prefix + "weight")
        except (ValueError, Error) as error:
            errors.append(f"{prefix}weight: {error}")
            return
        super()._load_from_state_dict(given, prefix, *others)

    def _load(self, stored: Tensor | Encoded, assigns: bool) -> None:
        encoded = stored if isinstance(stored, Encoded) else self._encode_given(stored)
        (self._store if assigns else self._overwrite)(encoded)
        if assigns and not isinstance(stored, Encoded):
            self._dtype = stored.dtype


def check_library(library: object) -> None:
    if not isinstance(library, Library):
        raise TypeError(f"library is a {type(library).__name__}; it must be what tilecast.load returns")


def check_format(quantize: str | None) -> None:
    if quantize not in FORMATS:
        raise ValueError(f"quantize is {quantize!r}; it must be one of {', '.join(map(repr, FORMATS))}")


def _read_group_size(quantize: str | None, group_size: int | None, k: int) -> int | None:
    """As library.gemm takes it."""
    if quantize != "int4":
        if group_size is not None:
            raise ValueError(f"group_size is for quantize='int4', and quantize is {quantize!r}")
        return BLOCK if quantize == "fp8_block" else None
    size = USUAL_GROUP_SIZE if group_size is None else read_integer("group_size", group_size, -1)
    if size == -1 or size >= k:
        return k
    if size == 0 or size % GROUP_STEP:
        raise ValueError(f"group_size is {size}; it must be a multiple of {GROUP_STEP}, or -1 for all of K")
    return size
