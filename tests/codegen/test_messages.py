"""What a user sees when a config is wrong."""

import re
from pathlib import Path

import pytest


def test_a_refusal_gives_the_place_the_numbers_and_the_fix(tilecast):
    Path("kernels.yaml").write_text("instances:\n  - dtype: fp16\n    block_tile: 256x256x128\n")
    assert tilecast.refusal("kernels.yaml", "--target", "gfx942") == (
        "kernels.yaml:3:17: error: block_tile 256x256x128 needs 131,072 bytes of shared memory; "
        "gfx942 has 65,536\n"
        "    3 |     block_tile: 256x256x128\n"
        "      |                 ^^^^^^^^^^^\n"
        "  help: 256x256x64 fits\n"
    )


def test_one_run_reports_every_error_of_every_file_in_order(tilecast):
    first = tilecast.config(
        "targets: gfx942, dtype: fp16, block_tile: 256x256x128",
        "dtype: [fp17, bf16, fp18], block_tile: 64x64, pipline: basic",
        path="a.yaml",
    )
    Path("b.yaml").write_text("instances: [\n")
    message = tilecast.refusal(first, "b.yaml", "missing.yaml")
    assert "cannot read missing.yaml: No such file or directory" in message
    assert re.findall(r"^(\S+:\d+):\d+: error", message, re.MULTILINE) == [
        "a.yaml:2",
        *["a.yaml:3"] * 4,
        "b.yaml:2",
    ]


@pytest.mark.parametrize(
    ("entry", "expected"),
    [
        ("dtype: fp16, blok_tile: 64x64x64", "did you mean 'block_tile'?"),
        ("dtype: fp16, block_tile: 64x64x64, target: gfx942", "did you mean 'targets'?"),
        ("dtype: fp16, block_tile: 64x64x64, colour: red", "expected targets, dtype, layout"),
        ("dtype: fp16, block_tile: 64x64x64, pipeline: comptue", "did you mean 'compute'?"),
        ("dtype: fp16, block_tile: 64x64x64, targets: sm_90", "did you mean 'sm_90a'?"),
        (
            "dtype: fp16, block_tile: 64x64x64, layout: xyz",
            "unknown layout 'xyz'; tilecast has rcr, rrr, crr",
        ),
        ("dtype: fp16, block_tile: 64x64x64, dtype: bf16", "duplicate key 'dtype'"),
        ("dtype: 'fp16, bf16', block_tile: 64x64x64", "write a list, [fp16, bf16]"),
        ("dtype: {a: fp16, c: fp16}, block_tile: 64x64x64", "lacks b"),
        ("dtype: [], block_tile: 64x64x64", "found an empty list"),
        ("dtype: null, block_tile: 64x64x64", "found nothing"),
        ("dtype: [[fp16]], block_tile: 64x64x64", "found a list"),
        ("dtype: fp16, block_tile: 64x64x64, pipeline: compv3", "here it is compute, with stages: 1"),
        ("dtype: fp16, block_tile: 64x64x64, pipeline: mem", "here it is memory"),
        ("dtype: fp16, block_tile: 64x64x64, epilogue: cshuffle", "here it is staged"),
        ("dtype: fp16, block_tile: [128x128x64 64x64x64]", "write [128x128x64, 64x64x64]"),
        ("dtype: fp16, block_tile: 64x64x64, stages: [1 2]", "lacks a comma"),
        ("dtype: fp16, block_tile: {m:128, n: 64, k: 64}", "'m:128' lacks a space after the colon"),
        ("dtype: fp16", "lacks the key 'block_tile'"),
        ("dtype: fp16, block_tile: 64", "three extents"),
        ("dtype: fp16, block_tile: []", "found an empty list"),
        ("dtype: fp16, block_tile: [64, 128]", "expected [M, N, K], found a list of 2"),
        ("dtype: fp16, block_tile: 0x64x64", "from 1 to 4096, found '0'"),
        ("dtype: fp16, block_tile: [64, -64, 64]", "found '-64'"),
        ("dtype: fp16, block_tile: [64, 64.5, 64]", "found '64.5'"),
        ("dtype: fp16, block_tile: [64, 0100, 64]", "a leading zero may mean octal"),
        ("dtype: fp16, block_tile: {m: 64, n: 64}", "lacks k"),
        ("dtype: fp16, block_tile: {m: {min: 64}, n: 64, k: 64}", "lacks max"),
        ("dtype: fp16, block_tile: {m: {min: 64, max: 32}, n: 64, k: 64}", "min is above max"),
        (
            "dtype: fp16, block_tile: {m: {min: 8, max: 8, exclude: 8}, n: 64, k: 64}",
            "every value is excluded",
        ),
        ("dtype: fp16, block_tile: {m: {min: 8, max: 64, step: 0}, n: 64, k: 64}", "found '0'"),
        ("dtype: fp16, block_tile: {m: {min: 8, max: 64, stpe: 8}, n: 64, k: 64}", "did you mean 'step'?"),
        ("dtype: fp16, block_tile: 64x64x64, stages: true", "found 'true'"),
        ("dtype: !custom fp16, block_tile: 64x64x64", "tag '!custom' has no meaning"),
        ("dtype: *types, block_tile: 64x64x64", "names no anchor"),
        ("<<: 3, dtype: fp16, block_tile: 64x64x64", "merges a mapping"),
        ("[a]: b", "expected a key"),
    ],
)
def test_a_mistake_in_an_entry_is_one_error_that_names_it(tilecast, entry, expected):
    message = tilecast.refusal(tilecast.config(entry))
    assert message.startswith("kernels.yaml:2:")
    assert expected in message
    assert message.count("error:") == 1


