"""A stand-in for torch.nn.Linear."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from tilecast.binding.c_api import BLOCK, GATED_ACTIVATIONS
from tilecast.binding.library import Library
from tilecast.binding.options import Options
from tilecast.binding.problem import NAMES, Views
from tilecast.binding.projecting import Operands, Settings, project
from tilecast.binding.scales import ceil_div
from tilecast.binding.tensors import dtype_name, needs_gradient
from tilecast.binding.view import View
from tilecast.checkpoints import Int4Weight
from tilecast.nn import sources
from tilecast.nn.encoded_gradient import EncodedProduct
from tilecast.nn.encoded_layer import EncodedLayer
from tilecast.nn.formats import FLOAT4, Encoded


class Linear(EncodedLayer):
    """`activation(x @ weight.T + bias) + residual`. docs/python.md describes the options.

    With a gated `activation`, the weight has twice `out_features` rows, as `library.gemm` takes them.
    """

    @classmethod
    def from_linear(cls, library: Library, linear: nn.Module, **options: Any) -> Linear:
        """For an nn.Linear or a Conv1D. Shares its bias, and its weight unless that is encoded."""
        sources.check("linear", linear)
        source: Any = linear
        return cls._from_weight(library, source.weight, source.bias, sources.is_transposed(linear), options)

    @classmethod
    def from_gate_and_up(
        cls, library: Library, gate: nn.Linear, up: nn.Linear, *, activation: str = "swiglu", **options: Any
    ) -> Linear:
        """One layer for `silu(gate(x)) * up(x)`, or with GeGLU for `gelu(gate(x)) * up(x)`."""
        if activation not in ("swiglu", "geglu", "geglu_tanh"):
            raise ValueError(f"activation is {activation!r}; it must be 'swiglu', 'geglu' or 'geglu_tanh'")
        sources.check("gate", gate)
        sources.check("up", up)
        weights = [x.weight.T if sources.is_transposed(x) else x.weight for x in (gate, up)]
        forms = [(tuple(w.shape), w.dtype, x.bias is not None) for w, x in zip(weights, (gate, up))]
        if forms[0] != forms[1]:
            raise ValueError(f"gate and up must agree in shape, dtype and having a bias; they are {forms}")
        weight = nn.Parameter(torch.cat(weights).detach(), gate.weight.requires_grad)
        bias = None
        if gate.bias is not None:
            bias = nn.Parameter(torch.cat((gate.bias, up.bias)).detach(), gate.bias.requires_grad)
        return cls._from_weight(library, weight, bias, False, dict(activation=activation, **options))

    @classmethod
    def from_int4(cls, library: Library, weight: Int4Weight, **options: Any) -> Linear:
        """For an `Int4Weight` from the converters of `tilecast.checkpoints`."""
        if not isinstance(weight, Int4Weight):
            raise TypeError(f"weight is a {type(weight).__name__}; it must be an Int4Weight")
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
        operands, buffers = self._operands(), self._buffers
        if buffers["codes"] is not None:
            if needs_gradient((x, operands[-1], residual)):
                return self._with_gradient(x, self._encoded(), operands[-1], residual)
            if buffers["permutation"] is not None:
                x = x.index_select(-1, buffers["permutation"])
        return project(self.library, x, operands, self._settings(), residual)

    def _operands(self) -> Operands:
        # Through the dictionaries, since each attribute that Module looks up costs most of a microsecond.
        # Pruning and parametrizations take a tensor out of the parameters.
        buffers, parameters = self._buffers, self._parameters
        bias = parameters["bias"] if "bias" in parameters else self.bias  # noqa: SIM401
        if (codes := buffers["codes"]) is not None:
            return (
                codes,
                buffers["weight_scale"],
                buffers["weight_zero_point"],
                buffers["weight_scale_2"],
                bias,
            )
        weight: Any = parameters["weight"] if "weight" in parameters else self.weight  # noqa: SIM401
        return weight.T if self._is_transposed else weight, None, None, None, bias

    def _settings(self) -> Settings:
        return (
            None if self.weight_only else self.code_dtype,
            self.group_size,
            self.quantize if self.quantize in FLOAT4 else None,
            self.descriptor,
            self.batch_invariant,
            self.activation,
        )

    def _with_gradient(
        self, x: Tensor, encoded: Encoded, bias: Tensor | None, residual: Tensor | None
    ) -> Tensor:
        y: Tensor = EncodedProduct.apply(self, x, bias, residual, *encoded)  # type: ignore[no-untyped-call]
        return y

    def _multiply_encoded(
        self, x: Tensor, encoded: Encoded, bias: Tensor | None, residual: Tensor | None
    ) -> Tensor:
        codes, scales, zero_points, permutation, global_scale = encoded
        x = x if permutation is None else x.index_select(-1, permutation)
        return project(
            self.library, x, (codes, scales, zero_points, global_scale, bias), self._settings(), residual
        )

    def extra_repr(self) -> str:
        names = (
            "in_features",
            "out_features",
            "quantize",
            "group_size",
            "preshuffle",
            "activation",
            "batch_invariant",
            "weight_only",
        )
        shown = {name: getattr(self, name) for name in names if getattr(self, name)}
        return ", ".join(
            f"{name}={value}" for name, value in {**shown, "bias": self.bias is not None}.items()
        )

    def _check_instance(self) -> None:
        """Raises what `forward` would if the library has no instance for it. It runs no kernel."""
        dtype, k = self._weight_dtype(), self.in_features
        input_dtype, _, b_format, *_ = self._settings()
        forms: dict[str, Any] = {"a": (input_dtype or dtype, (1, k)), "b": (dtype, self._weight_shape)}
        if input_dtype is not None:
            forms["scale_a"] = (torch.float32, (1, ceil_div(k, BLOCK) if self.quantize == "fp8_block" else 1))
        tensors = {"b": self.codes, "bias": self.bias, "scale_b": self.weight_scale}
        forms |= {name: (x.dtype, tuple(x.shape)) for name, x in tensors.items() if x is not None}
        views: Any = dict.fromkeys(NAMES)
        views |= {name: View.packed(name, dtype_name(name, of), shape) for name, (of, shape) in forms.items()}
        options = Options(
            out_dtype=dtype_name("dtype", dtype),
            activation=self.activation,
            group_size=self.group_size,
            batch_invariant=self.batch_invariant,
            descriptor=self.descriptor,
            b_format=b_format,
        )
        self.library.runner.check_served(Views(**views), options)

    @classmethod
    def _without_values(
        cls, library: Library, shape: tuple[int, ...], dtype: torch.dtype, options: dict[str, Any]
    ) -> Linear:
        rows, k = shape
        is_gated = options.get("activation") in GATED_ACTIVATIONS
        if is_gated and rows % 2:
            raise ValueError(
                f"the weight has {rows} rows; with a gate it must have the gate's and as many more"
            )
        return cls(library, k, rows // 2 if is_gated else rows, False, "meta", dtype, **options)

    @classmethod
    def _from_weight(
        cls,
        library: Library,
        weight: Tensor,
        bias: nn.Parameter | None,
        is_transposed: bool,
        options: dict[str, Any],
    ) -> Linear:
        shape = weight.shape[::-1] if is_transposed else weight.shape
        layer = cls._without_values(library, shape, weight.dtype, options)
        layer._is_transposed = is_transposed
        layer._take(weight, bias)
        return layer


def _as_tensor(array: Any) -> Any:
    if array is None or isinstance(array, Tensor):
        return array
    # PyTorch does not know the types of ml_dtypes.
    return torch.from_numpy(array.view(f"i{array.itemsize}")).view(getattr(torch, array.dtype.name))
