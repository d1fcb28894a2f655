"""examples/consumer, and the working tree in the forms in which a user gets it."""

from __future__ import annotations

import os
import shutil
from pathlib import Path

import toolchains
from builds import ROOT, Build, instance_names, run

BRANCH = "main"


def copy_consumer(folder: Path) -> Build:
    source = folder / "consumer"
    shutil.copytree(ROOT / "examples/consumer", source, ignore=shutil.ignore_patterns("build*"))
    return Build(source, folder / "build")


def assert_runs_every_instance(build: Build) -> None:
    """On the emulator."""
    assert run(build.folder / "consumer_c") == "33x70x40 on emulator: correct\n"
    names = instance_names(build.source / "kernels.yaml", "gfx942")
    assert run(build.folder / "consumer_cpp").splitlines() == [f"{name}: correct" for name in names]


def snapshot(repository: Path) -> str:
    """Commits the working tree, as it is now, to a new repository, and returns its URL.

    The checkout's own repository, if it has one, is neither read nor written.
    """
    # A hook that runs the tests has the checkout's repository and index in its environment.
    unset = [f"--unset={name}" for name in os.environ if name.startswith("GIT_")]
    git = ["env", *unset, f"GIT_CONFIG_GLOBAL={os.devnull}", toolchains.program("git")]
    run(*git, "init", "--bare", f"--initial-branch={BRANCH}", repository)
    git += ["-C", str(ROOT), f"--git-dir={repository}", f"--work-tree={ROOT}"]
    run(*git, "add", "--all")
    run(*git, "-c", "user.name=test", "-c", "user.email=test@example.invalid", "commit", "--message=Snapshot")
    return repository.as_uri()
