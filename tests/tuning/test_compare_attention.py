"""`tilecast compare` on attention, with a library that has no GEMM."""

from __future__ import annotations

import contextlib
import csv
import sys
from pathlib import Path

import pytest
from test_compare import column, compare, run_compare, torch  # noqa: F401
from test_gpu import Cuda
from tuning_runs import tilecast

from tilecast.tools.compare import comparer, peer_bench
from tilecast.tools.compare.peers import Outcome, cudnn
from tilecast.tools.measure import attention_reference
from tilecast.tools.measure.attention_operands import AttentionOperands
from tilecast.tools.measure.candidates import Entrant
from tilecast.tools.measure.gpu import Gpu
from tilecast.tools.measure.launch import LIBRARYS_CHOICE
from tilecast.tools.measure.workload import AttentionWorkload
from tilecast.tools.shapes.attention import Attention

# ruff: noqa: F811

SIZES = {"batch": 2, "queries": 5, "keys": 40, "heads": 4, "kv_heads": 2, "head_size": 64}
SMALL = Attention(**SIZES, value_size=64, dtype="bf16")
DECODING = "gfx942_attention_bf16_d128_16x64_1x4_16x16x16"
PREFILL = "gfx942_attention_bf16_d128_128x64_4x1_32x32x8"

SQUARE = {"causal": 1, "queries": 40}
CHUNK = {"causal": 1, "head_size": 128, "value_size": 64}
DECODE = {"causal": 1, "queries": 1, "kv_heads": 4}
WINDOW = {"causal": 1, "window": 7}
MIXED = {"causal": 1, "batch": 3, "decodes": 2}
PAGED = {"page_size": 16}


