"""Makes operands ready for a product: shuffles and re-encodes them."""

from __future__ import annotations

import ctypes
import math

from tilecast.binding import c_api, dtypes
from tilecast.binding.handle import Handle
from tilecast.binding.memory import Array, memory_of, view_of
from tilecast.binding.options import read_integer, read_name
from tilecast.binding.preshuffled import Descriptor, Preshuffled
from tilecast.binding.view import NeedsCopy, View, check_dimensions, operand, read_b


def preshuffle(
    handle: Handle, b: Array, k: int | None, target: str | None, b_format: str | None
) -> Preshuffled:
    memory = memory_of("b", b)
    view, address = view_of(memory, "b", b)
    view = operand(view, "b_format", b_format, dtypes.FORMATS, dtypes.OF_B)
    dtype = dtypes.NUMBERS[view.dtype]
    check_dimensions(view)
    depth = _depth(view, k)
    try:
        order, stride, _ = read_b(view)
    except NeedsCopy as needed:
        return preshuffle(handle, memory.copy(b, needed.arrangement), depth, target, b_format)
    is_on_host = memory.backend in ("emulator", None)
    if not is_on_host:
        handle.check_reaches(memory)

    weights = c_api.Weights(n=view.shape[-2], k=depth, b_stride=stride, b_dtype=dtype, b_order=order)
    weights.target = read_name("target", target, "the library's targets")
    api, size, descriptor = handle.api, ctypes.c_size_t(), c_api.Preshuffled()
    handle.check(memory.call(api.tilecast_get_preshuffled_bytes, handle.pointer, weights, size, descriptor))
    data, start = memory.empty((*view.shape[:-2], size.value), "uint8")
    if not getattr(b, "is_meta", False):
        if memory.backend is None:
            handle.check_reaches(memory)
        for index in range(math.prod(view.shape[:-2])):
            weights.b = address + index * view.stride(-3) * b.itemsize
            arguments = (handle.pointer, weights, start + index * size.value, size.value, descriptor)
            if is_on_host:
                handle.check(api.tilecast_preshuffle_on_host(*arguments))
            else:
                handle.check(memory.call(api.tilecast_preshuffle, *arguments, memory.stream()))
    return Preshuffled(data, str(Descriptor.from_struct(descriptor)))


def _depth(b: View, k: int | None) -> int:
    most = b.shape[-1] * (2 if b.dtype in dtypes.PACKED else 1)
    if k is None:
        return most
    if read_integer("k", k, 0) != most and (k != most - 1 or b.dtype not in dtypes.PACKED):
        raise ValueError(f"k is {k}, and a b of {b.shape} and {b.dtype} holds {most} values in each row")
    return k


def convert_to_fnuz(handle: Handle, b: Array, scales: Array) -> tuple[Array, Array]:
    memory = memory_of("b", b)
    dtype = view_of(memory, "b", b)[0].dtype
    dtypes.check("b has dtype", dtype, dtypes.FNUZ_OF)
    dtypes.check("scales has dtype", view_of(memory, "scales", scales)[0].dtype, ["float32"])
    codes, factors = memory.to_numpy(b, "uint8"), memory.to_numpy(scales, "float32")
    if codes.size and not factors.size:
        raise ValueError("scales is empty; it must hold b's scales, or one 1 if b has none")
    arrays = (codes.ctypes.data, codes.size, factors.ctypes.data, factors.size)
    handle.check(handle.api.tilecast_convert_to_fnuz(handle.pointer, dtypes.BYTES[dtype], *arrays))
    return memory.from_numpy(codes, dtypes.FNUZ_OF[dtype]), memory.from_numpy(factors, "float32")


def own_fp8(handle: Handle) -> str:
    """The e4m3 that the library multiplies. With targets of both kinds, that of the current device."""
    found = {row.a_dtype: row for row in handle.instances if row.functor is None}
    names = [name for name in ("float8_e4m3fn", "float8_e4m3fnuz") if dtypes.BYTES[name] in found]
    if not names:
        raise TypeError(f"{handle.path.name} has no fp8 instance; add one with `dtype: fp8` to its config")
    if len(names) == 1:
        return names[0]
    row = found[dtypes.BYTES[names[0]]]
    problem = c_api.Problem(m=1, n=1, k=1, a_dtype=row.a_dtype, b_dtype=row.b_dtype, c_dtype=row.c_dtype)
    if row.scale_depth:
        scale = ctypes.c_float(1)
        problem.a_scales, problem.a_scales_scaling = ctypes.addressof(scale), c_api.BLOCKS
    refused = handle.api.tilecast_get_workspace_bytes(handle.pointer, problem, ctypes.c_size_t())
    return names[1 if refused else 0]
