"""The C and C++ APIs as a compiler sees them. The headers' text gives only the names to ask about."""

from __future__ import annotations

import functools
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

INCLUDE = Path(__file__).resolve().parents[2] / "include"

_PROBE = """
#include <tilecast/table.hpp>
#include <tilecast/tilecast.hpp>
#include <cxxabi.h>
#include <cstdio>
#include <typeinfo>
#define TYPE(...) abi::__cxa_demangle(typeid(__VA_ARGS__).name(), nullptr, nullptr, nullptr)
#define SHOW_TYPE(key, ...) std::printf("%s = %s\\n", key, TYPE(__VA_ARGS__));
#define SHOW_VALUE(key, value) std::printf("%s = %lld\\n", key, static_cast<long long>(value));
#define SHOW_MEMBER(key, S, m) \\
    std::printf("%s = at %zu, %zu bytes, %s\\n", key, offsetof(S, m), sizeof(S::m), TYPE(decltype(S::m)));
int main() {
"""


class Member(NamedTuple):
    name: str
    offset: int
    size: int
    type: str


@functools.cache
def facts(include: Path = INCLUDE) -> dict[str, str]:
    with tempfile.TemporaryDirectory() as folder:
        source, program = Path(folder, "probe.cpp"), Path(folder, "probe")
        source.write_text("\n".join([_PROBE, *_questions(include), "}\n"]))
        flags = ["-std=c++20", "-DTILECAST_BACKEND=any_backend", f"-I{include}"]
        subprocess.run([os.environ.get("CXX", "c++"), *flags, source, "-o", program], check=True)
        lines = subprocess.check_output([program], text=True).splitlines()
    return dict(line.split(" = ", 1) for line in lines)


def members(known: dict[str, str], struct: str) -> list[Member]:
    prefix = f"member {struct}."
    found = []
    for key, value in known.items():
        if key.startswith(prefix):
            offset, size, kind = re.fullmatch(r"at (\d+), (\d+) bytes, (.+)", value).groups()
            found.append(Member(key.removeprefix(prefix), int(offset), int(size), kind))
    return found


def _questions(include: Path) -> Iterator[str]:
    c_api, cpp_api, table = (
        re.sub(r"/\*.*?\*/|//[^\n]*", "", (include / "tilecast" / name).read_text(), flags=re.DOTALL)
        for name in ("tilecast.h", "tilecast.hpp", "table.hpp")
    )
    for name in re.findall(r"^TILECAST_API [^(]*?(\w+)\(", c_api, re.MULTILINE):
        yield f'SHOW_TYPE("function {name}", decltype({name}))'
    for name in re.findall(r"^#define (TILECAST_VERSION\w*)", c_api, re.MULTILINE):
        yield f'SHOW_TYPE("macro {name}", decltype({name}))'
    yield 'SHOW_VALUE("size tilecast_status", sizeof(tilecast_status))'
    for enum, body in re.findall(r"\benum (\w+)[^{;]*\{(.*?)\}", c_api, re.DOTALL):
        for name in re.findall(r"\bTILECAST_\w+", body):
            yield f'SHOW_VALUE("enumerator {enum}.{name}", {name})'
    for struct, body in re.findall(r"\bstruct (\w+) \{(.*?)\}", c_api, re.DOTALL):
        yield from _layout(struct, body)
    yield from _layout("tilecast::Backend", re.search(r"struct Backend \{(.*?)\};", table, re.DOTALL)[1])
    yield 'SHOW_MEMBER("member tilecast_library.backend", tilecast_library, backend)'

    for name in re.findall(r"^using (\w+) =", cpp_api, re.MULTILINE):
        yield f'SHOW_TYPE("c++ {name}", tilecast::{name})'
    yield from (
        f'SHOW_TYPE("c++ Status::{name}", &tilecast::Status::{name})' for name in ("code", "message", "ok")
    )
    public = cpp_api[cpp_api.index("public:") : cpp_api.index("private:")]
    for name in re.findall(r"^    \w[^(\n]* ([a-z_]+)\(", public, re.MULTILINE):
        yield f'SHOW_TYPE("c++ Library::{name}", &tilecast::Library::{name})'


def _layout(struct: str, body: str) -> Iterator[str]:
    names = re.findall(
        r"(\w+)(?:\[\w+\])?\s*[,;]", re.sub(r"\(\*(\w+)\)\(.*?\)", r"\1", body, flags=re.DOTALL)
    )
    # Only a struct that states its size may grow.
    yield f'SHOW_VALUE("{"least " if names[0] == "struct_size" else ""}size {struct}", sizeof({struct}))'
    for name in names:
        yield f'SHOW_MEMBER("member {struct}.{name}", {struct}, {name})'
