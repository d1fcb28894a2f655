"""`tilecast::attention`, and `tilecast::attention_out` for a call with `out=`."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor

from tilecast.binding.attention_problem import NAMES, AttentionOptions, result_shapes
from tilecast.binding.operators.shared import OperatorPair, define, refuse_backward, restoring_clones

_PAIR = OperatorPair("attention", lambda library: library.attention_runner, NAMES)
_ARGUMENTS = (
    f"{_PAIR.leading_arguments}, bool causal, bool top_left, bool return_lse, int window_left, "
    "int window_right, float? softmax_scale, float softcap, int num_splits, SymInt max_seqlen_q, "
    "SymInt max_seqlen_k, str? instance"
)

attention = _PAIR.call


def _empty_lse(q: Tensor, k: Tensor, v: Tensor, *rest: Any) -> Tensor:
    """It has no elements unless the call asks for it."""
    is_wanted = AttentionOptions(*rest[len(_PAIR.inputs) - 3 :]).return_lse
    return q.new_empty(result_shapes(q.shape, v.shape)[1] if is_wanted else (0,), dtype=torch.float32)


def _attention(out: Tensor | None, key: str, *rest: Any) -> tuple[Tensor, Tensor]:
    result, lse = _PAIR.run(out, key, *rest)
    return result, _empty_lse(*rest) if lse is None else lse


def _fake_attention(_: str, q: Tensor, k: Tensor, v: Tensor, *rest: Any) -> tuple[Tensor, Tensor]:
    return q.new_empty(result_shapes(q.shape, v.shape)[0]), _empty_lse(q, k, v, *rest)


define(
    "attention",
    f"({_ARGUMENTS}) -> (Tensor, Tensor)",
    lambda *arguments: _attention(None, *arguments),
    _fake_attention,
)
define(
    "attention_out",
    f"(Tensor(a!) out, {_ARGUMENTS}) -> Tensor",
    restoring_clones(lambda *arguments: _attention(*arguments)[1]),
    lambda _out, _key, *rest: _empty_lse(*rest),
)
refuse_backward("attention")
