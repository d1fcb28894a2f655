"""The libraries that CTest names in the environment, and the kinds of array that they take."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path

import pytest
from kinds import Kind, NumpyKind, TorchKind, import_torch, need_instance

import tilecast
from tilecast.binding.library import Library


def path_in(variable: str) -> Path:
    if variable not in os.environ:
        pytest.skip(f"{variable} names no library; `scripts/test -R binding` builds those that can run here")
    return Path(os.environ[variable])


@pytest.fixture
def path() -> Path:
    return path_in("TILECAST_LIBRARY")


@pytest.fixture
def library(path: Path) -> Library:
    """That of configs/starter.yaml, emulated."""
    return tilecast.load(path)


@pytest.fixture
def other_targets() -> Library:
    """That of tests/kernel/targets.yaml."""
    return tilecast.load(path_in("TILECAST_TARGETS_LIBRARY"))


@pytest.fixture(scope="session")
def inference() -> Library:
    """That of inference.yaml or configs/default.yaml, for any back end."""
    return tilecast.load(path_in("TILECAST_INFERENCE_LIBRARY"))


@pytest.fixture
def device(inference: Library) -> str:
    if inference.backend == "emulator":
        return "cpu"
    if not import_torch().cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    return "cuda"


@pytest.fixture(autouse=True)
def instance_of_the_mode(request: pytest.FixtureRequest) -> None:
    """The default config serves every one of linears.MODES but this."""
    if "[int4_preshuffled" in request.node.name:
        need_instance(request.getfixturevalue("inference"), "bf16i4", "preshuffle", "_g")


@pytest.fixture
def seeded_inference() -> Iterator[None]:
    torch = import_torch()
    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture(params=["numpy", "torch"])
def kind(request: pytest.FixtureRequest, inference: Library) -> Kind:
    if request.param == "torch":
        return TorchKind(inference, request.getfixturevalue("device"))
    if inference.backend != "emulator":
        pytest.skip("NumPy's arrays need an emulated library")
    return NumpyKind(inference)
