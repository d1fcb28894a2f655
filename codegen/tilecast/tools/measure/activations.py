"""The activations in float64, and what each makes of an error in its argument."""

from __future__ import annotations

import math

from tilecast.binding.memory import Array
from tilecast.tools.measure.machine import Machine

_GATES = {"swiglu": "silu", "geglu": "gelu", "geglu_tanh": "gelu_tanh"}
_SLOPE = 1.13  # GELU's at its steepest, which is more than SiLU's
_ACTIVATION_ERROR = 2e-6  # that api.md promises, of the larger of 1 and the argument
_LARGEST_EXPONENT = 700  # of e, in float64
_OAI_LIMIT, _OAI_FACTOR = 7, 1.702


def gate_and_up_rows(activation: str, columns: int, left: int, right: int) -> tuple[slice, slice]:
    """The rows of B that give C's columns from `left` to `right`. C has `columns` in all."""
    if activation == "swiglu_oai":
        return slice(2 * left, 2 * right, 2), slice(2 * left + 1, 2 * right, 2)
    return slice(left, right), slice(columns + left, columns + right)


def activate(machine: Machine, activation: str, x: Array, error: Array) -> tuple[Array, Array]:
    """The result, and how far off it may be if `x` is off by `error`."""
    slope = 2 * (abs(x) + error) if activation == "relu2" else _SLOPE
    return _apply(machine, activation, x), error * slope + _ACTIVATION_ERROR * abs(x).clip(min=1)


def activate_gated(
    machine: Machine, activation: str, gate: Array, up: Array, error: Array
) -> tuple[Array, Array]:
    """As `activate`."""
    if activation == "swiglu_oai":
        gate, up = gate.clip(max=_OAI_LIMIT), up.clip(-_OAI_LIMIT, _OAI_LIMIT) + 1
        opened = _times_sigmoid(gate, _OAI_FACTOR * gate)
    else:
        opened = _apply(machine, _GATES[activation], gate)
    return opened * up, error * _SLOPE * (abs(gate) + abs(up) + 1)


def _apply(machine: Machine, activation: str, x: Array) -> Array:
    if activation in ("relu", "relu2"):
        return x.clip(min=0) ** (2 if activation == "relu2" else 1)
    if activation == "gelu":
        return x * (1 + machine.erf(x / math.sqrt(2))) / 2
    # (1 + tanh(u)) / 2 is the sigmoid of 2u.
    return _times_sigmoid(
        x, x if activation == "silu" else 2 * math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)
    )


def _times_sigmoid(x: Array, argument: Array) -> Array:
    return x / (1 + math.e ** (-argument).clip(max=_LARGEST_EXPONENT))
