"""Asks a library how it would run a problem, and why. It needs no GPU, and no NumPy."""

from __future__ import annotations

import contextlib
import ctypes
import os
from ctypes import c_size_t
from pathlib import Path

from tilecast import Error
from tilecast.binding import c_api, explain_api
from tilecast.binding.explanation import SCHEDULES, ask, explain
from tilecast.binding.explanation import Candidate as Candidate
from tilecast.binding.explanation import Explanation as Explanation
from tilecast.binding.exports import library_names
from tilecast.binding.handle import Handle
from tilecast.common.diagnostics import InputError, listed
from tilecast.common.elements import STORED
from tilecast.generator.config import words
from tilecast.generator.dtypes import BF16, Dtype
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES, Scales
from tilecast.generator.ops.gemm.vocabulary import (
    SCALES_NAMES,
)
from tilecast.generator.shape import ceil_div
from tilecast.tools.shapes.attention import Attention
from tilecast.tools.shapes.attention_plans import attention_instances, describe_attention, plan_attention
from tilecast.tools.shapes.problem import Problem

_ELEMENTS = {element.id: element for element in STORED.values()}
_AMPLE_WORKSPACE = 1 << 62
_ANY_ADDRESS = 256  # an explanation reads no device memory
_MOST_FUNCTOR_BYTES = 128
_ATTENTION_START_US = 5
_BATCH_STEP = 32  # elements, so that each matrix of a batch is aligned whatever its type


class Selector:
    """Raises InputError for a file that is no library, and for a target that it lacks."""

    def __init__(
        self,
        path: str,
        *,
        name: str | None = None,
        target: str | None = None,
        compute_units: int | None = None,
    ) -> None:
        """`target` and `compute_units` stand in for a GPU; without them it asks the current device."""
        self._handle = _open(path, name)
        self._api, self._library = self._handle.api, self._handle.pointer
        self.backend = self._handle.backend
        rows = self._handle.instances
        self._attention_instances = attention_instances(self._handle)
        attending = (name.partition("_attention_")[0] for name in self._attention_instances)
        built = list(dict.fromkeys([*(row.target.decode() for row in rows), *attending]))
        if target is not None and target not in built:
            raise InputError(f"{path} was not built for {target}", hint=f"it has {listed(built, 'and')}")
        self._device = explain_api.Device(
            target=target.encode() if target else None, compute_units=compute_units or 0
        )
        if (
            target is None
            and self._api.tilecast_get_device(self._library, explain_api.Device()) != c_api.SUCCESS
        ):
            if len(built) > 1:
                hint = f"--target stands in for a GPU: {listed(built)}"
                raise InputError(f"{path} has several targets, and {self._handle.last_message()}", hint=hint)
            self._device.target = built[0].encode()
        self._functor_bytes: dict[str, int] = {}

        probe = Problem(1, 1, 1, str(_dtype_of(rows[0]) if rows else BF16))
        try:
            device = ask(self._handle, self.describe(probe, target=built[0]), self._device)
        except Error as error:
            raise InputError(error.message) from None
        self.target: str = device.target.decode()
        self.compute_units: int = device.compute_units
        self.dtypes = list(dict.fromkeys(_dtype_of(r) for r in rows if r.target.decode() == self.target))

    def load_tuning(self, path: str | None) -> None:
        """None leaves the library with no table. Raises InputError for a damaged one."""
        encoded = None if path is None else os.fsencode(path)
        if self._api.tilecast_load_tuning(self._library, encoded) != c_api.SUCCESS:
            raise InputError(self._handle.last_message())

    def tuning_warnings(self) -> list[str]:
        return self._handle.tuning_warnings()

    def choose(self, problem: Problem) -> Explanation:
        """As `explain`, but without the candidates and the refusals, which take most of the time."""
        return self._explain(self.describe(problem, self.target), with_candidates=False)

    def explain(self, problem: Problem) -> Explanation:
        """For packed, aligned operands and ample workspace. Raises tilecast.Error if nothing serves."""
        return self.explain_call(self.describe(problem, self.target))

    def explain_call(self, call: c_api.Problem) -> Explanation:
        """Lends the call ample workspace."""
        call.workspace_bytes = _AMPLE_WORKSPACE
        return self._explain(call, with_candidates=True)

    def explain_attention(self, shape: Attention, instance: str = "", splits: int = 0) -> Explanation:
        """On the current device, whatever the target. A plan has no estimate, so each has the roofline's."""
        figures = words.read_target(self.target).figures
        multiplying_us = shape.flops / (figures.unit_flops_per_us * self.compute_units)
        us = _ATTENTION_START_US + max(multiplying_us, shape.moved_bytes / figures.memory_bytes_per_us)

        def candidate(name: str) -> Candidate:
            call = describe_attention(shape, name, splits)
            call.workspace_bytes = _AMPLE_WORKSPACE
            plan = plan_attention(self._handle, call)
            schedule = SCHEDULES[plan.schedule]
            return Candidate(plan.instance.decode(), plan.split_k, schedule, plan.workspace_bytes, us)

        choice, candidates = candidate(instance), []
        for name in [instance] if instance else self._attention_instances:
            with contextlib.suppress(Error):
                candidates.append(candidate(name))
        return Explanation(choice, "", candidates, {}, "demand" if instance else "model")

    def _explain(self, described: c_api.Problem, *, with_candidates: bool) -> Explanation:
        return explain(self._handle, described, self._device, with_candidates=with_candidates)

    def describe(self, problem: Problem, target: str) -> c_api.Problem:
        """A call with packed, aligned operands and ample workspace, but with no addresses."""
        m, n, k = problem.m, problem.n, problem.k
        out = c_api.Problem(m=m, n=n, k=k, workspace_bytes=_AMPLE_WORKSPACE, batch_count=problem.batch)
        a, b, c = words.read_dtype(problem.dtype)
        out.a_dtype, out.b_dtype, out.c_dtype = a.id, b.id, c.id
        out.a_order, out.b_order, out.c_order = (c_api.ORDERS[letter] for letter in problem.layout)
        if problem.gated:
            out.activation = c_api.ACTIVATIONS["swiglu"]
        scales = SCALES_NAMES.read(problem.scales)
        for name, scaling in scalings_along_k(Dtype(a, b, c), scales).items():
            setattr(out, f"{name}_scales_scaling", scaling)
        if scales.are_groups:
            out.b_scales_group_size = scales.depth
        if problem.preshuffled:
            weights = c_api.Weights(n=n, k=k, b_dtype=out.b_dtype, target=target.encode())
            descriptor = c_api.Preshuffled()
            self._handle.check(
                self._api.tilecast_get_preshuffled_bytes(self._library, weights, c_size_t(), descriptor)
            )
            out.b_preshuffled, out.b_order = ctypes.pointer(descriptor), 0
        if problem.batch > 1:
            out.b_batch_stride = _batch_stride(n * (k + k % 2))
        if problem.grouped:
            out.group_rows = _ANY_ADDRESS
        elif problem.batch > 1:
            out.a_batch_stride, out.c_batch_stride = _batch_stride(m * k), _batch_stride(m * n)
        if problem.functor:
            self._name_functor(out, problem.functor)
        return out

    def _name_functor(self, problem: c_api.Problem, name: str) -> None:
        """A call must state the size of its functor, which only the library knows."""
        problem.functor, problem.functor_arguments = name.encode(), bytes(_MOST_FUNCTOR_BYTES)
        if name not in self._functor_bytes:
            probe = self.describe(Problem(1, 1, 1, str(self.dtypes[0])), self.target)
            probe.functor, probe.functor_arguments = problem.functor, bytes(_MOST_FUNCTOR_BYTES)
            while probe.functor_arguments_bytes < _MOST_FUNCTOR_BYTES and self._is_bad_size(probe):
                probe.functor_arguments_bytes += 1
            self._functor_bytes[name] = probe.functor_arguments_bytes
        problem.functor_arguments_bytes = self._functor_bytes[name]

    def _is_bad_size(self, problem: c_api.Problem) -> bool:
        answer = explain_api.Explanation()
        status = self._api.tilecast_explain(self._library, problem, self._device, answer, None, 0)
        return bool(self._api.tilecast_status_name(status or answer.status) == b"TILECAST_BAD_SIZE")


