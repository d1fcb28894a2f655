"""The JSON Schema agrees with the reader."""

import json

import jsonschema
import pytest
import yaml

from tilecast.common import limits


@pytest.fixture
def validator(tilecast):
    schema = json.loads(tilecast.run("schema").out)
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


def test_the_shipped_configs_are_valid(validator, repository):
    configs = list((repository / "configs").glob("*.yaml"))
    assert configs
    for config in configs:
        validator.validate(yaml.safe_load(config.read_text()))


@pytest.mark.parametrize(
    ("entry", "valid"),
    [
        ("dtype: [fp16, {a: bf16, b: bf16, c: [fp16, bf16]}, fp16_fp16_bf16], block_tile: 64x64x64", True),
        (
            "dtype: fp16, block_tile: [[64, 64, 64], 128 x 64 x 64], cluster: [1x1, [2, 1], {m: 1, n: 2}]",
            True,
        ),
        (
            "dtype: fp16, block_tile: {m: [16, {min: 32, max: 64, step: 16, exclude: [48]}], n: 64, k: 64}",
            True,
        ),
        ("dtype: fp16, block_tile: [64, 64, 64], stages: {min: 1, max: 2}, layout: rcr", True),
        ("dtype: {a: fp16, b: int4}, block_tile: 64x64x64", True),
        ("dtype: {a: fp16, c: fp16}, block_tile: 64x64x64", False),
        ("op: gemm, dtype: fp16, block_tile: 64x64x64", True),
        ("op: conv, dtype: fp16, block_tile: 64x64x64", False),
        ("op: [gemm], dtype: fp16, block_tile: 64x64x64", False),
        ("dtype: fp17, block_tile: 64x64x64", False),
        ("dtype: [], block_tile: 64x64x64", False),
        ("dtype: fp16", False),
        ("dtype: fp16, block_tile: 9999x1x1", False),
        ("dtype: fp16, block_tile: 64x64", False),
        ("dtype: fp16, block_tile: {m: 64, n: 64}", False),
        ("dtype: fp16, block_tile: 64x64x64, stages: 0", False),
        ("dtype: fp16, block_tile: 64x64x64, stages: {min: 1}", False),
        ("dtype: fp16, block_tile: 64x64x64, target: gfx942", False),
    ],
)
def test_schema_and_reader_give_the_same_verdict(tilecast, validator, entry, valid):
    assert validator.is_valid(yaml.safe_load(f"instances: [{{{entry}}}]")) == valid
    assert (tilecast.run("list", tilecast.config(entry)).status == 0) == valid


def test_a_config_needs_an_entry(validator):
    assert not validator.is_valid({"instances": []})


def test_an_extent_has_the_readers_bounds(validator):
    numbers = [0, 1, 9, 10, 999, 1000, 3999, 4000, 4089, 4090, 4095, 4096, 4097, 4100, 5000, 10_000]
    valid = [n for n in numbers if validator.is_valid({"instances": [{"block_tile": f"1x{n}x1"}]})]
    assert valid == [n for n in numbers if 1 <= n <= limits.NUMBER]
