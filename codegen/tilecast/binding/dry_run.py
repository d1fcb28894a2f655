"""Asks about a call of `library.gemm`, and runs nothing."""

from __future__ import annotations

import copy
import ctypes
import sys
from collections.abc import Mapping
from typing import Any

from tilecast.binding import c_api, explain_api
from tilecast.binding.explanation import Explanation, explain
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Memory, memory_of
from tilecast.binding.options import (
    Options,
    is_number,
    read_functor_arguments,
    read_integer,
    read_name,
    read_number,
)
from tilecast.binding.preparing import Preparer
from tilecast.binding.preshuffled import Preshuffled, check_length
from tilecast.binding.problem import NAMES, POINTERS, Views, state_problem

_SCALES = ("scale_a", "scale_b", "global_scale")


def explain_gemm(
    handle: Handle, arguments: Mapping[str, Any], target: str | None, compute_units: int, *, in_full: bool
) -> Explanation:
    """`arguments` has every parameter of `gemm`. Raises what that would."""
    explain_api.declare(handle.api, str(handle.path))
    device = explain_api.Device(
        target=read_name("target", target, "the library's targets"),
        compute_units=read_integer("compute_units", compute_units, 0),
    )
    memory = memory_of("a", arguments["a"])
    if target is not None or getattr(arguments["a"], "is_meta", False):
        memory = copy.copy(memory)
        memory.backend = handle.backend  # the arrays only stand for those on the device
    problem = _problem_of(handle, memory, dict(arguments))
    handle.warn_of_tuning()
    found: list[Explanation] = []

    def ask() -> int:
        found.append(explain(handle, problem, device, with_candidates=in_full))
        return c_api.SUCCESS

    memory.call(ask)
    return found[0]


def _problem_of(handle: Handle, memory: Memory, given: dict[str, Any]) -> c_api.Problem:
    alpha, beta = (read_number(name, given[name]) for name in ("alpha", "beta"))
    given.update(descriptor=None, is_scaled=alpha != 1, accumulates=beta != 0)
    for name in _SCALES:
        if given[name] is not None and is_number(given[name]):
            alpha, given[name], given["is_scaled"] = alpha * float(given[name]), None, True
    if isinstance(given["b"], Preshuffled):
        given["b"], given["descriptor"] = given["b"]
    if given["b"] is None:
        raise TypeError("b is None; it must be an array")
    if given["out_dtype"] is not None:
        given["out_dtype"] = memory.dtype_name("out_dtype", given["out_dtype"])

    def state(_: Memory, views: list[Any], options: tuple[Any, ...]) -> c_api.Problem:
        problem = state_problem(Views(*views), Options(*options), handle.products).problem
        check_length(handle, Views(*views).b, given["descriptor"])
        return problem

    arrays, options = [given[name] for name in NAMES], tuple(given[name] for name in Options._fields)
    problem, addresses = Preparer(handle, NAMES, state)(memory, arrays, options)
    pointers = [pointer for pointer, array in zip(POINTERS, arrays) if array is not None]
    for pointer, address in zip(pointers, addresses):
        setattr(problem, pointer, address or c_api.ALIGNMENT)  # a meta tensor has none, and none is read
    if alpha != 1:
        problem.alpha = ctypes.pointer(ctypes.c_float(alpha))
    if beta != 0:
        problem.beta = ctypes.pointer(ctypes.c_float(beta))
    if given["functor_arguments"] is not None:
        data = read_functor_arguments(given["functor"], given["functor_arguments"])
        problem.functor_arguments, problem.functor_arguments_bytes = data, len(data)
    problem.workspace_bytes = sys.maxsize  # `gemm` allocates what the best plan needs
    return problem
