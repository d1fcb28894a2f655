"""The wheel, and one new environment outside the checkout that holds it."""

from __future__ import annotations

import subprocess
import sys
from pathlib import Path

import pytest

sys.path += [str(Path(__file__).parents[1] / name) for name in ("build", "manual")]

import toolchains
from builds import ROOT, run
from environments import PIP, User, install

from tilecast import __version__


@pytest.fixture(scope="session")
def wheel(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """`build` makes the sdist, and the wheel from that."""
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", folder, ROOT)
    return folder / f"tilecast-{__version__}-py3-none-any.whl"


@pytest.fixture(scope="session")
def downloads(tmp_path_factory: pytest.TempPathFactory, wheel: Path) -> Path:
    """The one use of the network."""
    folder = tmp_path_factory.mktemp("downloads")
    packages = ("editables", "hatchling", f"{wheel}[numpy]")
    if subprocess.run([*PIP, "download", "--retries=1", "--dest", folder, *packages], check=False).returncode:
        toolchains.absent("a package index for pip")
    return folder


@pytest.fixture(scope="session")
def user(tmp_path_factory: pytest.TempPathFactory, downloads: Path, wheel: Path) -> User:
    toolchains.boost_context()
    folder = tmp_path_factory.mktemp("user") / "a folder"
    install(folder / "venv", downloads, f"{wheel}[numpy]")
    return User(folder)
