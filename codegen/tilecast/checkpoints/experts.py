"""Stacks the converted layers of single experts into the arguments of `library.moe`."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import chain
from typing import Any, Union

from tilecast.binding.c_api import BLOCK, INT4_OFFSET
from tilecast.binding.memory import Array, memory_of
from tilecast.checkpoints.layer import UnsupportedCheckpointError
from tilecast.checkpoints.weights import Experts, Int4Weight, ScaledWeight

Weight = Union[Int4Weight, ScaledWeight]
Grid = Sequence[Sequence[Any]]  # for each expert, the parts whose rows follow each other
INPUT_SCALES = ("equal", "max", "dynamic")


def stack_experts(
    gate: Sequence[Weight] | None,
    up: Sequence[Weight],
    down: Sequence[Weight],
    *,
    input_scales: str = "equal",
) -> Experts:
    """Each sequence has one layer for each expert. `gate` is None if the activation has no gate.

    `library.moe` takes one static activation scale for all experts. `input_scales` says how to get it: they
    must be "equal", or their "max" is taken, or they are dropped for "dynamic" ones.
    """
    if input_scales not in INPUT_SCALES:
        raise ValueError(f"input_scales is {input_scales!r}; it must be one of {INPUT_SCALES}")
    lists = {"up": up, "down": down} if gate is None else {"up": up, "gate": gate, "down": down}
    if not up or any(len(layers) != len(up) for layers in lists.values()):
        counts = ", ".join(f"{name} has {len(layers)}" for name, layers in lists.items())
        raise ValueError(f"each list must have one layer for each expert, and not be empty; {counts}")
    first = up[0]
    for name, layers in lists.items():
        for expert, layer in enumerate(layers):
            _check(f"{name}[{expert}]", layer, first, is_down=name == "down")

    fields: dict[str, Any]
    if isinstance(first, Int4Weight):
        fields = {"group_size": _common_group_size(list(chain(*lists.values())))}
    else:
        fields = {"b_format": first.b_format, "input_format": first.input_format}
        if gate is not None and first.group_size and len(first.b) % BLOCK:
            raise _refusal(
                f"the gate has {len(first.b)} rows, so a block of {BLOCK} would span gate and up, which "
                "have scales of their own"
            )
    for number, grid in ((1, list(zip(up) if gate is None else zip(gate, up))), (2, list(zip(down)))):
        fields |= {f"{name}{number}": array for name, array in _stack_layers(grid, input_scales).items()}
    return Experts(**fields)


def _refusal(reason: str) -> UnsupportedCheckpointError:
    return UnsupportedCheckpointError(f"cannot stack the experts: {reason}")


def _check(name: str, layer: Weight, first: Weight, is_down: bool) -> None:
    if not isinstance(layer, (Int4Weight, ScaledWeight)):
        raise TypeError(f"{name} is a {type(layer).__name__}; it must be what a converter returns")
    if _describe(layer) != _describe(first):
        raise _refusal(f"{name} is {_describe(layer)}, and up[0] is {_describe(first)}")
    shape = (first.k, len(first.b)) if is_down else (len(first.b), first.k)
    if (len(layer.b), layer.k) != shape:
        raise _refusal(f"{name} is {(len(layer.b), layer.k)}, and up[0] makes it {shape}")
    if isinstance(layer, Int4Weight) and layer.permutation is not None:
        raise _refusal(f"{name} is act-order, and library.moe cannot permute K for each expert")


def _describe(layer: Weight) -> str:
    """All that the layers of one call must share."""
    if isinstance(layer, Int4Weight):
        words = "int4"
    else:
        words = layer.b_format or _dtype(layer.b)
        words += " in blocks" if layer.group_size else ""
        if layer.input_format:
            words += " for dynamic" if layer.input_scale is None else " for static"
            words += f" {layer.input_format} activations"
    return f"{words}, with {_dtype(layer.scales)} scales, as {memory_of('b', layer.b).description}"


def _dtype(array: Array) -> str:
    return memory_of("array", array).dtype_name("array", array.dtype)


def _common_group_size(layers: Sequence[Any]) -> int:
    """A layer with one group fits any size that is at least its K."""
    size: int = min((layer.group_size for layer in layers if layer.group_size < layer.k), default=-1)
    if size != -1 and any(layer.group_size != min(size, layer.k) for layer in layers):
        sizes = sorted({layer.group_size for layer in layers})
        raise _refusal(f"their group sizes are {sizes}, and library.moe takes one")
    return size


def _stack_layers(layers: Grid, input_scales: str) -> dict[str, Array | None]:
    def each(field: str) -> Grid:
        return [[getattr(layer, field) for layer in parts] for parts in layers]

    first = layers[0][0]
    n = len(first.b)
    arrays = {"w": _stack(each("b"), first.b.shape), "bias": _stack(each("bias"), (n,))}
    if isinstance(first, Int4Weight):
        arrays["zero_points"] = _stack(each("zero_points"), first.scales.shape, missing=INT4_OFFSET)
    else:
        arrays["global_scale"] = _stack_factors(each("global_scale"), n)
        arrays["input_scale"] = _one_input_scale(list(chain(*each("input_scale"))), input_scales)
    if first.group_size or first.b_format:
        return {**arrays, "scale": _stack(each("scales"), first.scales.shape)}
    return {**arrays, "scale": _stack_factors(each("scales"), n)}


def _stack(grid: Grid, shape: Sequence[int], missing: int = 0) -> Array | None:
    """Each part is broadcast to `shape`. `missing` stands for a part that is None, unless all are."""
    given = [part for part in chain(*grid) if part is not None]
    if not given:
        return None
    types = {_dtype(part) for part in given}
    dtype = types.pop() if len(types) == 1 else "float32"  # only biases can differ, and it holds any
    rows, *rest = shape
    stacked, _ = memory_of("array", given[0]).empty((len(grid), len(grid[0]) * rows, *rest), dtype)
    for expert, parts in enumerate(grid):
        for place, part in enumerate(parts):
            stacked[expert, place * rows : (place + 1) * rows] = missing if part is None else part
    return stacked


def _stack_factors(grid: Grid, rows: int) -> Array | None:
    """One for each expert if that is exact, or else one for each row."""
    if all(part is not None and not part.shape and part == parts[0] for parts in grid for part in parts):
        return _stack([parts[:1] for parts in grid], (1, 1))
    return _stack(grid, (rows, 1), missing=1)


def _one_input_scale(scales: Sequence[Array | None], rule: str) -> Array | None:
    given = [scale for scale in scales if scale is not None]
    if not given or rule == "dynamic":
        return None
    least, most = min(given, key=float), max(given, key=float)
    if rule == "equal" and least != most:
        raise _refusal(
            f"their input scales range from {float(least):.9g} to {float(most):.9g}, and library.moe takes "
            "one; give input_scales='max' for the largest, or 'dynamic' to compute scales at run time"
        )
    return most
