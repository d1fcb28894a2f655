"""The little of ELF files and static libraries that finding kernels takes."""

from __future__ import annotations

import struct
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tilecast.common.diagnostics import InputError
from tilecast.common.files import reporting

_ELF_64_LITTLE_ENDIAN = b"\x7fELF\x02\x01"
_ARCHIVE, _THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
_MEMBER_HEADER_BYTES = 60
_SECTION_HEADER = struct.Struct("<IIQQQQIIQQ")
_RELOCATABLE = 1
_NO_BITS = 8
_ESCAPED_INDEX = 0xFFFF
_WHAT_TO_GIVE = "give a shared library, a static library or an object file that tilecast built"


class Section(NamedTuple):
    name: str
    kind: int
    address: int
    link: int
    info: int
    data: bytes


class Elf:
    def __init__(self, data: bytes) -> None:
        (start,) = struct.unpack_from("<Q", data, 0x28)
        count, names_index = struct.unpack_from("<HH", data, 0x3C)
        self.is_linked = struct.unpack_from("<H", data, 0x10)[0] != _RELOCATABLE
        self.sections: list[Section] = []
        if not start:
            return
        # Numbers too large for the file's header stand in the first section's.
        first = _SECTION_HEADER.unpack_from(data, start)
        headers = [
            _SECTION_HEADER.unpack_from(data, start + index * _SECTION_HEADER.size)
            for index in range(count or first[5])
        ]
        names = headers[first[6] if names_index == _ESCAPED_INDEX else names_index][4]
        for name, kind, _, address, offset, size, link, info, _, _ in headers:
            contents = b"" if kind == _NO_BITS else data[offset : offset + size]
            self.sections.append(Section(_text_at(data, names + name), kind, address, link, info, contents))

    def contents(self, name: str) -> bytes:
        return b"".join(section.data for section in self.sections if section.name == name)


def _text_at(data: bytes, start: int) -> str:
    return data[start : data.index(b"\0", start)].decode(errors="replace")


def read_files(path: Path) -> list[Elf]:
    """The file itself, or the members of a static library."""
    if path.exists() and not path.is_file():
        raise InputError(f"cannot read {path}: it is not a plain file", hint=_WHAT_TO_GIVE)
    with reporting("read", path):
        data = path.read_bytes()
    if data.startswith(_THIN_ARCHIVE):
        raise InputError(f"{path} is a thin archive", hint="give one of the object files that it names")
    if not data.startswith((_ARCHIVE, _ELF_64_LITTLE_ENDIAN)):
        raise InputError(f"{path} is not a library", hint=_WHAT_TO_GIVE)
    try:
        files = _members(data) if data.startswith(_ARCHIVE) else [data]
        return [Elf(file) for file in files if file.startswith(_ELF_64_LITTLE_ENDIAN)]
    except (struct.error, ValueError, IndexError, OverflowError):
        raise damaged(path) from None


def damaged(path: Path) -> InputError:
    return InputError(f"{path} is cut short or damaged", hint="build or copy it again")


def _members(archive: bytes) -> Iterator[bytes]:
    start = len(_ARCHIVE)
    while start < len(archive):
        size = int(archive[start + 48 : start + 58])
        start += _MEMBER_HEADER_BYTES
        if not 0 <= size <= len(archive) - start:
            raise ValueError
        yield archive[start : start + size]
        start += size + size % 2
