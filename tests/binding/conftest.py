"""The emulated libraries that CTest names in the environment."""

from __future__ import annotations

import os
from pathlib import Path

import pytest

import tilecast
from tilecast.binding.library import Library


def path_in(variable: str) -> Path:
    if variable not in os.environ:
        pytest.skip(f"{variable} names no emulated library; `scripts/test -R binding` builds one")
    return Path(os.environ[variable])


@pytest.fixture
def path() -> Path:
    return path_in("TILECAST_LIBRARY")


@pytest.fixture
def library(path: Path) -> Library:
    return tilecast.load(path)


@pytest.fixture
def other_targets() -> Library:
    """That of tests/kernel/targets.yaml."""
    return tilecast.load(path_in("TILECAST_TARGETS_LIBRARY"))
