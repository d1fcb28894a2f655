"""Reads which libraries a file holds from its ELF symbols, since the file's name need not tell."""

from __future__ import annotations

import mmap
import re
import struct
from collections.abc import Iterator
from pathlib import Path

ELF_64 = b"\x7fELF\x02"
HEADER = struct.Struct("=40xQ12xH")  # e_shoff, e_shnum
SECTION = struct.Struct("=4xI16xQQI20x")  # sh_type, sh_offset, sh_size, sh_link
SYMBOL = struct.Struct("=IBxH16x")  # st_name, st_info, st_shndx
SHT_DYNSYM, STT_FUNC, SHN_UNDEF = 11, 2, 0

HANDLE_FUNCTION = re.compile(r"([A-Za-z]\w*)_library")


def library_names(path: Path) -> list[str]:
    """Each `name` for which the file exports `<name>_library`. Raises ValueError if there is none."""
    with path.open("rb") as file:
        if file.read(len(ELF_64)) != ELF_64:
            raise ValueError(f"{path} is not a shared library in 64-bit ELF")
        with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as image:
            try:
                functions = set(_exported_functions(image))
            except (struct.error, IndexError, OverflowError):
                raise ValueError(f"{path} is cut short or damaged") from None
    names = sorted(match[1] for match in map(HANDLE_FUNCTION.fullmatch, functions) if match)
    if "tilecast_gemm" not in functions or not names:
        raise ValueError(f"{path} is not a tilecast library: it must export tilecast_gemm and <name>_library")
    return names


def _exported_functions(image: mmap.mmap) -> Iterator[str]:
    table, count = HEADER.unpack_from(image)
    sections = [SECTION.unpack_from(image, table + index * SECTION.size) for index in range(count)]
    for kind, offset, size, link in sections:
        if kind != SHT_DYNSYM:
            continue
        _, strings, _, _ = sections[link]
        for name, info, section in SYMBOL.iter_unpack(image[offset : offset + size]):
            if info & 0xF == STT_FUNC and section != SHN_UNDEF:
                yield image[strings + name : image.find(b"\0", strings + name)].decode(errors="replace")
