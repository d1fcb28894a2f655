"""The CMake package: its versions, and the prefix that `cmake --install` makes."""

from __future__ import annotations

import shutil
from pathlib import Path

import pytest
import toolchains
from builds import ROOT, Build, compiled, instance_names, run, run_script
from consumer import copy_consumer


def test_an_installed_prefix_serves_a_project_after_it_has_moved(tmp_path: Path) -> None:
    toolchains.hip_compiler()
    tilecast = Build(ROOT, tmp_path / "tilecast")
    tilecast.configure(TILECAST_PACKAGE_ONLY="ON")
    prefix = tilecast.install(tmp_path / "a prefix")
    shutil.rmtree(tilecast.folder)

    build = copy_consumer(tmp_path)
    build.configure(CMAKE_PREFIX_PATH=prefix, TILECAST_TARGETS="gfx942")
    assert compiled(build.build()) >= {*instance_names(build.source / "kernels.yaml", "gfx942")}
    assert str(ROOT / "include") not in run("ninja", "-C", build.folder, "-t", "deps")
    assert (prefix / "share/tilecast/src/emulator/CMakeLists.txt").exists()


@pytest.mark.parametrize(
    ("version", "wanted", "found"),
    [
        ("0.3.2", "", True),
        ("0.3.2", "0.3", True),
        ("0.3.2", "0.3.2 EXACT", True),
        ("0.3.2", "0.3.1 EXACT", False),
        ("0.3.2", "0.3.3", False),
        ("0.3.2", "0.2", True),
        ("0.3.2", "0.1...0.3.2", True),
        ("0.3.2", "0.1...<0.3.2", False),
        ("0.3.2", "COMPONENTS hip", False),
        ("2.3.0", "2.1", True),
        ("2.3.0", "0.1", True),
    ],
)
def test_versions(tmp_path: Path, version: str, wanted: str, found: bool) -> None:
    package = tmp_path / "tilecast"
    shutil.copytree(ROOT / "cmake", package / "cmake")
    (package / "__init__.py").write_text(f'__version__ = "{version}"\n')
    commands = f"""
        find_package(tilecast {wanted} QUIET PATHS "{tmp_path}" NO_DEFAULT_PATH)
        if(tilecast_FOUND)
          message("${{tilecast_VERSION}}")
        endif()
    """
    assert run_script(tmp_path, commands) == (version if found else "")
