"""The libraries that CTest names in the environment, and a folder to work in."""

from __future__ import annotations

import os
from pathlib import Path

import pytest


def library_in(variable: str) -> str:
    if variable not in os.environ:
        pytest.skip(f"{variable} names no library; `scripts/test -R tuning` builds it")
    return os.environ[variable]


@pytest.fixture
def tiny() -> str:
    """That of tuning.yaml."""
    return library_in("TILECAST_TUNING_LIBRARY")


@pytest.fixture
def faulty() -> str:
    """The same, behind faulty.c."""
    return library_in("TILECAST_FAULTY_LIBRARY")


@pytest.fixture
def every_kind() -> str:
    return library_in("TILECAST_INFERENCE_LIBRARY")


@pytest.fixture
def attending() -> str:
    """That of tests/attention/emulated.yaml."""
    return library_in("TILECAST_ATTENTION_LIBRARY")


@pytest.fixture
def gfx950(monkeypatch: pytest.MonkeyPatch) -> str:
    """That of tests/kernel/targets.yaml. Only a new process sees the device."""
    monkeypatch.setenv("TILECAST_EMULATED_DEVICES", "gfx950")
    return library_in("TILECAST_TARGETS_LIBRARY")


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).parents[2] / "codegen"))
    monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    return tmp_path
