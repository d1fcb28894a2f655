"""Reads the AMD machine code in a built library."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path

import toolchains
from builds import run


def code_objects(library: Path, scratch: Path) -> Iterator[tuple[str, Path]]:
    """Each code object's target, and a file that holds it until the next."""
    # Each object file brought one bundle, which ends with one AMD ELF file.
    section = scratch / "bundles"
    run("objcopy", "-O", "binary", "--only-section=.hip_fatbin", library, section)
    for bundle in section.read_bytes().split(b"__CLANG_OFFLOAD_BUNDLE__")[1:]:
        header, magic, rest = bundle.partition(b"\x7fELF")
        (target,) = re.findall(rb"amdgcn-amd-amdhsa--(gfx[0-9a-f]+)", header)
        path = scratch / "code_object"
        path.write_bytes(magic + rest)
        yield target.decode(), path


def disassemble(code_object: Path) -> dict[str, str]:
    """The machine code of each kernel, by symbol."""
    listing = run(toolchains.llvm_tool("llvm-objdump"), "--disassemble", "--no-show-raw-insn", code_object)
    kernels = re.findall(r"^\w+ <(\w+)>:\n(.*?)(?:\n\n|\Z)", listing, re.MULTILINE | re.DOTALL)
    return {symbol: re.sub(r"\s*//.*", "", code) for symbol, code in kernels}


def metadata(code_object: Path) -> dict[str, int]:
    """The figures of a code object with one kernel, such as `vgpr_count`."""
    notes = run(toolchains.llvm_tool("llvm-readelf"), "--notes", code_object)
    return {key: int(value) for key, value in re.findall(r"\.(\w+): +(\d+)$", notes, re.MULTILINE)}
