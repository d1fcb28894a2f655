"""`tilecast::attention`, and `tilecast::attention_out` for a call with `out=`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tilecast.binding.attention_problem import NAMES, AttentionOptions, result_shapes
from tilecast.binding.loaded import Loaded
from tilecast.binding.operators.shared import (
    define,
    is_watched,
    loaded,
    refuse_backward,
    refuse_gradient_with_out,
    refuse_tangents,
)
from tilecast.binding.tensors import memory_on

_INPUTS = NAMES[:-1]  # all but `out`
_ARGUMENTS = (
    f"str library, {', '.join(f'Tensor? {name}' for name in _INPUTS)}, bool causal, bool top_left, "
    "bool return_lse, int window_left, int window_right, float? softmax_scale, float softcap, "
    "int num_splits, SymInt max_seqlen_q, SymInt max_seqlen_k, str? instance"
)


def attention(library: Loaded, arrays: list[Any], options: tuple[Any, ...]) -> Any:
    """Takes what AttentionRunner.run does."""
    refuse_tangents(arrays)
    if not is_watched(arrays):
        return library.attention_runner.run(memory_on(arrays[0].device), arrays, options)
    *inputs, out = arrays
    if out is None:
        return torch.ops.tilecast.attention(library.key, *inputs, *options)
    refuse_gradient_with_out(arrays)
    # torch.compile takes an operator that writes to an argument only if it returns nothing.
    lse = _empty_lse(*inputs, *options)
    torch.ops.tilecast.attention_out(out, lse, library.key, *inputs, *options)
    return out, lse


def _run(out: Tensor | None, key: str, *rest: Any) -> Any:
    arrays = [*rest[: len(_INPUTS)], out]
    refuse_tangents(arrays)
    return loaded(key).attention_runner.run(memory_on(rest[0].device), arrays, rest[len(_INPUTS) :])


def _empty_lse(q: Tensor, k: Tensor, v: Tensor, *rest: Any) -> Tensor:
    """It has no elements unless the call asks for it."""
    is_wanted = AttentionOptions(*rest[len(_INPUTS) - 3 :]).return_lse
    return q.new_empty(result_shapes(q.shape, v.shape)[1] if is_wanted else (0,), dtype=torch.float32)


def _attention(key: str, *rest: Any) -> tuple[Tensor, Tensor]:
    out, lse = _run(None, key, *rest)
    return out, _empty_lse(*rest) if lse is None else lse


def _fake_attention(_: str, q: Tensor, k: Tensor, v: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    return q.new_empty(result_shapes(q.shape, v.shape)[0]), _empty_lse(q, k, v, *rest)


def _attention_out(out: Tensor, lse: Tensor, *rest: Any) -> None:
    if (found := _run(out, *rest)[1]) is not None:
        lse.copy_(found)


define("attention", f"({_ARGUMENTS}) -> (Tensor, Tensor)", _attention, _fake_attention)
define(
    "attention_out", f"(Tensor(a!) out, Tensor(b!) lse, {_ARGUMENTS}) -> ()", _attention_out, lambda *_: None
)
refuse_backward("attention")
