"""The C API has the Python package's version. CMake reads its own from that package."""

from __future__ import annotations

import ctypes
import re

import pytest
import record
from compiled_interface import INCLUDE, members

from tilecast import __version__

MAJOR, MINOR, PATCH = map(int, __version__.split(".")[:3])


@pytest.fixture
def library(built):
    library = ctypes.CDLL(built("TILECAST_LIBRARY"))
    library.tilecast_gemm_library.restype = ctypes.c_void_p
    library.tilecast_version.argtypes = [ctypes.c_void_p]
    return library


def test_the_header_has_the_packages_version():
    macros = re.findall(
        r"#define TILECAST_VERSION_(\w+) (\d+)", (INCLUDE / "tilecast/tilecast.h").read_text()
    )
    assert {part: int(value) for part, value in macros} == {"MAJOR": MAJOR, "MINOR": MINOR, "PATCH": PATCH}


def test_a_library_has_the_packages_version(library):
    number = library.tilecast_version(library.tilecast_gemm_library())
    assert (number // 10000, number // 100 % 100, number % 100) == (MAJOR, MINOR, PATCH)


def test_the_version_is_that_of_the_handle_and_0_if_its_table_is_too_old(library):
    """The linker may take the function from one library, and the program may pass it another's handle."""
    [member] = [each for each in members(record.read(), "tilecast::Backend") if each.name == "version"]
    version = ctypes.CFUNCTYPE(ctypes.c_int32)(lambda: 90807)
    table = (ctypes.c_void_p * (member.offset // member.size + 1))()
    table[-1] = ctypes.cast(version, ctypes.c_void_p)
    handle = ctypes.c_void_p(ctypes.addressof(table))
    for struct_size, expected in [(member.offset + member.size, 90807), (member.offset, 0)]:
        table[0] = struct_size
        assert library.tilecast_version(ctypes.byref(handle)) == expected
