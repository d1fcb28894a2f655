"""`tilecast compare` and `tilecast tune` on mixture-of-experts layers."""

from __future__ import annotations

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest
from test_compare import FP8, column, compare, deep_gemm, run_compare, torch  # noqa: F401
from test_gpu import Cuda
from tuning_runs import tilecast

from tilecast.tools.measure.candidates import Entrant
from tilecast.tools.measure.launch import LIBRARYS_CHOICE
from tilecast.tools.measure.moe_operands import MoeOperands
from tilecast.tools.measure.workload import MoeWorkload
from tilecast.tools.shapes.moe import MoeLayer
from tilecast.tools.tuning.files import read_table

# ruff: noqa: F811

SIZES = {"tokens": 5, "hidden": 64, "intermediate": 32, "experts": 3, "top_k": 2}
BLOCKS = {"dtype": FP8, "scales": "block", "intermediate": 128}
PROGRAM = """
import sys, ml_dtypes, numpy, tilecast
ones = lambda *shape: numpy.ones(shape, ml_dtypes.bfloat16)
ids = numpy.array([[0, 1]], numpy.int32)
tilecast.load(sys.argv[1]).moe(ones(1, 32), ones(2, 4096, 32), ones(2, 32, 2048), ids, ones(1, 2))
"""


