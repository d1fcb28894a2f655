"""A GEMM's operands in a machine's memory, its reference, and our calls on them."""

from __future__ import annotations

import ctypes
import functools
import math
from typing import Any, Callable, Optional

import numpy as np

from tilecast.binding import c_api, dtypes
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array
from tilecast.generator.dtypes import INT32
from tilecast.tools.measure.graphs import NAN_BYTE, Contender
from tilecast.tools.measure.launch import Launch
from tilecast.tools.measure.machine import Machine
from tilecast.tools.measure.pool import Pool
from tilecast.tools.measure.reference import Reference
from tilecast.tools.measure.sample import Format, Operand, Sampler
from tilecast.tools.measure.workload import Workload

_LEAST_INTEGER_BYTE = 0x80

# Takes a group's rows, and the values of its B and its bias.
Reader = Callable[[slice, Array, Optional[Array]], None]


class GemmOperands:
    def __init__(
        self,
        machine: Machine,
        handle: Handle,
        target: str,
        workload: Workload,
        most_copies: int,
        group_rows: list[int] | None = None,
        read_group: Reader | None = None,
    ) -> None:
        """`group_rows` are random by default. `read_group` sees values that are too large to keep."""
        self._machine, self._handle, self._target, self._most_copies = machine, handle, target, most_copies
        self.workload, self._problem = workload, workload.problem
        self._sampler = sampler = Sampler(machine, workload)
        self.types = sampler.types
        problem, self._descriptor = self._problem, c_api.Preshuffled()
        self._shape = (1 if problem.grouped else problem.batch, problem.m, sampler.columns)
        self._reference = Reference(machine, sampler, target, self._shape)
        self.group_rows = group_rows or (sampler.group_rows() if problem.grouped else [])
        # Both are by the members of tilecast_problem. An array has a row of bytes for each product.
        self._arrays: dict[str, Array] = {}
        self.formats = {"c": Format(self.types.c.array_name, *self._shape[1:], problem.layout[2] == "r")}
        self._draw(read_group)
        self._template = self._describe()

        a, b = self._arrays["a"].shape, self._arrays["b"].shape
        self.pool = Pool(
            machine,
            self._arrays,
            {"c": self.types.c.bytes_of(math.prod(self._shape))},
            read_bytes=math.prod(a) + (b[0] - self.group_rows.count(0)) * b[1],
            most_copies=most_copies,
        )
        self._workspace, self._workspace_address = machine.memory.empty((0,), "uint8")

    def of(self, workload: Workload) -> GemmOperands:
        """These, or new ones for a peer that does other work."""
        if workload == self.workload:
            return self
        return GemmOperands(
            self._machine, self._handle, self._target, workload, self._most_copies, self.group_rows
        )

    def _draw(self, read_group: Reader | None) -> None:
        sampler, products, top = self._sampler, self._shape[0], 0
        for index in range(self._problem.batch):
            if index < products:
                a, residual = sampler.a(), sampler.residual()
                self._store((a, residual), index, products)
            b, bias = sampler.b(), sampler.bias()
            if self._problem.preshuffled:
                b.arrays["b"] = b.arrays["b"]._replace(data=self._shuffled(b.arrays["b"].data))
            self._store((b, bias), index, self._problem.batch)
            product, rows = index, slice(0, self._problem.m)
            if self._problem.grouped:
                product, rows = 0, slice(top, top + self.group_rows[index])
                top = rows.stop
                if read_group and rows.start < rows.stop:
                    read_group(rows, b.values, bias and bias.values)
            self._reference.compute(
                product, rows, a.values, b.values, bias and bias.values, residual and residual.values
            )
        if self._problem.grouped:
            self._arrays["group_rows"] = self._machine.memory.from_numpy(
                np.array([self.group_rows], np.int32).view(np.uint8), "uint8"
            )

    def _store(self, operands: tuple[Operand | None, ...], index: int, count: int) -> None:
        for operand in filter(None, operands):
            for member, (data, self.formats[member]) in operand.arrays.items():
                if index == 0:
                    self._arrays[member], _ = self._machine.memory.empty((count, len(data)), "uint8")
                self._arrays[member][index] = data

    def _shuffled(self, b: Array) -> Array:
        handle, memory, size = self._handle, self._machine.memory, ctypes.c_size_t()
        weights = c_api.Weights(
            n=self._problem.n, k=self._problem.k, b_order=c_api.ORDERS[self._problem.layout[1]]
        )
        weights.b_dtype = dtypes.NUMBERS[self.types.b.array_name]
        _, (weights.b,) = memory.read(("b",), (b,))
        handle.check(
            handle.api.tilecast_get_preshuffled_bytes(handle.pointer, weights, size, self._descriptor)
        )
        shuffled, address = memory.empty((size.value,), "uint8")
        arguments = weights, address, size.value, self._descriptor, memory.stream()
        handle.check(handle.api.tilecast_preshuffle(handle.pointer, *arguments))
        return shuffled

    def _describe(self) -> c_api.Problem:
        """All but the addresses."""
        problem, sampler, extras = self._problem, self._sampler, self.workload.extras
        numbers = dtypes.NUMBERS | dtypes.OF_C
        fields: dict[str, Any] = {"m": problem.m, "n": problem.n, "k": problem.k}
        for name, element, letter in zip("abc", self.types, problem.layout):
            fields |= {f"{name}_dtype": numbers[element.array_name], f"{name}_order": c_api.ORDERS[letter]}
        if problem.preshuffled:
            fields |= {"b_preshuffled": ctypes.pointer(self._descriptor), "b_order": 0}
        if problem.gated:
            self._alpha = ctypes.c_float(sampler.alpha)
            fields["alpha"] = ctypes.pointer(self._alpha)
        fields["activation"] = c_api.ACTIVATIONS[self.workload.activation]
        fields["batch_invariant"] = "batch_invariant" in extras

        for name, scaling in sampler.scalings.items():
            fields[f"{name}_scales_scaling"] = scaling
            if "transposed_scales" in extras:
                fields[f"{name}_scales_row_stride"] = 1
                fields[f"{name}_scales_k_stride"] = self.formats[f"{name}_scales"].rows
        if sampler.scales.are_groups:
            fields["b_scales_group_size"] = sampler.scales.depth
        if "b_global_scales" in self.formats:
            fields["b_global_scales_scaling"] = c_api.TENSOR

        if problem.grouped or problem.batch > 1:
            fields["batch_count"] = problem.batch
        for name, (_, rows, columns, _) in self.formats.items():
            count = self._shape[0] if name == "c" else len(self._arrays[name])
            if count > 1 and name != "b_zero_points":  # which have the strides of their scales
                fields[f"{name}_batch_stride"] = rows * columns
        for name, element in zip("ab", self.types):  # these may be padded or packed
            if len(self._arrays[name]) > 1:
                fields[f"{name}_batch_stride"] = self._arrays[name].shape[1] * 8 // element.bits
        return c_api.Problem(**fields)

    def call_for(self, launch: Launch, copy: int = 0) -> c_api.Problem:
        """It points into this object, and has no workspace."""
        call = c_api.Problem.from_buffer_copy(self._template)
        for member, address in self.pool.addresses(copy).items():
            setattr(call, member, address)
        call.instance, call.split_k = launch.instance.encode() or None, launch.split_k
        call.schedule = c_api.SCHEDULES[launch.schedule] if launch.schedule else 0
        return call

    def ours(self, launch: Launch) -> Contender:
        handle, memory, size = self._handle, self._machine.memory, ctypes.c_size_t()
        calls = [self.call_for(launch, copy) for copy in range(self.pool.copies)]
        handle.check(handle.api.tilecast_get_workspace_bytes(handle.pointer, calls[0], size))
        if size.value > len(self._workspace):
            self._workspace, self._workspace_address = memory.empty((size.value,), "uint8")
        for call in calls if size.value else ():
            call.workspace, call.workspace_bytes = self._workspace_address, size.value
        gemm, library, stream = handle.api.tilecast_gemm, handle.pointer, memory.stream()

        def run(call: c_api.Problem) -> None:
            if status := gemm(library, call, stream):
                handle.fail(status)

        runs = [functools.partial(run, call) for call in calls]
        return Contender(runs, self, is_ours=True, workspace=self._workspace[: size.value])

    def spoil(self, copy: int) -> None:
        self.pool.bytes_of(copy, "c")[:] = _LEAST_INTEGER_BYTE if self.types.c is INT32 else NAN_BYTE

    def _c(self, copy: int) -> Array:
        products, rows, columns = self._shape
        c = self._machine.view(self.pool.bytes_of(copy, "c"), self.types.c.array_name)
        c = self._machine.cast(c, "float32")
        if self._problem.layout[2] == "r":
            return c.reshape(products, rows, columns)
        return c.reshape(products, columns, rows).swapaxes(1, 2)

    def error(self, copy: int) -> float:
        return self._reference.error(self._c(copy))

    def fault(self, copy: int, *, is_ours: bool) -> str | None:
        return (self._reference.fault if is_ours else self._reference.peers_fault)(self._c(copy))
