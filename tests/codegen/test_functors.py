"""The key `functor`, and the copies of its headers."""

import json
import shutil
import subprocess
from pathlib import Path

import jsonschema
import pytest
import yaml

from tilecast.common import limits

ENTRY = "targets: gfx942, dtype: fp16, block_tile: 64x64x64"
CLAMP = '{name: "my::Clamp", header: clamp.hpp}'


@pytest.fixture(autouse=True)
def header(tilecast):
    Path("clamp.hpp").write_text("namespace my { struct Clamp {}; }\n")


def contents(folder):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def test_a_functor_has_its_instances_its_fallback_and_its_reduction(tilecast):
    config = tilecast.config(f"{ENTRY}, functor: [none, {CLAMP}]")
    tilecast.generate(config, "-o", "out")
    plain, fused, plain_fallback, fused_fallback = records = tilecast.records(config)
    assert fused["name"] == f"{plain['name']}_with_my_clamp"
    assert plain_fallback["name"] == "gfx942_fp16_fallback"
    assert fused_fallback["name"] == "gfx942_fp16_with_my_clamp_fallback"
    assert [record["functor"] for record in records] == [None, "my::Clamp"] * 2
    for record in records:
        source = Path(f"out/{record['name']}.cpp").read_text()
        assert ("using Functor = ::my::Clamp;" in source) == bool(record["functor"])
        assert ('#include "functor_my_clamp.hpp"' in source) == bool(record["functor"])
    assert "FusedReduceKernel<::my::Clamp>" in Path("out/gfx942_functor_my_clamp.cpp").read_text()
    assert "gfx942_functor_my_clamp.cpp" in Path("out/sources.cmake").read_text()
    table = Path("out/tilecast_gemm_table.cpp").read_text()
    assert (table.count('row{"my::Clamp"'), table.count("&gfx942_functor_my_clamp::row")) == (1, 2)


def test_the_copies_compile_without_the_originals_and_show_no_path(tilecast):
    name = 'a "b" $c\\.hpp'
    for root in (Path("one"), Path("deep/two")):
        (root / "sub").mkdir(parents=True)
        (root / name).write_text('\ufeff#include "sub/a.hpp"\n#include "stddef.h"\nstruct F : A {};', "utf-8")
        (root / "sub/a.hpp").write_text('#pragma once\n  #  include "../b.hpp"\nstruct A : B {};\n')
        (root / "b.hpp").write_text('#pragma once\n#include "sub/a.hpp"\nstruct B {};\n')
        config = tilecast.config(f"{ENTRY}, functor: {{name: F, header: '{name}'}}", path=root / "k.yaml")
        tilecast.generate(config, "-o", f"out_{root.name}")
        shutil.rmtree(root)
    assert contents("out_one") == contents("out_two")
    assert not any(b"$c" in text for text in contents("out_one").values())
    subprocess.run(["c++", "-fsyntax-only", "-Werror", "out_one/functor_f.hpp"], check=True)


def test_an_edit_of_a_header_changes_only_its_copy(tilecast):
    config = tilecast.config(f"{ENTRY}, functor: {CLAMP}")
    tilecast.generate(config, "-o", "out", "--header-list", "headers")
    assert Path("headers").read_text() == f"{Path('clamp.hpp').resolve()}\n"
    Path("clamp.hpp").write_text("namespace my { struct Clamp { float low; }; }\n")
    assert tilecast.run("generate", config, "-o", "out", "--check").status == 1
    assert "1 file written" in tilecast.generate(config, "-o", "out")


@pytest.mark.parametrize("options", [["kernels.yaml"], ["clamp.hpp"], ["missing/list"], ["list", "--check"]])
def test_a_header_list_that_cannot_be_written_is_refused(tilecast, options):
    config = tilecast.config(f"{ENTRY}, functor: {CLAMP}")
    before = Path(config).read_text(), Path("clamp.hpp").read_text()
    assert "list" in tilecast.refusal(config, "-o", "out", "--header-list", *options, command="generate")
    assert (Path(config).read_text(), Path("clamp.hpp").read_text()) == before


@pytest.mark.parametrize("keeps_index", [True, False])
def test_a_dropped_functor_leaves_no_file(tilecast, keeps_index):
    tilecast.generate(tilecast.config(f"{ENTRY}, functor: {CLAMP}"), "-o", "out")
    if not keeps_index:
        Path("out/sources.cmake").unlink()
    for folder in ("out", "fresh"):
        tilecast.generate(tilecast.config(ENTRY), "-o", folder)
    assert contents("out") == contents("fresh")


@pytest.mark.parametrize(
    ("functor", "message", "schema_knows"),
    [
        (f"[none, {CLAMP}]", None, False),
        ("Clamp", "expected a functor's name and header, or none", True),
        ("{name: Clamp}", "this one lacks header", True),
        ("{name: Clamp, heder: clamp.hpp}", "did you mean 'header'?", True),
        ("{name: 'A; int b', header: clamp.hpp}", "expected a struct's name", True),
        ("{name: 'A<int>', header: clamp.hpp}", "with `using`", True),
        ("{name: [A, B], header: clamp.hpp}", "found a list", True),
        (f"{{name: {'A' * 101}, header: clamp.hpp}}", "longer than 100 characters", True),
        ("{name: A, header: other.hpp}", "there is no file other.hpp", False),
        ("{name: A, header: .}", "there is no file .", False),
        ('{name: A, header: "a\\0b"}', "there is no file a?b", False),
        (f"[{CLAMP}, {{name: my_clamp, header: clamp.hpp}}]", "would both name instances my_clamp", False),
        (f"[{CLAMP}, {{name: 'my::Clamp', header: kernels.yaml}}]", "has two headers", False),
        (f"[{CLAMP}, {{name: 'my::Clamp', header: ./clamp.hpp}}]", None, False),
    ],
)
def test_a_bad_functor_gets_one_error(tilecast, functor, message, schema_knows):
    config = tilecast.config(f"{ENTRY}, functor: {functor}")
    validator = jsonschema.Draft7Validator(json.loads(tilecast.run("schema").out))
    assert validator.is_valid(yaml.safe_load(Path(config).read_text())) != schema_knows
    result = tilecast.run("list", config)
    assert (result.status, result.err.count("error:")) == ((2, 1) if message else (0, 0))
    assert (message or "") in result.err


def test_a_functor_needs_a_floating_point_c(tilecast):
    config = tilecast.config(f"dtype: int8, block_tile: 64x64x128, functor: {CLAMP}")
    assert "functor my::Clamp needs a floating-point C" in tilecast.refusal(config)


def test_headers_past_the_limit_are_refused(tilecast):
    Path("clamp.hpp").write_text(" " * (limits.FILE_BYTES + 1))
    config = tilecast.config(f"{ENTRY}, functor: {CLAMP}")
    assert "exceed the limit" in tilecast.refusal(config, "-o", "out", command="generate")
    assert not Path("out").exists()


def test_a_sample_keeps_functors_and_scales(tilecast, python, repository):
    config = tilecast.config(
        f"targets: gfx942, dtype: fp8, layout: rcr, block_tile: 64x64x64, scales: block, functor: {CLAMP}"
    )
    Path("sample.yaml").write_text(
        python(repository / "scripts/lib/sample.py", config, "--seed=1", "--count=1").stdout
    )
    assert tilecast.names("sample.yaml") == tilecast.names(config)
