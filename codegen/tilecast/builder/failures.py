"""Restates CMake's errors for a user who wrote no CMake, with what to install."""

from __future__ import annotations

import re
from pathlib import Path

from tilecast.common.diagnostics import InputError

NO_CXX = "install GCC 11 or later, as `apt install g++` does, or set CXX to a C++20 compiler"

_ERROR = re.compile(r"^CMake Error.*\n((?:  .*\n|\n)+)", re.MULTILINE)
# accelerate and from_pretrained have no such arguments, and take only the environment's.
_EMULATOR = 'ask for the CPU with backend="emulator", --backend emulator or TILECAST_BACKEND=emulator'
# By words of the error. These replace its advice, which names CMake's variables.
_REMEDIES = {
    "no target is named": (
        f'name one, as in targets=["sm_90a"], --target sm_90a or TILECAST_TARGETS=sm_90a; or {_EMULATOR}'
    ),
    "need nvcc|must be nvcc|need the CUDA runtime": (
        "install the CUDA toolkit, 12 or later; with driver 580 or later, "
        "pip install 'cuda-toolkit[nvcc,nvvm,crt,cudart,cccl]==13.0.*' will do. CUDACXX names an nvcc"
    ),
    "need ROCm|the HIP compiler|need (the )?HIP": (
        f"install ROCm 6.4 or later, and set ROCM_PATH if it is not /opt/rocm; or {_EMULATOR}"
    ),
    '(?i)"boost': "the emulator needs Boost.Context: install libboost-context-dev, or boost-devel",
    r"C\+\+ compiler|\bCXX20": NO_CXX,
}
_MOST_LINES = 40


def cmake_failure(output: str) -> InputError:
    error = _ERROR.search(output)
    message = " ".join((error[1] if error else output).split()).removeprefix("tilecast: ")
    for words, remedy in _REMEDIES.items():
        if re.search(words, message):
            return InputError(re.split(r"\. (?=[A-Z])", message)[0].removesuffix("."), hint=remedy)
    return InputError(message)


def compile_failure(output: list[str], log: Path) -> InputError:
    return InputError("the build failed", notes=output[:_MOST_LINES], hint=f"all its output is in {log}")