def calls(*rows):
    rows = [{**SIZES, "dtype": "bf16", **row} for row in rows]
    with open("calls.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return "calls.csv"


@pytest.fixture
def flash3(monkeypatch):
    import mock_flash3

    return mock_flash3.install(monkeypatch)


def test_each_kind_of_call_is_verified_on_both_sides(compare, attending):
    rows = {}, SQUARE, CHUNK, DECODE, WINDOW, {"dtype": "fp16"}, PAGED, PAGED | MIXED | WINDOW, MIXED
    run = compare(attending, calls(*rows))
    assert (run.status, column(run, "peer")) == (0, [*["torch"] * 6, "plain", "plain", ""])
    assert run.notes == [("no peer", "torch: it takes sequences of one length")]
    for row, found in zip(rows, run.rows):
        stated = {name: str(value) for name, value in (SIZES | row).items()}
        assert {name: found[name] for name in stated} == stated
        assert 2.0**-14 < float(found["error"]) < 2.0**-8


@pytest.mark.parametrize(
    ("row", "member", "value"),
    [
        (CHUNK, "top_left", 1),
        (SQUARE, "causal", 0),
        (WINDOW, "window_left", 7),
        ({}, "softcap", 5.0),
        ({"queries": 1, "keys": 2000, "batch": 1}, "keys", 1990),
        (PAGED, "seqused_k", None),
        (PAGED, "block_table_stride", 4),
    ],
)
def test_another_calls_result_is_wrong(compare, attending, monkeypatch, row, member, value):
    call_for = AttentionOperands.call_for

    def spoiled(*arguments):
        setattr(call := call_for(*arguments), member, value)
        return call

    monkeypatch.setattr(AttentionOperands, "call_for", spoiled)
    run = compare(attending, calls(row))
    assert (run.status, run.rows) == (1, [])
    assert "wrong result" in run.notes[0][1], run.notes


def test_a_row_that_is_not_sampled_must_still_be_written(compare, attending, flash3, monkeypatch):
    monkeypatch.setattr(attention_reference, "_QUERIES", 2)
    attend = flash3.flash_attn_func
    assert compare(attending, calls({}), "--peer=flash3").notes == []
    flash3.flash_attn_func = lambda *x, **y: attend(*x, **y).index_fill(1, torch.tensor(2), torch.nan)
    notes = compare(attending, calls({}), "--peer=flash3").notes
    assert notes == [("no peer", "flash3: wrong result in 512 of 2560 elements")]


def test_flash_attention_runs_what_it_is_built_for(compare, attending, flash3, monkeypatch):
    run = compare(attending, calls({}, CHUNK, MIXED, PAGED, WINDOW, {"dtype": "fp16"}), "--peer=flash3")
    assert column(run, "peer") == [*["flash3"] * 4, "", ""]
    assert [reason for _, reason in run.notes] == [
        f"flash3: it is built without {x}" for x in ("windows", "fp16")
    ]

    monkeypatch.setitem(
        sys.modules["fa3_fwd_config"].CONFIG["build_flags"], "FLASHATTENTION_DISABLE_LOCAL", False
    )
    assert column(compare(attending, calls(WINDOW), "--peer=flash3"), "peer") == ["flash3"]

    attend = flash3.flash_attn_func
    flash3.flash_attn_func = lambda *tensors, **options: attend(*tensors, **options | {"causal": False})
    assert (
        "flash3: wrong result: its error is" in compare(attending, calls(CHUNK), "--peer=flash3").notes[0][1]
    )


def test_cudnn_runs_alone_and_with_no_matrix_as_its_mask(compare, attending, monkeypatch):
    monkeypatch.setattr(torch.version, "cuda", None)
    assert "built for CUDA" in compare(attending, calls({}), "--peer=cudnn").notes[0][1]
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    assert column(compare(attending, calls({}), "--peer=cudnn"), "peer") == [""]  # nothing stands in for it

    backends = []
    monkeypatch.setattr(cudnn, "sdpa_kernel", lambda x: contextlib.nullcontext(backends.append(x.name)))
    run = compare(attending, calls(SQUARE, DECODE, CHUNK, WINDOW), "--peer=cudnn")
    assert (column(run, "peer"), set(backends)) == (["cudnn", "cudnn", "", ""], {"CUDNN_ATTENTION"})


@pytest.mark.parametrize(
    ("backend", "page_size", "names"),
    [("cuda", None, ["flash3", "cudnn"]), ("hip", None, ["torch"]), ("cuda", 16, ["plain"])],
)
def test_the_default_peers(flash3, backend, page_size, names):
    settings = comparer.Settings([LIBRARYS_CHOICE], False, None, 1, 1, False, backend)
    workload = AttentionWorkload(SMALL._replace(page_size=page_size))
    assert comparer.Comparer(None, settings, workload, print)._default_peers() == [names]


def test_flags_reach_the_call(compare, attending, monkeypatch):
    ran, call_for = set(), AttentionOperands.call_for

    def recorded(*arguments):
        call = call_for(*arguments)
        ran.add(((call.instance or b"").decode(), str(call.num_splits)))
        return call

    def launches(*flags):
        ran.clear()
        run = compare(attending, calls({}), "--peer=none", *flags)
        assert (run.status, run.notes) == (0, [])
        return {(row["instance"], row["split_k"]) for row in run.rows if row["chosen"] != "1"}

    monkeypatch.setattr(AttentionOperands, "call_for", recorded)
    assert launches(f"--instance={PREFILL}", "--split-k=3") == ran == {(PREFILL, "3")}
    both = {(instance, splits) for instance in (PREFILL, DECODING) for splits in "23"}
    assert launches("--all", f"--instance={PREFILL},{DECODING}", "--split-k=2,3") == both == ran - {("", "0")}
    others = launches("--all")
    assert (len(others), others) == (3, ran - {("", "0")})  # the library has four instances in bf16


@pytest.mark.parametrize(
    ("row", "flags", "reason"),
    [
        ({}, ["--schedule=grid"], "attention does not take --schedule"),
        ({}, ["--extras=bias"], "attention does not take the extra bias"),
        ({"causal": 1, "queries": 41}, [], "its first queries see no key"),
        ({"head_size": 256}, [], "add to its config: {op: attention, dtype: bf16, head_size: 256"),
        ({"head_size": 60}, [], "it must be a multiple of 8"),
    ],
)
def test_what_cannot_be_timed_is_named(compare, attending, row, flags, reason):
    run = compare(attending, calls(row), *flags)
    assert (run.status, reason in run.out, "no shape is left" in run.err) == (2, True, True)


def test_a_gemm_and_its_peers_are_told_from_attention(compare, attending, every_kind, flash3):
    assert "the library has no GEMM" in compare(attending, "8x8x8").err
    run = compare(every_kind, calls({}), "8x8x64", "--dtype=bf16", "--peer=flash3")
    assert (column(run, "peer"), run.notes) == (["flash3", ""], [("no peer", "flash3: it has no GEMM")])
    assert compare(every_kind, calls({}), "--peer=unquantized").notes[0][1].endswith("it has no attention")


def test_results_are_a_list_and_a_report(compare, every_kind):
    assert run_compare(every_kind, calls(WINDOW | PAGED), "5x8x64", "--dtype=bf16").status == 0
    first = Path("out.csv").rename("first.csv")
    assert column(compare(every_kind, first), "window") == ["7", ""]
    for name in ("tables.md", "page.html"):
        assert "shows 2 shapes" in tilecast("report", first, "-o", name).out
        assert "attention heads=4/2 d=64 causal window=7 page_size=16" in Path(name).read_text(
            encoding="utf-8"
        )
    for command in (["select"], ["tune", "-o", "table.csv", "--candidates=1"]):
        outcome = tilecast(*command, every_kind, first)
        assert (outcome.status, "it is attention, which only `tilecast compare`" in outcome.err) == (0, True)


def test_on_a_gpu_both_graphs_rotate_over_the_same_copies(attending, flash3, monkeypatch):
    cuda, attend, peer_read = Cuda(torch, monkeypatch), flash3.flash_attn_func, []
    cuda.bench(attending, monkeypatch)

    def captured(q, k, v, **options):
        out = torch.empty_like(q)

        def call():
            peer_read.append(k.data_ptr())
            out.copy_(attend(q, k, v, **options))
            return 0

        call() if cuda.captured is None else cuda.captured.append(call)
        return out

    flash3.flash_attn_func = captured
    monkeypatch.setattr(peer_bench, "prefer_blas_lt", dict)
    gpu = Gpu(torch.device("cpu"))
    bench = peer_bench.PeerBench(gpu, attending, None)
    bench.prepare(AttentionWorkload(SMALL._replace(causal=True)), 8)
    assert bench.admit(Entrant(LIBRARYS_CHOICE._replace(split_k=2), 4)) is None
    assert bench.admit_peer("flash3", 4) == (Outcome.ADMITTED, "")
    assert peer_read == cuda.read
    assert (len(set(peer_read)) - 1) * SMALL.moved_bytes >= gpu.rotation_bytes

    bench.prepare(AttentionWorkload(SMALL._replace(page_size=16, decodes=1)), 2)
    assert bench.admit(Entrant(LIBRARYS_CHOICE, 2)) is None
    assert bench.admit_peer("plain", 2) == (Outcome.ADMITTED, "")
