"""tilecast.h, in ctypes. Structs carry their size, so these also serve a library whose structs have grown."""

from __future__ import annotations

import ctypes
from ctypes import POINTER, c_char_p, c_int, c_int32, c_int64, c_size_t, c_void_p
from pathlib import Path

SUCCESS = 0
FP16, BF16, FP32, INT32, INT8, INT4, E4M3, E5M2, E4M3FNUZ, E5M2FNUZ = range(1, 11)
ROW_MAJOR, COLUMN_MAJOR = 1, 2


class Problem(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        *((size, c_int64) for size in "mnk"),
        *((matrix, c_void_p) for matrix in "abc"),
        *((f"{matrix}_stride", c_int64) for matrix in "abc"),
        *((f"{matrix}_dtype", c_int32) for matrix in "abc"),
        *((f"{matrix}_order", c_int32) for matrix in "abc"),
        ("instance", c_char_p),
        ("split_k", c_int32),
        ("schedule", c_int32),
        ("workspace", c_void_p),
        ("workspace_bytes", c_size_t),
        ("b_preshuffled", c_void_p),
    )


class Instance(ctypes.Structure):
    _fields_ = (
        ("struct_size", c_size_t),
        *((text, c_char_p) for text in ("name", "target", "layout", "pipeline")),
        *((f"{matrix}_dtype", c_int32) for matrix in "abc"),
        *((shape, c_int32 * 3) for shape in ("block_tile", "warps", "warp_tile")),
        ("fallback", c_int32),
    )


def open_library(path: Path, handle_function: str) -> tuple[ctypes.CDLL, int]:
    """The file's functions, with their types declared, and the handle that they take."""
    api = ctypes.CDLL(str(path))

    def declare(name: str, result: type, *arguments: type) -> None:
        function = getattr(api, name)
        function.restype, function.argtypes = result, arguments

    declare(handle_function, c_void_p)
    declare("tilecast_gemm", c_int, c_void_p, POINTER(Problem), c_void_p)
    declare("tilecast_get_workspace_bytes", c_int, c_void_p, POINTER(Problem), POINTER(c_size_t))
    declare("tilecast_instance_count", c_size_t, c_void_p)
    declare("tilecast_get_instance", c_int, c_void_p, c_size_t, POINTER(Instance))
    declare("tilecast_backend", c_char_p, c_void_p)
    declare("tilecast_last_message", c_char_p, c_void_p)
    declare("tilecast_status_name", c_char_p, c_int)
    return api, getattr(api, handle_function)()
