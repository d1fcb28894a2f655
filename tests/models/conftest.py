"""The library that TILECAST_INFERENCE_LIBRARY names: that of tests/binding, or of configs/default.yaml."""

import os
import sys
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import pytest

import tilecast

sys.path.append(str(Path(__file__).resolve().parents[1] / "binding"))

if not os.environ.get("TILECAST_REQUIRE_TOOLCHAINS") and not (
    find_spec("torch") and find_spec("transformers")
):
    collect_ignore_glob = ["test_*.py"]


@pytest.fixture
def library():
    if "TILECAST_INFERENCE_LIBRARY" not in os.environ:
        pytest.skip("TILECAST_INFERENCE_LIBRARY names no library; `scripts/test -R models` builds one")
    return tilecast.load(os.environ["TILECAST_INFERENCE_LIBRARY"])


@pytest.fixture
def device(library):
    import torch

    if library.backend != "emulator" and not torch.cuda.is_available():
        pytest.skip("PyTorch finds no GPU")
    return "cpu" if library.backend == "emulator" else "cuda"


@pytest.fixture(autouse=True)
def seeded_inference():
    import torch

    torch.manual_seed(0)
    with torch.no_grad():
        yield


@pytest.fixture
def calls(library, monkeypatch):
    """Counts the calls of the C API: "gemm", "moe" and "attention"."""
    counts = Counter()

    def counting(name, function):
        return lambda *arguments: (counts.update([name]), function(*arguments))[1]

    for name in ("gemm", "moe", "attention"):
        function = getattr(library.handle.api, f"tilecast_{name}")
        monkeypatch.setattr(library.handle.api, f"tilecast_{name}", counting(name, function))
    return counts
