"""Each target's and pipeline's defaults, resources and rules, against figures worked out by hand."""

import pytest


@pytest.mark.parametrize(
    ("target", "keys", "name", "threads", "shared_bytes"),
    [
        ("gfx942", "256x256x32", "compute_256x256x32_2x2x1_32x32x8", 256, 32768),
        ("gfx942", "256x256x64", "compute_256x256x64_2x2x1_32x32x8", 256, 65536),
        ("gfx942", "128x128x64, stages: 2", "compute_128x128x64_2x2x1_32x32x8_s2", 256, 65536),
        ("gfx942", "128x32x64", "compute_128x32x64_4x1x1_32x32x8", 256, 20480),
        ("gfx942", "16x64x128", "compute_16x64x128_1x4x1_16x16x16", 256, 20480),
        ("gfx942", "16x32x64", "compute_16x32x64_1x2x1_16x16x16", 128, 6144),
        ("gfx942", "16x16x16", "compute_16x16x16_1x1x1_16x16x16", 64, 1024),
        ("gfx942", "64x64x8", "compute_64x64x8_2x2x1_32x32x8", 256, 16384),
        ("gfx942", "128x128x64, warp_tile: 16x16x32", "compute_128x128x64_2x2x1_16x16x32", 256, 32768),
        ("gfx942", "128x128x64, warps: 8x2x1", "compute_128x128x64_8x2x1_16x16x16", 1024, 32768),
        ("gfx942", "64x64x32, cluster: 1x1", "compute_64x64x32_2x2x1_32x32x8", 256, 16384),
        ("gfx942", "128x32x64, pipeline: memory", "memory_128x32x64_4x1x1_32x32x8", 256, 20480),
        ("gfx942", "64x64x8, epilogue: direct", "compute_64x64x8_2x2x1_32x32x8_direct", 256, 2048),
        ("gfx942", "64x64x8, epilogue: staged", "compute_64x64x8_2x2x1_32x32x8", 256, 16384),
        ("gfx942", "64x64x8, scheduler: intrawave", "compute_64x64x8_2x2x1_32x32x8", 256, 16384),
        ("gfx942", "128x128x32, warps: 1x1x2", "compute_128x128x32_1x1x2_32x32x8", 128, 16384),
        ("gfx942", "32x32x32, warps: 1x1x4", "compute_32x32x32_1x1x4_32x32x8", 256, 16384),
        (
            "gfx942",
            "64x64x64, pipeline: memory, scheduler: interwave, epilogue: direct",
            "memory_64x64x64_2x2x1_32x32x8_interwave_direct",
            256,
            16384,
        ),
        ("gfx950", "128x128x64, pipeline: async", "async_128x128x64_2x2x1_32x32x16_s3", 256, 98304),
        ("gfx950", "256x256x64, pipeline: async", "async_256x256x64_2x2x1_32x32x16_s2", 256, 131072),
        ("sm_80", "64x64x32, pipeline: async, stages: 5", "async_64x64x32_2x2x1_16x8x16_s5", 128, 40960),
        ("gfx1100", "128x128x64", "compute_128x128x64_4x4x1_16x16x16", 512, 32768),
        ("sm_80", "64x128x64", "compute_64x128x64_2x2x1_16x8x16_s2", 128, 49152),
        ("sm_80", "128x128x32, pipeline: basic", "basic_128x128x32_2x2x1_16x8x16", 128, 16384),
        ("sm_80", "128x256x32", "compute_128x256x32_2x4x1_16x8x16_s2", 256, 49152),
        ("sm_80", "64x128x256", "compute_64x128x256_4x2x1_16x8x16", 256, 98304),
        ("sm_90a", "64x128x256, pipeline: compute", "compute_64x128x256_4x2x1_16x8x16_s2", 256, 196608),
        ("sm_90a", "128x256x64", "async_128x256x64_2x1x1_64x256x16_s4", 384, 215632),
        ("sm_90a", "128x256x64, cluster: 2x4", "async_128x256x64_2x1x1_64x256x16_s4_c2x4", 384, 215632),
        ("sm_90a", "256x192x64", "async_256x192x64_2x1x1_64x192x16_s3", 384, 191040),
        ("sm_90a", "64x64x64", "async_64x64x64_1x1x1_64x64x16_s8", 256, 140176),
        ("sm_90a", "64x64x64, stages: 12", "async_64x64x64_1x1x1_64x64x16_s12", 256, 205776),
        ("sm_90a", "192x192x64", "async_192x192x64_1x2x1_64x96x16_s4", 384, 215376),
        ("sm_90a", "16x128x64", "async_16x128x64_1x2x1_16x64x16_s8", 384, 165072),
        ("sm_90a", "8x64x256", "async_8x64x256_1x1x1_8x64x16_s6", 256, 230032),
        ("sm_90a", "64x128x64, warps: 2x1x1", "async_64x128x64_2x1x1_32x64x16_s8", 384, 214416),
        ("sm_90a", "128x128x64, warp_tile: 128x64x16", "async_128x128x64_1x2x1_128x64x16_s6", 384, 214640),
        ("sm_90a", "64x128x64, warp_tile: 64x64x16", "async_64x128x64_1x2x1_64x64x16_s8", 384, 214416),
        (
            "sm_90a",
            "192x128x64, warps: 3x1x1, pipeline: async",
            "async_192x128x64_3x1x1_64x128x16_s5",
            512,
            231264,
        ),
        ("sm_90a", "48x64x128, warps: 3x1x1", "compute_48x64x128_3x1x1_16x8x16_s2", 96, 57344),
        ("sm_90a", "16x32x256, pipeline: stream", "stream_16x32x256_1x1x8_8x16x16_s3", 256, 73728),
        ("sm_90a", "8x64x64, pipeline: stream", "stream_8x64x64_1x2x2_8x16x16_s3", 128, 27648),
    ],
)
def test_an_instance_gets_its_defaults_and_resources(tilecast, target, keys, name, threads, shared_bytes):
    (record,) = tilecast.instances(tilecast.config(f"targets: {target}, dtype: bf16, block_tile: {keys}"))
    assert record["name"] == f"{target}_bf16_rcr_{name}"
    assert (record["threads"], record["shared_bytes"]) == (threads, shared_bytes)


