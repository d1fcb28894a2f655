"""A user's kernels and functors, in a project of their own."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import own_code
import pytest
import toolchains
from builds import BASIC, ROOT, Build, compiled, refusal, run, user_project, write_program
from code_objects import code_objects, disassemble, metadata
from own_code import REVERSED, run_kernel

BAD_SIZE, UNSUPPORTED_PROBLEM, UNSUPPORTED_DEVICE, RUNTIME_ERROR = 3, 10, 11, 12

# Two sources of one name, whose kernels share a name too. They take settings from everywhere.
PROBES = """
add_compile_definitions(OF_FOLDER=1000)
add_library(settings INTERFACE)
target_compile_definitions(settings INTERFACE OF_LIBRARY=20000)
tilecast_add_kernel(probes SHARED SOURCES one/probe.cpp two/probe.cpp)
target_compile_definitions(probes PRIVATE OF_TARGET=300000)
target_include_directories(probes PRIVATE "our headers")
target_link_libraries(probes PRIVATE settings)
add_executable(call_probes call_probes.cpp)
target_link_libraries(call_probes PRIVATE probes)
"""

PROBE_HEADER = """
#include <tilecast/own/kernel.hpp>
namespace {
struct Probe {
    using Arguments = int*;
    static constexpr int threads = 1, shared_bytes = SHARED_BYTES;
    static const char* refusal(int* out) { return out == nullptr ? "out is null" : nullptr; }
    static int blocks(int*) { return 1; }
    static TILECAST_DEVICE void run(int* out, unsigned) {
        tilecast::arch::store_global(out, OF_FOLDER + OF_LIBRARY + OF_TARGET + tilecast::arch::wave_size);
    }
};
}
"""

CALL_PROBES = """
#include <cstdio>
#include <tilecast/tilecast.hpp>
namespace one { tilecast::Status probe(int* const&, void*); }
namespace two { tilecast::Status probe(int* const&, void*); }

void print(tilecast::Status status) { std::printf("%d %s\\n", status.code, status.message); }

int main() {
    int out = 0;
    print(one::probe(&out, nullptr));
    std::printf("%d\\n", out);
    print(one::probe(nullptr, nullptr));
    print(two::probe(&out, nullptr));
}
"""

# Each sum is 32, and the limit 2.
CALL_MASKED = """
#include <cstdio>
#include <vector>
#include <tilecast/tilecast.hpp>
tilecast::Status masked_gemm(tilecast::Problem problem, float limit, void* stream);