@pytest.mark.parametrize(
    ("contents", "expected"),
    [
        (b"", "expected a mapping with the key 'instances', found nothing"),
        (b"- dtype: fp16\n", "found a list"),
        (b"version: 1\n", "lacks the key 'instances'"),
        (b"instance: []\n", "did you mean 'instances'?"),
        (b"instances: []\n", "kernels.yaml:1:1: error: the config has no entries"),
        (b"instances:\n  dtype: fp16\n", "start each entry with '- '"),
        (b"instances: [fp16]\n", "expected an entry"),
        (b"version: 2\ninstances: []\n", "version 1, not 2"),
        (b"instances:\n\t- dtype: fp16\n", "indent with spaces"),
        (b'// kernels\n{"instances": []\n}\n', "a comment starts with '#'"),
        (b"```yaml\ninstances: []\n```\n", "backticks"),
        (b"instances: []\n---\ninstances: []\n", "a second YAML document"),
        (b"instances: &loop [*loop]\n", "names no anchor that ends before it"),
        (b"instances:\n  - dtype: \x1b[31m\n", "kernels.yaml:2:12: error: character U+001B"),
    ],
)
def test_a_malformed_file_is_one_error_that_names_the_cause(tilecast, contents, expected):
    Path("kernels.yaml").write_bytes(contents)
    message = tilecast.refusal("kernels.yaml")
    assert expected in message
    assert message.count("error:") == 1
    assert "\x1b" not in message


def test_a_long_line_is_cut_down_around_the_error(tilecast):
    good = '{"dtype":"fp16","block_tile":"64x64x64"},' * 50
    Path("kernels.json").write_text(f'{{"instances":[{good}{{"dtype":"fp61","block_tile":"64x64x64"}}]}}')
    _, line, carets, *_ = tilecast.refusal("kernels.json").splitlines()
    assert len(line) < 120
    assert line[carets.index("^") : len(carets)] == '"fp61"'


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        *[(name, None) for name in ("gfx908", "gfx90c", "gfx1152", "gfx1030", "gfx1250:xnack-", "sm_70")],
        *[(name, "sm_80") for name in ("sm_86", "sm_89", "SM120")],
        ("sm90", "sm_90a"),
        ("gfx924", "gfx942"),
    ],
)
def test_a_target_is_suggested_only_for_a_misspelling_or_a_gpu_that_it_serves(tilecast, typed, meant):
    message = tilecast.refusal(tilecast.config("dtype: fp16, block_tile: 64x64x64"), "--target", typed)
    assert re.findall("did you mean '(.+)'", message) == ([meant] if meant else [])
