"""A loaded dispatch library."""

from __future__ import annotations

import ctypes
import operator
import os
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from tilecast import Error
from tilecast.binding import c_api
from tilecast.binding.arrays import new_output, read_operands, read_output
from tilecast.binding.dtypes import usual_product
from tilecast.binding.exports import library_names

LARGEST_SPLIT = 2**31 - 1  # ctypes would wrap a larger one


class Library:
    """What `tilecast.load` returns. Any thread may call it."""

    def __init__(self, path: str | os.PathLike[str], name: str | None = None) -> None:
        # Absolute, or the loader would search the system's folders for a bare file name.
        self.path = Path(path).absolute()
        self.name = _choose_name(self.path, name)
        self._api, self._handle = c_api.open_library(self.path, f"{self.name}_library")
        self.backend: str = self._api.tilecast_backend(self._handle).decode()

    def __repr__(self) -> str:
        return f"<tilecast library {self.name} ({self.backend}) from {self.path}>"

    @property
    def instances(self) -> list[str]:
        """The names in the dispatch table, for every target built."""
        names = []
        row = c_api.Instance(struct_size=ctypes.sizeof(c_api.Instance))
        for index in range(self._api.tilecast_instance_count(self._handle)):
            self._check(self._api.tilecast_get_instance(self._handle, index, row))
            names.append(row.name.decode())
        return names

    def gemm(
        self,
        a: NDArray[Any],
        b: NDArray[Any],
        out: NDArray[Any] | None = None,
        split_k: int = 0,
        instance: str | None = None,
        *,
        out_dtype: DTypeLike | None = None,
    ) -> NDArray[Any]:
        """Returns `a @ b.T`, for `a` of shape (M, K) and `b` of shape (N, K).

        A `b` of uint8 is packed int4, of shape (N, ceil(K / 2)). The product goes to `out`, or to a new
        row-major array of `out_dtype`: by default float16 for 8-bit floats, int32 for int8, and else `a`'s
        type. `split_k` cuts K into that many parts, and `instance` names the kernel; by default the library
        chooses both.
        """
        if self.backend != "emulator":
            raise TypeError(
                f"{self.path.name} is a {self.backend} library, whose kernels need GPU memory, and gemm "
                "takes NumPy arrays in host memory; load a library built with -DTILECAST_BACKEND=emulator"
            )
        left, right = read_operands(a, b)
        (m, k), n = a.shape, b.shape[0]
        if out is None:
            result = new_output((m, n), usual_product(a.dtype) if out_dtype is None else out_dtype)
        else:
            result = read_output(out, (m, n), out_dtype)
        problem = c_api.Problem(
            struct_size=ctypes.sizeof(c_api.Problem),
            m=m,
            n=n,
            k=k,
            **left.fields("a"),
            **right.fields("b"),
            **result.fields("c"),
            split_k=_read_split(split_k),
            instance=_read_instance(instance),
        )

        size = ctypes.c_size_t()
        self._check(self._api.tilecast_get_workspace_bytes(self._handle, problem, size))
        workspace = np.empty(size.value, np.uint8)
        problem.workspace, problem.workspace_bytes = workspace.ctypes.data, workspace.size
        # The emulator has finished when the call returns, so the workspace and any copies may then go.
        self._check(self._api.tilecast_gemm(self._handle, problem, None))
        return result.array

    def _check(self, status: int) -> None:
        if status != c_api.SUCCESS:
            message = self._api.tilecast_last_message(self._handle).decode(errors="replace")
            raise Error(message, self._api.tilecast_status_name(status).decode())


def _choose_name(path: Path, name: str | None) -> str:
    names = library_names(path)
    if name is None and len(names) > 1:
        raise ValueError(f"{path} holds several libraries; choose one with name=: {', '.join(names)}")
    if name is not None and name not in names:
        raise ValueError(f"{path} has no library named {name!r}; it holds {', '.join(names)}")
    return name or names[0]


def _read_split(split_k: int) -> int:
    try:
        count = operator.index(split_k)
    except TypeError:
        raise TypeError(f"split_k is {split_k!r}; it must be an integer") from None
    if not 0 <= count <= LARGEST_SPLIT:
        raise ValueError(f"split_k is {count}; it must be from 0 to {LARGEST_SPLIT}")
    return count


def _read_instance(instance: str | None) -> bytes | None:
    if instance is None:
        return None
    if not isinstance(instance, str):
        raise TypeError(f"instance is {instance!r}; it must be a name from the library's `instances`")
    if "\0" in instance:
        raise ValueError(f"instance is {instance!r}; a name has no null character")
    return instance.encode()
