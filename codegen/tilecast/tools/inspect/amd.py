"""Reads AMD kernels: out of clang's offload bundles, through llvm-objdump and llvm-readelf."""

from __future__ import annotations

import re
import struct
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Callable

from tilecast.common.diagnostics import InputError
from tilecast.tools.inspect import amd_isa, tools
from tilecast.tools.inspect.kernel import Code, Jump, Kernel, Resources

SECTION = ".hip_fatbin"

_BUNDLE, _COMPRESSED_BUNDLE = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"
_MAGIC = re.compile(_BUNDLE + b"|" + _COMPRESSED_BUNDLE)
_ELF_FLAGS = slice(48, 52)  # e_flags: the chip and its features
_BATCH = 16  # code objects for each run of a tool, which takes longer to start than to read one
_FUNCTION = re.compile(r"\n\n[0-9a-f]+ <(.+)>:")
_LINE = re.compile(r"\t([^/\n]+)// ([0-9A-F]+):")
_FAR_JUMP = 8  # its instructions, with room for the waits among them
_BRANCHES = ("s_branch", "s_cbranch")
_ENDS = ("s_endpgm", "s_setpc", "s_code_end")


def read_kernels(
    objects: Iterable[bytes], folder: Path, is_wanted: Callable[[str], bool] = lambda _: True
) -> Iterator[Kernel]:
    """The kernels of each code object whose symbols pass `is_wanted`. `folder` is for scratch files."""
    # llvm-objdump decodes all its files as the first one's chip, so each chip has batches of its own.
    by_chip: dict[bytes, list[Path]] = {}
    for index, code_object in enumerate(objects):
        if is_wanted(code_object.decode("latin-1")):
            path = folder / f"{index}.co"
            path.write_bytes(code_object)
            by_chip.setdefault(code_object[_ELF_FLAGS], []).append(path)
    if not by_chip:
        return
    objdump, readelf = tools.llvm_tool("llvm-objdump"), tools.llvm_tool("llvm-readelf")

    def texts(batch: Sequence[Path]) -> tuple[str, str]:
        # LLVM 23's code for RDNA 4 names halves of registers, which an older tool decodes only if told.
        listings = tools.output_of(objdump, "--disassemble", "--mattr=+real-true16", *batch)
        return tools.output_of(readelf, "--notes", *batch), listings

    batches = [paths[at : at + _BATCH] for paths in by_chip.values() for at in range(0, len(paths), _BATCH)]
    for notes, listings in tools.in_parallel(texts, batches):
        # A user's own kernel has one symbol on all its targets, so the files are kept apart.
        pairs = zip(notes.split("amdhsa.kernels:")[1:], listings.split("file format elf64-amdgpu")[1:])
        for note, listing in pairs:
            yield from parse_kernels(note, listing)


def code_objects(section: bytes, folder: Path) -> Iterator[bytes]:
    """Each object file brought one bundle, in the format of clang's "Clang Offload Bundler" page."""
    end = 0
    while magic := _MAGIC.search(section, end):
        start = magic.start()
        if magic[0] == _COMPRESSED_BUNDLE:
            end = _compressed_end(section, start)
            yield from _decompressed(section[start:end], folder)
            continue
        (count,) = struct.unpack_from("<Q", section, magic.end())
        entry = end = magic.end() + 8
        for _ in range(count):
            offset, size, name_size = struct.unpack_from("<QQQ", section, entry)
            entry += 24 + name_size
            end = max(end, start + offset + size)
            if b"amdgcn-amd-amdhsa" in section[entry - name_size : entry]:
                yield section[start + offset : start + offset + size]


def parse_kernels(notes: str, listing: str) -> Iterator[Kernel]:
    """From what llvm-readelf and llvm-objdump print for one code object."""
    _, *parts = _FUNCTION.split(listing)
    texts = dict(zip(parts[::2], parts[1::2]))
    for fields in parse_metadata(notes):
        symbol = fields["name"]
        yield Kernel(symbol, parse_chip(notes), _resources(fields), parse_code(texts.get(symbol, "")))


def parse_chip(notes: str) -> str:
    return "".join(re.findall(r"amdhsa\.target: .*?(gfx\w+)", notes))


