"""What a library says of a call without running it, and tuning tables from Python."""

from __future__ import annotations

import shutil
from contextlib import nullcontext
from pathlib import Path
from typing import Any

import numpy as np
import pytest
from kinds import BF16, Kind, import_torch, integers, product

import tilecast
from tilecast.binding.library import Library
from tilecast.tools.tuning.table_text import COLUMNS, SIGNATURE, VERSION

M, N, K = 8, 32, 512
SLOW = "gfx942_bf16_rcr_basic_128x128x32_2x2x1_32x32x8"
A, B = integers((M, K)), integers((N, K))
CALLS = {
    "plain": (A, B, {}),
    "strided": (A[:, ::2], B[:, ::2], {"alpha": 2, "activation": "swiglu"}),
    "int4": (A, np.zeros((N, K // 2), np.uint8), {"scale_b": np.ones((N, K // 64), BF16)}),
    "int8": (A.astype(np.int8), B.astype(np.int8), {"scale_a": 0.5}),
    "groups": (A, np.stack([B, B]), {"group_rows": np.array([3, 5], np.int32)}),
    "another result": (A, B, {"out_dtype": "float32"}),
    "fp16 by NVFP4": (
        A.astype(np.float16),
        np.zeros((N, K // 2), np.uint8),
        {"scale_b": np.ones((N, K // 16), np.uint8), "b_format": "nvfp4"},
    ),
    "no rows": (A[:0], B, {}),
}


@pytest.mark.parametrize("name", CALLS)
def test_supports_and_explain_agree_with_gemm(kind: Kind, name: str) -> None:
    a, b, options = CALLS[name]
    library = kind.library
    options = {key: kind.put(x) if isinstance(x, np.ndarray) else x for key, x in options.items()}
    a, b = kind.put(a), kind.put(b)
    if name in ("another result", "fp16 by NVFP4"):
        assert not library.supports(a, b, **options)
        with pytest.raises(tilecast.Error) as of_gemm:
            library.gemm(a, b, **options)
        with pytest.raises(tilecast.Error) as of_explain:
            library.explain(a, b, **options)
        assert str(of_explain.value) == str(of_gemm.value)
        return
    assert library.supports(a, b, **options)
    choice = library.explain(a, b, **options).choice
    named = {"instance": choice.instance or None, "split_k": choice.split_k}
    own, asked = (kind.get(library.gemm(a, b, **options, **more)) for more in ({}, named))
    assert own.tobytes() == asked.tobytes()


def test_an_explanation_ranks_or_rules_out_every_instance(library: Library) -> None:
    out = np.full((M, N), 7, BF16)
    explanation = library.explain(A, B, out)
    assert (out == 7).all()
    assert (explanation.basis, explanation.reason) == ("model", "cost model")
    assert explanation.candidates[0] == explanation.choice
    ranked = {candidate.instance for candidate in explanation.candidates}
    assert sorted([*ranked, *explanation.refusals]) == sorted(library.instances)
    assert explanation.refusals["gfx942_fp16_fallback"] == "multiplies other data types"
    assert library.explain(A, B, instance=SLOW, split_k=2).choice[:2] == (SLOW, 2)


def test_a_target_and_meta_tensors_stand_in_for_a_gpu(other_targets: Library) -> None:
    torch = import_torch()
    a = torch.empty(1 << 16, 1 << 16, dtype=torch.bfloat16, device="meta")
    assert other_targets.supports(a, a)
    whole, part = (other_targets.explain(a, a, target="gfx1100", compute_units=n).choice for n in (0, 4))
    assert whole.instance.startswith("gfx1100_")
    assert part.estimated_us > 4 * whole.estimated_us
    assert not other_targets.supports(a, a, target="sm_90a")


def test_a_wrong_call_is_an_error_and_not_a_no(library: Library) -> None:
    with pytest.raises(ValueError, match="256"):
        library.supports(A, B[:, :256])
    with pytest.raises(TypeError, match="activaton"):
        library.supports(A, B, activaton="relu")
    with pytest.raises(tilecast.Error, match="TILECAST_UNKNOWN_INSTANCE"):
        library.supports(A, B, instance="none")


def zeros(*shape: int, dtype: Any = BF16) -> Any:
    return np.zeros(shape, dtype)


def mixture(x: Any = BF16, w: Any = BF16) -> dict[str, Any]:
    arrays = {"x": zeros(3, 64, dtype=x), "w1": zeros(2, 64, 64, dtype=w), "w2": zeros(2, 64, 32, dtype=w)}
    return arrays | {"topk_ids": zeros(3, 2, dtype=np.int32), "topk_weights": zeros(3, 2, dtype=np.float32)}


def heads(size: int, dtype: Any = BF16) -> dict[str, Any]:
    return {name: zeros(2, 16, 2, size, dtype=dtype) for name in "qkv"}


ROW_SCALES = {f"scale{which}": zeros(2, 64, 1, dtype=np.float32) for which in "12"}
PAGES = {"block_table": zeros(2, 1, dtype=np.int32), "seqused_k": zeros(2, dtype=np.int32)}


@pytest.mark.parametrize(
    ("operation", "arguments", "is_served"),
    [
        ("moe", mixture(), True),
        ("moe", mixture(w=np.int8) | ROW_SCALES, True),
        ("moe", mixture(np.float16, np.int8) | ROW_SCALES | {"input_format": None}, False),
        ("attention", heads(64) | {"causal": True, "return_lse": True}, True),
        ("attention", heads(32) | PAGES, True),
    ],
)
def test_supports_agrees_with_moe_and_attention(
    kind: Kind, monkeypatch: pytest.MonkeyPatch, operation: str, arguments: dict[str, Any], is_served: bool
) -> None:
    library = kind.library
    arguments = {key: kind.put(x) if isinstance(x, np.ndarray) else x for key, x in arguments.items()}
    with nullcontext() if is_served else pytest.raises(tilecast.Error, match="TILECAST_UNSUPPORTED_PROBLEM"):
        getattr(library, operation)(**arguments)
    monkeypatch.setattr(library.handle.api, f"tilecast_{operation}", None)  # so that running would raise
    on_meta = {key: x.to("meta") if hasattr(x, "is_meta") else x for key, x in arguments.items()}
    for given in (arguments, on_meta):
        assert getattr(library, f"supports_{operation}")(**given) is is_served


def test_a_library_without_attention_does_not_support_it(library: Library) -> None:
    assert not library.supports_attention(**heads(64))
    with pytest.raises(tilecast.Error, match="TILECAST_UNSUPPORTED_PROBLEM"):
        library.attention(**heads(64))


def test_a_wrong_call_of_moe_or_attention_is_an_error(kind: Kind) -> None:
    library = kind.library
    x, w1, w2, *routes = map(kind.put, mixture().values())
    with pytest.raises(ValueError, match="w2"):
        library.supports_moe(x, w1, w2[:1], *routes)
    q, k, v = map(kind.put, heads(64).values())
    with pytest.raises(ValueError, match="32"):
        library.supports_attention(q, k[..., :32], v)
    with pytest.raises(tilecast.Error, match="up to 256"):
        library.supports_attention(*map(kind.put, heads(512).values()))
    with pytest.raises(TypeError, match="target"):
        library.supports_attention(q, k, v, target="gfx942")


def write_table(path: Path, instance: str) -> Path:
    row = f"gfx942,8,emulator,bf16,rcr,none,0,1,0,0,,{N},{K},{M},{instance},16,grid,9"
    path.write_text(f"{SIGNATURE} {VERSION}\n{','.join(COLUMNS)}\n{row}\n")
    return path


def test_a_loaded_table_decides_even_a_call_that_ran_before(path: Path, tmp_path: Path) -> None:
    library, twin = (tilecast.load(copy) for copy in [shutil.copy(path, tmp_path)] * 2)
    # The halves of K cancel, so what is left shows the order of the additions.
    half = np.random.default_rng(0).lognormal(0, 4, (M, K // 2))
    a, b = np.hstack([half, -half]).astype(BF16), np.ones((N, K), BF16)
    before = twin.gemm(a, b)
    library.load_tuning(write_table(tmp_path / "table.csv", SLOW))
    explanation = twin.explain(a, b)
    assert (explanation.basis, *explanation.choice[:2]) == ("row", SLOW, 16)
    tuned = library.gemm(a, b, instance=SLOW, split_k=16)
    assert twin.gemm(a, b).tobytes() == tuned.tobytes() != before.tobytes()

    (tmp_path / "damaged.csv").write_text("m,n,k\n")
    for name in ("damaged.csv", "absent.csv"):
        with pytest.raises(tilecast.Error, match=name):
            library.load_tuning(tmp_path / name)
    assert library.explain(a, b).basis == "row"
    with pytest.warns(RuntimeWarning, match="256x256x64"):
        library.load_tuning(write_table(tmp_path / "other.csv", SLOW.replace("128x128x32", "256x256x64")))
    library.load_tuning(None)
    assert library.explain(a, b).reason == "cost model"
    np.testing.assert_array_equal(library.gemm(A, B), product(A, B).astype(BF16))
