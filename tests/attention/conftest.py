"""The library that TILECAST_INFERENCE_LIBRARY names: this folder's, or that of configs/default.yaml."""

import os
import sys
from pathlib import Path

import pytest

import tilecast

sys.path.append(str(Path(__file__).resolve().parents[1] / "binding"))


@pytest.fixture(scope="session")
def library():
    if "TILECAST_INFERENCE_LIBRARY" not in os.environ:
        pytest.skip("TILECAST_INFERENCE_LIBRARY names no library; `scripts/test -R attention` builds one")
    return tilecast.load(os.environ["TILECAST_INFERENCE_LIBRARY"])


@pytest.fixture(autouse=True)
def on_the_librarys_device(library):
    """Makes it PyTorch's default device."""
    import torch

    if library.backend != "emulator" and not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    torch.manual_seed(0)
    with torch.device("cpu" if library.backend == "emulator" else "cuda"):
        yield
