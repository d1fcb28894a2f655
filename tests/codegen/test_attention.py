"""Entries with `op: attention`."""

import collections
import json
from pathlib import Path

import jsonschema
import pytest

from tilecast.generator.targets import TARGETS

ENTRY = "op: attention, targets: gfx942, dtype: bf16"
HOPPER = "op: attention, targets: sm_90a, dtype: bf16"


def test_every_target_has_defaults_with_registers_to_spare(tilecast):
    sizes = "head_size: [64, 128, 192, 256], value_size: [64, 128, 256]"
    entry = f"op: attention, dtype: fp16, {sizes}"
    for config in (
        tilecast.config(entry, path="prefill.yaml"),
        tilecast.config(f"{entry}, block_tile: 16x32"),
    ):
        records = tilecast.records(config)
        assert collections.Counter(record["target"] for record in records) == {t.name: 12 for t in TARGETS}
        assert [record["name"] for record in records if record["may_spill"] or record["fallback"]] == []


@pytest.mark.parametrize(
    ("keys", "name"),
    [
        ("head_size: 128", "d128_128x64_4x1_32x32x8"),
        ("head_size: 256", "d256_128x64_8x1_16x16x16"),
        ("head_size: 192, value_size: 128, block_tile: 16x32", "d192v128_16x32_1x4_16x16x16"),
        ("head_size: 192, block_tile: 16x32", "d192_16x32_1x1_16x16x16"),
        ("head_size: 64, block_tile: [64, 64], warps: 2x1, warp_tile: 16x16x16", "d64_64x64_2x1_16x16x16"),
    ],
)
def test_a_name_has_every_parameter(tilecast, keys, name):
    assert tilecast.names(tilecast.config(f"{ENTRY}, {keys}")) == [f"gfx942_attention_bf16_{name}"]


@pytest.mark.parametrize(
    ("keys", "pipeline", "name"),
    [
        ("head_size: 64", "async", "d64_256x64_4x1_64x64x16_s2"),
        ("head_size: 256", "async", "d256_128x64_2x1_64x64x16_s2"),
        ("head_size: 128, block_tile: 64x48, stages: 5", "async", "d128_64x48_1x1_64x48x16_s5"),
        ("head_size: 128, block_tile: 16x64", "compute", "d128_16x64_1x4_16x8x16"),
        ("head_size: 128, pipeline: compute", "compute", "d128_128x64_8x1_16x8x16"),
    ],
)
def test_hopper_takes_its_own_pipeline_where_that_is_legal(tilecast, keys, pipeline, name):
    (record,) = tilecast.records(tilecast.config(f"{HOPPER}, {keys}"))
    assert (record["pipeline"], record["name"]) == (pipeline, f"sm_90a_attention_bf16_{name}")


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        (
            "block_tile: 32x64",
            "64, 128, 192 or 256 query rows by a multiple of 16 keys from 32 to 256, not 32x64",
        ),
        ("stages: 1", "2 to 8 stages, not 1"),
        ("block_tile: 128x64, warps: 8x1", "a 128x64 tile has warps 2x1"),
        ("block_tile: 128x64, warp_tile: 16x8x16", "a warp tile of 64x64x16, not 16x8x16"),
        ("block_tile: 192x128", "needs about 188 registers a lane; on sm_90a the limit is 160"),
        ("block_tile: 64x128, stages: 4", "bytes of shared memory; on sm_90a the limit is 232,448"),
    ],
)
def test_each_rule_of_hoppers_pipeline_is_explained(tilecast, keys, message):
    text = tilecast.refusal(tilecast.config(f"{HOPPER}, head_size: 128, pipeline: async, {keys}"))
    assert (text.count("error:"), message in text, "fits" in text) == (1, True, True), text


def test_a_refusal_has_the_line_the_rule_and_a_remedy(tilecast):
    Path("kernels.yaml").write_text("instances:\n  - op: attention\n    dtype: bf16\n    head_size: 96\n")
    assert tilecast.refusal("kernels.yaml", "--target=gfx942") == (
        "kernels.yaml:4:16: error: a kernel's head_size is 64, 128, 192 or 256, not 96; "
        "it also runs every smaller multiple of 8\n"
        "    4 |     head_size: 96\n"
        "      |                ^^\n"
        "  help: 128 fits\n"
    )