ILLEGAL = [
    ("gfx942", "256x256x128", "needs 131,072 bytes of shared memory; gfx942 has 65,536"),
    ("gfx942", "256x256x64, stages: 2", "in 2 stages needs 131,072 bytes"),
    ("gfx942", "100x128x64", "M = 100, which is not a multiple of 16"),
    ("gfx942", "128x96x64, warps: 2x2x1, warp_tile: 32x32x8", "N = 96, which is not a multiple of 64"),
    ("gfx942", "128x128x24, warp_tile: 32x32x16", "K = 24, which is not a multiple of 16"),
    ("gfx942", "128x128x64, warp_tile: 16x16x8", "it must be 32x32x8 or 16x16x16"),
    ("gfx942", "128x128x64, warps: 8x4x1", "needs 2,048 threads; gfx942 has 1,024"),
    ("gfx942", "256x256x32, warps: 1x1x1", "needs at least 1,304 registers a lane; gfx942 has 512"),
    ("gfx942", "512x256x16, warps: 4x4x1", "needs at least 184 registers a lane; gfx942 has 128"),
    (
        "gfx942",
        "64x64x64, warps: 1x1x2, epilogue: direct",
        "2 along K, whose partial sums are added in shared",
    ),
    ("gfx942", "64x64x24, warps: 1x1x2, warp_tile: 32x32x8", "K = 24, which is not a multiple of 16"),
    (
        "gfx942",
        "64x64x64, scheduler: interwave, pipeline: compute",
        "compute takes scheduler intrawave or pingpong, not interwave",
    ),
    ("gfx942", "64x64x64, pipeline: memory, stages: 2", "takes stages 1, not 2"),
    ("sm_80", "64x64x64, pipeline: memory, scheduler: interwave", "those of sm_80 have none"),
    ("sm_80", "128x128x32, scheduler: pingpong", "those of sm_80 have none"),
    ("gfx942", "128x128x32, scheduler: pingpong, warps: 2x2x1", "pingpong takes 8 waves"),
    ("gfx942", "128x128x32, scheduler: pingpong, stages: 1", "at least 2 stages, not 1"),
    ("gfx942", "16x16x32, scheduler: pingpong", "pingpong takes 8 waves"),
    (
        "sm_90a",
        "64x64x64, scheduler: interwave, pipeline: async",
        "async takes scheduler intrawave, not interwave",
    ),
    ("gfx942", "128x128x64, stages: 3", "takes stages 1 or 2, not 3"),
    ("gfx942", "128x128x64, pipeline: basic, stages: 2", "takes stages 1, not 2"),
    ("gfx942", "128x128x64, pipeline: async", "runs on gfx950, sm_80 and sm_90a, not on gfx942"),
    ("gfx950", "64x64x64, pipeline: async, stages: 1", "takes stages 2, 3, 4, 5, 6, 7 or 8, not 1"),
    ("gfx950", "32x64x32, pipeline: async, warps: 2x2x1", "2,048 bytes of A in a K tile"),
    ("gfx950", "64x64x64, pipeline: async, warps: 1x1x1, stages: 4", "64 loads a wave in flight"),
    ("sm_80", "64x64x64, pipeline: async, cluster: 2x1", "async has none"),
    ("gfx1100", "128x128x32, warps: 2x2x1, pipeline: compute", "registers a lane; gfx1100 has 256"),
    ("gfx942", "128x128x64, cluster: 2x1", "compute has none"),
    (
        "gfx942",
        "256x320x16, warps: 2x2x1",
        "at least 320 registers a lane for its accumulators; gfx942 has 256",
    ),
    ("gfx942", "384x256x32, warps: 3x4x1", "gfx942 has 168 for a block of 768 threads"),
    ("sm_80", "128x256x128, warps: 2x4x1", "registers a lane; sm_80 has 255"),
    ("sm_80", "256x256x32", "registers a lane; sm_80 has 255"),
    ("sm_80", "128x128x64, warp_tile: 32x32x8", "it must be 16x8x16"),
    ("sm_90a", "256x256x64", "needs 256 registers a lane for its accumulators; pipeline async has 192"),
    ("sm_90a", "184x256x64", "needs 184 registers a lane for its accumulators; pipeline async has 176"),
    ("sm_90a", "128x96x64, layout: rrr, pipeline: async", "N must be a multiple of 64"),
    ("sm_90a", "128x128x32, pipeline: async", "a K of 64, 128 or 256"),
    ("sm_90a", "64x264x64, pipeline: async", "M and N of at most 256"),
    ("sm_90a", "96x96x64, pipeline: async", "one of M and N to be a multiple of 64"),
    ("sm_90a", "128x128x64, warps: 2x2x1, pipeline: async", "at most 3 in all"),
    (
        "sm_90a",
        "192x256x64, warps: 3x1x1, pipeline: async",
        "128 registers a lane for its accumulators; pipeline async has 112",
    ),
    ("sm_80", "16x32x256, pipeline: stream", "runs on sm_90a, not on sm_80"),
    ("sm_90a", "64x32x256, pipeline: stream", "an M that is a multiple of 8 up to 32"),
    ("sm_90a", "16x32x32, pipeline: stream", "a K of 64, 128, 256, 512 or 1024"),
    ("sm_90a", "16x32x256, pipeline: stream, layout: rrr", "takes layout rcr, not rrr"),
    ("sm_90a", "16x32x256, pipeline: stream, epilogue: direct", "takes only epilogue staged"),
    ("sm_90a", "16x32x256, pipeline: stream, stages: 9", "2 to 8 stages"),
    ("sm_90a", "16x32x256, pipeline: stream, warps: 2x1x1", "takes 1 along M"),
    ("sm_90a", "16x64x256, pipeline: stream, warps: 1x1x4", "share of N must be a multiple of 16 up to 32"),
    ("sm_90a", "16x32x64, pipeline: stream, warps: 1x1x4", "share of K must be a multiple of 32 up to 128"),
    ("sm_90a", "16x32x256, pipeline: stream, cluster: 2x1", "takes no cluster"),
    ("sm_90a", "64x24x64, pipeline: preshuffle, warp_tile: 64x24x16", "whose N is a multiple of 16"),
    ("sm_90a", "64x32x64, pipeline: preshuffle, warp_tile: 64x32x16, layout: ccr", "needs K contiguous"),
    ("sm_90a", "128x128x64, warp_tile: 64x128x32", "is no fp16 wgmma"),
    ("sm_90a", "128x128x64, warps: 2x1x1, warp_tile: 64x64x16", "N = 128, which is not 64"),
    ("sm_90a", "64x128x64, warps: 2x1x1, warp_tile: 64x128x16", "M = 64, which is not a multiple of 128"),
    ("sm_90a", "128x128x64, stages: 1, pipeline: async", "at least 2 stages"),
    ("sm_90a", "128x256x64, stages: 5", "needs 264,800 bytes of shared memory; sm_90a has 232,448"),
    ("sm_90a", "128x128x256, pipeline: async", "in 2 stages needs"),
    ("sm_90a", "128x128x64, cluster: 4x4", "at most 8 in all"),
    ("sm_90a", "128x128x64, cluster: 3x1", "1, 2 or 4 blocks"),
    ("sm_90a", "128x128x64, cluster: 1x1x2", "1 along K"),
    ("sm_90a", "128x24x64, cluster: 2x1", "N to be a multiple of 16"),
    ("sm_90a", "8x128x64, cluster: 1x2", "M to be a multiple of 16"),
]


