"""Quantizes weights to the nearest value, and decodes them, in PyTorch's operations and so on any device."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import pad

from tilecast.binding import dtypes
from tilecast.binding.c_api import BLOCK, INT4_OFFSET

LARGEST_NIBBLE = 15
PADDED_ROW_BYTES = 512  # of a preshuffled weight
FLOAT4 = ("mxfp4", "nvfp4")
E2M1 = (0, 0.5, 1, 1.5, 2, 3, 4, 6)  # the magnitudes of a 4-bit float, whose high bit is its sign
E8M0_BIAS, E8M0_NAN = 127, 255


class Encoded(NamedTuple):
    weight: Tensor
    scales: Tensor | None = None
    zero_points: Tensor | None = None
    permutation: Tensor | None = None
    global_scale: Tensor | None = None  # NVFP4's, for each row


def concatenate(parts: Sequence[Encoded]) -> Encoded:
    """The rows of weights of one format, which have no permutation."""
    fields: Any = zip(*parts)
    return Encoded._make(None if each[0] is None else torch.cat(each) for each in fields)


def to_rows(weight: Tensor, dtype: torch.dtype) -> Encoded:
    """8 bits, with a scale for each row."""
    codes, scales = _scale_down(weight.float(), (1,), dtype)
    return Encoded(codes.contiguous(), scales)


def to_blocks(weight: Tensor, dtype: torch.dtype) -> Encoded:
    """8 bits, with a scale for each 128 x 128."""
    n, k = weight.shape
    padded = pad(weight.float(), (0, -k % BLOCK, 0, -n % BLOCK))
    codes, scales = _scale_down(padded.reshape(len(padded) // BLOCK, BLOCK, -1, BLOCK), (1, 3), dtype)
    return Encoded(codes.reshape(padded.shape)[:n, :k].contiguous(), scales[:, 0, :, 0].contiguous())


def to_groups(weight: Tensor, group_size: int) -> Encoded:
    """4 bits, with a scale and a zero point for each group. Each group's range includes 0."""
    n, k = weight.shape
    groups = pad(weight.float(), (0, -k % group_size)).reshape(n, -1, group_size)
    low, high = groups.amin(2, keepdim=True).clamp(max=0), groups.amax(2, keepdim=True).clamp(min=0)
    # Codes are chosen for the scale as it is stored, which is rounded.
    least = torch.finfo(weight.dtype).tiny * torch.finfo(weight.dtype).eps
    scales = (
        ((high - low) / LARGEST_NIBBLE)
        .clamp(min=max(least, torch.finfo(torch.float32).tiny))
        .to(weight.dtype)
    )
    zeros = (-low / scales).round().clamp(0, LARGEST_NIBBLE)
    nibbles = ((groups / scales).round() + zeros).clamp(0, LARGEST_NIBBLE).to(torch.uint8)
    pairs = pad(nibbles.flatten(1)[:, :k], (0, k % 2))
    packed = (pairs[:, ::2] << 4 | pairs[:, 1::2]).contiguous()
    return Encoded(packed, scales[..., 0].contiguous(), zeros[..., 0].to(torch.uint8).contiguous())


def to_float4(weight: Tensor, name: str) -> Encoded:
    """MXFP4 or NVFP4."""
    (n, k), size = weight.shape, dtypes.FORMATS[name].group
    groups = pad(weight.float(), (0, -k % size)).reshape(n, -1, size)
    needed, tiny = groups.abs().amax(2) / E2M1[-1], torch.finfo(torch.float32).tiny
    overall = None
    if name == "mxfp4":
        exponents = needed.clamp(min=tiny).log2().ceil() + E8M0_BIAS
        scales = exponents.nan_to_num(E8M0_NAN, E8M0_NAN).to(torch.uint8)
    else:
        overall = (needed.amax(1, keepdim=True) / _largest(torch.float8_e4m3fn)).clamp(min=tiny)
        scales = (needed / overall).to(torch.float8_e4m3fn)
    scaled = (groups / _float4_factors(scales, overall).clamp(min=tiny)[..., None]).flatten(1)[:, :k]
    steps = torch.tensor(E2M1, device=weight.device)
    magnitudes = torch.bucketize(scaled.abs().contiguous(), (steps[1:] + steps[:-1]) / 2, out_int32=True)
    pairs = pad((magnitudes + len(E2M1) * (scaled < 0)).to(torch.uint8), (0, k % 2))
    return Encoded(pairs[:, ::2] | pairs[:, 1::2] << 4, scales, global_scale=overall)