def scalings_along_k(dtype: Dtype, scales: Scales) -> dict[str, int]:
    """The tilecast_scaling of "a" and of "b", where their scales change along K."""
    if scales is BLOCK_SCALES:
        return dict.fromkeys("ab" if dtype.a.bits == 8 else "b", c_api.BLOCKS)
    if scales.are_groups:
        return {"b": c_api.GROUPS}
    return {name: c_api.GROUPS for name, element in zip("ab", dtype) if element.group}


def _open(path: str, name: str | None) -> Handle:
    try:
        names = library_names(Path(path))
        if name not in names and (name is not None or len(names) > 1):
            held = f"no library named {name}" if name else "several libraries"
            raise InputError(f"{path} holds {held}", hint=f"--name chooses {listed(names)}")
        # Absolute, or the loader would search the system's folders for a bare file name.
        handle = Handle(Path(path).absolute(), name or names[0])
        explain_api.declare(handle.api, path)
    except OSError as error:
        raise InputError(f"cannot load {path}: {error.strerror or error}") from None
    except ValueError as error:
        raise InputError(str(error)) from None
    return handle


def _dtype_of(row: c_api.Instance) -> Dtype:
    return Dtype(_ELEMENTS[row.a_dtype], _ELEMENTS[row.b_dtype], _ELEMENTS[row.c_dtype])


def _batch_stride(elements: int) -> int:
    return ceil_div(elements, _BATCH_STEP) * _BATCH_STEP