def layers(*rows):
    rows = [{**SIZES, "dtype": "bf16", **row} for row in rows]
    with open("layers.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list({name: None for row in rows for name in row}))
        writer.writeheader()
        writer.writerows(rows)
    return "layers.csv"


@pytest.mark.parametrize(
    "row",
    [
        {"activation": "swiglu_oai", "dtype": "bf16mxfp4", "extras": "bias"},
        {"activation": "geglu", "dtype": "bf16nvfp4", "preshuffled": 1, "hidden": 128},
        {"activation": "relu2", "dtype": "int8_int8_bf16", "extras": "row_scales"},
        {"activation": "none", "dtype": "fp32", "experts": 1, "top_k": 1},
        {"dtype": "bf16i4", "scales": "group32", "extras": "transposed_scales zero_points"},
        {"dtype": "bf16_fp8_bf16", "tokens": 1},
        BLOCKS,
    ],
    ids=str,
)
def test_each_kind_of_layer_is_verified(compare, every_kind, row):
    run = compare(every_kind, layers(row), "--peer=plain")
    (found,) = run.rows
    assert (run.status, run.notes, found["peer"], found["instance"]) == (0, [], "plain", "gfx942_moe")
    stated = {name: str(value) for name, value in (SIZES | row).items() if name != "dtype"}
    assert {name: found[name] for name in stated} == stated


def test_activations_in_mx_formats(gfx950):
    run = run_compare(gfx950, layers({"dtype": "mxfp4"}, {"dtype": "mxfp8mxfp4"}), "--peer=none")
    assert (run.status, run.notes, len(run.rows)) == (0, [], 2)


@pytest.mark.parametrize("row", [{}, {"dtype": FP8}], ids=str)
@pytest.mark.parametrize(
    "spoil",
    [
        lambda call: setattr(call, "activation", 8),
        lambda call: setattr(call, "experts", 2),
        lambda call: setattr(call, "w2_expert_stride", call.w2_expert_stride // 2),
        lambda call: setattr(call, "w1_bias", None),
    ],
)
def test_another_layers_result_is_wrong(compare, every_kind, monkeypatch, row, spoil):
    call_for = MoeOperands.call_for

    def spoiled(*arguments):
        spoil(call := call_for(*arguments))
        return call

    monkeypatch.setattr(MoeOperands, "call_for", spoiled)
    run = compare(every_kind, layers(row), "--extras=bias")
    assert (run.status, run.rows) == (1, [])
    assert "wrong result" in run.notes[0][1], run.notes


@pytest.mark.skipif(not hasattr(torch, "float8_e8m0fnu"), reason="this PyTorch has no E8M0")
def test_each_peer_runs_two_bare_gemms(compare, deep_gemm, every_kind):
    calls, masked = [], deep_gemm.fp8_m_grouped_gemm_nt_masked

    def recorded(left, right, c, counts, rows):
        calls.append((tuple(right[0].shape), counts.tolist()))
        masked(left, right, c, counts, rows)

    deep_gemm.fp8_m_grouped_gemm_nt_masked = recorded
    rows = {"extras": "bias"}, {**BLOCKS, "hidden": 128}, {"dtype": "bf16mxfp4"}, {"dtype": "bf16nvfp4"}
    run = compare(every_kind, layers(*rows))
    peers = ["torch" if hasattr(torch, "_grouped_mm") else "plain", "deepgemm", "humming", "plain"]
    assert (column(run, "peer"), run.notes) == (peers, [])
    (first, counts), (second, same) = calls[:2]
    assert (first, second, sum(counts), same) == ((3, 256, 128), (3, 128, 128), 10, counts)

    deep_gemm.fp8_m_grouped_gemm_nt_masked = lambda *call: call[2].shape[-1] == 256 and masked(*call)
    assert compare(every_kind, layers(rows[1])).notes == [
        ("no peer", "deepgemm: wrong result: its error is nan")
    ]


def test_results_are_a_list_and_a_report(compare, every_kind):
    assert compare(every_kind, layers({"activation": "geglu"}), "5x8x64", "--dtype=bf16").status == 0
    chosen = json.loads(tilecast("select", every_kind, "out.csv", "--json").out)
    assert [(each["m"], each["n"], each["gated"]) for each in chosen] == [(10, 64, 1), (10, 64, 0), (5, 8, 0)]
    for name in ("tables.md", "page.html"):
        assert "shows 2 shapes" in tilecast("report", "out.csv", "-o", name).out
        assert "moe experts=3 top_k=2 geglu" in Path(name).read_text(encoding="utf-8")


def test_flags_reach_a_layer_or_its_gemms(compare, tiny):
    run = compare(tiny, layers({"intermediate": 128}, {"extras": "residual"}), "--split-k=2", "--peer=none")
    assert column(run, "split_k") == ["2"]
    assert run.notes == [("skipped", "a layer does not take the extra residual")]
    run = compare(tiny, layers({}), "--all", "--peer=none")
    assert set(zip(column(run, "k"), column(run, "gated"))) == {("64", "1"), ("32", "0")}


def test_a_layer_is_tuned_as_the_gemms_that_it_logs(tiny, monkeypatch):
    listed = layers({"tokens": 1, "hidden": 32, "intermediate": 2048, "experts": 2})
    assert tilecast("tune", tiny, listed, "-o", "table.csv", "--candidates=4").status == 0
    records = read_table("table.csv").records
    splits = {key.problem.gated: {each.split_k for each in record.times} for key, record in records.items()}
    assert (splits[True], min(splits[False]), max(splits[False]) > 1) == ({1}, 1, True)

    monkeypatch.setenv("TILECAST_LOG", "log.csv")
    subprocess.run([sys.executable, "-c", PROGRAM, tiny], check=True)
    chosen = json.loads(tilecast("select", tiny, "log.csv", "--tuning=table.csv", "--json").out)
    assert [each["basis"] for each in chosen] == ["row", "row"]


@pytest.mark.parametrize("dtype", ["bf16", "e4m3fnuz_e4m3fnuz_bf16"])
def test_on_a_gpu_a_graph_rotates_over_the_layers_copies(every_kind, monkeypatch, dtype):
    bench = Cuda(torch, monkeypatch).bench(every_kind, monkeypatch)
    bench.prepare(MoeWorkload(MoeLayer(**SIZES, activation="swiglu", dtype=dtype), ("bias",)), 2)
    calls = [bench._operands.call_for(LIBRARYS_CHOICE, copy) for copy in range(2)]
    assert all(len({getattr(call, name) for call in calls}) == 2 for name in ("x", "out", "w1", "w2"))
    assert bench.admit(Entrant(LIBRARYS_CHOICE, 2)) is None
