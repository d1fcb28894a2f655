"""`tilecast::moe`, and `tilecast::moe_out` for a call with `out=`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tilecast.binding.loaded import Loaded
from tilecast.binding.moe import OUT
from tilecast.binding.moe_layer import NAMES
from tilecast.binding.operators.shared import (
    define,
    is_watched,
    loaded,
    refuse_backward,
    refuse_gradient_with_out,
    refuse_tangents,
)
from tilecast.binding.tensors import memory_on

_INPUTS = [name for name in NAMES if name != "out"]
_ARGUMENTS = (
    f"str library, {', '.join(f'Tensor? {name}' for name in _INPUTS)}, str? activation, str? b_format, "
    "int? group_size, str? input_format, int split_k, str? instance1, str? instance2, str? descriptor1, "
    "str? descriptor2"
)


def moe(library: Loaded, arrays: list[Any], options: tuple[Any, ...]) -> Any:
    """Takes what MoeRunner.run does."""
    refuse_tangents(arrays)
    if not is_watched(arrays):
        return library.moe_runner.run(memory_on(arrays[0].device), arrays, options)
    out, inputs = arrays[OUT], arrays[:OUT] + arrays[OUT + 1 :]
    if out is None:
        return torch.ops.tilecast.moe(library.key, *inputs, *options)
    refuse_gradient_with_out(arrays)
    torch.ops.tilecast.moe_out(out, library.key, *inputs, *options)
    return out


def _run(out: Tensor | None, key: str, *rest: Any) -> Any:
    arrays = [*rest[:OUT], out, *rest[OUT : len(_INPUTS)]]
    refuse_tangents(arrays)
    return loaded(key).moe_runner.run(memory_on(rest[0].device), arrays, rest[len(_INPUTS) :])


def _moe_out(*arguments: Any) -> None:
    _run(*arguments)


define(
    "moe",
    f"({_ARGUMENTS}) -> Tensor",
    lambda *arguments: _run(None, *arguments),
    lambda _, x, *__: x.new_empty(x.shape),
)
define("moe_out", f"(Tensor(a!) out, {_ARGUMENTS}) -> ()", _moe_out, lambda *_: None)
refuse_backward("moe")
