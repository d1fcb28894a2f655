"""Which HIP runtime a build takes, and how kernels are loaded by it, on mocks of users' machines."""

from __future__ import annotations

import re
import shutil
from collections import Counter
from pathlib import Path

import mock_rocm
import pytest
import toolchains
from builds import Build, run, unwrapped, user_project, write_program
from own_code import documented

from tilecast.tools.inspect.tools import llvm_tool

CALL = "tilecast_add_kernel(reverse SOURCES reverse.cpp TARGETS gfx942)"
DESKTOP = "gfx1100,gfx1036"  # a Radeon, and a Ryzen's own graphics
EAGER = {"HIP_ENABLE_DEFERRED_LOADING": "0"}

PROJECT = """
set(TILECAST_TARGETS gfx942 gfx1100)
tilecast_add_kernel(archive STATIC SOURCES reverse.cpp)
tilecast_add_kernel(plugin SHARED SOURCES reverse.cpp)
tilecast_add_kernel(registered SHARED SOURCES registered.cpp)
add_executable(program program.cpp)
add_executable(mixed program.cpp theirs.o)
foreach(program program mixed)
  target_link_libraries(${program} PRIVATE archive archive::runtime ${CMAKE_DL_LIBS} pthread)
endforeach()
install(TARGETS program plugin)
install(TARGETS archive EXPORT archive)
install(EXPORT archive DESTINATION .)
"""

# Each argument is a step.
PROGRAM = """
#include <dlfcn.h>
#include <hip/hip_runtime_api.h>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>
#include "reverse.hpp"

[[gnu::weak]] int launch_theirs();

int main(int count, char** words) {
    auto* reverse = reverse_runs;
    hipStream_t stream = nullptr;
    const auto call = [&] {
        const tilecast::Status status = reverse({nullptr, 3}, stream);
        if (!status.ok()) std::printf("refused: %s\\n", status.message);
    };
    for (const std::string& step : std::vector<std::string>(words + 1, words + count)) {
        if (step == "call") call();
        if (step == "theirs") std::printf("theirs gave %d\\n", launch_theirs());
        if (step == "clean" && std::remove("libcopy.so") != 0) return 1;
        if (step == "free") unsetenv("MOCK_HIP_IS_FULL");
        if (step.size() == 1 && hipSetDevice(std::stoi(step)) != hipSuccess) return 1;
        if (step.ends_with(".so")) {
            void* const library = dlopen(step.c_str(), RTLD_NOW);
            reverse = (decltype(reverse))dlsym(library, "_Z12reverse_runsRK16ReverseArgumentsPv");
        }
        if (step == "capture" && (hipStreamCreate(&stream) != hipSuccess ||
                                  hipStreamBeginCapture(stream, hipStreamCaptureModeGlobal) != hipSuccess))
            return 1;
        if (step == "threads") {
            std::vector<std::jthread> threads;
            for (int i = 0; i < 12; ++i) threads.emplace_back([&, i] { (void)hipSetDevice(i % 3), call(); });
        }
    }
}
"""

# A user's ordinary HIP, which knows nothing of tilecast.
THEIRS = """
struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void*, dim3, dim3, void**, unsigned long, struct ihipStream_t*);
__attribute__((global)) void theirs(int) {}
int launch_theirs() {
    int argument = 0;
    void* arguments[] = {&argument};
    return hipLaunchKernel((const void*)theirs, {1, 1, 1}, {32, 1, 1}, arguments, 0, nullptr);
}
"""


def kernel_project(folder: Path, commands: str = CALL) -> Build:
    build = user_project(folder, commands)
    for name in ("reverse.hpp", "reverse.cpp"):
        (build.source / name).write_text(documented(name))
    return build