@pytest.mark.parametrize(
    ("keys", "message", "remedy"),
    [
        ("value_size: 80", "a kernel's value_size is 64, 128, 192 or 256, not 80", "value_size 128 fits"),
        ("block_tile: 96x64", "query rows by 32, 64 or 128 keys, not 96x64", "block_tile 128x64 fits"),
        ("block_tile: 64x64x32", "keys, not 64x64x32", "block_tile 64x64 fits"),
        ("warps: 3x1", "warps along the rows, and likewise along V's columns, not 3x1", "warps 4x1 fits"),
        ("warp_tile: 16x8x16", "it has 32x32x8 and 16x16x16", "warp_tile 32x32x8 fits"),
        ("block_tile: 16x64, warp_tile: 32x32x8", "need a multiple of 32 rows", "block_tile 32x64 fits"),
        ("warps: 1x16", "leave each 8 of V's 128 columns", "warps 1x8 fits"),
        ("warps: 8x4", "needs 2,048 threads; on gfx942 the limit is 1,024", "fits"),
        ("block_tile: 256x128, warps: 2x1", "registers a lane; on gfx942 the limit is 256", "fits"),
        ("value_size: 256, block_tile: 128x128", "bytes of shared memory", "fits"),
        ("pipeline: async", "needs TMA, which gfx942 lacks", "pipeline compute fits"),
        ("stages: 2", "compute pipeline has 1 stage, not 2", "fits"),
        ("layout: rcr", "expected targets, dtype, head_size, value_size, block_tile, warps", ""),
    ],
)
def test_each_rule_is_explained(tilecast, keys, message, remedy):
    text = tilecast.refusal(tilecast.config(f"{ENTRY}, head_size: 128, {keys}"))
    assert (text.count("error:"), message in text, remedy in text) == (1, True, True), text


@pytest.mark.parametrize("dtype", ["fp8", "fp32", "bf16i4"])
def test_other_types_are_refused_by_name(tilecast, dtype):
    text = tilecast.refusal(tilecast.config(f"op: attention, targets: gfx950, dtype: {dtype}, head_size: 64"))
    assert f"attention takes fp16 or bf16, not {dtype}" in text
    assert "help: dtype fp16 fits" in text


def test_a_sweep_drops_what_is_illegal_and_says_why(tilecast):
    config = tilecast.config(f"{ENTRY}, head_size: [64, 256], block_tile: {{m: 128, n: [64, 128]}}")
    assert "4 combinations: 3 kept, 1 dropped" in tilecast.run("explain", config).out


def test_it_shares_a_library_with_gemms(tilecast):
    config = tilecast.config(f"{ENTRY}, head_size: 64", "targets: gfx950, dtype: fp16, block_tile: 64x64x64")
    assert [record["op"] for record in tilecast.instances(config)] == ["attention", "gemm"]
    tilecast.generate(config, "-o", "out")
    assert Path("out/tilecast_gemm_table.cpp").read_text().count(".attention = &") == 1
    assert "MergeKernel" in Path("out/gfx942_helpers.cpp").read_text()
    assert "MergeKernel" not in Path("out/gfx950_helpers.cpp").read_text()
    assert "only of GEMMs" in tilecast.refusal(config, "--instance=attention", "-o", "a.svg", command="draw")


@pytest.mark.parametrize(
    ("entry", "valid"),
    [
        ({"op": "attention", "head_size": [64, 128], "block_tile": "16x64"}, True),
        ({"op": "attention", "block_tile": "16x64"}, False),
        ({"head_size": 64}, False),
    ],
)
def test_the_schema_has_its_keys(tilecast, entry, valid):
    validator = jsonschema.Draft7Validator(json.loads(tilecast.run("schema").out))
    assert validator.is_valid({"instances": [entry]}) == valid


def test_the_default_config_has_few_instances_of_it(tilecast, repository):
    records = tilecast.records(repository / "configs/default.yaml")
    counts = collections.Counter(record["target"] for record in records if record["op"] == "attention")
    assert counts.keys() == {target.name for target in TARGETS}
    assert max(counts.values()) <= 24
