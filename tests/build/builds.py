"""Drives CMake as a user would."""

from __future__ import annotations

import json
import os
import re
import resource
import shlex
import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
STARTER = ROOT / "configs" / "starter.yaml"
MOST_COMPILE_BYTES = 1 << 30

BASIC = "{dtype: fp16, block_tile: 64x64x32, pipeline: basic}"
COMPUTE = "{dtype: fp16, block_tile: 64x128x32, pipeline: compute}"

# Compiles the sources of each of tilecast's programs together. The emulator's build has them one by one.
JOIN_PROGRAMS = {"CMAKE_UNITY_BUILD": "ON", "CMAKE_UNITY_BUILD_BATCH_SIZE": "16"}

# For tilecast's own builds with HIP, which then share their host objects in ccache. Those never reach
# a GPU, and the emulator's build optimises the same sources.
HIP_OPTIONS = {"CMAKE_COMPILE_WARNING_AS_ERROR": "ON", "CMAKE_CXX_FLAGS_RELEASE": "-DNDEBUG", **JOIN_PROGRAMS}


def run(*command: str | Path, env: dict[str, str] | None = None, fails: bool = False) -> str:
    """Returns both streams of a command that must succeed, or fail if `fails`."""
    result = subprocess.run(
        [str(word) for word in command],
        # No kernel runs on the HIP that these tests link, which on Debian 12 is too old for that.
        env={**os.environ, "TILECAST_ALLOW_OLD_HIP": "ON", **(env or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
        check=False,
    )
    assert (result.returncode != 0) == fails, result.stdout
    return result.stdout


def unwrapped(message: str) -> str:
    """CMake breaks the lines of an error."""
    return " ".join(message.split())


def write_config(path: Path, *entries: str) -> Path:
    path.write_text("version: 1\ninstances:\n" + "".join(f"  - {entry}\n" for entry in entries))
    return path


def write_program(path: Path, shell_script: str) -> Path:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"#!/bin/sh\n{shell_script}\n")
    path.chmod(0o755)
    return path


def write_logging_wrapper(path: Path, log: Path, program: str = "") -> Path:
    """A program that logs its arguments, then passes them to `program`, or runs them as a launcher does."""
    log.touch()
    command = shlex.quote(program) if program else ""
    return write_program(path, f'echo "$*" >> {shlex.quote(str(log))}\nexec {command} "$@"')


def instance_names(config: Path, *targets: str) -> list[str]:
    options = [f"--target={target}" for target in targets]
    command = [sys.executable, "-m", "tilecast", "list", config, "--json", *options]
    return [row["name"] for row in json.loads(run(*command, env={"PYTHONPATH": str(ROOT / "codegen")}))]


def compiled(output: str) -> set[str]:
    """The names, less their suffix, of the sources that a build's output says it compiled."""
    return {Path(path).stem for path in re.findall(r"Building \w+ object (.+)\.o$", output, re.MULTILINE)}


@dataclass
class Build:
    source: Path
    folder: Path
    env: dict[str, str] = field(default_factory=dict)

    def configure(self, *, generator: str = "Ninja", fails: bool = False, **variables: str | Path) -> str:
        variables = {"Python3_EXECUTABLE": sys.executable, **variables}
        options = [f"-D{name}={value}" for name, value in variables.items()]
        folders = ["-S", self.source, "-B", self.folder]
        return run("cmake", *folders, "-G", generator, *options, env=self.env, fails=fails)

    def build(self, *targets: str, fails: bool = False) -> str:
        options = [word for target in targets for word in ("--target", target)]
        jobs = f"-j{os.cpu_count()}"
        output = run("cmake", "--build", self.folder, jobs, *options, env=self.env, fails=fails)
        # The peak of the largest process that has finished, in KiB. So every compile of every test counts.
        assert resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024 <= MOST_COMPILE_BYTES
        return output

    def install(self, prefix: Path, *options: str) -> Path:
        """Installs elsewhere and moves the result, so that whatever is not relocatable breaks."""
        staged = prefix.with_name("staged")
        run("cmake", "--install", self.folder, "--prefix", staged, *options, env=self.env)
        return staged.rename(prefix)

    @property
    def library(self) -> Path:
        return self.folder / "lib" / "libtilecast_gemm.so"

    def generated(self, library: str = "tilecast_gemm") -> Path:
        return self.folder / f"{library}.tilecast" / "generated"


def user_project(folder: Path, commands: str, *, tilecast: Path = ROOT, languages: str = "CXX") -> Build:
    """A project that adds tilecast and then runs `commands`, with a kernels.yaml of one entry."""
    source = folder / "a project"
    source.mkdir()
    write_config(source / "kernels.yaml", BASIC)
    (source / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\n"
        f"project(user LANGUAGES {languages})\n"
        f'add_subdirectory("{tilecast}" tilecast)\n'
        f"{commands}\n"
    )
    return Build(source, folder / "a build")


def run_script(folder: Path, commands: str, *, fails: bool = False) -> str:
    """Runs CMake commands in `folder` with no project, which saves the search for compilers."""
    script = folder / "script.cmake"
    script.write_text(f"cmake_minimum_required(VERSION 3.22)\n{commands}\n")
    return unwrapped(run("env", "-C", folder, "cmake", "-P", script, fails=fails))


def refusal(folder: Path, call: str) -> str:
    """The error of a call that stops before it defines a target."""
    setup = f'set(CMAKE_CXX_COMPILE_OBJECT enabled)\ninclude("{ROOT}/cmake/tilecast.cmake")'
    return run_script(folder, f"{setup}\n{call}", fails=True)
