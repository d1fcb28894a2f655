"""A mixture of experts in a machine's memory, and our calls on it.

Its weights are those of two grouped GEMMs, which are also what a peer runs.
"""

from __future__ import annotations

import ctypes
import functools

from tilecast.binding import c_api
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array
from tilecast.tools.measure.graphs import NAN_BYTE, Contender
from tilecast.tools.measure.launch import Launch
from tilecast.tools.measure.machine import Machine
from tilecast.tools.measure.moe_reference import MoeReference
from tilecast.tools.measure.operands import GemmOperands
from tilecast.tools.measure.pool import Pool
from tilecast.tools.measure.workload import MoeWorkload
from tilecast.tools.shapes.moe import NO_ACTIVATION, SIZES

_OF_SCALES = ("", "_scaling", "_group_size", "_row_stride", "_k_stride", "_batch_stride")
# The members of tilecast_experts that repeat those of a grouped tilecast_problem.
_OF_PROBLEM = {
    "": "b",
    **{f"_{name}": f"b_{name}" for name in ("dtype", "order", "preshuffled", "zero_points")},
    **{f"_{name}{part}": f"b_{name}{part}" for name in ("scales", "global_scales") for part in _OF_SCALES},
    "_expert_stride": "b_batch_stride",
    "_bias": "bias",
    "_bias_expert_stride": "bias_batch_stride",
    "_instance": "instance",
}


class MoeOperands:
    def __init__(
        self, machine: Machine, handle: Handle, target: str, workload: MoeWorkload, most_copies: int
    ) -> None:
        self._machine, self._handle, self.workload = machine, handle, workload
        self._reference = reference = MoeReference(machine, workload, target)
        self.products: list[GemmOperands] = []
        for product, read in zip(workload.products, (reference.read_w1, reference.read_w2)):
            operands = GemmOperands(
                machine, handle, target, product, most_copies, reference.expert_rows, read
            )
            self.products.append(operands)
            most_copies = operands.pool.copies

        self._type = self.products[0].types.c
        x = machine.view(machine.cast(reference.x.reshape(-1), self._type.array_name), "uint8")
        routes = {"topk_ids": reference.topk_ids, "topk_weights": reference.topk_weights}
        inputs = {
            name: machine.memory.from_numpy(array.view("uint8"), "uint8") for name, array in routes.items()
        }
        # The weights have decided how many copies it takes.
        self._pool = Pool(machine, {"x": x, **inputs}, {"out": len(x)}, read_bytes=1, most_copies=most_copies)

    def call_for(self, launch: Launch, copy: int = 0) -> c_api.MoeLayer:
        """As a GEMM's. The launch's instance is for both GEMMs, and its split_k for the second."""
        layer, (a, _, c) = self.workload.problem, self.products[0].types
        call = c_api.MoeLayer(
            **{size: getattr(layer, size) for size in SIZES},
            **self._pool.addresses(copy),
            dtype=c.id,
            activation=c_api.ACTIVATIONS[None if layer.activation == NO_ACTIVATION else layer.activation],
            split_k=launch.split_k,
        )
        for stack, product in zip(("w1", "w2"), self.products):
            gemm = product.call_for(launch, copy)
            for member, source in _OF_PROBLEM.items():
                setattr(call, stack + member, getattr(gemm, source))
            setattr(call, f"{stack}_input_dtype", 0 if a is c else a.id)
        return call

    def ours(self, launch: Launch) -> Contender:
        handle, memory, size = self._handle, self._machine.memory, ctypes.c_size_t()
        calls = [self.call_for(launch, copy) for copy in range(self._pool.copies)]
        handle.check(handle.api.tilecast_get_moe_workspace_bytes(handle.pointer, calls[0], size))
        workspace, address = memory.empty((size.value,), "uint8")
        for call in calls:
            call.workspace, call.workspace_bytes = address, size.value
        moe, library, stream = handle.api.tilecast_moe, handle.pointer, memory.stream()

        def run(call: c_api.MoeLayer) -> None:
            if status := moe(library, call, stream):
                handle.fail(status)

        return Contender([functools.partial(run, call) for call in calls], self, True, workspace)

    def spoil(self, copy: int) -> None:
        self._pool.bytes_of(copy, "out")[:] = NAN_BYTE

    def _out(self, copy: int) -> Array:
        out = self._machine.view(self._pool.bytes_of(copy, "out"), self._type.array_name)
        return self._machine.cast(out, "float32").reshape(self.workload.problem.tokens, -1)

    def error(self, copy: int) -> float:
        return self._reference.error(self._out(copy))

    def fault(self, copy: int, *, is_ours: bool) -> str | None:
        assert is_ours, "a peer runs the products"
        return self._reference.fault(self._out(copy))