def parse_metadata(notes: str) -> Iterator[dict[str, str]]:
    """Each kernel's own fields, such as `vgpr_count`. Those of its arguments are indented further."""
    for entry in re.split(r"^  - ", notes, flags=re.MULTILINE)[1:]:
        fields = dict(re.findall(r"^    \.(\w+): +(\S+)$", f"    {entry}", re.MULTILINE))
        if "name" in fields:
            yield fields


def parse_code(listing: str) -> Code:
    if "\t.long " in listing:
        raise InputError("llvm-objdump does not know some of the instructions", hint=tools.NEWER_TOOL)
    lines = _LINE.findall(listing)
    instructions = [text.rstrip() for text, _ in lines]
    addresses = [address for _, address in lines]  # all of one length, so they sort as numbers do
    jumps, matrix, loads, writes = {}, [], [], []
    notable = (*amd_isa.MATRIX, *amd_isa.GLOBAL_LOADS, *amd_isa.LDS_WRITES, *_BRANCHES, *_ENDS)
    for index, text in [pair for pair in enumerate(instructions) if pair[1].startswith(notable)]:
        if text.startswith(amd_isa.MATRIX):
            matrix.append(index)
        elif text.startswith(amd_isa.GLOBAL_LOADS):
            loads.append(index)
        elif text.startswith(amd_isa.LDS_WRITES):
            writes.append(index)
        else:
            address = f"{_target(text, lines[max(index - _FAR_JUMP, 0) : index + 1]):012X}"
            target = bisect_left(addresses, address)
            targets = [target] if addresses[target : target + 1] == [address] else []
            jumps[index] = Jump(targets, text.startswith("s_cbranch"))
    return Code(instructions, jumps, matrix, loads, writes)


def _target(text: str, lines: Sequence[tuple[str, str]]) -> int:
    """The address that the last of `lines` jumps to, or -1."""
    if text.startswith(_BRANCHES):
        words = (int(text.split()[-1], 0) + 0x8000) % 0x10000 - 0x8000  # 16 bits, signed
        return int(lines[-1][1], 16) + 4 + 4 * words
    return _far_target(lines) if text.startswith("s_setpc") else -1


def _far_target(before: Sequence[tuple[str, str]]) -> int:
    """A jump beyond 128 KiB adds its distance to what s_getpc gives: the address after that instruction."""
    for index, (text, address) in enumerate(before):
        if text.startswith("s_getpc"):
            for later, _ in before[index:]:
                if added := re.fullmatch(r"s_add(?:_co)?_u32 .*, (-?(?:0x[0-9a-f]+|\d+)) *", later):
                    return (int(address, 16) + 4 + int(added[1], 0)) % 2**32
    return -1


def _resources(fields: dict[str, str]) -> Resources:
    return Resources(
        registers=int(fields["vgpr_count"]),
        accumulation_registers=int(fields.get("agpr_count", 0)),
        scalar_registers=int(fields["sgpr_count"]),
        shared_bytes=int(fields["group_segment_fixed_size"]),
        scratch_bytes=int(fields["private_segment_fixed_size"]),
        vector_spills=int(fields.get("vgpr_spill_count", 0)),
        scalar_spills=int(fields.get("sgpr_spill_count", 0)),
        threads=int(fields["max_flat_workgroup_size"]),
        wave_size=int(fields["wavefront_size"]),
        pairs_units=fields.get("workgroup_processor_mode") in ("1", "true"),
    )


def _compressed_end(section: bytes, start: int) -> int:
    (version,) = struct.unpack_from("<H", section, start + 4)
    if version not in (2, 3):
        raise InputError(
            f"the kernels are in compressed bundles of version {version}, which tilecast cannot read",
            hint="build with --no-offload-compress in CMAKE_HIP_FLAGS",
        )
    size: int = struct.unpack_from("<I" if version == 2 else "<Q", section, start + 8)[0]
    return start + max(size, len(_COMPRESSED_BUNDLE))


def _decompressed(bundle: bytes, folder: Path) -> Iterator[bytes]:
    packed, unpacked = folder / "packed", folder / "unpacked"
    packed.write_bytes(bundle)
    bundler = (tools.llvm_tool("clang-offload-bundler"), "--type=o", f"--input={packed}")
    for name in tools.output_of(*bundler, "--list").split():
        if "amdgcn-amd-amdhsa" in name:
            tools.output_of(*bundler, "--unbundle", f"--targets={name}", f"--output={unpacked}")
            yield unpacked.read_bytes()
