"""Runs the built programs, which CTest points to with TILECAST_PROGRAMS.

scripts/test builds them from configs/starter.yaml, and scripts/report-gpu from configs/default.yaml.
"""

import functools
import os
import re
import subprocess
from pathlib import Path

import pytest


def run(folder, program, *flags, cwd=None):
    command = [folder / program, *map(str, flags)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=300, check=False)


@pytest.fixture(scope="session")
def execute():
    folder = os.environ.get("TILECAST_PROGRAMS")
    if not folder:
        pytest.skip("set TILECAST_PROGRAMS to a build's bin folder")
    return functools.partial(run, Path(folder).resolve())


@pytest.fixture(scope="session")
def gfx950():
    """Runs a program, named without `tile_example_`, on the library of flatmm.yaml."""
    folder = os.environ.get("TILECAST_GFX950_PROGRAMS")
    if not folder:
        pytest.skip("TILECAST_GFX950_PROGRAMS is not set; CTest sets it in a build for the emulator")
    return lambda program, *flags: run(Path(folder).resolve(), f"gfx950_{program}", *flags)


@pytest.fixture(scope="session")
def emulated(execute):
    """Skips the test if the build is for a GPU that this machine lacks."""
    result = execute("tile_example_gemm_universal", "-m=1", "-n=1", "-k=1", "-v=0")
    if "TILECAST_RUNTIME_ERROR" in result.stderr and "Device:" not in result.stdout:
        pytest.skip(f"needs a GPU: {result.stderr.strip()}")
    return "Device: none" in result.stdout


@pytest.fixture(scope="session")
def table(execute):
    """The rows that -list prints."""
    header, *rows = execute("tile_example_gemm_universal", "-list").stdout.splitlines()
    return [dict(zip(header.split(), row.split())) for row in rows]


@pytest.fixture(scope="session")
def unscaled(table):
    """Those of instances that need no block or group scales."""
    return [row for row in table if not re.search(r"_(block|g\d+)_", row["instance"])]


@pytest.fixture
def universal(execute, tmp_path):
    return functools.partial(execute, "tile_example_gemm_universal", cwd=tmp_path)


@pytest.fixture
def basic(execute, tmp_path):
    return functools.partial(execute, "tile_example_gemm_basic", cwd=tmp_path)