@pytest.mark.parametrize(("target", "keys", "reason"), ILLEGAL)
def test_an_illegal_instance_is_refused_once_with_advice_that_works(tilecast, target, keys, reason):
    entry = dict(
        pair.split(": ") for pair in f"targets: {target}, dtype: fp16, block_tile: {keys}".split(", ")
    )

    def config():
        return tilecast.config(", ".join(f"{key}: {value}" for key, value in entry.items()))

    message = tilecast.refusal(config())
    assert reason in message
    assert message.count("error:") == 1

    advice = message.split("help: ")[1]
    if advice.startswith("leave out "):
        del entry[advice.split()[2].rstrip(",")]
    else:
        *key, value, verb = advice.split()
        assert verb == "fits"
        entry[key[0] if key else "block_tile"] = value
    assert len(tilecast.names(config())) == 1


def test_c_may_differ_from_a_and_b_but_they_must_agree(tilecast):
    config = tilecast.config("targets: sm_80, dtype: {a: fp16, b: fp16, c: bf16}, block_tile: 64x64x32")
    assert tilecast.names(config) == ["sm_80_fp16_fp16_bf16_rcr_compute_64x64x32_2x2x1_16x8x16_s2"]
    config = tilecast.config("dtype: {a: fp16, b: bf16, c: bf16}, block_tile: 64x64x64")
    assert "A in fp16, B in bf16 and C in bf16" in tilecast.refusal(config)


