"""Finds and runs the vendors' programs."""

from __future__ import annotations

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Callable, TypeVar

from tilecast.common.diagnostics import InputError

T = TypeVar("T")
R = TypeVar("R")

NEWER_TOOL = "it must be as new as the compiler that built the library"

_LLVM_VERSIONS = range(30, 18, -1)  # as cmake/backend/hip.cmake looks for clang
_NOTED_LINES = 3


def llvm_tool(name: str) -> str:
    """ROCm's, else the newest on the search path."""
    roots = [*_from_environment("ROCM_PATH"), *_rocm_from_pip(), Path("/opt/rocm")]
    in_rocm = [root / folder / name for root in roots for folder in ("llvm/bin", "lib/llvm/bin")]
    package = "clang-tools-22" if name.startswith("clang") else "llvm-22"
    hint = f"set ROCM_PATH, or put LLVM 19 or later on PATH (the package {package} on Debian and Ubuntu)"
    return _first(name, [*in_rocm, *(f"{name}-{version}" for version in _LLVM_VERSIONS), name], hint)


def cuda_tool(name: str) -> str:
    """That of a named toolkit, of the search path, of NVIDIA's wheels, or of a toolkit in a usual place."""
    named = [root / "bin" / name for root in _from_environment("CUDAToolkit_ROOT", "CUDA_PATH", "CUDA_HOME")]
    in_wheels = [path for folder in sys.path for path in sorted(Path(folder).glob(f"nvidia/*/bin/{name}"))]
    usual = [Path(root, "bin", name) for root in ("/usr/local/cuda", "/opt/cuda")]
    hint = "pip install nvidia-cuda-cuobjdump nvidia-cuda-nvdisasm, or set CUDA_HOME to a toolkit with them"
    return _first(name, [*named, name, *in_wheels, *usual], hint)


def output_of(*command: str | Path, folder: Path | None = None) -> str:
    try:
        result = subprocess.run(
            command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False
        )
    except OSError as error:
        raise InputError(f"cannot run {command[0]}: {error.strerror}") from None
    if result.returncode:
        raise InputError(
            f"{command[0]} could not read the machine code",
            notes=result.stderr.decode(errors="replace").strip().splitlines()[:_NOTED_LINES],
            hint=NEWER_TOOL,
        )
    return result.stdout.decode(errors="replace")


def in_parallel(work: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """In order. Only a few results exist at a time, since a listing takes much memory."""
    workers = os.cpu_count() or 1
    with ThreadPoolExecutor(workers) as pool:
        for start in range(0, len(items), 2 * workers):
            yield from pool.map(work, items[start : start + 2 * workers])


def _rocm_from_pip() -> list[Path]:
    """That of the environment whose `rocm-sdk` is on the search path, and that of this Python."""
    folders = [Path(folder) for folder in sys.path]
    if program := shutil.which("rocm-sdk"):
        folders[:0] = sorted(Path(program).absolute().parents[1].glob("lib*/python*/*-packages"))
    return [folder / "_rocm_sdk_core" for folder in folders]


def _from_environment(*names: str) -> list[Path]:
    return [Path(os.environ[name]) for name in names if os.environ.get(name)]


def _first(name: str, candidates: Sequence[str | Path], hint: str) -> str:
    for candidate in candidates:
        if path := shutil.which(candidate):
            return os.path.abspath(path)
    raise InputError(f"reading this library takes {name}, which was not found", hint=hint)
