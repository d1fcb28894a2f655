"""The narrow types: what their names mean on each target, and which tiles take them."""

import re
from pathlib import Path

import pytest

from tilecast.generator import targets

TARGETS = [target.name for target in targets.TARGETS]
PRECISIONS = ("fp16", "bf16", "fp8", "bf8", "int8", "fp16i4", "bf16i4", "fp8i4", "bf8i4")


def test_fp8_and_bf8_are_the_targets_own_encodings(tilecast):
    records = tilecast.instances(tilecast.config("dtype: [fp8, bf8i4], block_tile: 32x64x128"))
    for target in TARGETS:
        found = [record["dtype"] for record in records if record["target"] == target]
        assert found == (["e4m3fnuz", "e5m2fnuzi4"] if target == "gfx942" else ["e4m3", "e5m2i4"])


def test_an_encoding_and_its_alias_are_one_instance(tilecast):
    config = tilecast.config("targets: gfx942, dtype: [fp8, e4m3fnuz, e4m3], block_tile: 64x64x64")
    assert [record["dtype"] for record in tilecast.instances(config)] == ["e4m3fnuz", "e4m3"]
    for name in ("fp8", "e4m3fnuz"):
        assert [record["dtype"] for record in tilecast.instances(config, "--dtype", name)] == ["e4m3fnuz"]


@pytest.mark.parametrize(
    ("target", "dtype", "types", "instruction"),
    [
        ("gfx942", "fp8", ("e4m3fnuz", "e4m3fnuz", "fp16"), "Mfma<e4m3fnuz, 32, 32, 16>"),
        ("gfx942", "e4m3", ("e4m3", "e4m3", "fp16"), "Mfma<fp16, 32, 32, 8>"),
        ("gfx950", "bf8i4", ("e5m2", "int4x2", "fp16"), "Mfma<e5m2, 32, 32, 64>"),
        ("gfx90a", "int8", ("int8", "int8", "int32"), "Mfma<int8, 32, 32, 8>"),
        ("gfx1100", "bf8", ("e5m2", "e5m2", "fp16"), "WmmaRdna3<fp16, 16, 16, 16>"),
        ("sm_80", "{a: fp8, b: fp8, c: fp32}", ("e4m3", "e4m3", "fp32"), "MmaSync<fp16, 16, 8, 16>"),
        ("gfx942", "fp32", ("fp32", "fp32", "fp32"), "Mfma<fp32, 32, 32, 2>"),
        ("sm_90a", "float32", ("fp32", "fp32", "fp32"), "Fma<fp32, 16, 16, 4>"),
        ("sm_90a", "fp8", ("e4m3", "e4m3", "fp16"), "Wgmma<e4m3, 64>"),
        ("sm_90a", "bf16i4", ("bf16", "int4x2", "bf16"), "Wgmma<bf16, 64>"),
        ("sm_90a", "fp8i4", ("e4m3", "int4x2", "fp16"), "MmaSync<fp16, 16, 8, 16>"),
    ],
)
def test_a_type_gets_its_own_instruction_or_is_widened(tilecast, target, dtype, types, instruction):
    tilecast.generate(
        tilecast.config(f"targets: {target}, dtype: {dtype}, block_tile: 64x64x128"), "-o", "out"
    )
    (source,) = Path("out").glob("*_rcr_*.cpp")
    expected = [f"using {name} = {element};" for name, element in zip("ABC", types)]
    assert [line for line in (*expected, f"arch::{instruction};") if line not in source.read_text()] == []


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ("targets: gfx942, dtype: int4, block_tile: 64x64x64", "int4 is a type for B alone"),
        ("targets: gfx942, dtype: int8_fp16_fp16, block_tile: 64x64x64", "multiplies int8 by int8 or int4"),
        (
            "targets: gfx942, dtype: mxfp4, block_tile: 64x64x128",
            "scaled MFMA of gfx950; gfx942 takes dtype bf16mxfp4",
        ),
        ("targets: gfx950, dtype: mxfp8, block_tile: 64x64x128, layout: crr", "takes layout rcr or rcc"),
        ("targets: gfx942, dtype: bf16nvfp4, block_tile: 64x64x64, layout: rrr", "B has K contiguous"),
        ("targets: gfx942, dtype: bf16mxfp4, block_tile: 64x64x64, scales: group32", "has scales of its own"),
        (
            "targets: sm_90a, dtype: fp16mxfp4, block_tile: 64x64x64, pipeline: async",
            "must multiply accumulators",
        ),
        ("targets: sm_90a, dtype: bf16_fp8_bf16, block_tile: 64x64x128, pipeline: async", "cannot widen it"),
        (
            "targets: gfx942, dtype: fp16_fp16_int32, block_tile: 64x64x64",
            "C of fp16 may be fp16, bf16 or fp32",
        ),
        ("targets: gfx942, dtype: fp32i4, block_tile: 64x64x64", "multiplies fp32 by fp32"),
        ("targets: gfx942, dtype: fp32, block_tile: 64x64x16, pipeline: preshuffle", "16 bits or fewer"),
        ("targets: sm_90a, dtype: fp32, block_tile: 64x64x16, pipeline: async", "wgmma, which takes no fp32"),
        ("targets: gfx942, dtype: fp16i4, block_tile: 64x64x64, layout: rrr", "an int4 B has K contiguous"),
        ("targets: gfx942, dtype: fp16i4, block_tile: 64x64x16", "K = 16, which is not a multiple of 32"),
        (
            "targets: sm_80, dtype: int8, block_tile: 64x24x32, layout: rrr",
            "N = 24, which is not a multiple of 16",
        ),
        ("targets: sm_80, dtype: fp8, block_tile: 64x64x64, pipeline: async", "cannot widen"),
        (
            "targets: sm_90a, dtype: fp8, block_tile: 64x64x64, pipeline: async",
            "a K of 128, 256 or 512 in e4m3",
        ),
        ("targets: sm_90a, dtype: fp8, block_tile: 64x64x128, layout: rrr, pipeline: async", "only 16-bit"),
        (
            "targets: sm_90a, dtype: int8, block_tile: 64x40x128, warp_tile: 64x40x32",
            "8, 24 or a multiple of 16",
        ),
        (
            "targets: sm_90a, dtype: int8, block_tile: 64x64x128, epilogue: staged, pipeline: async",
            "stages only a 16-bit C",
        ),
        ("targets: sm_90a, dtype: fp8, block_tile: 128x256x128, warps: 2x1x1", "added to them in fp32"),
    ],
)
def test_what_a_type_rules_out_is_refused(tilecast, entry, message):
    assert message in tilecast.refusal(tilecast.config(entry))


