"""A toolchain's CMake build folder, in which one library after another is compiled."""

from __future__ import annotations

import os
import re
import shutil
import signal
import subprocess
import warnings
from collections.abc import Mapping
from pathlib import Path

from tilecast.builder import cache
from tilecast.builder.failures import cmake_failure, compile_failure
from tilecast.builder.progress import Progress
from tilecast.builder.toolchain import Toolchain
from tilecast.common import locations
from tilecast.generator.output import directory

_STATUS_FORMAT = "[%f/%t] "
_STATUS = re.compile(r"\[(\d+)/(\d+)\] (Building|Linking)?")
_SLOW_KERNEL = "tilecast: warning: "  # of cmake/script/report_slow_code.cmake
_DEPENDENCY = re.compile(r"^    (?:\| )?(.+)$", re.MULTILINE)


class Tree:
    """Only the holder of the folder's lock may make one."""

    def __init__(self, folder: Path, toolchain: Toolchain, lock: int) -> None:
        self._folder, self._toolchain, self._lock = folder, toolchain, lock
        # Ninja would miss a header that an upgrade replaced by one with an earlier date.
        inputs = cache.recorded_inputs(folder)
        self._inputs = set(inputs or ())
        self._is_usable = inputs is not None

    def build(self, name: str, sources: Mapping[str, bytes], progress: Progress) -> tuple[Path, set[str]]:
        """Returns the library, and the files outside tilecast that it was made from."""
        if not self._is_usable and self._folder.exists():
            shutil.rmtree(self._folder)
        library = self._folder / f"lib{name}.so"
        library.unlink(missing_ok=True)  # Ninja may take what a killed linker left for finished
        directory.update(self._folder / "generated" / name, sources)
        self._configure(name)
        cache.record_inputs(self._folder, self._inputs)  # from here on, an interrupted build can go on
        self._compile(progress)
        inputs = self._outside_inputs(library)
        cache.record_inputs(self._folder, self._inputs | inputs)
        return library, inputs

    def _configure(self, name: str) -> None:
        toolchain = self._toolchain
        variables = {
            "NAME": name,
            "CMAKE_BUILD_TYPE": "Release",
            "CMAKE_MAKE_PROGRAM": toolchain.ninja,
            "TILECAST_BACKEND": toolchain.backend,
        }
        folders = ["-S", str(locations.cmake_dir() / "builder"), "-B", str(self._folder)]
        options = [f"-D{variable}={value}" for variable, value in variables.items()]
        with self._start(toolchain.cmake, *folders, "-G", "Ninja", *options) as cmake:
            output = cmake.communicate()[0]
        if cmake.returncode:
            raise cmake_failure(output)

    def _compile(self, progress: Progress) -> None:
        log, remarks = self._folder / "build.log", []
        jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL")
        # Not through `cmake --build`, which would not pass a signal on.
        command = [self._toolchain.ninja, "-C", str(self._folder), *([f"-j{jobs}"] if jobs else [])]
        with log.open("w", encoding="utf-8") as file, self._start(*command) as ninja:
            assert ninja.stdout is not None
            try:
                for line in ninja.stdout:
                    file.write(line)
                    if status := _STATUS.match(line):
                        if status[3]:
                            progress.count(int(status[1]), int(status[2]))
                    elif not line.startswith("ninja: Entering"):
                        remarks.append(line.rstrip())
            except BaseException:
                ninja.send_signal(signal.SIGINT)  # a notebook interrupts only Python
                ninja.communicate()
                raise
            finally:
                progress.end_line()
        if ninja.returncode:
            raise compile_failure(remarks, log)
        for remark in remarks:
            if remark.startswith(_SLOW_KERNEL):
                warnings.warn(remark.removeprefix(_SLOW_KERNEL), RuntimeWarning, stacklevel=2)

    def _outside_inputs(self, library: Path) -> set[str]:
        """The headers that the compilers read, and the libraries that the linker was given."""
        paths: set[str] = set()
        for tool in (["deps"], ["query", library.name]):
            with self._start(self._toolchain.ninja, "-C", str(self._folder), "-t", *tool) as ninja:
                paths.update(_DEPENDENCY.findall(ninja.communicate()[0]))
        keyed = tuple(
            os.path.realpath(folder) + os.sep for folder in (self._folder, *locations.source_dirs())
        )
        return {
            path for path in paths if os.path.isabs(path) and not os.path.realpath(path).startswith(keyed)
        }

    def _start(self, *command: str) -> subprocess.Popen[str]:
        return subprocess.Popen(
            command,
            env={**self._toolchain.environment, "NINJA_STATUS": _STATUS_FORMAT},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            errors="replace",
            pass_fds=[self._lock],
        )
