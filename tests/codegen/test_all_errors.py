"""One run reports each independent error of a file, and none that follows from another."""

from pathlib import Path

import pytest

GFX = "targets: gfx942, dtype: fp16"
TOO_LARGE = "256x256x128"


def underlined(message):
    lines = message.splitlines()
    return [
        line[carets.index("^") : len(carets)]
        for line, carets in zip(lines, lines[1:])
        if carets.endswith("^")
    ]


@pytest.mark.parametrize(
    ("entry", "faults"),
    [
        (f"targets: gfx942, dtype: [fp16, fp61], block_tile: [{TOO_LARGE}, 128x128x64]", ["fp61", TOO_LARGE]),
        (f"targets: gfx924, dtype: fp16, block_tile: {TOO_LARGE}", ["gfx924", TOO_LARGE]),
        (f"targets: gfx942, dtype: fp61, block_tile: {TOO_LARGE}", ["fp61", TOO_LARGE]),
        (f"{GFX}, block_tile: [{TOO_LARGE}, 64x64]", [TOO_LARGE, "64x64"]),
        (f"{GFX}, block_tile: {TOO_LARGE}, warps: 2x2", [TOO_LARGE, "2x2"]),
        (f"{GFX}, block_tile: 64x64, stages: 3", ["64x64", "3"]),
        (f"{GFX}, blok_tile: {TOO_LARGE}", ["blok_tile", TOO_LARGE]),
        (f"{GFX}, block_tile: {TOO_LARGE}, colour: red", [TOO_LARGE, "colour"]),
        (f"{GFX}, block_tile: [{TOO_LARGE}, 64x64x64], stages: 3", [TOO_LARGE, "3"]),
        (f"{GFX}, block_tile: {TOO_LARGE}, pipeline: async", [TOO_LARGE, "async"]),
    ],
)
def test_one_fault_hides_no_other(tilecast, entry, faults):
    assert underlined(tilecast.refusal(tilecast.config(entry))) == faults


@pytest.mark.parametrize(
    ("entry", "fault"),
    [
        ("targets: [gfx942, gfx905x], dtype: fp16, block_tile: 64x64x64, pipeline: compute", "gfx905x"),
        ("targets: [gfx942, sm_90], dtype: fp16, block_tile: 64x64x64, pipeline: [basic, async]", "sm_90"),
        ("targets: [gfx942, h100], dtype: fp16, block_tile: 64x64x64, pipeline: [basic, async]", "h100"),
        ("targets: gfx950, dtype: fp16, block_tile: 128x128x64, pipeline: asynk, stages: 3", "asynk"),
        ("targets: gfx950, dtype: fp16, block_tile: 128x128x64, pipline: async, stages: 3", "pipline"),
        (f"{GFX}, block_tile: [64x64x64, 96x64], warps: [2x2x1, 3x1x1]", "96x64"),
        ("targets: gfx908, dtype: fp16, block_tile: 100x64x64, warps: 3x1x1", "gfx908"),
        (f"{GFX}, block_tile: 64x64x64, pipeline: asynk", "asynk"),
        (f"{GFX}, block_tile: 128x128x64, pipeline: async, stages: 3", "async"),
        (f"{GFX}, block_tile:64x64x64", "block_tile:64x64x64"),
    ],
)
def test_no_error_follows_from_another(tilecast, entry, fault):
    assert underlined(tilecast.refusal(tilecast.config(entry))) == [fault]


def test_each_independent_fault_has_its_help(tilecast):
    config = tilecast.config(f"{GFX}, block_tile: {TOO_LARGE}, warp_tile: 32x32x4, stages: 3")
    message = tilecast.refusal(config)
    assert underlined(message) == [TOO_LARGE, "32x32x4", "3"]
    assert message.count("help:") == 3
    assert "help: 256x256x64 fits" in message


def test_the_help_for_one_fault_looks_past_the_others(tilecast):
    message = tilecast.refusal(tilecast.config(f"{GFX}, block_tile: 64x64x64, warp_tile: 32x32x4, stages: 3"))
    assert "help: warp_tile 32x32x8 fits" in message
    assert "help: stages 2 fits" in message


def test_explain_counts_no_guess(tilecast):
    assert "fp61" in tilecast.refusal(tilecast.config("dtype: fp61, block_tile: 64x64x64"), command="explain")


@pytest.mark.parametrize(("version", "faults"), [("v1", ["v1", "fp61"]), ("2", ["2"]), ("1.1", ["1.1"])])
def test_only_a_newer_version_hides_the_rest(tilecast, version, faults):
    Path("kernels.yaml").write_text(
        f"version: {version}\ninstances: [{{dtype: fp61, block_tile: 64x64x64}}]\n"
    )
    assert underlined(tilecast.refusal("kernels.yaml")) == faults