@pytest.mark.parametrize("precision", PRECISIONS)
def test_the_default_config_has_fast_instances_for_each_layout_and_a_preshuffled_b(
    tilecast, repository, precision
):
    records = tilecast.instances(repository / "configs/default.yaml", "--dtype", precision)
    layouts = {"rcr", "ccr"} if precision.endswith("i4") else {"rcr", "rrr", "crr", "ccr"}
    for target in TARGETS:
        own = [record for record in records if (record["op"], record["target"]) == ("gemm", target)]
        assert {record["layout"] for record in own if record["pipeline"] != "preshuffle"} >= layouts, target
        assert {record["layout"] for record in own if record["pipeline"] == "preshuffle"} == {"rcr", "ccr"}, (
            target
        )


NARROW = [*PRECISIONS, "int8i4", "bf16_bf16_fp32"]
SCALED = [f"{dtype}, scales: block" for dtype in ("e4m3", "e5m2fnuz", "int8_int8_bf16")]
SCALED += ["fp16i4, scales: group32", "bf16i4, scales: group128"]


@pytest.mark.parametrize(
    ("source", "index", "types"),
    [
        ("select/refusal.cpp", 0, SCALED),
        ("select/refusal.cpp", 1, ["fp32", "fp32_fp32_bf16"]),
        ("select/refusal.cpp", 2, NARROW),
        ("check/preshuffled_descriptor.hpp", 0, SCALED),
        ("check/preshuffled_descriptor.hpp", 0, NARROW),
    ],
)
def test_the_entry_that_a_refused_call_suggests_serves_every_type_on_every_target(
    tilecast, repository, source, index, types
):
    entry = re.findall(r'"([^"]*block_tile: [^"]*)"', (repository / "src/ops/gemm" / source).read_text())[
        index
    ]
    config = tilecast.config(*(f"dtype: {keys}, {entry}" for keys in types))
    assert len(tilecast.instances(config)) == len(types) * len(TARGETS)
