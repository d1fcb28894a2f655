"""Reads a checkpoint's quantized layers, in a publisher's format or our own, as our layers' states."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, Callable

import torch
from torch import Tensor

from tilecast import checkpoints
from tilecast.binding.c_api import BLOCK
from tilecast.checkpoints import Int4Weight, UnsupportedCheckpointError
from tilecast.nn import state
from tilecast.nn.models.stored import Files, Stored
from tilecast.nn.state import State

CONVERTERS: dict[str, Callable[..., Any]] = {
    "awq": checkpoints.from_awq,
    "compressed-tensors": checkpoints.from_compressed_tensors,
    "fp8": checkpoints.from_fp8,
    "gptq": checkpoints.from_gptq,
    "modelopt": checkpoints.from_modelopt,
    "mxfp4": checkpoints.from_gpt_oss,
    "quark": checkpoints.from_quark,
}


def method_of(settings: Mapping[str, Any]) -> str:
    """Raises UnsupportedCheckpointError unless it is one of CONVERTERS."""
    method = settings.get("quant_method", "modelopt" if "quant_algo" in settings else None)
    if str(method).lower() not in CONVERTERS:
        raise UnsupportedCheckpointError(
            f"the checkpoint's quant_method is {method!r}; it must be one of {', '.join(CONVERTERS)}"
        )
    return str(method).lower()


def options_of(own: State) -> dict[str, Any]:
    """Those of the layer that takes a state. `state.read` checks the rest."""
    if "descriptor" in own:
        raise ValueError("it is preshuffled; load it by replace_linears and load_state_dict")
    if "weight" not in own or "weight_scale" not in own:
        raise ValueError("it is in no format of tilecast's, and config.json has no quantization_config")
    codes, scales = own["weight"], own["weight_scale"]
    if "group_size" in own:
        return {"quantize": "int4", "group_size": int(own["group_size"])}
    if codes.dtype == torch.uint8:
        return {"quantize": "nvfp4" if "weight_scale_2" in own else "mxfp4"}
    is_blocks = scales.dim() == 2 and scales.shape != (len(codes), 1)
    quantize = "int8" if codes.dtype == torch.int8 else "fp8_block" if is_blocks else "fp8"
    return {"quantize": quantize} | ({"weight_only": True} if "weight_only" in own else {})


class Reader:
    def __init__(self, files: Files, settings: Mapping[str, Any] | None, dtype: torch.dtype) -> None:
        """Without `settings`, the checkpoint is our own."""
        self._files, self._settings, self._dtype = files, settings, dtype

    def layer(self, prefix: str) -> State:
        if self._settings is None:
            return state.within(self._files.read(prefix), f"{prefix}.")
        weight = self._convert(prefix)
        if isinstance(weight, Int4Weight):
            own = _int4(weight.b, weight.scales, weight.zero_points, weight.group_size)
            return own | _given(permutation=weight.permutation, bias=weight.bias)
        own = _scaled(
            weight.b[None], weight.scales[None], weight.global_scale, weight, bool(weight.group_size)
        )
        return own | _given(bias=weight.bias)

    def experts(self, stored: Stored, count: int, has_gate: bool) -> list[State]:
        """Of the two stacks, without biases."""
        if self._settings is None:
            prefixes = [f"{stored.prefix}.w{number}" for number in "12"]
            if not all(prefix in self._files.layers for prefix in prefixes):
                raise ValueError(
                    "it is in no format of tilecast's, and config.json has no quantization_config"
                )
            return list(map(self.layer, prefixes))
        if stored.prefix:
            tensors = self._files.read(stored.prefix) if stored.prefix in self._files.layers else {}
            found = checkpoints.from_gpt_oss(tensors, self._settings, stored.prefix)
            is_blocks = False
        else:
            gate = self._each_expert(stored, "gate", count) if has_gate else None
            up, down = (self._each_expert(stored, role, count) for role in ("up", "down"))
            found = checkpoints.stack_experts(gate, up, down, input_scales="dynamic")
            is_blocks = bool(up[0].group_size)
            if any(bias is not None and bias.any() for bias in (found.bias1, found.bias2)):
                raise ValueError("its experts have biases, and the model's have none")
        stacks = []
        for number in "12":
            names = ("w", "scale", "zero_points", "global_scale")
            w, scales, zeros, overall = (getattr(found, name + number) for name in names)
            if w.dtype == torch.uint8 and not found.b_format:
                flat = (x if x is None else x.flatten(0, 1) for x in (w, scales, zeros))
                size = found.group_size if found.group_size != -1 else 2 * w.shape[-1]
                stacks.append(_int4(*flat, size))  # type: ignore[call-arg, arg-type]
            else:
                stacks.append(_scaled(w, scales, overall, found, is_blocks))
        return stacks

    def _each_expert(self, stored: Stored, role: str, count: int) -> list[Any]:
        prefixes = stored.parts.get(role, {})
        if odd := sorted(prefixes.keys() ^ range(count)):
            fault = "is one too many" if odd[0] >= count else "is missing or not quantized"
            raise ValueError(
                f"the model has {count} experts, and the {role} projection of expert {odd[0]} {fault}"
            )
        return [self._convert(prefixes[expert]) for expert in range(count)]

    def _convert(self, prefix: str) -> Any:
        assert self._settings is not None
        method, tensors = method_of(self._settings), self._files.read(prefix)
        if method == "mxfp4":
            raise ValueError("the method mxfp4 is only for stacked experts")
        options: dict[str, Any] = {"dtype": self._dtype}
        codes = tensors.get(f"{prefix}.weight")
        if method not in ("gptq", "awq") and (codes is None or codes.dtype == torch.uint8):
            options["weight_only"] = True  # 4-bit weights multiply 16-bit activations
        return CONVERTERS[method](tensors, self._settings, prefix, **options)


def _int4(codes: Tensor, scales: Tensor, zero_points: Tensor | None, group_size: int) -> State:
    size = torch.tensor(group_size, device="cpu")
    return _given(weight=codes, weight_scale=scales, weight_zero_point=zero_points, group_size=size)


def _scaled(
    codes: Tensor, scales: Tensor, global_scale: Tensor | None, source: Any, is_blocks: bool
) -> State:
    """`codes` and `scales` have an axis for the experts. `source` is the converter's result."""

    def for_each_row(factors: Tensor) -> Tensor:
        return factors.reshape(len(codes), -1, 1).expand(-1, codes.shape[1], 1).flatten(0, 1)

    if source.b_format == "mxfp8":
        raise ValueError("it is MXFP8, which only library.gemm takes")
    if is_blocks and len(codes) > 1 and codes.shape[1] % BLOCK:
        raise ValueError(f"an expert has {codes.shape[1]} rows, so a block of {BLOCK} would span two experts")
    own = {
        "weight": codes.flatten(0, 1),
        "weight_scale": scales.flatten(0, 1) if is_blocks or source.b_format else for_each_row(scales),
    }
    if global_scale is not None:
        own["weight_scale_2"] = for_each_row(global_scale)
    # Only fp8 instructions apply block scales, so those always quantize the activations.
    if source.input_format is None and not source.b_format and not is_blocks:
        own["weight_only"] = torch.tensor(True, device="cpu")
    return own


def _given(**tensors: Tensor | None) -> State:
    return {name: tensor for name, tensor in tensors.items() if tensor is not None}
