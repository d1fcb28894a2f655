"""Stand-ins for ROCm: the runtime of mock_hip.cpp, and the folders that pip installs."""

from __future__ import annotations

import os
import shutil
from pathlib import Path
from typing import NamedTuple

import toolchains
from builds import run, write_program


def compile_runtime(library: Path) -> Path:
    library.parent.mkdir(parents=True, exist_ok=True)
    run(
        os.environ.get("CXX", "c++"),
        *("-std=c++20", "-shared", "-fPIC", "-D__HIP_PLATFORM_AMD__", f"-I{toolchains.hip_headers().parent}"),
        *(Path(__file__).with_name("mock_hip.cpp"), f"-Wl,-soname,{library.name}", "-o", library),
    )
    return library


def write_version(root: Path, version: str) -> None:
    """Gives a ROCm enough of a HIP to be configured with."""
    major, minor = version.split(".")
    headers = root / "include/hip"
    headers.mkdir(parents=True, exist_ok=True)
    (headers / "hip_runtime_api.h").touch()
    (headers / "hip_version.h").write_text(
        f"#define HIP_VERSION_MAJOR {major}\n#define HIP_VERSION_MINOR {minor}\n#define HIP_VERSION_PATCH 0\n"
    )


class PipRocm(NamedTuple):
    """As TheRock packages it. `core` has the files, and `devel`, which is optional, has links to them."""

    programs: Path
    core: Path
    devel: Path

    @property
    def environment(self) -> dict[str, str]:
        """Of an activated virtual environment."""
        path = f"{self.programs}:{os.environ['PATH']}"
        return {"PATH": path, "ROCM_PATH": "", "HIPCXX": "", "TILECAST_ALLOW_OLD_HIP": ""}


def install_with_pip(venv: Path, *, devel: bool) -> PipRocm:
    """The compiler is this machine's, and the runtime an empty file."""
    packages = venv / "lib/python3.12/site-packages"
    rocm = PipRocm(venv / "bin", packages / "_rocm_sdk_core", packages / "_rocm_sdk_devel")
    llvm, real = rocm.core / "lib/llvm/bin", toolchains.hip_compiler()
    clang = write_program(
        llvm / "clang++",
        f'[ "$1" = --version ] || exec "{real}" "$@"\n'
        f'"{real}" --version | sed "s|^InstalledDir: .*|InstalledDir: {llvm}|"',
    )
    write_program(rocm.programs / "amdclang++", f'exec "{clang}" "$@"')
    shutil.copytree(toolchains.hip_headers(), rocm.core / "include/hip")
    write_version(rocm.core, "7.1")
    (rocm.core / "lib/libamdhip64.so.7").touch()

    answer = "echo 'ERROR: rocm[devel] is not installed' >&2; exit 1"
    if devel:
        (rocm.devel / "lib").mkdir(parents=True)
        for name in ("include", "lib/llvm", "lib/libamdhip64.so.7"):
            (rocm.devel / name).symlink_to(rocm.core / name)
        (rocm.devel / "lib/libamdhip64.so").symlink_to("libamdhip64.so.7")
        answer = f'[ "$*" = "path --root" ] && echo "{rocm.devel}"'
    write_program(rocm.programs / "rocm-sdk", answer)
    return rocm