def test_each_target_ends_with_a_fallback_for_each_of_its_dtypes(tilecast):
    config = tilecast.config(
        "targets: sm_90a, dtype: bf16, block_tile: 64x64x64",
        "targets: gfx942, dtype: [fp16, fp16_fp16_bf16], block_tile: [64x64x64, 128x128x64]",
    )
    records = tilecast.records(config)
    assert [record["fallback"] for record in records] == [False] * 4 + [True, True, False, True]
    fallbacks = [record for record in records if record["fallback"]]
    assert [(record["name"], record["warp_tile"]) for record in fallbacks] == [
        ("gfx942_fp16_fallback", "32x32x8"),
        ("gfx942_fp16_fp16_bf16_fallback", "32x32x8"),
        ("sm_90a_bf16_fallback", "16x8x16"),
    ]
    common = {(r["layout"], r["pipeline"], r["block_tile"], r["warps"], r["stages"]) for r in fallbacks}
    assert common == {("any", "basic", "64x64x32", "2x2x1", 1)}


def test_a_tile_near_the_limit_of_registers_is_kept_with_a_note(tilecast):
    config = tilecast.config(
        "targets: sm_80, dtype: fp16, block_tile: [128x256x32, 64x64x64], warps: 2x4x1, layout: rrr"
    )
    assert [record["may_spill"] for record in tilecast.instances(config)] == [True, False]
    assert "1  kept, but near the limit of registers" in tilecast.run("explain", config).out


def test_default_warps_leave_registers_to_spare_where_some_do(tilecast):
    entry = "targets: gfx1100, dtype: fp16, block_tile: 64x128x32"
    named, chosen = tilecast.instances(tilecast.config(f"{entry}, warps: 2x2x1", entry))
    assert (named["may_spill"], chosen["may_spill"], chosen["threads"]) == (True, False, 256)


@pytest.mark.parametrize(
    ("entry", "pipeline"),
    [
        ("targets: sm_90a, block_tile: 128x128x64", "async"),
        ("targets: sm_90a, block_tile: 128x128x32", "compute"),
        ("targets: sm_90a, block_tile: 64x64x64, warps: 2x2x1, warp_tile: 16x8x16", "compute"),
        ("targets: gfx942, block_tile: 64x64x64, scheduler: interwave", "memory"),
        ("targets: gfx950, block_tile: 64x64x64, stages: 3", "async"),
    ],
)
def test_the_default_pipeline_is_the_first_that_is_legal(tilecast, entry, pipeline):
    (record,) = tilecast.instances(tilecast.config(f"dtype: fp16, {entry}"))
    assert record["pipeline"] == pipeline


def test_a_tile_whose_loop_just_fits_its_registers_is_accepted(tilecast):
    entry = "targets: gfx950, dtype: fp8, block_tile: 256x256x128, pipeline: async, warps: 2x4x1"
    assert len(tilecast.instances(tilecast.config(f"{entry}, warp_tile: 32x32x64"))) == 1
