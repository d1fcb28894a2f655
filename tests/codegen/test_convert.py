"""`convert` writes a config of ours that gives what the CK file gave."""

import json
import os
from pathlib import Path

import jsonschema
import pytest
import yaml
from ck_files import DISPATCHER, ENGINE, LEGACY, write

FP16 = ("--target", "gfx942", "--dtype", "fp16")


@pytest.mark.parametrize(
    ("config", "options"),
    [
        (ENGINE, FP16),
        (ENGINE, ("--dtype", "fp8", "--dtype", "bf16i4", "--layout", "rrr", "--layout", "ccc")),
        (DISPATCHER, FP16),
        (DISPATCHER, ("--dtype", "int8", "--target", "gfx950", "--target", "gfx1100")),
        (LEGACY, ()),
        (LEGACY, ("--layout", "ccr", "--target", "gfx950")),
        (LEGACY, ("--dtype", "e4m3", "--dtype", "fp16")),  # fp8 is not e4m3 on gfx942
    ],
)
def test_the_same_instances_in_the_same_order(tilecast, config, options):
    expected = tilecast.records(write(config), *options)
    assert tilecast.run("convert", "ck.json", *options, "-o", "ours.yaml").status == 0
    assert tilecast.records("ours.yaml") == expected
    assert tilecast.records("ours.yaml", *options) == expected
    text = Path("ours.yaml").read_text()
    assert tilecast.run("convert", "ck.json", *options).out == text
    jsonschema.validate(yaml.safe_load(text), json.loads(tilecast.run("schema").out))


def test_several_files_become_one(tilecast):
    files = write(ENGINE, "a.json"), write(DISPATCHER, "b.json")
    tilecast.run("convert", *files, *FP16, "-o", "ours.yaml")
    assert tilecast.records("ours.yaml") == tilecast.records(*files, *FP16)
    assert "n: {min: 32, max: 160, step: 32}" in Path("ours.yaml").read_text()


def test_what_has_no_counterpart_is_kept_as_a_comment_and_no_more(tilecast):
    config = write(ENGINE, "a\nversion: 2.json", **{"x\ninstances: []": 1, "permute_n": True})
    result = tilecast.run("convert", config, *FP16)
    assert result.err.count("warning:") == 2
    assert "# 'permute_n' has no counterpart" in result.out
    Path("ours.yaml").write_text(result.out)
    assert tilecast.records("ours.yaml") == tilecast.records(write(ENGINE), *FP16)


@pytest.mark.parametrize("output", ["ck.json", "./ck.json", "link.json"])
def test_the_input_is_never_overwritten(tilecast, output):
    before = Path(write(ENGINE)).read_bytes()
    os.symlink("ck.json", "link.json")
    assert "would overwrite the input" in tilecast.refusal("ck.json", *FP16, "-o", output, command="convert")
    assert Path("ck.json").read_bytes() == before


def test_a_refusal_writes_nothing(tilecast):
    ours = tilecast.config("dtype: fp16, block_tile: 64x64x64")
    assert "in tilecast's format already" in tilecast.refusal(ours, "-o", "new.yaml", command="convert")
    assert "pass --dtype" in tilecast.refusal(write(ENGINE), "-o", "new.yaml", command="convert")
    assert not Path("new.yaml").exists()
    assert "cannot write no/new.yaml" in tilecast.refusal(
        "ck.json", *FP16, "-o", "no/new.yaml", command="convert"
    )


def test_an_existing_file_is_refused_unless_it_is_the_same(tilecast):
    arguments = (write(ENGINE), *FP16, "-o", "mine.yaml")
    assert [tilecast.run("convert", *arguments).status for _ in range(2)] == [0, 0]
    Path("mine.yaml").write_text("# mine\n")
    assert "would overwrite a file that differs" in tilecast.refusal(*arguments, command="convert")
    assert Path("mine.yaml").read_text() == "# mine\n"
