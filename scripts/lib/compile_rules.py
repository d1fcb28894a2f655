"""Compiles the device code of generated sources with several compilers, through Ninja."""

from __future__ import annotations

import re
import shlex
import subprocess
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parents[2]
ROCM_DRIVER = str(ROOT / "scripts/lib/rocm_llvm.py")
CLANG_OF = {"rocm-6.4": 19, "rocm-7.0": 20, "rocm-7.2": 22, "rocm-10.0": 23}
LLVM_19 = ("clang-19", "rocm-6.4")  # it lacks the instructions of gfx950


class Unit(NamedTuple):
    target: str
    source: Path


class Compiler(NamedTuple):
    name: str
    path: str
    front_end: str  # the clang that writes IR, if this is an LLVM without one

    @property
    def is_nvcc(self) -> bool:
        return self.name.startswith("nvcc")

    @property
    def is_rocm(self) -> bool:
        return self.name.startswith("rocm")

    def knows(self, target: str) -> bool:
        return self.is_nvcc == target.startswith("sm_") and not (target == "gfx950" and self.name in LLVM_19)


def compile_all(folder: Path, compilers: Sequence[Compiler], units: Sequence[Unit]) -> dict[str, list[Path]]:
    """Each compiler's code objects or cubins. Those that are up to date are kept."""
    lines = [_rule(compiler) for compiler in compilers]
    objects: dict[str, list[Path]] = {compiler.name: [] for compiler in compilers}
    for compiler in compilers:
        programs = [compiler.path, compiler.front_end, ROCM_DRIVER] if compiler.is_rocm else [compiler.path]
        tools = " ".join(map(_path, programs))
        for unit in filter(lambda unit: compiler.knows(unit.target), units):
            source, stem = str(unit.source.relative_to(folder)), unit.source.stem
            # As cuobjdump names a cubin.
            output = f"{compiler.name}/{stem}.{unit.target}.{'cubin' if compiler.is_nvcc else 'o'}"
            lines.append(f"build {output}: {compiler.name} {source} | {tools}\n  target = {unit.target}")
            objects[compiler.name].append(folder / output)
    (folder / "build.ninja").write_text("".join(f"{line}\n" for line in lines))
    result = subprocess.run(["ninja", "-C", folder, "--quiet", "-k", "0"], check=False)
    if result.returncode:
        sys.exit("tilecast: a compiler failed")
    return objects


def _rule(compiler: Compiler) -> str:
    return f"rule {compiler.name}\n  command = {_command(compiler)}\n  depfile = $out.d\n  deps = gcc"


def _command(compiler: Compiler) -> str:
    include = _words(f"-I{ROOT / 'include'}")
    if compiler.is_nvcc:
        # ptxas's own words on slow code are printed too, though the verdict is from the machine code.
        flags = f"-x cu -O3 -std=c++20 {include} -arch=$target -cubin -MD -MF $out.d"
        return f"{_words(compiler.path)} {flags} $in -o $out"
    clang = compiler.front_end if compiler.is_rocm else compiler.path
    command = f"{_words(clang, *_hip_flags(clang))} {include} --offload-arch=$target --cuda-device-only -S"
    # The driver's -MD belongs to the pass for the host.
    command += "".join(f" -Xclang {word}" for word in ("-dependency-file", "$out.d", "-MT", "$out"))
    if not compiler.is_rocm:
        # An object that is not linked, as conda-forge's clang 23 has no lld.
        return f"{command} -Xclang -emit-obj $in -o $out"
    # The headers are to see the version of ROCm's own clang.
    command += f" -Wno-builtin-macro-redefined -U__clang_major__ -D__clang_major__={CLANG_OF[compiler.name]}"
    command += " -Xclang -disable-llvm-passes -emit-llvm $in -o $out.ll"
    # All that a build may pass to LLVM, which skips what it lacks.
    all_flags = _hip_flags("true")
    options = [option for before, option in zip(all_flags, all_flags[1:]) if before == "-mllvm"]
    driver = _words(sys.executable, "-S", ROCM_DRIVER, compiler.path)
    return f"{command} && {driver} $target $out.ll $out {_words(*options)} && rm $out.ll"


def _hip_flags(clang: str) -> list[str]:
    """Those that a user's build gives this compiler."""
    command = ["cmake", f"-DCOMPILER={clang}", "-P", str(ROOT / "cmake/backend/hip_flags.cmake")]
    return subprocess.run(command, capture_output=True, text=True, check=True).stderr.strip().split(";")


def _path(path: str) -> str:
    return re.sub(r"[$ :]", r"$\g<0>", path)


def _words(*words: str) -> str:
    return shlex.join(words).replace("$", "$$")
