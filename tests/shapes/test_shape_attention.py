"""Rows of attention: how they are read, and the work that they count."""

from __future__ import annotations

import argparse
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import pytest

from tilecast.common.diagnostics import InputError
from tilecast.tools.shapes import lists
from tilecast.tools.shapes.attention import Attention

HEADER = "batch,queries,keys,heads,kv_heads,head_size,dtype,causal,window,decodes,layout,scales\n"
GOOD = "2,1,4096,32,8,128,bf16\n"
DECODE = Attention(2, 1, 4096, 32, 8, 128, 128, "bf16")


@pytest.fixture
def calls(write):
    def calls(contents, *arguments):
        parser = argparse.ArgumentParser()
        lists.add_arguments(parser)
        path = contents if isinstance(contents, Path) else write(contents)
        library = SimpleNamespace(target="sm_90a", dtypes=[])
        return lists.read_shapes(parser.parse_args([str(path), *arguments]), library, with_attention=True)

    return calls


def shapes_of(found):
    return [shape for _, shape, _ in found.labelled]


def test_the_shipped_suite(calls):
    found = calls(Path(__file__).parents[2] / "bench/attention.csv")
    groups = Counter(group.removeprefix("attention_") for group, _, _ in found.labelled)
    assert (groups, found.skipped) == ({"prefill": 12, "decode": 5, "paged": 5, "other": 6}, [])


@pytest.mark.parametrize(
    "text",
    [
        HEADER + GOOD,
        "Decoding\n\nB;Seqlen Q;seqlen_k;nheads;num_kv_heads;Head dim;page size\n2;1;4 096;32;8;128;0\n",
        "batch qo_len kv_len num_qo_heads num_kv_heads head_dim window\n2 1 4096 32 8 128 -1\n",
        HEADER + "#4,1,4096,32,8,128,bf16,,,,,\n" + GOOD,
    ],
)
def test_spellings(calls, text):
    found = calls(text, "--dtype=bf16")
    assert (shapes_of(found), found.skipped) == ([DECODE], [])


def test_defaults(calls):
    text = "queries,keys,heads,head_size,window\n8,16,4,64,5\n"
    expected = [Attention(1, 8, 16, 4, 4, 64, 64, dtype, True, 5) for dtype in ("fp16", "bf16")]
    found = calls(text, "--dtype=fp16", "--dtype=fp8", "--dtype=bf16")
    assert (shapes_of(found), len(found.skipped)) == (expected, 1)
    with pytest.raises(InputError, match="names no data type"):
        calls(text)


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("2,1,,32,8,128,bf16", "keys is missing"),
        ("2,1,64,32,5,128,bf16", "no multiple of the 5 kv_heads"),
        ("2,1,64,32,8,128,fp32", "attention takes fp16 or bf16"),
        ("2,1,64,32,8,128,bf16_bf16_fp32", "attention takes fp16 or bf16"),
        ("2,1,64,32,8,128,bf16,0,16", "but causal is false"),
        ("2,9,64,32,8,128,bf16,1,,2", "must be less than the batch"),
        ("2,1,64,32,8,128,bf16,,,,bhsd", "that of attention is bshd"),
        ("2,1,64,32,8,128,bf16,,,,,block", "a GEMM's or a layer's scales"),
    ],
)
def test_a_bad_row_is_named(calls, row, reason):
    ((place, found),) = calls(f"{HEADER}{GOOD}{row}\n").skipped
    assert (place.line, reason in found) == (3, True), found


def test_a_header_that_lacks_a_size_is_named(calls):
    with pytest.raises(InputError, match="the sizes of attention, but lacks head_size"):
        calls("queries,keys,heads\n1,2,3\n")


def test_a_list_of_gemms_may_have_some_of_those_columns(read):
    assert read("m,n,k,dtype,heads\n1,2,3,bf16,8\n").problems == ["1x2x3 bf16 rcr"]
    both = read(
        "m,n,k,dtype,queries,keys,heads,head_size,causal\n1,2,3,bf16\n,,,bf16,1,2,3,8\n4,5,6,bf16,,,,,1\n"
    )
    assert both.problems == ["1x2x3 bf16 rcr"]
    assert both.skipped == {
        3: "it is attention, which only `tilecast compare` takes",
        4: "it has causal, but not the sizes of attention",
    }


@pytest.mark.parametrize(
    ("changes", "scores", "queries", "keys"),
    [
        ({}, 2 * 4096, 2, 2 * 4096),
        ({"causal": True, "window": 100}, 2 * 100, 2, 2 * 100),
        ({"queries": 4096}, 2 * 4096**2, 2 * 4096, 2 * 4096),
        ({"queries": 4096, "causal": True}, 4096**2, 2 * 4096, 2 * 4096),
        ({"queries": 4096, "causal": True, "window": 100}, 2 * 4096 * 100 - 100**2, 2 * 4096, 2 * 4096),
        ({"queries": 10, "causal": True, "decodes": 1}, 4096 + 10 * 4096 - 50, 11, 2 * 4096),
    ],
)
def test_work(changes, scores, queries, keys):
    call = DECODE._replace(value_size=64, **changes)
    assert (call.flops, call.moved_bytes) == (scores * 32 * 2 * 192, (queries * 32 + keys * 8) * 192 * 2)


def test_a_report_gives_both_rates(run, write, tmp_path):
    results = write(
        "m,n,k,dtype,layout,instance,us,batch,queries,keys,heads,kv_heads,head_size,causal\n"
        ",,,bf16,bshd,sm_90a_attention_bf16_d128_128x64_4x1_16x8x16,865.01,4,4096,4096,32,8,128,1\n"
        ",,,bf16,bshd,sm_90a_attention_bf16_d128_16x64_1x4_16x8x16,676.27,64,1,8192,32,8,128,0\n"
    )
    assert run("report", results, "-o", tmp_path / "tables.md").status == 0
    assert (tmp_path / "tables.md").read_text(encoding="utf-8").splitlines()[-4:] == [
        "| batch×queries×keys | tile, cluster | ours, µs | TFLOP/s | TB/s |",
        "|---|---|---|---|---|",
        "| 4×4096×4096 causal | 128x64 | 865.01 | 635.55 | 0.39 |",
        "| 64×1×8192 | 16x64 | 676.27 | 12.70 | 3.18 |",
    ]
    assert run("report", results, "-o", tmp_path / "page.html").status == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert all(f">{cell}</t" in page for cell in ("TB/s", "636", "3.18"))
