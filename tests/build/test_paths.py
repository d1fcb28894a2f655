"""A path or a name with an odd character works or is refused. It is never read as code."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest
import toolchains
from builds import BASIC, COMPUTE, ROOT, instance_names, refusal, run_script, user_project, write_config


@pytest.mark.parametrize("character", '"$;\\|[]')
def test_a_config_is_refused(tmp_path: Path, character: str) -> None:
    config = write_config(tmp_path / f"a{character}b.yaml", BASIC)
    message = refusal(tmp_path, f"tilecast_add_library(gemms CONFIG [=[{config}]=] BACKEND emulator)")
    assert f"the path of the config has the character '{character}'" in message


@pytest.mark.parametrize("character", '"$#`*<|')
def test_a_build_folder_is_refused(tmp_path: Path, character: str) -> None:
    folder = tmp_path / f"a{character}b"
    folder.mkdir()
    message = refusal(folder, "tilecast_add_library(gemms CONFIG kernels.yaml)")
    assert f"the path of the build folder has the character '{character}'" in message


def test_a_generated_folder_is_refused(tmp_path: Path) -> None:
    message = refusal(tmp_path, "tilecast_add_library(gemms GENERATED [=[$(pwd)]=])")
    assert "the path of the generated folder has the character '$'" in message


@pytest.mark.parametrize(
    ("character", "generator", "target"),
    [("$", "Ninja", "gfx942"), (",", "Ninja", "sm_80"), (":", "Unix Makefiles", "gfx942")],
)
def test_tilecasts_own_folder_is_refused(tmp_path: Path, character: str, generator: str, target: str) -> None:
    package = shutil.copytree(ROOT / "cmake", tmp_path / f"a{character}b" / "cmake")
    commands = f"""
        set(CMAKE_CXX_COMPILE_OBJECT enabled)
        set(CMAKE_GENERATOR "{generator}")
        include([=[{package}/tilecast.cmake]=])
        tilecast_add_library(gemms CONFIG kernels.yaml TARGETS {target})
    """
    message = run_script(tmp_path, commands, fails=True)
    assert f"the folder that holds tilecast has the character '{character}'" in message


@pytest.mark.parametrize("name", ["my gemms", "a;b", "a-b", "$(pwd)", "../up", ""])
def test_a_name_is_refused(tmp_path: Path, name: str) -> None:
    message = refusal(tmp_path, f"tilecast_add_library([=[{name}]=] CONFIG kernels.yaml)")
    assert "only letters, digits and single underscores" in message


@pytest.mark.parametrize(("generator", "program"), [("Ninja", "ninja"), ("Unix Makefiles", "make")])
def test_other_characters_in_a_config_work(tmp_path: Path, generator: str, program: str) -> None:
    toolchains.hip_compiler()
    toolchains.program(program)
    name = "Ann's #2 (new) `é` & *, 50%: <b>.yaml"
    build = user_project(tmp_path, f"tilecast_add_library(gemms CONFIG [=[{name}]=] TARGETS gfx942)")
    config = write_config(build.source / name, BASIC)
    build.configure(generator=generator)
    check = "build.ninja" if program == "ninja" else "cmake_check_build_system"
    assert "Configuring" not in build.build(check)

    added = instance_names(write_config(config, COMPUTE), "gfx942")[0]
    build.build(check)
    assert (build.generated("gemms") / f"{added}.cpp").exists()
