"""tilecast inside someone else's project."""

import re
from pathlib import Path

import pytest
import toolchains
from builds import (
    BASIC,
    COMPUTE,
    ROOT,
    Build,
    compiled,
    instance_names,
    run,
    user_project,
    write_config,
    write_logging_wrapper,
)

from tilecast.tools.tuning.table_text import COLUMNS

LIST_TWO_LIBRARIES = """
#include <cstdio>
#include <initializer_list>
#include <tilecast/tilecast.hpp>
#include "first.h"
#include "second.h"

int main() {
    for (const tilecast_library* handle : {first_library(), second_library()}) {
        const tilecast::Library library(handle);
        tilecast::Instance row;
        for (size_t index = 0; library.get_instance(index, row).ok(); ++index) std::puts(row.name);
    }
}
"""


def test_make_compiles_only_an_added_gpu_kernel_with_the_users_launcher_and_flags(tmp_path):
    toolchains.program("make")
    toolchains.hip_compiler()
    log = tmp_path / "launcher.log"
    build = user_project(tmp_path, "tilecast_add_library(gemms SHARED CONFIG kernels.yaml TARGETS gfx942)")
    build.configure(
        generator="Unix Makefiles",
        CMAKE_HIP_COMPILER_LAUNCHER=write_logging_wrapper(tmp_path / "launcher", log),
        CMAKE_HIP_FLAGS="-DFIRST -DSECOND",
    )
    build.build()
    log.write_text("")

    added = instance_names(write_config(build.source / "kernels.yaml", COMPUTE, BASIC), "gfx942")[0]
    assert compiled(build.build()) == {added, "gemms_table"}
    (command,) = log.read_text().splitlines()
    assert " -DFIRST -DSECOND " in command
    assert command.endswith(f"/{added}.cpp")


def test_fetch_content_adds_no_program_test_or_dependency(tmp_path):
    toolchains.hip_compiler()
    write_config(tmp_path / "kernels.yaml", BASIC)
    (tmp_path / "CMakeLists.txt").write_text(f"""
        cmake_minimum_required(VERSION 3.22)
        project(user LANGUAGES CXX)
        include(FetchContent)
        FetchContent_Declare(tilecast SOURCE_DIR "{ROOT}")
        FetchContent_MakeAvailable(tilecast)
        tilecast_add_library(first CONFIG kernels.yaml TARGETS gfx942)
        tilecast_add_library(second CONFIG kernels.yaml TARGETS gfx942)
    """)
    build = Build(tmp_path, tmp_path / "build")
    packages = ("Boost", "CLI11", "GTest", "nlohmann_json")
    build.configure(**{f"CMAKE_DISABLE_FIND_PACKAGE_{package}": "ON" for package in packages})

    plan = run("ninja", "-C", build.folder, "-t", "commands")
    targets = set(re.findall(r"CMakeFiles/(\w+)\.dir", plan))
    assert targets == {"first", "second", "tilecast_host_hip"}
    assert "CMAKE_BUILD_TYPE:STRING=\n" in (build.folder / "CMakeCache.txt").read_text()


def test_targets_dtypes_and_layouts_cut_what_is_compiled(tmp_path: Path) -> None:
    toolchains.hip_compiler()
    arguments = 'CONFIG "kernels.yaml;more.yaml" TARGETS gfx942 DTYPES bf16 LAYOUTS "rcr;ccr"'
    build = user_project(tmp_path, f"tilecast_add_library(gemms {arguments})")
    entry = "{targets: [gfx90a, gfx942], dtype: [fp16, bf16], layout: [rcr, rrr, ccr], block_tile: 64x64x32}"
    write_config(build.source / "more.yaml", entry)
    build.configure()
    plan = run("ninja", "-C", build.folder, "-t", "commands")
    kernels = set(re.findall(r"/(gfx\w+?_b?fp?16_[a-z]+)\w*\.cpp", plan))
    assert kernels == {"gfx942_bf16_ccr", "gfx942_bf16_fallback", "gfx942_bf16_rcr"}


def test_a_tuning_table_is_compiled_in_again_when_it_changes(tmp_path: Path) -> None:
    toolchains.hip_compiler()
    call = 'tilecast_add_library(gemms CONFIG kernels.yaml TARGETS gfx942 TUNING "my table.csv")'
    build = user_project(tmp_path, call)
    table = build.source / "my table.csv"
    table.write_text(f"tilecast-tuning 1\n{','.join(COLUMNS)}\n")
    build.configure()
    row = "gfx942,304,gpu,fp16,rcr,none,0,1,0,0,,64,64,64,gone,1,grid,2.5"
    table.write_text(f"{table.read_text()}{row}\n")
    assert "gone is not built" in run("ninja", "-C", build.folder, "build.ninja")
    assert row in (build.folder / "gemms.tilecast/generated/gemms_table.cpp").read_text()


@pytest.fixture(scope="module")
def split(tmp_path_factory: pytest.TempPathFactory) -> Build:
    """One config, built as a library for each target."""
    toolchains.hip_compiler()
    build = user_project(
        tmp_path_factory.mktemp("split"),
        """
        tilecast_add_library(first SHARED CONFIG kernels.yaml TARGETS gfx90a)
        tilecast_add_library(second SHARED CONFIG kernels.yaml TARGETS gfx942)
        add_executable(list list.cpp)
        target_link_libraries(list PRIVATE first second)
        tilecast_install_library(first EXPORT ours COMPONENT older)
        tilecast_install_library(second EXPORT ours COMPONENT newer)
        install(EXPORT ours DESTINATION cmake NAMESPACE ours:: COMPONENT newer)
        """,
    )
    (build.source / "list.cpp").write_text(LIST_TWO_LIBRARIES)
    build.configure()
    build.build()
    return build


def test_one_process_holds_a_library_for_each_target(split: Build) -> None:
    names = instance_names(split.source / "kernels.yaml", "gfx90a", "gfx942")
    assert run(split.folder / "list").split() == names


def test_libraries_join_the_projects_export_set_and_components(split: Build, tmp_path: Path) -> None:
    prefix = split.install(tmp_path / "prefix", "--component", "newer")
    files = {file.name for file in prefix.rglob("*.*") if file.parent != prefix / "cmake"}
    assert files == {"libsecond.so", "second.h", "tilecast.h", "tilecast.hpp"}
    exported = re.findall(r"^add_library\((\S+)", (prefix / "cmake/ours.cmake").read_text(), re.MULTILINE)
    assert exported == ["ours::first", "ours::second"]


def test_builds_in_different_folders_generate_the_same_bytes(tmp_path: Path) -> None:
    toolchains.boost_context()
    contents = []
    for folder in (tmp_path / "one", tmp_path / "another" / "machine"):
        folder.mkdir(parents=True)
        build = user_project(folder, "tilecast_add_library(gemms CONFIG kernels.yaml BACKEND emulator)")
        build.configure()
        contents.append({file.name: file.read_bytes() for file in build.generated("gemms").iterdir()})
    assert "gemms_table.cpp" in contents[0]
    assert contents[0] == contents[1]
