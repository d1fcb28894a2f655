"""tilecast as pip installs it, into environments that hold nothing else."""

from __future__ import annotations

from pathlib import Path

import own_code
from builds import ROOT, STARTER, run, run_script, write_program
from consumer import assert_runs_every_instance, copy_consumer, snapshot
from environments import CLEAN, User, cmake_dir, install


def test_the_consumer_runs_from_the_wheel(user: User) -> None:
    """With a static library, linked so that whatever is unreferenced is dropped."""
    package = cmake_dir(user.venv)
    assert user.folder in package.parents
    build = copy_consumer(user.folder)
    own_code.add_kernel(build)
    build.env.update(CLEAN, PATH=user.path)
    build.configure(
        CMAKE_PREFIX_PATH=package,
        Python3_EXECUTABLE=write_program(user.folder / "another python", "exit 1"),
        TILECAST_BACKEND="emulator",
        CMAKE_BUILD_TYPE="Release",
        CMAKE_CXX_FLAGS="-ffunction-sections -fdata-sections",
        CMAKE_EXE_LINKER_FLAGS="-Wl,--gc-sections",
    )
    build.build()
    assert (build.folder / "libmy_gemms.a").exists()
    assert_runs_every_instance(build)
    assert own_code.run_kernel(build) == own_code.REVERSED


def test_a_git_url_installs_what_the_wheel_does(tmp_path: Path, downloads: Path, user: User) -> None:
    def contents(venv: Path) -> dict[Path, bytes]:
        package = cmake_dir(venv).parent
        paths = (path for path in package.rglob("*") if path.is_file() and path.suffix != ".pyc")
        return {path.relative_to(package): path.read_bytes() for path in paths}

    install(tmp_path / "venv", downloads, f"git+{snapshot(tmp_path / 'tilecast.git')}")
    installed = contents(tmp_path / "venv")
    assert installed == contents(user.venv)
    assert installed[Path("configs/default.yaml")] == (ROOT / "configs/default.yaml").read_bytes()
    # Without an extra, it has all that the generator needs.
    assert "gfx942_bf16" in run(tmp_path / "venv/bin/tilecast", "list", STARTER, "--target=gfx942", env=CLEAN)


def test_an_editable_install_gives_the_checkouts_package(tmp_path: Path, downloads: Path) -> None:
    install(tmp_path / "venv", downloads, "--editable", ROOT)
    assert cmake_dir(tmp_path / "venv") == ROOT / "cmake"


def test_a_wheel_outside_its_pythons_prefix_still_finds_that_python(
    tmp_path: Path, downloads: Path, wheel: Path
) -> None:
    venv, packages = tmp_path / "a venv", tmp_path / "packages"
    install(venv, downloads, "--target", packages, wheel)
    commands = f"""
        find_package(tilecast REQUIRED PATHS "{packages}" NO_DEFAULT_PATH)
        _tilecast_find_python(python)
        message("${{python}}")
    """
    assert run_script(tmp_path, commands) == str(venv / "bin/python")
