"""The key `scales`: its rules, its resources, and the fallbacks that it brings."""

import re
from pathlib import Path

import pytest

from tilecast.generator.targets import TARGETS

BLOCK = "dtype: fp8, scales: block"


def test_scales_reach_the_name_the_source_and_the_table(tilecast):
    config = tilecast.config(
        f"targets: gfx942, {BLOCK}, block_tile: 64x64x64",
        "targets: gfx942, dtype: fp16i4, scales: [none, G64], block_tile: 64x64x64, epilogue: direct",
    )
    tilecast.generate(config, "-o", "out")
    records = tilecast.records(config)
    assert [
        (re.split("_rcr|_fallback", r["name"])[0], r["scales"], r["scale_depth"]) for r in records
    ] == 2 * [
        ("gfx942_e4m3fnuz_block", "block", 128),
        ("gfx942_fp16i4", "none", 0),
        ("gfx942_fp16i4_g64", "group64", 64),
    ]
    table = Path("out/tilecast_gemm_table.cpp").read_text()
    for record in records:
        name, depth, direct = record["name"], record["scale_depth"], record["epilogue"] == "direct"
        found = re.findall(r"using Scales = (.*);", Path(f"out/{name}.cpp").read_text())
        assert found == {0: [], 64: ["GroupScales<64>"], 128: ["BlockScales"]}[depth]
        row = table.partition(f"&{name}::kernel")[2].partition("/*functor=*/")[0]
        assert f"/*direct=*/{str(direct).lower()}, /*scale_depth=*/{depth}," in row


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ("dtype: fp8, scales: tensor", "run-time arguments of every instance"),
        ("dtype: fp8, scales: per-channel", "run-time arguments of every instance"),
        ("dtype: fp8, scales: rows", "run-time arguments of every instance"),
        ("dtype: fp16i4, scales: group16", "tilecast has none, block, group32, group64 and group128"),
        ("dtype: fp16, scales: block", "need an 8-bit B, not fp16"),
        ("dtype: fp8i4, scales: block", "need an 8-bit B"),
        ("dtype: int8, scales: block", "need a floating-point C, as in dtype {a: int8, b: int8, c: bf16}"),
        ("dtype: fp16, scales: group32", "need dtype fp16i4 or bf16i4, not fp16"),
        ("dtype: fp8i4, scales: group32", "need dtype fp16i4 or bf16i4"),
    ],
)
def test_scales_that_do_not_apply_get_one_error(tilecast, keys, message):
    error = tilecast.refusal(tilecast.config(f"targets: gfx942, {keys}, block_tile: 64x64x64"))
    assert message in error
    assert error.count("error:") == 1


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (f"targets: gfx942, {BLOCK}, block_tile: 64x64x192", "need a K that divides 128"),
        (f"targets: sm_90a, {BLOCK}, pipeline: async, block_tile: 128x112x128", "has 7 of 16"),
        ("targets: gfx942, dtype: fp16i4, scales: group32, block_tile: 64x64x48", "not a multiple of 32"),
    ],
)
def test_advice_changes_the_tile_and_keeps_the_scales(tilecast, keys, message):
    error = tilecast.refusal(tilecast.config(keys))
    assert message in error
    assert re.search(r"help: (\d+x\d+x\d+|pipeline \w+) fits", error)


@pytest.mark.parametrize(
    "keys",
    [
        "targets: sm_80, pipeline: compute, block_tile: 128x128x64, warps: 2x2x1",
        "targets: sm_80, pipeline: preshuffle, block_tile: 96x128x64, warps: 1x4x1",
        "targets: sm_90a, pipeline: async, block_tile: 192x256x128, warps: 1x2x1, warp_tile: 64x128x32",
    ],
)
def test_block_scales_take_more_registers(tilecast, keys):
    entry = f"{keys}, dtype: int8_int8_bf16"
    assert len(tilecast.names(tilecast.config(entry))) == 1
    assert "registers a lane" in tilecast.refusal(tilecast.config(f"{entry}, scales: block"))


@pytest.mark.parametrize(
    ("keys", "scales", "more"),
    [
        ("dtype: fp8, block_tile: 64x128x256", "block", 2 * 2 * (64 + 8) * 4),
        ("dtype: fp8, block_tile: 64x32x512", "block", 4 * (64 + 8) * 4),
        ("dtype: bf16i4, block_tile: 16x128x128", "group32", 128 * 4 * 8),
        ("dtype: bf16i4, block_tile: 16x128x64", "group128", 128 * 8),
    ],
)
def test_only_hoppers_stages_hold_scales(tilecast, keys, scales, more):
    pipelines = "async" if scales == "block" else "[async, compute]"
    config = tilecast.config(
        f"targets: sm_90a, {keys}, pipeline: {pipelines}, stages: 2, scales: [none, {scales}]"
    )
    records = tilecast.instances(config)
    for plain, scaled in zip(records[::2], records[1::2]):
        assert scaled["shared_bytes"] - plain["shared_bytes"] == 2 * more * (plain["pipeline"] == "async")


def test_every_target_has_one_fallback_for_each_kind_with_the_smallest_groups(tilecast):
    config = tilecast.config(
        "dtype: fp16i4, scales: [group128, group64], block_tile: 64x64x128",
        "dtype: fp16i4, scales: group128, pipeline: preshuffle, block_tile: 32x64x128",
        "dtype: int8_int8_fp32, scales: block, pipeline: preshuffle, block_tile: 32x64x128",
    )
    kinds = (
        "fp16i4_g64",
        "int8_int8_fp32_block",
        "fp16i4_g128_preshuffle",
        "int8_int8_fp32_block_preshuffle",
    )
    assert [record["name"] for record in tilecast.records(config) if record["fallback"]] == [
        f"{target}_{kind}_fallback" for target in TARGETS for kind in kinds
    ]


def test_explain_counts_scales_that_do_not_suit(tilecast):
    config = tilecast.config(
        "targets: gfx942, dtype: [fp8, fp16i4], scales: [block, g32], block_tile: 64x64x64"
    )
    assert "2  the scales do not suit these data types" in tilecast.run("explain", config).out
