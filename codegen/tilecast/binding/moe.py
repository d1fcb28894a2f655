"""Runs mixtures of experts."""

from __future__ import annotations

import ctypes
from typing import Any, NamedTuple

from tilecast.binding import c_api
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array, Memory
from tilecast.binding.moe_layer import NAMES, POINTERS, LayerOptions, state_layer
from tilecast.binding.preparing import Preparer
from tilecast.binding.view import View

OUT = NAMES.index("out")


class _Call(NamedTuple):
    template: c_api.MoeLayer
    pointers: list[str]
    x: View


class MoeRunner:
    def __init__(self, handle: Handle) -> None:
        self._handle = handle
        self.prepare = Preparer(handle, NAMES, self._state)

    def run(self, memory: Memory, arrays: list[Array | None], options: tuple[Any, ...]) -> Array:
        """`arrays` are in the order of NAMES, and `options` in that of LayerOptions."""
        call, addresses = self.prepare(memory, arrays, options)
        layer = c_api.MoeLayer.from_buffer_copy(call.template)
        for pointer, address in zip(call.pointers, addresses):
            setattr(layer, pointer, address)
        out = arrays[OUT]
        if out is None:
            out, layer.out = memory.empty(call.x.shape, call.x.dtype)
        else:
            memory.will_write(out)

        handle, size = self._handle, self.workspace_bytes(memory, layer)
        _workspace, layer.workspace = memory.empty((size,), "uint8")  # it may go on return, as a GEMM's
        layer.workspace_bytes = size
        handle.check(memory.call(handle.api.tilecast_moe, handle.pointer, layer, memory.stream()))
        return out

    def workspace_bytes(self, memory: Memory, layer: c_api.MoeLayer) -> int:
        """Raises Error if the library cannot run the layer."""
        handle, size = self._handle, ctypes.c_size_t()
        handle.warn_of_tuning()
        handle.check(memory.call(handle.api.tilecast_get_moe_workspace_bytes, handle.pointer, layer, size))
        return size.value

    def _state(self, _: Memory, views: list[Any], options: tuple[Any, ...]) -> _Call:
        pointers = [pointer for pointer, view in zip(POINTERS, views) if view is not None]
        return _Call(state_layer(self._handle, views, LayerOptions(*options)), pointers, views[0])
