"""Optimises and compiles clang's IR with ROCm's own LLVM, which AMD's Python packages hold without a clang.

    rocm_llvm.py LIBRARY TARGET INPUT.ll OUTPUT.o [LLVM option]...

An option that this LLVM lacks has no effect.
"""

from __future__ import annotations

import ctypes
import re
import sys
from ctypes import byref, c_char_p, c_size_t, c_uint, c_void_p
from pathlib import Path
from typing import Any

TRIPLE = b"amdgcn-amd-amdhsa"
AGGRESSIVE, POSITION_INDEPENDENT, DEFAULT_CODE_MODEL, OBJECT_FILE = 3, 2, 0, 1  # llvm-c/TargetMachine.h


class Llvm:
    def __init__(self, library: str) -> None:
        self.library = ctypes.CDLL(library)

    def call(self, name: str, *arguments: Any, gives: Any = c_void_p) -> Any:
        function = self.library[f"LLVM{name}"]
        function.restype = gives
        result = function(*arguments)
        return c_void_p(result) if gives is c_void_p else result

    def check(self, name: str, *arguments: Any) -> None:
        """Calls a function whose last parameter takes its error."""
        message = c_char_p()
        if self.call(name, *arguments, byref(message), gives=ctypes.c_int):
            sys.exit(f"LLVM{name}: {(message.value or b'').decode()}")

    def major_version(self) -> int:
        major = c_uint()
        self.call("GetVersion", byref(major), None, None)
        return major.value


def in_dialect(text: str, major_version: int) -> str:
    """Clang 20's IR, as ROCm's clang would spell it."""
    text = re.sub(r"\b(fptrunc|fpext) contract ", r"\1 ", text)
    return text.replace('"amdgpu-as"', '"amdgpu-synchronize-as"') if major_version >= 22 else text


def main(library: str, target: str, source: str, output: str, *options: str) -> None:
    llvm = Llvm(library)
    for part in ("TargetInfo", "Target", "TargetMC", "AsmPrinter", "AsmParser"):
        # The packages up to 7.1 export only the second, and that of ROCm 10 only the first.
        own = f"InitializeAMDGPU{part}"
        llvm.call(own if hasattr(llvm.library, f"LLVM{own}") else f"InitializeAll{part}s")
    words = [word.encode() for word in ("llvm", *options)]
    llvm.call("ParseCommandLineOptions", len(words), (c_char_p * len(words))(*words), b"")

    text = in_dialect(Path(source).read_text(), llvm.major_version()).encode()
    buffer = llvm.call("CreateMemoryBufferWithMemoryRangeCopy", text, c_size_t(len(text)), source.encode())
    module, family = c_void_p(), c_void_p()
    llvm.check("ParseIRInContext", llvm.call("ContextCreate"), buffer, byref(module))
    llvm.check("GetTargetFromTriple", TRIPLE, byref(family))
    settings = (AGGRESSIVE, POSITION_INDEPENDENT, DEFAULT_CODE_MODEL)
    machine = llvm.call("CreateTargetMachine", family, TRIPLE, target.encode(), b"", *settings)
    llvm.call("SetModuleDataLayout", module, llvm.call("CreateTargetDataLayout", machine))

    passes = llvm.call("CreatePassBuilderOptions")
    llvm.call("PassBuilderOptionsSetSLPVectorization", passes, 1)  # as clang's -O3 has it
    if error := llvm.call("RunPasses", module, b"default<O3>", machine, passes):
        sys.exit(llvm.call("GetErrorMessage", error, gives=c_char_p).decode())
    llvm.check("TargetMachineEmitToFile", machine, module, output.encode(), OBJECT_FILE)


if __name__ == "__main__":
    main(*sys.argv[1:])