def from_float4(encoded: Encoded, name: str, k: int) -> Tensor:
    """The values, in float32."""
    packed, scales = encoded.weight, encoded.scales
    assert scales is not None
    nibbles = torch.stack((packed & LARGEST_NIBBLE, packed >> 4), 2).flatten(1)[:, :k]
    # By arithmetic, since a table would be copied from the host, which a graph cannot capture.
    exponents, halves = (nibbles >> 1 & 3).float(), (nibbles & 1) / 2
    magnitudes = torch.where(exponents == 0, halves, (1 + halves) * (exponents - 1).exp2())
    factors = _float4_factors(scales, encoded.global_scale).repeat_interleave(dtypes.FORMATS[name].group, 1)
    return torch.where(nibbles < len(E2M1), magnitudes, -magnitudes) * factors[:, :k]


def _float4_factors(scales: Tensor, overall: Tensor | None) -> Tensor:
    if overall is not None:
        return scales.float() * overall
    return (scales.float() - E8M0_BIAS).exp2().masked_fill(scales == E8M0_NAN, torch.nan)


def from_bytes(codes: Tensor, scales: Tensor, is_blocks: bool) -> Tensor:
    """The values, in float32, of what `to_rows` or `to_blocks` gave."""
    n, k = codes.shape
    if is_blocks:
        scales = scales.repeat_interleave(BLOCK, 0)[:n].repeat_interleave(BLOCK, 1)[:, :k]
    return codes.float() * scales


def from_groups(encoded: Encoded, group_size: int, k: int) -> Tensor:
    """The values, in float32, with K in the order of the layer's input."""
    packed, scales, zeros, permutation, _ = encoded
    assert scales is not None

    def spread(groups: Tensor) -> Tensor:
        return groups.float().repeat_interleave(group_size, 1)[:, :k]

    nibbles = torch.stack((packed >> 4, packed & LARGEST_NIBBLE), 2).flatten(1)[:, :k].float()
    values = (nibbles - (INT4_OFFSET if zeros is None else spread(zeros))) * spread(scales)
    return values if permutation is None else values.index_select(1, permutation.argsort())


def unshuffle(data: Tensor, target: str, rows: int, row_bytes: int) -> Tensor:
    """The bytes of each row of a preshuffled weight. docs/preshuffle.md has the format."""
    padded = row_bytes + -row_bytes % PADDED_ROW_BYTES
    if target.startswith("sm_"):
        # Panels, chunks, rows, a row's vectors, a vector's words, and bytes.
        by_rows = data.view(-1, padded // 64, 8, 4, 4, 4).permute(0, 2, 1, 4, 3, 5)
    else:
        # Panels, a row's vectors, rows, and bytes.
        by_rows = data.view(-1, padded // 16, 16, 16).permute(0, 2, 1, 3)
    return by_rows.reshape(-1, padded)[:rows, :row_bytes].contiguous()


def _scale_down(values: Tensor, axes: tuple[int, ...], dtype: torch.dtype) -> tuple[Tensor, Tensor]:
    largest = _largest(dtype)
    scales = (values.abs().amax(axes, keepdim=True) / largest).clamp(min=torch.finfo(torch.float32).tiny)
    scaled = (values / scales).clamp(-largest, largest)
    return (scaled if dtype.is_floating_point else scaled.round()).to(dtype), scales


def _largest(dtype: torch.dtype) -> float:
    return torch.finfo(dtype).max if dtype.is_floating_point else torch.iinfo(dtype).max
