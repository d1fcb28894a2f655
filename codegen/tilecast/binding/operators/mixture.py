"""`tilecast::moe`, and `tilecast::moe_out` for a call with `out=`."""

from __future__ import annotations

from typing import Any

from tilecast.binding.moe_layer import NAMES
from tilecast.binding.operators.shared import OperatorPair, define, refuse_backward, restoring_clones

_PAIR = OperatorPair("moe", lambda library: library.moe_runner, NAMES)
_ARGUMENTS = (
    f"{_PAIR.leading_arguments}, str? activation, str? b_format, int? group_size, str? input_format, "
    "int split_k, str? instance1, str? instance2, str? descriptor1, str? descriptor2"
)

moe = _PAIR.call


def _moe_out(*arguments: Any) -> None:
    _PAIR.run(*arguments)


define(
    "moe",
    f"({_ARGUMENTS}) -> Tensor",
    lambda *arguments: _PAIR.run(None, *arguments),
    lambda _, x, *__: x.new_empty(x.shape),
)
define("moe_out", f"(Tensor(a!) out, {_ARGUMENTS}) -> ()", restoring_clones(_moe_out), lambda *_: None)
refuse_backward("moe")
