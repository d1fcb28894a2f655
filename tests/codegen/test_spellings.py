"""Files as people save and type them give the clean file's result."""

import json
import random
from pathlib import Path

import pytest
import yaml

from tilecast.generator.config import document, words
from tilecast.generator.dtypes import ELEMENTS
from tilecast.generator.ops.gemm import vocabulary

CLEAN = """\
version: 1
instances:
  - targets: gfx942
    dtype: fp16
    layout: rcr
    block_tile: 256x256x32
    pipeline: compute
    stages: 2
"""
NAMES = ["gfx942_fp16_rcr_compute_256x256x32_2x2x1_32x32x8_s2"]
DATA = yaml.safe_load(CLEAN)


@pytest.fixture(autouse=True, params=["installed", "pure Python"])
def _parser(request, monkeypatch):
    """PyYAML may or may not have been built with libyaml."""
    if request.param == "pure Python":
        monkeypatch.setattr(document, "_LOADER", yaml.SafeLoader)


SAVED = {
    "byte-order mark": CLEAN.encode("utf-8-sig"),
    "UTF-16": CLEAN.replace("\n", "\r\n").encode("utf-16"),
    "UTF-16, no mark": CLEAN.encode("utf-16-be"),
    "CRLF": CLEAN.replace("\n", "\r\n").encode(),
    "CR": CLEAN.replace("\n", "\r").encode(),
    "Latin-1 comment": f"# größe\n{CLEAN}".encode("latin-1"),
    "no-break spaces": CLEAN.replace(" ", "\N{NO-BREAK SPACE}").encode(),
    "document markers": f"---\n{CLEAN}---\n".encode(),
    "minified JSON": json.dumps(DATA, separators=(",", ":")).encode(),
    "JSON with tabs": json.dumps({"$schema": "schema.json", **DATA}, indent="\t").encode(),
}


@pytest.mark.parametrize("form", SAVED)
def test_as_saved(tilecast, form):
    Path("kernels.yaml").write_bytes(SAVED[form])
    assert tilecast.names("kernels.yaml") == NAMES


@pytest.mark.parametrize(
    ("clean", "typed"),
    [
        ("fp16", "FP16"),
        ("fp16", "float16"),
        ("fp16", "' half '"),
        ("fp16", "fp16_fp16_fp16"),
        ("fp16", "{a: fp16, b: F16, c: [fp16]}"),
        ("256x256x32", "256X256X32"),
        ("256x256x32", "256 x 256 x 32"),
        ("256x256x32", "256\N{MULTIPLICATION SIGN}256\N{MULTIPLICATION SIGN}32"),
        ("256x256x32", "256, 256, 32"),
        ("256x256x32", "[256, 256, 32]"),
        ("256x256x32", "['256', '256', '32']"),
        ("256x256x32", "[[256, 256, 32], 256x256x32]"),
        ("256x256x32", "{m: '256', n: 256.0, k: [32]}"),
        ("gfx942", "gfx942:sramecc+:xnack-"),
        ("gfx942", "[GFX942, 'gfx942:xnack+']"),
        ("rcr", "RCR"),
        ("compute", "Compute"),
        ("stages: 2", "stages: '2'"),
        ("version: 1", "version: '1.0'"),
        ("version: 1", ""),
    ],
)
def test_as_typed(tilecast, clean, typed):
    Path("kernels.yaml").write_text(CLEAN.replace(clean, typed), encoding="utf-8")
    assert tilecast.names("kernels.yaml") == NAMES


@pytest.mark.parametrize(
    ("typed", "dtypes"),
    [
        ("{a: fp16, b: int4}", ["fp16i4"]),
        ("{a: [fp8, int8], b: int4}", ["e4m3fnuzi4", "int8i4"]),
        ("{a: int8, b: int8}", ["int8"]),
        ("[BF16I4, pk_int4_t, i8]", ["bf16i4", "fp16i4", "int8"]),
    ],
)
def test_a_dtype_that_names_no_c_takes_the_usual_one(tilecast, typed, dtypes):
    config = tilecast.config(f"targets: gfx942, dtype: {typed}, block_tile: 64x64x64")
    assert [record["dtype"] for record in tilecast.instances(config)] == dtypes


def test_the_docs_list_every_name_and_spelling(repository):
    page = (repository / "docs/config.md").read_text(encoding="utf-8")
    names = [*words.TARGET_NAMES.names, *vocabulary.LAYOUT_NAMES.names, *vocabulary.PIPELINE_NAMES.names]
    names += [spelling for element in ELEMENTS for spelling in (element.name, *element.aliases)]
    assert [name for name in names if f"`{name}`" not in page] == []


def test_lines_are_counted_alike_in_utf16_with_crlf(tilecast):
    Path("kernels.yaml").write_bytes(CLEAN.replace("rcr", "rcx").replace("\n", "\r\n").encode("utf-16"))
    assert tilecast.refusal("kernels.yaml").splitlines()[1:3] == [
        "    5 |     layout: rcx",
        "      |             ^^^",
    ]


def test_a_damaged_file_is_read_or_refused_but_never_crashes(tilecast):
    generator = random.Random(1)
    pieces = [
        *"[]{}:,-&*!|>'\"#%?\\\n\t x0é",
        "<<: ",
        "{min: 1, max: 3}",
        "null",
        "---\n",
        '"\\UFFFFFFFF"',
        "",
    ]
    statuses = set()
    for _ in range(300):
        text = CLEAN
        for _ in range(generator.randint(1, 3)):
            start = generator.randrange(len(text))
            text = text[:start] + generator.choice(pieces) + text[start + generator.choice([0, 1, 4]) :]
        Path("kernels.yaml").write_text(text, encoding="utf-8")
        result = tilecast.run("list", "kernels.yaml")
        assert ("error:" in result.err) == (result.status == 2), text
        statuses.add(result.status)
    assert statuses == {0, 2}
