"""The tensors of attention in a machine's memory, and our calls on them."""

from __future__ import annotations

import ctypes
import functools
import itertools
import math

import numpy as np

from tilecast.binding import c_api
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array
from tilecast.generator.config.words import read_dtype
from tilecast.generator.shape import ceil_div
from tilecast.tools.measure.attention_reference import REACH, AttentionReference
from tilecast.tools.measure.graphs import NAN_BYTE, Contender
from tilecast.tools.measure.launch import Launch
from tilecast.tools.measure.machine import Machine
from tilecast.tools.measure.pool import Pool
from tilecast.tools.measure.workload import AttentionWorkload
from tilecast.tools.shapes.attention import ELEMENT_BYTES
from tilecast.tools.shapes.attention_plans import describe_attention

_DRAWN_AT_ONCE = 2**26  # elements, so that float32 copies stay small


class AttentionOperands:
    def __init__(
        self, machine: Machine, handle: Handle, workload: AttentionWorkload, most_copies: int
    ) -> None:
        self._machine, self._handle, self._most_copies = machine, handle, most_copies
        self.workload, shape = workload, workload.problem
        self.dtype = read_dtype(shape.dtype).a.array_name
        decodes = shape.decodes or 0
        self.query_starts = [
            0,
            *itertools.accumulate([1] * decodes + [shape.queries] * (shape.batch - decodes)),
        ]

        # A contiguous cache is one page for each sequence, in their order.
        page_size = shape.page_size or shape.keys
        pages = np.arange(shape.batch * ceil_div(shape.keys, page_size))
        indices = {"cu_seqlens_q": np.array(self.query_starts)} if decodes else {}
        if shape.page_size:
            np.random.default_rng(0).shuffle(pages)
            indices |= {"block_table": pages, "seqused_k": np.full(shape.batch, shape.keys)}
        self._pages = machine.memory.from_numpy(pages.astype(np.int64).reshape(shape.batch, -1), "int64")

        # Both are by the members of tilecast_attention_problem.
        self.shapes = {
            "q": (shape.total_queries, shape.heads, shape.head_size),
            "k": (len(pages), page_size, shape.kv_heads, shape.head_size),
            "v": (len(pages), page_size, shape.kv_heads, shape.value_size),
            "out": (shape.total_queries, shape.heads, shape.value_size),
        }
        inputs = {name: self._draw(math.prod(self.shapes[name])) for name in "qkv"}
        for name, array in indices.items():
            inputs[name] = machine.memory.from_numpy(array.astype(np.int32).view(np.uint8), "uint8")

        out_bytes = math.prod(self.shapes["out"]) * ELEMENT_BYTES
        self.pool = Pool(
            machine,
            inputs,
            {"out": out_bytes},
            read_bytes=shape.moved_bytes - out_bytes,
            most_copies=most_copies,
        )
        self._reference = AttentionReference(
            machine, shape, self.query_starts, self._array(0, "q"), self._keys_and_values
        )
        self._workspace, self._workspace_address = machine.memory.empty((0,), "uint8")

    def plain(self) -> AttentionOperands:
        """These, or new ones with a contiguous cache."""
        if (workload := self.workload.plain()) == self.workload:
            return self
        return AttentionOperands(self._machine, self._handle, workload, self._most_copies)

    def _draw(self, count: int) -> Array:
        """The bytes of so many random elements."""
        machine = self._machine
        values, _ = machine.memory.empty((count,), self.dtype)
        for start in range(0, count, _DRAWN_AT_ONCE):
            drawn = machine.uniform(min(_DRAWN_AT_ONCE, count - start)) * (2 * REACH) - REACH
            values[start : start + len(drawn)] = machine.cast(drawn, self.dtype)
        return machine.view(values, "uint8")

    def _array(self, copy: int, name: str) -> Array:
        return self._machine.view(self.pool.bytes_of(copy, name), self.dtype).reshape(self.shapes[name])

    def _keys_and_values(self, sequence: int) -> tuple[Array, Array]:
        k, v = (self._array(0, x)[self._pages[sequence]].reshape(-1, *self.shapes[x][2:]) for x in "kv")
        return k[: self.workload.problem.keys], v[: self.workload.problem.keys]

    def call_for(self, launch: Launch, copy: int = 0) -> c_api.AttentionProblem:
        """As a GEMM's. The launch's split_k is num_splits, and its schedule follows from its instance."""
        call = describe_attention(self.workload.problem, launch.instance, launch.split_k)
        for member, address in self.pool.addresses(copy).items():
            setattr(call, member, address)
        return call

    def ours(self, launch: Launch) -> Contender:
        handle, memory, size = self._handle, self._machine.memory, ctypes.c_size_t()
        calls = [self.call_for(launch, copy) for copy in range(self.pool.copies)]
        handle.check(handle.api.tilecast_get_attention_workspace_bytes(handle.pointer, calls[0], size))
        if size.value > len(self._workspace):
            self._workspace, self._workspace_address = memory.empty((size.value,), "uint8")
        for call in calls if size.value else ():
            call.workspace, call.workspace_bytes = self._workspace_address, size.value
        attention, library, stream = handle.api.tilecast_attention, handle.pointer, memory.stream()

        def run(call: c_api.AttentionProblem) -> None:
            if status := attention(library, call, stream):
                handle.fail(status)

        runs = [functools.partial(run, call) for call in calls]
        return Contender(runs, self, is_ours=True, workspace=self._workspace[: size.value])

    def spoil(self, copy: int) -> None:
        self.pool.bytes_of(copy, "out")[:] = NAN_BYTE

    def _out(self, copy: int) -> Array:
        return self._machine.cast(self._array(copy, "out"), "float32")

    def error(self, copy: int) -> float:
        return self._reference.error(self._out(copy))

    def fault(self, copy: int, *, is_ours: bool) -> str | None:
        return self._reference.fault(self._out(copy), is_ours=is_ours)
