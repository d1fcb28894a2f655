"""The manual's C and C++ compile, and its CMake configures."""

import os
import re
from pathlib import Path

import pytest
from builds import BASIC, Build, run, write_config
from pages import ROOT, examples

# What the examples leave to the reader. An example's own declaration hides one of these.
C_NAMES = """
#include <my_gemms.h>
#include <stdio.h>
extern int64_t m, n, k, capacity, experts, top_k;
extern size_t count, scale_count;
extern void *a, *b, *c, *bias, *stream, *activations, *plain_b;
extern void *x, *out, *w1, *w2, *ids, *router_weights, *workspace;
extern void *q, *k_pages, *v_pages;
extern int32_t *lengths, *block_table;
extern int64_t sequences, pages;
extern uint8_t* codes;
extern float *per_token, *per_channel, *a_scales, *scales;
extern int32_t* counts;
"""
NAMES = {
    "c": C_NAMES + "extern tilecast_problem problem;\n",
    "cpp": C_NAMES
    + """
#include <iostream>
#include <tilecast/emulator/testing.hpp>
#include <tilecast/tilecast.hpp>
#define EXPECT_FALSE(value) std::cerr << !(value)
#define EXPECT_EQ(first, second) std::cerr << ((first) == (second))
extern tilecast::Library library;
extern tilecast::Problem problem;
extern int64_t lda, ldc;
void* allocate_on_device(size_t);
bool run_the_kernel();
""",
}
COMPILERS = {"c": ["-xc", "-std=c11", "-pedantic-errors"], "cpp": ["-xc++", "-std=c++20"]}
INCLUDE = re.compile(r"(?m)^#include .*")
MEMBER = re.compile(r"template .*\n.*\) const \{")


def is_built_whole(block):
    """tests/build compiles and runs these with every back end, by the names that their page gives them."""
    if block.page.name != "own-code.md" or not block.label:
        return False
    tests = "".join(path.read_text() for path in ROOT.glob("tests/build/*own_code.py"))
    return f'"{block.label.removesuffix(".cmake")}"' in tests


def fragments(*languages):
    return [block for block in examples(*languages) if not is_built_whole(block)]


@pytest.mark.parametrize("block", fragments("c", "cpp"), ids=str)
def test_c_and_cpp_compile(block, folder, tilecast):
    tilecast(
        "generate", write_config(Path("kernels.yaml"), BASIC), "--target=gfx942", "--name=my_gemms", "-o."
    )
    opening = "struct Example" if MEMBER.match(block.text) else "void example(void)"
    lines = [*INCLUDE.findall(block.text), NAMES[block.language], opening + " {"]
    lines += [f'#line {block.line + 1} "{block.page}"', INCLUDE.sub("", block.text)]
    Path("example").write_text("\n".join([*lines, "};" if MEMBER.match(block.text) else "}", ""]))
    folders = [f"-I{path}" for path in (folder, ROOT / "include", ROOT / "src/emulator/include")]
    run(os.environ.get("CXX", "c++"), *COMPILERS[block.language], *folders, "-fsyntax-only", "example")


@pytest.mark.parametrize("block", fragments("cmake"), ids=str)
def test_cmake_configures(block, folder):
    text = block.text if "find_package(" in block.text else f"find_package(tilecast REQUIRED)\n{block.text}"
    if "project(" not in text:
        text = f"project(server LANGUAGES CXX)\n{text}"
    text = text.replace("find_package(", "add_executable(server server.cpp)\nfind_package(", 1)
    Path("CMakeLists.txt").write_text(f"cmake_minimum_required(VERSION 3.22)\n{text}")
    Path("server.cpp").touch()
    write_config(Path("kernels.yaml"), BASIC)
    Build(folder, folder / "build").configure(tilecast_DIR=ROOT / "cmake", TILECAST_BACKEND="emulator")
    assert list(folder.glob("build/*.tilecast/generated/sources.cmake"))
