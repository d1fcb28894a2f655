"""Lists, ranges, several files, filters, and the account of what a sweep dropped."""

from pathlib import Path

import pytest

from tilecast.generator.ops.gemm.operation import GEMM
from tilecast.generator.targets import TARGETS

GFX = "targets: gfx942, dtype: fp16"


def values(records, key):
    return [record[key] for record in records]


def test_lists_multiply(tilecast):
    entry = "targets: [gfx942, sm_80], dtype: [fp16, bf16], block_tile: [64x64x32, 64x64x64]"
    assert len(set(tilecast.names(tilecast.config(f"{entry}, pipeline: [basic, compute]")))) == 16


def test_a_range_includes_both_ends_less_its_exclusions(tilecast):
    tile = "{m: [{min: 16, max: 80, step: 16, exclude: [48, 50]}, 128], n: 64, k: 64}"
    tiles = values(tilecast.instances(tilecast.config(f"{GFX}, block_tile: {tile}")), "block_tile")
    assert tiles == ["16x64x64", "32x64x64", "64x64x64", "80x64x64", "128x64x64"]


def test_a_range_drops_its_illegal_values(tilecast):
    config = tilecast.config(
        "targets: sm_90a, dtype: fp16, pipeline: async, block_tile: 128x256x64, stages: {min: 1, max: 9}"
    )
    assert values(tilecast.instances(config), "stages") == [2, 3, 4]
    assert "6 illegal combinations dropped" in tilecast.generate(config, "-o", "out")


def test_entries_that_resolve_alike_are_merged_across_files(tilecast):
    first = tilecast.config(f"{GFX}, block_tile: 128x128x64", path="first.yaml")
    second = tilecast.config(f"{GFX}, block_tile: [64x64x64, 128x128x64], warps: 2x2x1", path="second.yaml")
    assert values(tilecast.instances(first, second, first), "block_tile") == ["128x128x64", "64x64x64"]


def test_anchors_and_merge_keys_share_values(tilecast):
    Path("kernels.yaml").write_text(
        "instances:\n"
        "  - &base {targets: gfx942, dtype: fp16, block_tile: 64x64x64}\n"
        "  - {dtype: bf16, <<: *base}\n"
    )
    assert values(tilecast.instances("kernels.yaml"), "dtype") == ["fp16", "bf16"]


def test_an_entry_without_targets_has_those_being_built(tilecast):
    config = tilecast.config("dtype: fp16, block_tile: 128x128x64")
    assert values(tilecast.instances(config), "target") == [target.name for target in TARGETS]
    chosen = tilecast.instances(config, "--target", "sm_90a", "--target", "gfx942:xnack-")
    assert values(chosen, "target") == ["gfx942", "sm_90a"]


def test_an_entry_without_targets_must_suit_one_being_built(tilecast):
    config = tilecast.config("dtype: fp16, block_tile: 128x128x64, pipeline: async")
    assert values(tilecast.instances(config), "target") == ["gfx950", "sm_80", "sm_90a"]
    assert "not on gfx942" in tilecast.refusal(config, "--target", "gfx942")


def test_dtype_option_filters_and_fills_in(tilecast):
    config = tilecast.config(
        "targets: gfx942, dtype: [fp16, bf16], block_tile: 64x64x64", "targets: gfx942, block_tile: 32x32x64"
    )
    assert values(tilecast.instances(config, "--dtype", "bf16", "--layout", "rcr"), "dtype") == ["bf16"] * 2
    assert "lacks the key 'dtype'" in tilecast.refusal(config)


def test_a_filter_does_not_make_a_sound_entry_an_error(tilecast):
    config = tilecast.config(
        "targets: [gfx942, sm_90a], dtype: fp16, block_tile: 64x64x64, pipeline: [basic, async]"
    )
    assert values(tilecast.instances(config, "--target", "gfx942"), "pipeline") == ["basic"]


