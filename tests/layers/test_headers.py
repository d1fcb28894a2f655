"""The layers of include/tilecast and of src, as docs/architecture.md gives them."""

import re
from pathlib import Path

import pytest

HEADERS = Path(__file__).resolve().parents[2] / "include/tilecast"
LAYERS = ["core", "arch", "tile", "warp", "block", "pipeline"]
# Each of these may include itself, the layers and the host's headers.
TOP_FOLDERS = ["ops/attention", "ops/gemm", "ops/moe", "ops/quantize", "own"]
BUILT_ON = {"ops/moe": ["ops/gemm"]}  # its products are GEMM's
# What a user's host code includes, each with all that it may include.
HOST_HEADERS = {"tilecast.h": [], "tilecast.hpp": ["tilecast.h"], "table.hpp": ["tilecast.h"]}

SOURCES = HEADERS.parents[1] / "src"
BELOW_OPERATIONS = ["common", "runtime", "tuning"]
# Each folder of host code, with all others that it may include.
HOST_LAYERS = {
    "common": [],
    "runtime": ["common"],
    "runtime/cuda": ["common", "runtime"],
    "runtime/hip": ["common", "runtime"],
    "tuning": ["common", "runtime"],
    "ops/gemm/check": BELOW_OPERATIONS,
    "ops/gemm/select": [*BELOW_OPERATIONS, "ops/gemm/check"],
    "ops/gemm": [*BELOW_OPERATIONS, "ops/gemm/check", "ops/gemm/select"],
    "ops/attention": BELOW_OPERATIONS,
    "ops/quantize": BELOW_OPERATIONS,
    "ops/moe": [*BELOW_OPERATIONS, "ops/gemm", "ops/gemm/select", "ops/quantize"],
    "api": [*BELOW_OPERATIONS, "ops/attention", "ops/gemm", "ops/moe", "ops/quantize"],
}

COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
INCLUDE = re.compile(r'^\s*#\s*include\s*(?:<tilecast/((?:ops/)?[^>/]+)|"([^"]+))', re.MULTILINE)
HOST_INCLUDE = re.compile(r'^\s*#\s*include\s*(?:"([^"]+)|<(hip(?=/)|cuda))', re.MULTILINE)
OF_A_TARGET = re.compile(
    r"""
    \b__(?:builtin_)?(?:amdgcn|nvvm|nv|hip|ocml|ockl)_\w+
    | \b__(?:sync(?:threads|warp)|shfl|ballot|threadfence|ldg|cvta|shared__|global__|device__)\w*
    | \b(?:threadIdx|blockIdx|blockDim|gridDim|warpSize)\b
    | \b(?:__)?asm(?:__)?\b
    | \#\s*include\s*<(?:hip/|cuda).*
    | \#\s*(?:el)?if.*?(?:__HIP|__CUDA|__NVCC|__NVPTX|__AMDG|__gfx|__GFX|EMULAT|TILECAST_TARGET\s*[=!<>]).*
    """,
    re.VERBOSE,
)


OF_AN_OPERATION = re.compile(
    r"""(?ix)
    arguments | epilogue | fusion | functor | activation | swiglu | \bgate | preshuffl
    | \bops/ | split.k | scale(?!_rows) | GemmOperand | Config::C\b | column_major_c
    """
)


def code_by_name(root=HEADERS):
    paths = sorted(path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): COMMENT.sub("", path.read_text()) for path in paths}


def layer_of(name):
    return re.match(r"(ops/)?[^/]+", name)[0]


def stray_includes(name, code):
    layer = layer_of(name)
    if layer in HOST_HEADERS:
        allowed = HOST_HEADERS[layer]
    elif layer in TOP_FOLDERS:
        allowed = [layer, *BUILT_ON.get(layer, ()), *LAYERS, *HOST_HEADERS]
    else:
        allowed = LAYERS[: LAYERS.index(layer) + 1]
    # A path in quotes would hide its layer.
    return [used or quoted for used, quoted in INCLUDE.findall(code) if used not in allowed]


def test_every_folder_is_a_layer():
    assert set(map(layer_of, code_by_name())) == {*LAYERS, *TOP_FOLDERS, *HOST_HEADERS}


def test_a_layer_includes_only_those_before_it():
    strays = {name: found for name, code in code_by_name().items() if (found := stray_includes(name, code))}
    assert strays == {}


@pytest.mark.parametrize("layer", ["tile", "warp", "block", "pipeline"])
def test_a_shared_layer_names_nothing_of_an_operation(layer):
    """Comments count too. AccumulatorTile::scale_rows is any operation's."""
    found = {path.name: OF_AN_OPERATION.findall(path.read_text()) for path in (HEADERS / layer).iterdir()}
    assert found
    assert {name: words for name, words in found.items() if words} == {}


@pytest.mark.parametrize(
    "line",
    [
        "const GemmArguments& given",
        "has_block_scales<Config>",
        "b.gate_rows",
        "// as the epilogue needs",
        "typename Config::C",
    ],
)
def test_a_word_of_an_operation_is_seen(line):
    assert OF_AN_OPERATION.search(line)


def test_an_operation_may_not_include_another():
    assert stray_includes("ops/quantize/kernel.hpp", "#include <tilecast/ops/gemm/fusion.hpp>")


def test_only_arch_knows_a_target():
    strays = {
        name: found
        for name, code in code_by_name().items()
        if not name.startswith("arch/") and name != "core/compiler.hpp"
        if (found := OF_A_TARGET.findall(code))
    }
    assert strays == {}


@pytest.mark.parametrize(
    "line",
    ["#include <tilecast/warp/warp_gemm.hpp>", "#include <tilecast/table.hpp>", '#include "../warp/a.hpp"'],
)
def test_a_stray_include_is_seen(line):
    assert stray_includes("tile/loader.hpp", line)


@pytest.mark.parametrize(
    "line",
    ["__builtin_amdgcn_s_barrier();", 'asm volatile("");', "#if defined(__gfx942__)", "#ifndef __CUDACC__"],
)
def test_a_targets_code_is_seen(line):
    assert OF_A_TARGET.search(line)


def folder_of(name):
    return name.rpartition("/")[0]


def host_code_by_name():
    """The emulator is a library of its own, whose include path has none of these folders."""
    return {name: code for name, code in code_by_name(SOURCES).items() if not name.startswith("emulator/")}


def stray_host_includes(name, code):
    """A GPU runtime's own headers count as part of our layer over that runtime."""
    allowed = [folder_of(name), *HOST_LAYERS[folder_of(name)]]
    return [
        ours or runtime
        for ours, runtime in HOST_INCLUDE.findall(code)
        if (folder_of(ours) if ours else f"runtime/{runtime}") not in allowed
    ]


def test_every_folder_of_host_code_is_a_layer():
    assert set(map(folder_of, host_code_by_name())) == set(HOST_LAYERS)


def test_host_code_includes_only_the_layers_that_it_may():
    strays = {name: stray_host_includes(name, code) for name, code in host_code_by_name().items()}
    assert {name: found for name, found in strays.items() if found} == {}


@pytest.mark.parametrize(
    "header",
    [
        '"ops/gemm/select/plan.hpp"',
        '"ops/quantize/quantize.hpp"',
        '"runtime/cuda/driver.hpp"',
        '"../gemm.hpp"',
        "<cuda_runtime_api.h>",
        "<hip/hip_runtime_api.h>",
    ],
)
def test_a_stray_include_in_host_code_is_seen(header):
    assert stray_host_includes("ops/gemm/check/problem.cpp", f"#include {header}")