@pytest.fixture(scope="module")
def built(tmp_path_factory: pytest.TempPathFactory) -> Build:
    """With a ROCm from pip that lies in the project's own folder, where CMake would keep no RUNPATH to it."""
    build = kernel_project(tmp_path_factory.mktemp("pip"), PROJECT)
    rocm = mock_rocm.install_with_pip(build.source / "a venv", devel=True)
    mock_rocm.compile_runtime(rocm.core / "lib/libamdhip64.so.7")
    build.env = rocm.environment

    source = build.source
    with (source / "reverse.cpp").open("a") as file:
        file.write("__attribute__((device, used)) static int a_variable_to_register;\n")
    # As hipcc would compile it.
    (source / "registered.cpp").write_text(
        '#define __CLANG_HIP_RUNTIME_WRAPPER_INCLUDED__\n#include "kernel.inc"\n'
    )
    (source / "kernel.inc").write_text(documented("reverse.cpp"))
    (source / "program.cpp").write_text(PROGRAM)
    (source / "theirs.hip").write_text(THEIRS)
    flags = ["-nogpuinc", "-nogpulib", "--offload-arch=gfx1100", "-fPIC", "-c"]
    run(toolchains.hip_compiler(), *flags, source / "theirs.hip", "-o", source / "theirs.o")
    build.configure()
    build.build()
    return build


def events(program: Path, steps: str, devices: str, *, fails: bool = False, **env: str) -> list[str]:
    """What the runtime and the program print, with our kernel's symbol cut short."""
    command = ["env", "-C", program.parent, program, *steps.split()]
    output = run(*command, env={"MOCK_HIP_DEVICES": devices, **env}, fails=fails)
    return re.sub(r": 3 x 64 of _ZN8tilecast\w+Reverse\w+", "", output).splitlines()


@pytest.mark.parametrize("env", [{}, EAGER], ids=["lazy", "eager"])
@pytest.mark.parametrize("steps", ["call call", "0 ./libplugin.so call call"], ids=["linked", "loaded late"])
def test_a_visible_gpu_without_code_does_no_harm(built: Build, steps: str, env: dict[str, str]) -> None:
    found = events(built.folder / "program", steps, DESKTOP, **env)
    assert found == ["load on 0", "launch on 0", "launch on 0"]


@pytest.mark.parametrize(("steps", "env"), [("0 ./libregistered.so call", {}), ("./libregistered.so", EAGER)])
def test_the_same_kernel_would_abort_if_it_were_registered(built: Build, steps: str, env: dict) -> None:
    (line,) = events(built.folder / "program", steps, DESKTOP, fails=True, **env)
    assert line.startswith("mock HIP aborts")


def test_a_kernel_that_was_registered_is_launched_as_such(built: Build) -> None:
    assert events(built.folder / "program", "./libregistered.so call", DESKTOP) == ["launch on 0"]


def test_the_gpu_without_code_is_refused_by_name(built: Build) -> None:
    assert events(built.folder / "program", "1 call 0 call", DESKTOP) == [
        "refused: kernel reverse_runs does not run on this GPU, a gfx1036; it was built for gfx1100 gfx942",
        "load on 0",
        "launch on 0",
    ]


def test_each_device_loads_once_however_many_threads_call(built: Build) -> None:
    found = Counter(events(built.folder / "program", "threads", "gfx942,gfx1100,gfx942"))
    assert found == {f"{event} on {d}": n for event, n in [("load", 1), ("launch", 4)] for d in range(3)}


def test_a_graph_may_capture_the_first_call(built: Build) -> None:
    assert events(built.folder / "program", "capture call", DESKTOP) == ["load on 0", "capture on 0"]


def test_a_library_that_was_deleted_after_it_was_opened_still_loads_its_kernels(built: Build) -> None:
    shutil.copy(built.folder / "libplugin.so", built.folder / "libcopy.so")
    found = events(built.folder / "program", "./libcopy.so clean call", DESKTOP)
    assert found == ["load on 0", "launch on 0"]


def test_a_load_that_failed_is_reported_and_tried_again(built: Build) -> None:
    found = events(built.folder / "program", "call free call", DESKTOP, MOCK_HIP_IS_FULL="1")
    assert found == ["refused: hipModuleLoadData failed: out of memory", "load on 0", "launch on 0"]


def test_a_users_own_kernel_in_the_same_link_is_registered_as_ever(built: Build) -> None:
    assert events(built.folder / "mixed", "theirs call", "gfx1100", **EAGER) == [
        "launch on 0: 1 x 32 of _Z6theirsi",
        "theirs gave 0",
        "load on 0",
        "launch on 0",
    ]


