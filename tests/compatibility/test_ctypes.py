"""The Python binding's copies of the C API agree with the record."""

from __future__ import annotations

import ctypes
import re

import pytest
import record
from compiled_interface import members

from tilecast.binding import c_api, explanation
from tilecast.tools.shapes import selector

RECORDED = record.read()
STRUCTS = {
    "tilecast" + re.sub("(?=[A-Z])", "_", copy.__name__.strip("_")).lower(): copy
    for copy in c_api.Sized.__subclasses__()
}
SCALARS = {
    "char": ctypes.c_char,
    "double": ctypes.c_double,
    "float": ctypes.c_float,
    "int": ctypes.c_int32,
    "long": ctypes.c_int64,
    "unsigned long": ctypes.c_size_t,
    "tilecast_status": ctypes.c_int,
}


def spellings(c_type):
    """The ctypes types that may stand for it."""
    if array := re.fullmatch(r"(.+) \[(\d+)\]", c_type):
        return [SCALARS[array[1]] * int(array[2])]
    if not c_type.endswith("*"):
        return [SCALARS[c_type]]
    pointee = c_type[:-1].removesuffix(" const")
    if pointee in ("char", "void"):
        return [ctypes.c_void_p, ctypes.c_char_p]
    known = {**SCALARS, **STRUCTS}.get(pointee)
    return [ctypes.c_void_p, *([ctypes.POINTER(known)] if known else [])]


def flat_members(struct):
    """The binding spreads out a nested struct, and renames a Python keyword."""
    for member in members(RECORDED, struct):
        for inner in (nested := list(flat_members(member.type))):
            name = f"{member.name}_{inner.name}".removesuffix("_data").removesuffix("_w")
            yield inner._replace(name=name, offset=member.offset + inner.offset)
        if not nested:
            yield member._replace(name="input") if member.name == "in" else member


@pytest.mark.parametrize("struct", STRUCTS)
def test_a_struct_is_the_headers_or_its_beginning(struct):
    copy, recorded = STRUCTS[struct], list(flat_members(struct))
    fields = [*c_api.Sized._fields_, *copy._fields_]
    assert [name for name, _ in fields] == [member.name for member in recorded[: len(fields)]]
    for (name, kind), member in zip(fields, recorded):
        assert getattr(copy, name).offset == member.offset, name
        assert kind in spellings(member.type), name
    assert ctypes.sizeof(copy) >= int(RECORDED[f"least size {struct}"])


def test_the_constants_are_the_enumerators():
    values = {
        key.split(".TILECAST_")[1]: int(RECORDED[key]) for key in RECORDED if key.startswith("enumerator ")
    }
    copies = {
        **{name: getattr(c_api, name) for name in values if hasattr(c_api, name)},
        **{f"SCALING_{name}": getattr(c_api, name) for name in ("TENSOR", "ROWS", "BLOCKS", "GROUPS")},
        **{f"ACTIVATION_{name}".upper(): value for name, value in c_api.ACTIVATIONS.items()},
        **{f"SCHEDULE_{name}".upper(): value for value, name in explanation.SCHEDULES.items()},
        **{f"BASIS_{name}".upper(): value for value, name in enumerate(explanation.BASES)},
    }
    assert {"SUCCESS", "COLUMN_MAJOR"} <= copies.keys()
    assert copies == {name: values[name] for name in copies}


def test_the_functions_are_declared_as_the_header_has_them(built):
    api = selector._open(built("TILECAST_LIBRARY"), None).api
    declared = {name: function for name, function in vars(api).items() if f"function {name}" in RECORDED}
    assert {"tilecast_gemm", "tilecast_explain"} <= declared.keys()
    for name, function in declared.items():
        result, parameters = re.fullmatch(r"(.+?) ?\((.*)\)", RECORDED[f"function {name}"]).groups()
        c_types, kinds = [result, *parameters.split(", ")], [function.restype, *function.argtypes]
        assert len(kinds) == len(c_types), name
        assert all(kind in spellings(c_type) for kind, c_type in zip(kinds, c_types)), name
