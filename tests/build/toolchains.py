"""Finds optional tools, by other means than the CMake code under test."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import NoReturn

import pytest

ROCM = Path(os.environ.get("ROCM_PATH", "/opt/rocm"))


def absent(what: str) -> NoReturn:
    if os.environ.get("TILECAST_REQUIRE_TOOLCHAINS"):
        pytest.fail(f"{what} is not installed, and TILECAST_REQUIRE_TOOLCHAINS is set")
    pytest.skip(f"{what} is not installed")


def program(*names: str | Path) -> str:
    """The first of `names` that is installed."""
    for name in names:
        if path := shutil.which(name):
            return path
    absent(Path(names[-1]).name)


def llvm_tool(name: str) -> str:
    return program(ROCM / "llvm" / "bin" / name, *(f"{name}-{version}" for version in range(30, 18, -1)))


def hip_headers() -> Path:
    for prefix in (ROCM, Path("/usr")):
        if (prefix / "include/hip/hip_runtime_api.h").exists():
            return prefix / "include/hip"
    absent("the HIP runtime")


def hip_compiler() -> str:
    hip_headers()
    return os.environ.get("HIPCXX") or llvm_tool("clang++")


def nvcc() -> str:
    return os.environ.get("CUDACXX") or program("nvcc")


def boost_context() -> None:
    """The emulator's one dependency, which a machine that tests on its GPU may lack."""
    prefixes = ["/usr", "/usr/local", *os.environ.get("CMAKE_PREFIX_PATH", "").split(os.pathsep)]
    if not any(Path(prefix, "include/boost/context").is_dir() for prefix in prefixes):
        absent("Boost.Context")


def hip_command(target: str, headers: Path) -> list[str]:
    """Compiles an instance's source without CMake, once its files are added."""
    flags = ["-xhip", "-O3", "-std=c++20", "-nogpuinc", "-nogpulib"]
    return [llvm_tool("clang++"), *flags, f"--offload-arch={target}", f"-I{headers}"]
