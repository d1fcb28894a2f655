"""The consumer's static library on each back end: built again under ccache, and installed."""

from __future__ import annotations

import sys
from pathlib import Path

import own_code
import pytest
import toolchains
from builds import ROOT, Build, compiled, instance_names, run, write_logging_wrapper
from consumer import copy_consumer

BACKENDS = {
    "emulator": ("gfx942", toolchains.boost_context),
    "hip": ("gfx942", toolchains.hip_compiler),
    "cuda": ("sm_90a", toolchains.nvcc),
}

DOWNSTREAM_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(downstream LANGUAGES C CXX)
find_package(my_gemms REQUIRED)
add_executable(list list.c)
target_link_libraries(list PRIVATE my_gemms)
target_link_options(list PRIVATE LINKER:--gc-sections)
"""

DOWNSTREAM_PROGRAM = """
#include <my_gemms.h>
#include <stdio.h>

int main(void) {
    tilecast_instance row = {sizeof row};
    for (size_t i = 0; tilecast_get_instance(my_gemms_library(), i, &row) == TILECAST_SUCCESS; ++i) {
        puts(row.name);
    }
}
"""


@pytest.fixture(scope="module", params=BACKENDS)
def backend(request: pytest.FixtureRequest) -> str:
    BACKENDS[request.param][1]()
    return str(request.param)


@pytest.fixture(scope="module")
def build(backend: str, tmp_path_factory: pytest.TempPathFactory) -> Build:
    ccache = toolchains.program("ccache")
    folder = tmp_path_factory.mktemp(backend)
    build = copy_consumer(folder)
    own_code.add_kernel(build)
    build.configure(
        tilecast_DIR=ROOT / "cmake",
        TILECAST_BACKEND=backend,
        TILECAST_TARGETS=BACKENDS[backend][0],
        TILECAST_PYTHON=write_logging_wrapper(folder / "python", folder / "python.log", sys.executable),
        **{f"CMAKE_{language}_COMPILER_LAUNCHER": ccache for language in ("C", "CXX", "HIP", "CUDA")},
    )
    build.build()
    return build


@pytest.fixture(scope="module")
def names(backend: str, build: Build) -> list[str]:
    return instance_names(build.source / "kernels.yaml", BACKENDS[backend][0])


def test_a_build_with_nothing_to_do_starts_no_python(build: Build) -> None:
    assert "no work to do" in build.build()
    (only_run,) = (build.folder.parent / "python.log").read_text().splitlines()
    assert " generate " in only_run


def test_a_second_clean_build_compiles_nothing(
    backend: str, build: Build, names: list[str], tmp_path: Path
) -> None:
    log = tmp_path / "ccache.log"
    build.build("clean")
    sources = compiled(Build(build.source, build.folder, {"CCACHE_STATSLOG": str(log)}).build())
    assert sources > {*names, "my_gemms_table", "backend", f"{BACKENDS[backend][0]}_reverse"}

    # For each call, a line that names the source, and then the counters that went up.
    calls = [call.splitlines() for call in f"\n{log.read_text()}".split("\n# ")[1:]]
    hits = {"direct_cache_hit", "preprocessed_cache_hit"}
    assert {Path(source).stem for source, *_ in calls} == sources
    assert [call for call in calls if hits.isdisjoint(call)] == []


def test_another_project_links_the_installed_archive_and_keeps_every_kernel(
    backend: str, build: Build, names: list[str], tmp_path: Path
) -> None:
    prefix = build.install(tmp_path / "a prefix")
    (tmp_path / "CMakeLists.txt").write_text(DOWNSTREAM_PROJECT)
    (tmp_path / "list.c").write_text(DOWNSTREAM_PROGRAM)
    downstream = Build(tmp_path, tmp_path / "build")
    downstream.configure(CMAKE_PREFIX_PATH=prefix)
    downstream.build()

    program = downstream.folder / "list"
    assert run(program).split() == names
    # A GPU's runtime learns a kernel's symbol from a string that start-up code gives it with the code.
    contents = run("nm", program) if backend == "emulator" else run("readelf", "-p", ".rodata", program)
    assert [name for name in names if f"{len(name)}{name}" not in contents] == []
