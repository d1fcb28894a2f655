"""Finds instances' rows in a library's data, without loading it. Only they have NVIDIA's shared memory."""

from __future__ import annotations

import re
import struct
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilecast.generator.targets import TARGETS
from tilecast.tools.inspect.elf import Elf, Section

_NAME = re.compile(rf"(?:{'|'.join(target.name for target in TARGETS)})_\w+(?=\0)".encode())
# InstanceRow in table.hpp: the pointer to its name, and later `threads` and `shared_bytes`.
_ROW = struct.Struct("<8x88xii")
_POINTER = struct.Struct("<Q")
_RELOCATION = struct.Struct("<QIIq")  # place, type, symbol, addend
_SYMBOL = struct.Struct("<6xHQ8x")  # section, value
_RELOCATIONS = 4  # SHT_RELA


class Row(NamedTuple):
    name: str
    threads: int


def read_shared_bytes(files: Sequence[Elf]) -> dict[Row, int]:
    """Other data may point to a name too, so a row is known by its name and its threads together."""
    found = {}
    for file in files:
        for name, section, offset in _pointers_to_names(file):
            if offset + _ROW.size <= len(section.data):
                threads, shared_bytes = _ROW.unpack_from(section.data, offset)
                found[Row(name, threads)] = shared_bytes
    return found


def _pointers_to_names(file: Elf) -> Iterator[tuple[str, Section, int]]:
    sections = file.sections
    # A place is a section's index and an offset in an object file, and 0 and an address in a linked one.
    names = {
        (0 if file.is_linked else index, section.address + match.start()): match[0].decode()
        for index, section in enumerate(sections)
        if section.name.startswith(".rodata")
        for match in _NAME.finditer(section.data)
    }
    if not names:
        return
    tables = [section for section in sections if section.name.startswith(".data.rel.ro")]
    for section, offset, place in (
        _linked_pointers(file, tables) if file.is_linked else _relocated(file, tables)
    ):
        if place in names:
            yield names[place], section, offset


def _linked_pointers(file: Elf, tables: Sequence[Section]) -> Iterator[tuple[Section, int, tuple[int, int]]]:
    """A linker puts an address in its place, or in the relocation of that place."""
    addends = {
        address: addend
        for section in file.sections
        if section.kind == _RELOCATIONS
        for address, _, symbol, addend in _RELOCATION.iter_unpack(section.data)
        if not symbol
    }
    for table in tables:
        for offset in range(-table.address % _POINTER.size, len(table.data) - _ROW.size + 1, _POINTER.size):
            (stored,) = _POINTER.unpack_from(table.data, offset)
            yield table, offset, (0, addends.get(table.address + offset, stored))


def _relocated(file: Elf, tables: Sequence[Section]) -> Iterator[tuple[Section, int, tuple[int, int]]]:
    for section in file.sections:
        if section.kind == _RELOCATIONS and (table := file.sections[section.info]) in tables:
            for offset, _, symbol, addend in _RELOCATION.iter_unpack(section.data):
                index, value = _SYMBOL.unpack_from(file.sections[section.link].data, symbol * _SYMBOL.size)
                yield table, offset, (index, value + addend)
