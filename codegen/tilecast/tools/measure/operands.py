"""A problem's operands in a machine's memory, in as many copies as keep them out of its caches."""

from __future__ import annotations

import ctypes
import math
from typing import Any

import numpy as np

from tilecast.binding import c_api, dtypes
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array
from tilecast.generator.dtypes import INT32
from tilecast.generator.shape import ceil_div
from tilecast.tools.measure.machine import Machine
from tilecast.tools.measure.sample import ARRAY_DTYPES, Operand, Sampler
from tilecast.tools.shapes.problem import Problem

_ALIGNMENT = 512  # that of PyTorch's own tensors
_MOST_ROTATED_BYTES = 4 << 30
NAN_BYTE, LEAST_INTEGER_BYTE = 0xFF, 0x80


class Operands:
    def __init__(
        self, machine: Machine, handle: Handle, problem: Problem, target: str, most_copies: int
    ) -> None:
        self._machine, self._handle, self._problem = machine, handle, problem
        self._sampler = sampler = Sampler(machine, problem, target)
        self._shape = (1 if problem.grouped else problem.batch, problem.m, sampler.columns)
        self._expected, _ = machine.memory.empty(self._shape, "float32")
        self._bound, _ = machine.memory.empty(self._shape, "float32")
        self._descriptor = c_api.Preshuffled()
        self._group_rows = sampler.group_rows() if problem.grouped else []
        self._arrays: dict[str, Array] = {}  # by their members of tilecast_problem: products x bytes
        self._draw()
        self._template = self._state()
        self._rotate(most_copies)

    def _draw(self) -> None:
        sampler, top = self._sampler, 0
        for index in range(self._problem.batch):
            if index < self._shape[0]:
                a = sampler.a()
                self._store("a", a, index, self._shape[0])
            b = sampler.b()
            if self._problem.preshuffled:
                b = b._replace(data=self._shuffled(b.data))
            self._store("b", b, index, self._problem.batch)
            product, rows = index, slice(None)
            if self._problem.grouped:
                product, rows = 0, slice(top, top + self._group_rows[index])
                top = rows.stop
            sampler.expect(
                a.values[rows], b.values, self._expected[product, rows], self._bound[product, rows]
            )
        if self._problem.grouped:
            self._arrays["group_rows"] = self._machine.memory.from_numpy(
                np.array([self._group_rows], np.int32).view(np.uint8), "uint8"
            )

    def _store(self, name: str, operand: Operand, index: int, count: int) -> None:
        for member, data in ((name, operand.data), (f"{name}_scales", operand.scales)):
            if data is None:
                continue
            if index == 0:
                self._arrays[member], _ = self._machine.memory.empty((count, len(data)), "uint8")
            self._arrays[member][index] = data

    def _shuffled(self, b: Array) -> Array:
        handle, memory, size = self._handle, self._machine.memory, ctypes.c_size_t()
        weights = c_api.Weights(
            n=self._problem.n, k=self._problem.k, b_order=c_api.ORDERS[self._problem.layout[1]]
        )
        weights.b_dtype = dtypes.OF_B[ARRAY_DTYPES[self._sampler.types.b]]
        _, (weights.b,) = memory.read(("b",), (b,))
        handle.check(
            handle.api.tilecast_get_preshuffled_bytes(handle.pointer, weights, size, self._descriptor)
        )
        shuffled, address = memory.empty((size.value,), "uint8")
        arguments = weights, address, size.value, self._descriptor, memory.stream()
        handle.check(handle.api.tilecast_preshuffle(handle.pointer, *arguments))
        return shuffled

    def _state(self) -> c_api.Problem:
        """All but the addresses."""
        problem, sampler = self._problem, self._sampler
        numbers = dtypes.OF_B | dtypes.OF_C
        fields: dict[str, Any] = {"m": problem.m, "n": problem.n, "k": problem.k}
        for name, element, letter in zip("abc", sampler.types, problem.layout):
            fields |= {f"{name}_dtype": numbers[ARRAY_DTYPES[element]], f"{name}_order": c_api.ORDERS[letter]}
        if problem.preshuffled:
            fields |= {"b_preshuffled": ctypes.pointer(self._descriptor), "b_order": 0}
        if problem.gated:
            self._alpha = ctypes.c_float(sampler.alpha)
            fields |= {"activation": c_api.ACTIVATIONS["swiglu"], "alpha": ctypes.pointer(self._alpha)}

        are_groups = sampler.scales.are_groups
        scaling = c_api.GROUPS if are_groups else c_api.TENSOR if sampler.has_tensor_scales else c_api.BLOCKS
        fields |= {f"{name}_scaling": scaling for name in ("a_scales", "b_scales") if name in self._arrays}
        if are_groups:
            fields["b_scales_group_size"] = sampler.scales.depth

        if problem.grouped or problem.batch > 1:
            fields["batch_count"] = problem.batch
        bits = {"a": sampler.types.a.bits, "b": sampler.types.b.bits, "a_scales": 32}
        bits["b_scales"] = sampler.types.a.bits if are_groups else 32
        for name, array in self._arrays.items():
            if len(array) > 1:
                fields[f"{name}_batch_stride"] = array.shape[1] * 8 // bits[name]
        if self._shape[0] > 1:
            fields["c_batch_stride"] = problem.m * sampler.columns
        return c_api.Problem(**fields)

    def _rotate(self, most_copies: int) -> None:
        """Moves the arrays into one pool, which has a row for each copy."""
        sizes = {name: array.shape[0] * array.shape[1] for name, array in self._arrays.items()}
        sizes["c"] = self._sampler.types.c.bytes_of(self._shape[0] * self._shape[1] * self._shape[2])
        self._places, length = {}, 0
        for name, size in sizes.items():
            self._places[name] = slice(length, length + size)
            length += ceil_div(size, _ALIGNMENT) * _ALIGNMENT
        read_bytes = sizes["a"] + sizes["b"] - self._group_rows.count(0) * self._arrays["b"].shape[1]
        wanted = 1 + ceil_div(self._machine.rotation_bytes, read_bytes)
        copies = max(1, min(wanted, most_copies, _MOST_ROTATED_BYTES // length))

        self._pool, start = self._machine.memory.empty((copies, length), "uint8")
        while self._arrays:
            name, array = self._arrays.popitem()
            self._pool[:, self._places[name]] = array.reshape(1, -1)
        self._problems = [c_api.Problem.from_buffer_copy(self._template) for _ in range(copies)]
        for copy, problem in enumerate(self._problems):
            for name, place in self._places.items():
                setattr(problem, name, start + copy * length + place.start)

    @property
    def copies(self) -> int:
        return len(self._problems)

    def bytes_of(self, copy: int, member: str) -> Array:
        return self._pool[copy, self._places[member]]

    def problems(self) -> list[c_api.Problem]:
        """One for each copy. They point into this object."""
        return [c_api.Problem.from_buffer_copy(problem) for problem in self._problems]

    def spoil_c(self, copy: int) -> None:
        is_integer = self._sampler.types.c is INT32
        self._pool[copy, self._places["c"]] = LEAST_INTEGER_BYTE if is_integer else NAN_BYTE

    def _c(self, copy: int) -> Array:
        products, rows, columns = self._shape
        c = self._machine.view(self.bytes_of(copy, "c"), ARRAY_DTYPES[self._sampler.types.c])
        c = self._machine.cast(c, "float32")
        if self._problem.layout[2] == "r":
            return c.reshape(products, rows, columns)
        return c.reshape(products, columns, rows).swapaxes(1, 2)

    def error_in_c(self, copy: int) -> float:
        """The norm of the difference over that of the reference."""
        difference = float(((self._c(copy) - self._expected) ** 2).sum())
        return math.sqrt(difference / (float((self._expected**2).sum()) or 1))

    def fault_in_c(self, copy: int) -> str | None:
        """Every element is held to a bound of its own, since a norm would hide a few wrong ones."""
        is_right = abs(self._c(copy) - self._expected) <= self._bound
        if bool(is_right.all()):
            return None
        return f"wrong result in {int((~is_right).sum())} of {math.prod(self._shape)} elements"
