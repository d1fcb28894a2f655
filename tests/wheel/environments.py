"""Environments that hold only what pip installed, and a user who works in one."""

from __future__ import annotations

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

from builds import run, write_program

PIP = (sys.executable, "-m", "pip", "--disable-pip-version-check")
CLEAN = {"PYTHONPATH": ""}

# With HOLD set, it leaves half an object and fails once that file is gone, as if it had been killed.
LAUNCHER = """
for word; do
    if [ "$last" = -o ]; then object=$word; fi
    last=$word
done
echo "$last" >> {log}
if [ -n "$HOLD" ]; then
    echo half > "$object"
    touch "$HOLD"
    while [ -e "$HOLD" ]; do sleep 0.1; done
    exit 1
fi
if [ -n "$COMPLAINT" ]; then echo "$COMPLAINT"; exit 1; fi
exec {launcher} "$@"
"""


def install(venv: Path, downloads: Path, *arguments: str | Path) -> None:
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    offline = ("--no-index", "--no-compile", "--find-links", downloads)
    run(*PIP, "--python", venv / "bin/python", "install", *offline, *arguments, env=CLEAN)


def cmake_dir(venv: Path) -> Path:
    return Path(run(venv / "bin/tilecast", "cmake-dir", env=CLEAN).removesuffix("\n"))


class User:
    """Works in `folder`, and never activates its `venv`."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.venv, self.cache = folder, folder / "venv", folder / "cache"
        self.path = os.pathsep.join([str(self.venv / "bin"), os.environ["PATH"]])  # as if it were active
        self._log = folder / "compiled.log"
        script = LAUNCHER.format(
            log=shlex.quote(str(self._log)), launcher=os.environ.get("CMAKE_CXX_COMPILER_LAUNCHER", "")
        )
        self.env = {name: value for name, value in os.environ.items() if not name.startswith("TILECAST_")}
        self.env.update(
            CLEAN,
            PYTHONDONTWRITEBYTECODE="",
            XDG_CACHE_HOME=str(self.cache),
            CMAKE_CXX_COMPILER_LAUNCHER=str(write_program(folder / "launcher", script)),
        )

    def start(self, *command: str | Path, **env: str) -> subprocess.Popen[str]:
        """A bare name is that of a program of the environment."""
        return subprocess.Popen(
            [self.venv / "bin" / command[0], *command[1:]],
            cwd=self.folder,
            env={**self.env, **env},
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        )

    def run(self, *command: str | Path, status: int = 0, **env: str) -> tuple[str, str]:
        process = self.start(*command, **env)
        output, errors = process.communicate()
        assert process.returncode == status, errors
        return output, errors

    def compiled(self) -> list[Path]:
        """The sources of tilecast and of its generator that were compiled since the last call."""
        lines = self._log.read_text().splitlines() if self._log.exists() else []
        self._log.unlink(missing_ok=True)
        probe = re.compile(r"/CMakeFiles/(?!.*/Unity/)|CMakeCXXCompiler")
        return [Path(line) for line in lines if not probe.search(line)]
