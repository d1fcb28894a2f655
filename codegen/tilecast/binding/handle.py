"""An open library's C functions, and its dispatch table."""

from __future__ import annotations

import ctypes
import os
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from tilecast.binding import c_api, explain_api
from tilecast.binding.error import Error
from tilecast.binding.hip_runtime import hip_runtime_fault

if TYPE_CHECKING:  # `tilecast select` opens a library without NumPy
    from tilecast.binding.memory import Memory


class Handle:
    def __init__(self, path: Path, name: str) -> None:
        self.path = path
        self.api, self.pointer = c_api.open_library(path, f"{name}_library")
        self.backend: str = self.api.tilecast_backend(self.pointer).decode()
        self.instances = [c_api.Instance() for _ in range(self.api.tilecast_instance_count(self.pointer))]
        for index, row in enumerate(self.instances):
            self.check(self.api.tilecast_get_instance(self.pointer, index, row))
        self.products = tuple({(row.a_dtype, row.b_dtype, row.c_dtype) for row in self.instances})
        self._is_runtime_checked = self.backend != "hip"
        self._is_tuning_checked = False

    def check(self, status: int) -> None:
        if status != c_api.SUCCESS:
            self.fail(status)

    def fail(self, status: int) -> NoReturn:
        raise Error(self.last_message(), self.api.tilecast_status_name(status).decode())

    def last_message(self) -> str:
        return str(self.api.tilecast_last_message(self.pointer).decode(errors="replace"))

    def load_tuning(self, path: str | os.PathLike[str] | None) -> None:
        explain_api.declare(self.api, str(self.path))
        self.check(self.api.tilecast_load_tuning(self.pointer, None if path is None else os.fsencode(path)))
        self._is_tuning_checked = False

    def tuning_warnings(self) -> list[str]:
        text = ctypes.create_string_buffer(self.api.tilecast_get_tuning_warnings(self.pointer, None, 0) + 1)
        self.api.tilecast_get_tuning_warnings(self.pointer, text, len(text))
        return text.value.decode(errors="replace").splitlines()

    def warn_of_tuning(self) -> None:
        """Once. The library reads TILECAST_TUNING now, if it has not yet, and never prints."""
        if not self._is_tuning_checked:
            self._is_tuning_checked = True
            for line in self.tuning_warnings():
                warnings.warn(f"{self.path.name}: {line}", RuntimeWarning, stacklevel=2)

    def check_reaches(self, memory: Memory) -> None:
        if memory.backend == self.backend:
            # Not before, since PyTorch may be imported after the library is loaded.
            if not self._is_runtime_checked and (fault := hip_runtime_fault()):
                raise RuntimeError(fault)
            self._is_runtime_checked = True
            return
        needed = "host memory" if self.backend == "emulator" else f"PyTorch tensors on a {self.backend} GPU"
        problem = f"the kernels of {self.path.name} ({self.backend}) need {needed}, not {memory.description}"
        other = (
            f", or load a library built with -DTILECAST_BACKEND={memory.backend}" if memory.backend else ""
        )
        raise TypeError(f"{problem}; move the arrays{other}")
