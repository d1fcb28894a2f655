"""The back end, targets and programs of a build, as CMake resolves them."""

from __future__ import annotations

import os
import platform
import re
import shlex
import shutil
import subprocess
import sysconfig
from collections.abc import Sequence
from typing import NamedTuple

from tilecast.builder.failures import NO_CXX, cmake_failure
from tilecast.common import locations
from tilecast.common.diagnostics import InputError

# Those by which CMake or a compiler would make something else of the same sources.
_VARIABLES = re.compile(
    r"(CXX|CUDA|HIP|LD)FLAGS|CUDAHOSTCXX|NVCC_(CCBIN|\w+_FLAGS)|CPATH|CPLUS_INCLUDE_PATH|LIBRARY_PATH"
    r"|CMAKE_(PREFIX_PATH|INCLUDE_PATH|LIBRARY_PATH|TOOLCHAIN_FILE|(CXX|CUDA|HIP)_COMPILER_LAUNCHER)"
    r"|ROCM_PATH|(?i:boost_(root|dir))|TILECAST_ALLOW_OLD_HIP"
)
_PIP_NVCC = "nvidia/cu13/bin"  # in site-packages


class Toolchain(NamedTuple):
    backend: str
    targets: list[str]
    cmake: str
    ninja: str
    environment: dict[str, str]  # in which to run those two
    identity: list[object]  # all that tells its objects from another toolchain's


def find_toolchain(backend: str | None, targets: Sequence[str]) -> Toolchain:
    """Raises InputError, which says what to install."""
    environment = {**os.environ, "PATH": _search_path(), "CXX": os.environ.get("CXX") or "c++"}
    cmake, ninja = (_program(name, environment) for name in ("cmake", "ninja"))
    command = [
        cmake,
        f"-DTILECAST_BACKEND={backend or os.environ.get('TILECAST_BACKEND', '')}",
        f"-DTILECAST_TARGETS={';'.join(targets) or os.environ.get('TILECAST_TARGETS', '')}",
        *("-P", str(locations.cmake_dir() / "builder/resolve_toolchain.cmake")),
    ]
    result = subprocess.run(command, env=environment, capture_output=True, text=True, check=False)
    if result.returncode:
        raise cmake_failure(result.stderr)
    found = dict(re.findall(r"(?m)^-- (\w+)=(.*)$", result.stdout))

    compilers = [shlex.split(environment["CXX"]), *([[found["compiler"]]] if found["compiler"] else [])]
    identity: list[object] = [
        found["backend"],
        platform.machine(),
        [_describe(compiler, environment) for compiler in compilers],
        sorted(item for item in environment.items() if _VARIABLES.fullmatch(item[0])),
    ]
    return Toolchain(found["backend"], found["targets"].split(";"), cmake, ninja, environment, identity)


def _search_path() -> str:
    """With the programs that pip installed for this Python, whose environment need not be activated."""
    nvcc = os.path.join(sysconfig.get_path("platlib"), _PIP_NVCC)
    return os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path(), nvcc])


def _program(name: str, environment: dict[str, str]) -> str:
    if path := shutil.which(name, path=environment["PATH"]):
        return path
    raise InputError(
        f"building a library needs {name}, which was not found",
        hint="pip install cmake ninja, as tilecast's extras numpy and torch do",
    )


def _describe(compiler: list[str], environment: dict[str, str]) -> list[str]:
    """A compiler's command, which may have arguments, and its version."""
    path = shutil.which(compiler[0], path=environment["PATH"])
    if path is None:
        raise InputError(f"there is no C++ compiler named {compiler[0]}", hint=NO_CXX)
    command = [path, *compiler[1:], "--version"]
    banner = subprocess.run(command, env={**environment, "LC_ALL": "C"}, capture_output=True, check=False)
    return [os.path.realpath(path), *compiler[1:], banner.stdout.decode(errors="replace")]