@pytest.mark.parametrize("option", [("--target", "sm_80"), ("--dtype", "bf16")])
def test_an_option_that_selects_nothing_is_an_error(tilecast, option):
    config = tilecast.config(f"{GFX}, block_tile: 64x64x64")
    message = tilecast.refusal(config, "--target", "gfx942", "--dtype", "fp16", *option)
    assert f"no instance for {' '.join(option)}" in message
    assert message.count("error:") == 1


@pytest.mark.parametrize(
    ("keys", "unused"),
    [
        ("block_tile: [64x64x64, 256x256x128]", "256x256x128"),
        ("block_tile: {m: [64, 100], n: [64, 128], k: 64}", "100"),
        ("block_tile: {m: [64, {min: 1, max: 7}], n: 64, k: 64}", "{min: 1, max: 7}"),
        ("block_tile: 64x64x64, warps: [2x2x1, 3x1x1]", "3x1x1"),
        ("block_tile: 64x64x64, pipeline: [basic, async]", "async"),
    ],
)
def test_a_written_value_that_is_never_legal_is_an_error_at_that_value(tilecast, keys, unused):
    first, line, carets, note, _ = tilecast.refusal(tilecast.config(f"{GFX}, {keys}")).splitlines()
    assert first.startswith("kernels.yaml:2:")
    assert line[carets.index("^") : len(carets)] == unused
    assert "legal in none" in note


def test_a_sweep_with_nothing_left_is_one_error(tilecast):
    config = tilecast.config(f"{GFX}, block_tile: {{m: {{min: 1, max: 7}}, n: [64, 128], k: 64}}")
    message = tilecast.refusal(config)
    assert "none of the entry's 14 combinations is legal" in message
    assert message.count("error:") == 1


def test_explain_accounts_for_every_combination(tilecast):
    config = tilecast.config(
        "targets: [gfx942, sm_90a], dtype: fp16, block_tile: [128x128x64, 128x128x128], stages: [1, 2], "
        "pipeline: [compute, async]",
        f"{GFX}, block_tile: 128x128x64",
    )
    result = tilecast.run("explain", config, "--target", "gfx942")
    assert result.status == 0
    assert result.out == (
        "kernels.yaml:2:5: 16 combinations: 3 kept, 5 dropped, 8 filtered out\n"
        "        4  the target lacks the pipeline\n"
        "           such as: pipeline async runs on gfx950, sm_80 and sm_90a, not on gfx942\n"
        "        1  too much shared memory\n"
        "           such as: block_tile 128x128x128 in 2 stages needs 131,072 bytes of shared memory; "
        "gfx942 has 65,536\n"
        "kernels.yaml:3:5: 1 combination: 0 kept, 1 merged with an earlier one\n"
        "3 instances and 1 fallback; 5 combinations dropped\n"
    )


def test_skipping_warp_tiles_that_have_no_instruction_loses_no_instance(tilecast, monkeypatch):
    config = tilecast.config(
        "dtype: [fp16, fp8, int8i4], layout: [rcr, crc], block_tile: [64x64x128, 64x64x64], "
        "pipeline: [compute, preshuffle, async], "
        "warp_tile: {m: [16, 32, 64], n: [8, 16, 32, 64], k: [8, 16, 32]}"
    )
    names, total = tilecast.names(config), tilecast.run("explain", config).out.splitlines()[-1]
    monkeypatch.setattr(GEMM, "hopeless_values", lambda _: {})
    assert tilecast.names(config) == names
    assert tilecast.run("explain", config).out.splitlines()[-1] == total


def test_explain_still_explains_a_config_that_has_errors(tilecast):
    result = tilecast.run("explain", tilecast.config(f"{GFX}, block_tile: 256x256x128"))
    assert result.status == 2
    assert "too much shared memory" in result.out
    assert "error:" in result.err


def test_the_example_in_the_docs_is_legal(tilecast, repository):
    page = (repository / "docs/config.md").read_text(encoding="utf-8")
    Path("kernels.yaml").write_text(page.split("```yaml\n")[1].split("```")[0])
    assert len(tilecast.names("kernels.yaml")) == 15 + len(TARGETS)
