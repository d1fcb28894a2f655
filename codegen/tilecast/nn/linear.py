"""A stand-in for torch.nn.Linear."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from tilecast.binding.library import Library
from tilecast.binding.preshuffled import Preshuffled
from tilecast.checkpoints import Int4Weight
from tilecast.nn.encoded_layer import EncodedLayer
from tilecast.nn.formats import Encoded


class Linear(EncodedLayer):
    """`activation(x @ weight.T + bias) + residual`, for inference. docs/python.md describes the options.

    With `activation="swiglu"`, the weight has twice `out_features` rows: the gate's, then those of "up".
    """

    @classmethod
    def from_linear(cls, library: Library, linear: nn.Linear, **options: Any) -> Linear:
        """Shares `linear`'s bias, and its weight unless that is quantized or preshuffled."""
        return cls._from_weight(library, linear.weight, linear.bias, options)

    @classmethod
    def from_gate_and_up(cls, library: Library, gate: nn.Linear, up: nn.Linear, **options: Any) -> Linear:
        """One layer for `silu(gate(x)) * up(x)`."""
        forms = [(tuple(x.weight.shape), x.weight.dtype, x.bias is not None) for x in (gate, up)]
        if forms[0] != forms[1]:
            raise ValueError(f"gate and up must agree in shape, dtype and having a bias; they are {forms}")
        weight = nn.Parameter(torch.cat((gate.weight, up.weight)).detach(), gate.weight.requires_grad)
        bias = None
        if gate.bias is not None:
            bias = nn.Parameter(torch.cat((gate.bias, up.bias)).detach(), gate.bias.requires_grad)
        return cls._from_weight(library, weight, bias, dict(activation="swiglu", **options))

    @classmethod
    def from_int4(cls, library: Library, weight: Int4Weight, **options: Any) -> Linear:
        """For what the converters of `tilecast.checkpoints` return."""
        encoded = Encoded(*map(_as_tensor, (weight.b, weight.scales, weight.zero_points, weight.permutation)))
        bias = None if weight.bias is None else nn.Parameter(_as_tensor(weight.bias), requires_grad=False)
        options = dict(quantize="int4", group_size=weight.group_size, **options)
        layer = cls._without_values(
            library, (len(weight.b), weight.k), _as_tensor(weight.scales).dtype, options
        )
        layer._store(layer._shuffled(encoded))
        layer.bias = bias
        return layer

    def forward(self, x: Tensor, residual: Tensor | None = None) -> Tensor:
        shape = x.shape
        if not shape or shape[-1] != self.in_features:
            raise ValueError(f"x is {tuple(shape)}; it must be (..., {self.in_features})")
        if residual is not None and residual.shape != (*shape[:-1], self.out_features):
            wanted = (*shape[:-1], self.out_features)
            raise ValueError(f"residual is {tuple(residual.shape)}; it must be the result's {wanted}")
        if len(shape) != 2:
            x = x.reshape(-1, self.in_features)
            residual = None if residual is None else residual.reshape(-1, self.out_features)

        # Through the dictionaries, since each attribute that Module looks up costs most of a microsecond.
        buffers, parameters = self._buffers, self._parameters
        weight: Any = parameters["weight"] if "weight" in parameters else buffers["weight"]
        dtype, scale_a = x.dtype, None
        if buffers["permutation"] is not None:
            x = x.index_select(1, buffers["permutation"])
        if self.code_dtype is not None:
            x, scale_a = self.library.quantize(x, self.code_dtype, blocks=self.quantize == "fp8_block")
        y: Tensor = self.library.gemm(
            x,
            weight if self.descriptor is None else Preshuffled(weight, self.descriptor),
            out_dtype=dtype,
            scale_a=scale_a,
            scale_b=buffers["weight_scale"],
            zero_points=buffers["weight_zero_point"],
            group_size=self.group_size,
            bias=parameters["bias"],
            activation=self.activation,
            residual=residual,
            batch_invariant=self.batch_invariant,
        )
        return y if len(shape) == 2 else y.view(*shape[:-1], self.out_features)

    def extra_repr(self) -> str:
        names = (
            "in_features",
            "out_features",
            "quantize",
            "group_size",
            "preshuffle",
            "activation",
            "batch_invariant",
        )
        shown = {name: getattr(self, name) for name in names if getattr(self, name)}
        return ", ".join(
            f"{name}={value}" for name, value in {**shown, "bias": self.bias is not None}.items()
        )

    @classmethod
    def _without_values(
        cls, library: Library, shape: tuple[int, ...], dtype: torch.dtype, options: dict[str, Any]
    ) -> Linear:
        rows, k = shape
        is_gated = options.get("activation") == "swiglu"
        if is_gated and rows % 2:
            raise ValueError(
                f"the weight has {rows} rows; for swiglu it must be the gate's and then as many more"
            )
        return cls(library, k, rows // 2 if is_gated else rows, False, "meta", dtype, **options)

    @classmethod
    def _from_weight(
        cls, library: Library, weight: Tensor, bias: nn.Parameter | None, options: dict[str, Any]
    ) -> Linear:
        layer = cls._without_values(library, weight.shape, weight.dtype, options)
        layer._take(weight, bias)
        return layer


def _as_tensor(array: Any) -> Any:
    if array is None or isinstance(array, Tensor):
        return array
    # PyTorch does not know the types of ml_dtypes.
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))
