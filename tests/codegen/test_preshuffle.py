"""The preshuffle pipeline's defaults, rules and fallbacks."""

import pytest

from tilecast.generator.targets import TARGETS


def entry(target, keys):
    return f"targets: {target}, dtype: bf16, pipeline: preshuffle, block_tile: {keys}"


@pytest.mark.parametrize(
    ("target", "keys", "name", "shared_bytes"),
    [
        ("gfx942", "16x64x128, warps: 1x4x1, warp_tile: 16x16x32", "16x64x128_1x4x1_16x16x32_s2", 8192),
        ("gfx942", "128x128x64, warps: 1x4x1, warp_tile: 16x16x32", "128x128x64_1x4x1_16x16x32_s2", 32768),
        ("gfx942", "64x128x32", "64x128x32_1x4x1_32x32x8_s2", 16384),
        ("gfx942", "64x128x32, epilogue: direct", "64x128x32_1x4x1_32x32x8_s2_direct", 8192),
        ("sm_80", "32x64x64", "32x64x64_1x4x1_16x8x16_s2", 8192),
    ],
)
def test_waves_lie_side_by_side_and_only_a_takes_shared_memory(tilecast, target, keys, name, shared_bytes):
    (record,) = tilecast.instances(tilecast.config(entry(target, keys)))
    assert record["name"] == f"{target}_bf16_rcr_preshuffle_{name}"
    assert record["shared_bytes"] == shared_bytes


@pytest.mark.parametrize(
    ("target", "keys", "message"),
    [
        ("gfx942", "64x64x64, layout: rrr", "takes layout rcr, ccr, rcc or ccc, not rrr"),
        ("gfx942", "64x64x64, layout: crr", "help: layout rcr fits"),
        ("gfx942", "64x64x64, stages: 1", "takes stages 2, not 1"),
        ("gfx942", "64x64x96", "K = 96, which does not divide 256"),
        ("gfx942", "16x64x16", "a wave loads preshuffled B 32 deep"),
        ("sm_80", "32x32x32, warps: 1x1x2", "K = 32, which is not a multiple of 64"),
        ("sm_80", "16x256x256, warps: 1x4x1", "registers a lane"),
    ],
)
def test_what_the_format_rules_out_is_refused(tilecast, target, keys, message):
    assert message in tilecast.refusal(tilecast.config(entry(target, keys)))


@pytest.mark.parametrize("target", [target.name for target in TARGETS])
def test_only_a_type_with_an_instance_gets_the_fallback_for_preshuffled_b(tilecast, target):
    config = tilecast.config(
        entry(target, "32x64x64"), f"targets: {target}, dtype: fp16, block_tile: 64x64x64"
    )
    fallbacks = [record["name"] for record in tilecast.records(config) if record["fallback"]]
    assert fallbacks == [f"{target}_{kind}_fallback" for kind in ("bf16", "fp16", "bf16_preshuffle")]
