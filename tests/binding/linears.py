"""Layers and inputs for the tests of tilecast.nn, and PyTorch's own simulation of each format."""

from __future__ import annotations

from typing import Any

import pytest
from kinds import import_torch

torch = import_torch()

N, K = 128, 320

# The relative error of rounding normal values: about 0.2% for bf16, 2.7% for each side in e4m3, 0.7% for each
# side in int8, and 8 to 11% for int4, with the size of the group.
MODES = {
    "plain": ({}, 0.003),
    "preshuffled": ({"preshuffle": True}, 0.003),
    "fp8": ({"quantize": "fp8"}, 0.045),
    "fp8_block": ({"quantize": "fp8_block"}, 0.045),
    "int8": ({"quantize": "int8"}, 0.012),
    "int4": ({"quantize": "int4"}, 0.11),
    "int4_preshuffled": ({"quantize": "int4", "preshuffle": True}, 0.11),
    "int4_32": ({"quantize": "int4", "group_size": 32}, 0.09),
    "int4_channel": ({"quantize": "int4", "group_size": -1}, 0.125),
}
each_mode = pytest.mark.parametrize("options", [options for options, _ in MODES.values()], ids=list(MODES))


def normal(device: str, *shape: int) -> Any:
    return torch.randn(shape).bfloat16().to(device)


def linear(device: str, n: int = N, k: int = K) -> Any:
    layer = torch.nn.Linear(k, n, dtype=torch.bfloat16)
    layer.weight.normal_(0, k**-0.5)
    return layer.to(device)


def exactly(layer: Any, x: Any) -> Any:
    return x.double() @ layer.weight.double().T + layer.bias.double()


def error(ours: Any, exact: Any) -> float:
    assert (ours.shape, ours.dtype) == (exact.shape, torch.bfloat16)
    return float((ours - exact).norm() / exact.norm())


def rounded(values: Any, dtype: Any, rows: int, columns: int) -> Any:
    """To 8 bits and back, with a scale for each `rows` x `columns`."""
    largest = 127 if dtype == torch.int8 else torch.finfo(dtype).max

    def block(part: Any) -> Any:
        scales = part.unflatten(0, (-1, min(rows, len(part)))).abs().amax((1, 2)) / largest
        scales = scales.clamp(min=1e-30).repeat_interleave(min(rows, len(part)))[:, None]
        codes = (part / scales).clamp(-largest, largest)
        return (codes.round() if dtype == torch.int8 else codes.to(dtype).float()) * scales

    bands = values.float().split(rows) if rows > 1 else [values.float()]
    return torch.cat([torch.cat([block(part) for part in band.split(columns, 1)], 1) for band in bands])


def simulated_weight(library: Any, weight: Any, quantize: str | None = None, **options: Any) -> Any:
    """The values that an N x K weight has in a format, in float32."""
    k = weight.shape[1]
    if quantize is None:
        return weight.float()
    if quantize != "int4":
        covered = (128, 128) if quantize == "fp8_block" else (1, k)
        return rounded(weight, code_dtype(library, quantize), *covered)
    size, groups = options.get("group_size", 128), []
    for group in weight.float().split(k if size == -1 else size, 1):
        low, high = group.amin(1, keepdim=True).clamp(max=0), group.amax(1, keepdim=True).clamp(min=0)
        scale = ((high - low) / 15).to(weight.dtype).float()
        zero = (-low / scale).round().clamp(0, 15)
        groups.append((((group / scale).round() + zero).clamp(0, 15) - zero) * scale)
    return torch.cat(groups, 1).to(weight.dtype).float()


def simulated_input(library: Any, x: Any, quantize: str | None = None, **_: Any) -> Any:
    if quantize in (None, "int4"):
        return x.float()
    columns = 128 if quantize == "fp8_block" else x.shape[-1]
    return rounded(x.reshape(-1, x.shape[-1]), code_dtype(library, quantize), 1, columns).reshape(x.shape)


def code_dtype(library: Any, quantize: str) -> Any:
    return torch.int8 if quantize == "int8" else getattr(torch, library.fp8)
