"""tilecast inside someone else's project."""

import re
import shutil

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


def test_make_keeps_a_c_program_with_a_static_library_current_and_whole(tmp_path):
    toolchains.program("make")
    toolchains.boost_context()
    source = shutil.copytree(ROOT / "tests/build/consumer", tmp_path / "a project")
    config = source / "kernels.yaml"
    build = Build(source, tmp_path / "a build")
    build.configure(generator="Unix Makefiles", TILECAST_SOURCE_DIR=ROOT, TILECAST_BACKEND="emulator")
    build.build()
    before = instance_names(config, "gfx942")
    assert run(build.folder / "consumer").split() == before

    after = instance_names(write_config(config, BASIC, COMPUTE), "gfx942")
    assert compiled(build.build()) == {*after, "my_gemms_table"} - {*before}
    assert run(build.folder / "consumer").split() == after

    output = build.build()
    assert "Configuring" not in output
    assert compiled(output) == set()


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


def test_dtypes_and_layouts_filter_the_configs(tmp_path):
    toolchains.boost_context()
    arguments = "CONFIG kernels.yaml more.yaml BACKEND emulator DTYPES bf16 LAYOUTS rcr"
    build = user_project(tmp_path, f"tilecast_add_library(gemms {arguments})")
    write_config(build.source / "more.yaml", "{dtype: [fp16, bf16], block_tile: 64x64x32}")
    build.configure()
    sources = {source.name for source in build.generated("gemms").glob("gfx942_*16_*.cpp")}
    assert len(sources) == 2
    assert all("_bf16_" in name for name in sources)