int main() {
    std::vector<uint16_t> ones(2 * 32, 0x3c00), c(4, 0xffff);
    tilecast::Problem problem;
    problem.m = problem.n = 2;
    problem.k = 32;
    problem.a = problem.b = ones.data();
    problem.c = c.data();
    problem.a_dtype = problem.b_dtype = problem.c_dtype = TILECAST_FP16;
    std::printf("%s", masked_gemm(problem, 2, nullptr).message);
    for (const uint16_t bits : c) std::printf("%04x ", bits);
}
"""


def project_with_probes(folder: Path, commands: str = "") -> Build:
    build = user_project(folder, commands)
    for name, shared_bytes in (("one", 0), ("two", 100_000)):
        (build.source / name).mkdir()
        (build.source / name / "probe.cpp").write_text(
            f'#define SHARED_BYTES {shared_bytes}\n#include "probe.hpp"\n'
            f"namespace {name} {{ TILECAST_DEFINE_KERNEL(probe, Probe) }}\n"
        )
    (build.source / "our headers").mkdir()
    (build.source / "our headers/probe.hpp").write_text(PROBE_HEADER)
    (build.source / "call_probes.cpp").write_text(CALL_PROBES)
    return build


def append(path: Path, text: str) -> None:
    path.write_text(path.read_text() + text)


@contextmanager
def edited(path: Path, old: str, new: str) -> Iterator[None]:
    text = path.read_text()
    assert old in text
    path.write_text(text.replace(old, new))
    try:
        yield
    finally:
        path.write_text(text)


@pytest.fixture(scope="module")
def emulated(tmp_path_factory: pytest.TempPathFactory) -> Build:
    toolchains.boost_context()
    build = project_with_probes(tmp_path_factory.mktemp("emulated"), "set(TILECAST_TARGETS gfx942)")
    own_code.add_program(build, "masked", ["mask.hpp", "masked.yaml", "masked.cpp"], CALL_MASKED)
    append(build.source / "masked.yaml", f"  - {BASIC}\n")
    append(build.source / "CMakeLists.txt", "set(TILECAST_TARGETS gfx942 gfx1201)\n")
    own_code.add_kernel(build)
    append(build.source / "CMakeLists.txt", PROBES)
    build.configure(TILECAST_BACKEND="emulator")
    build.build("call_reverse", "call_probes")
    return build


@pytest.mark.parametrize(
    ("runs", "device", "expected"),
    [
        (2, "gfx942:sramecc+:xnack-", REVERSED),
        (2, "gfx1201", REVERSED),
        (0, "", "TILECAST_SUCCESS 0 63 64 127"),
        (-1, "", f"{BAD_SIZE} kernel reverse_runs asks for -1 blocks"),
        (2, "none", f"{RUNTIME_ERROR} hipGetDevice failed: no device: TILECAST_EMULATED_DEVICES is 'none'"),
        (
            2,
            "gfx90a",
            f"{UNSUPPORTED_DEVICE} kernel reverse_runs does not run on this GPU, a gfx90a; "
            "it was built for gfx1201 gfx942",
        ),
    ],
)
def test_a_launch_runs_or_says_why_not(emulated: Build, runs: int, device: str, expected: str) -> None:
    assert run_kernel(emulated, runs, device) == expected


@pytest.mark.parametrize(("device", "wave_size"), [("gfx942", 64), ("gfx1201", 32)])
def test_each_device_gets_its_own_code_with_the_users_settings(
    emulated: Build, device: str, wave_size: int
) -> None:
    assert run(emulated.folder / "call_probes", env={"TILECAST_EMULATED_DEVICES": device}).splitlines() == [
        "0 ",
        str(321_000 + wave_size),
        f"{UNSUPPORTED_PROBLEM} kernel probe: out is null",
        f"{UNSUPPORTED_DEVICE} kernel probe needs 100000 bytes of shared memory; this {device} has 65536",
    ]


@pytest.mark.parametrize(
    ("old", "new", "finding"),
    [
        ("arch::barrier();", "", "read of unwritten LDS"),
        ("shared + 4 * thread,", "shared + 4 * (thread / 2),", "race on LDS"),
        ("store_global(own,", "store_global(own + 1,", "write outside a writable matrix.*the values"),
    ],
)
def test_the_emulator_finds_a_fault_and_its_line(emulated: Build, old: str, new: str, finding: str) -> None:
    with edited(emulated.source / "reverse.cpp", old, new):
        assert compiled(emulated.build("call_reverse")) == {"gfx942_reverse", "gfx1201_reverse"}
        for device in ("gfx942", "gfx1201"):
            report = run_kernel(emulated, device=device)
            assert re.match(rf"{RUNTIME_ERROR} .*/reverse.cpp:\d+: block \d, lane \d+: {finding}", report)


def test_a_kernel_that_the_linker_could_merge_does_not_compile(emulated: Build) -> None:
    with edited(emulated.source / "reverse.cpp", "namespace {", "inline namespace named {"):
        assert "put the kernel's type in an unnamed namespace" in emulated.build("reverse", fails=True)


def test_a_functor_runs_and_an_edit_of_its_header_compiles_only_what_uses_it(emulated: Build) -> None:
    everything = compiled(emulated.build("call_masked"))
    assert run(emulated.folder / "call_masked") == "4000 0000 4000 4000 "
    users = {
        source.stem
        for source in emulated.generated("masked_gemms").glob("gfx*.cpp")
        if "my::Mask" in source.read_text()
    }
    assert "gfx942_fp16_fallback" in everything - users

    with edited(emulated.source / "mask.hpp", "column > row", "column < row"):
        assert compiled(emulated.build("call_masked")) == {*users, "masked"}
        assert run(emulated.folder / "call_masked") == "4000 4000 0000 4000 "


def build_for_gpus(folder: Path, targets: list[str]) -> Build:
    """The probes and the example, with no Python."""
    example = f'tilecast_add_kernel(example SHARED SOURCES "{ROOT}/examples/row_maximum/kernel.cpp")\n'
    build = project_with_probes(folder, example + PROBES)
    # As static shared memory, the second probe's would not compile for AMD.
    second = build.source / "two/probe.cpp"
    second.write_text(second.read_text().replace("100000", "16"))
    build.configure(
        TILECAST_TARGETS=";".join(targets), TILECAST_PYTHON=write_program(folder / "python", "exit 1")
    )
    build.build()
    assert "no work to do" in build.build()

    append(build.source / "our headers/probe.hpp", "// Edited.\n")
    unit = f"{targets[0]}_probe"
    assert compiled(build.build(f"probes.tilecast/objects/{unit}.cpp.o")) == {unit}
    return build


def test_hip_gives_each_target_its_own_instruction(tmp_path: Path) -> None:
    toolchains.hip_compiler()
    build = build_for_gpus(tmp_path, ["gfx942", "gfx1201"])
    found = {}
    for target, code_object in code_objects(build.folder / "libexample.so", tmp_path):
        (code,) = disassemble(code_object).values()
        found[target] = set(re.findall(r"v_(?:mfma|wmma)\w+", code))
        assert metadata(code_object)["private_segment_fixed_size"] == 0
    assert found == {"gfx942": {"v_mfma_f32_16x16x16_bf16"}, "gfx1201": {"v_wmma_f32_16x16x16_bf16"}}
    # Had the linker merged any, the four probes would share host stubs.
    assert run("nm", build.folder / "libprobes.so").count("__device_stub__") == 4


def test_nvcc_builds_both_targets_into_one_library(tmp_path: Path) -> None:
    toolchains.nvcc()
    build = build_for_gpus(tmp_path, ["sm_80", "sm_90a"])
    exported = run("nm", "--dynamic", "--defined-only", "--demangle", build.folder / "libexample.so")
    assert "row_maximum(RowMaximumArguments const&, void*)" in exported
    symbols = run("nm", build.folder / "libexample.so")
    assert set(re.findall(r"row_maximum_for_(sm_\d+a?)v$", symbols, re.MULTILINE)) == {"sm_80", "sm_90a"}


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("k", "name the kernels' files with SOURCES"),
        ("k SOURCES", "SOURCES needs a value"),
        ("k k.cpp", "unknown argument k.cpp"),
        ("k SOURCES k.cpp CONFIG k.yaml", "unknown argument CONFIG"),
        ("k STATIC SHARED SOURCES k.cpp", "STATIC or SHARED, not both"),
        ("../k SOURCES k.cpp", "the name of a CMake target"),
        ("k SOURCES other.cpp", "there is no such source file"),
        ('k SOURCES [[a"b.cpp]]', "the path of the source has the character '\"'"),
        ("k SOURCES k.cpp BACKEND metal", "unknown back end 'metal'"),
        ("k SOURCES k.cpp TARGETS gfx942 sm_80", "the hip back end cannot build sm_80"),
        (
            "k SOURCES k.cpp TARGETS gfx908",
            "unknown target gfx908. Choose from gfx90a, gfx942, gfx950, gfx1100,",
        ),
    ],
)
def test_bad_arguments(tmp_path: Path, arguments: str, message: str) -> None:
    (tmp_path / "k.cpp").touch()
    assert message in refusal(tmp_path, f"tilecast_add_kernel({arguments})")