def test_too_old_a_runtime_is_refused_before_it_is_given_code(built: Build) -> None:
    program = built.folder / "program"
    assert events(program, "call", DESKTOP, MOCK_HIP_VERSION="50631061") == [
        "refused: the kernels need HIP 5.7 or later, but this process has HIP 5.6"
    ]
    for version in ("50731921", "100000000"):
        assert events(program, "call", DESKTOP, MOCK_HIP_VERSION=version) == ["load on 0", "launch on 0"]


def test_what_is_installed_still_finds_pips_runtime(built: Build, tmp_path: Path) -> None:
    prefix = built.install(tmp_path / "prefix")
    assert events(prefix / "bin/program", "call", DESKTOP) == ["load on 0", "launch on 0"]
    (plugin,) = prefix.glob("lib*/libplugin.so")
    assert re.search(r"libamdhip64.so.7 => .*/_rocm_sdk_devel/lib/", run("ldd", plugin))
    for file in (plugin, prefix / "bin/program"):
        assert re.search(r"runpath: \[[^:]+\]", run("readelf", "--dynamic", file)), "one folder, and no other"
    assert re.search(
        "INTERFACE_LINK_OPTIONS .*-rpath.*_rocm_sdk_devel", (prefix / "archive.cmake").read_text()
    )


@pytest.mark.parametrize(
    ("devel", "is_named", "compiler", "runtime"),
    [
        (True, False, "_rocm_sdk_devel/lib/llvm/bin/clang++", "_rocm_sdk_devel/lib/libamdhip64.so"),
        (False, False, "_rocm_sdk_core/lib/llvm/bin/clang++", "_rocm_sdk_core/lib/libamdhip64.so.7"),
        (True, True, "venv/bin/amdclang++", "_rocm_sdk_core/lib/libamdhip64.so.7"),
    ],
    ids=["with rocm[devel]", "without it", "not activated"],
)
def test_pips_compiler_gets_pips_runtime(tmp_path, devel, is_named, compiler, runtime):
    rocm, build = mock_rocm.install_with_pip(tmp_path / "venv", devel=devel), kernel_project(tmp_path)
    mock_rocm.write_version(tmp_path / "system", "6.4")
    write_program(tmp_path / "system/lib/libamdhip64.so", "")
    build.env = {"HIPCXX": str(rocm.programs / "amdclang++")} if is_named else rocm.environment
    output = build.configure(CMAKE_PREFIX_PATH=tmp_path / "system")
    assert re.search(rf"HIP compiler \S+/{re.escape(compiler)}, runtime \S+/{runtime}\n", output)


@pytest.mark.parametrize("devel", [True, False])
def test_inspect_takes_pips_tools(tmp_path, monkeypatch, devel):
    rocm = mock_rocm.install_with_pip(tmp_path / "venv", devel=devel)
    objdump = write_program(rocm.core / "lib/llvm/bin/llvm-objdump", "")
    for name, value in rocm.environment.items():
        monkeypatch.setenv(name, value)
    assert llvm_tool("llvm-objdump") == str(objdump)


def test_pips_compiler_is_never_paired_with_the_systems_runtime(tmp_path: Path) -> None:
    rocm, build = mock_rocm.install_with_pip(tmp_path / "venv", devel=False), kernel_project(tmp_path)
    (rocm.core / "include/hip/hip_runtime_api.h").unlink()
    output = build.configure(CMAKE_HIP_COMPILER=rocm.programs / "amdclang++", fails=True)
    assert "With ROCm from pip, install rocm[devel]" in unwrapped(output)


def test_too_old_a_hip_stops_the_configuration_until_another_is_named(tmp_path: Path) -> None:
    build = kernel_project(tmp_path)
    for version in ("5.6", "5.7"):
        mock_rocm.write_version(tmp_path / version, version)
        write_program(tmp_path / version / "lib/libamdhip64.so", "")
    build.env = {"HIPCXX": toolchains.hip_compiler(), "TILECAST_ALLOW_OLD_HIP": ""}

    output = unwrapped(build.configure(CMAKE_PREFIX_PATH=tmp_path / "5.6", fails=True))
    assert f"need HIP 5.7 or later, but {tmp_path}/5.6/include has HIP 5.6." in output
    assert f"runtime {tmp_path}/5.7/lib" in build.configure(CMAKE_PREFIX_PATH=tmp_path / "5.7")
