"""The manual's Python runs on the emulator. Each block starts with the names that it leaves to the reader."""

import functools
from pathlib import Path

import numpy as np
import packers
import pytest
from kinds import BF16, import_torch
from pages import examples
from programs import built

import tilecast
from tilecast.checkpoints import from_gptq

M, N, K = 4, 32, 128
LAYER = "model.layers.0.mlp.down_proj"


def numpy_names(library):
    tensors, settings = packers.gptq(packers.Layer.random(N, K, 32, zeros=range(1, 16)))
    a = np.ones((M, K), BF16)
    return {
        **dict.fromkeys(("a", "x", "tokens"), a),
        "library": library,
        "b": np.ones((N, K), BF16),
        "weights": np.ones((N, K), "float8_e4m3fn"),
        "weight_scales": np.ones(N, np.float32),
        "experts": np.ones((2, N, K), BF16),
        "counts": np.array([1, M - 1], np.int32),
        "scales": np.ones((2, N, 1), np.float32),
        "tensors": {f"{LAYER}.{key}": value for key, value in tensors.items()},
        "config": {"quantization_config": settings},
        "name": LAYER,
        "from_gptq": from_gptq,
        "fp4_weights": np.ones((N, K // 2), np.uint8),
        "e8m0_scales": np.ones((N, K // 32), np.uint8),
        "w1": np.ones((2, 2 * N, K), BF16),
        "w2": np.ones((2, K, N), BF16),
        "fp4_w1": np.ones((2, 2 * N, K // 2), np.uint8),
        "fp4_w2": np.ones((2, K, N // 2), np.uint8),
        "scale1": np.ones((2, 2 * N, K // 32), np.uint8),
        "scale2": np.ones((2, K, N // 32), np.uint8),
        "topk_ids": np.ones((M, 1), np.int32),
        "topk_weights": np.ones((M, 1), np.float32),
        **dict.fromkeys("qkv", np.ones((2, M, 2, 64), BF16)),
        **dict.fromkeys(("k_pages", "v_pages"), np.ones((4, 16, 2, 64), BF16)),
        "packed_q": np.ones((M, 4, 64), BF16),
        "offsets": np.array([0, 1, M], np.int32),
        "lengths": np.array([20, 3], np.int32),
        "block_table": np.array([[3, 1], [0, 2]], np.int32),
    }


def torch_names(monkeypatch):
    torch = import_torch()
    from tilecast.nn import Linear

    # It traces as the default does, and spares the minute in which that compiles C++ for the CPU.
    monkeypatch.setattr(torch, "compile", functools.partial(torch.compile, backend="aot_eager"))
    ones = functools.partial(torch.ones, dtype=torch.bfloat16)
    linear = functools.partial(torch.nn.Linear, dtype=torch.bfloat16)
    model = torch.nn.Sequential()
    model.add_module("up", linear(K, N))
    model.add_module("lm_head", linear(N, N))
    return {
        **{name: linear(K, N) for name in ("linear", "gate", "up")},
        "a": ones(M, K),
        "x": ones(M, K),
        "b": ones(N, K),
        "bias": ones(N),
        "residual": ones(M, N),
        **{name: ones(2, 1, 2, 64) for name in "qkv"},
        **{name: ones(2, 32, 2, 64) for name in ("k_cache", "v_cache")},
        "lengths": torch.tensor([20, 3], dtype=torch.int32),
        "torch": torch,
        "Linear": Linear,
        "model": model,
        "device": "cpu",
        "in_features": K,
        "out_features": N,
    }


@pytest.mark.parametrize("block", examples("python"), ids=str)
def test_python_runs(block, folder, monkeypatch):
    path = Path("build/lib/libtilecast_gemm.so")
    path.parent.mkdir(parents=True)
    path.symlink_to(built("TILECAST_INFERENCE_LIBRARY"))
    names = numpy_names(tilecast.load(path))
    if "torch" in block.text:
        names |= torch_names(monkeypatch)
    # With the page's own lines, so that a traceback shows them.
    exec(compile("\n" * block.line + block.text, block.page, "exec"), names)
