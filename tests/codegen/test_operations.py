"""The key `op`, and that the shared code serves an operation which has none of GEMM's own keys."""

from __future__ import annotations

import re
import shutil
from pathlib import Path
from typing import NamedTuple

import jsonschema
import pytest

from tilecast.common import locations
from tilecast.generator import options
from tilecast.generator.config.kinds import NUMBER
from tilecast.generator.config.operation import TARGETS_KEY, Key, Operation
from tilecast.generator.config.schema import config_schema
from tilecast.generator.dtypes import Dtype
from tilecast.generator.ops import OPERATIONS
from tilecast.generator.ops.gemm.operation import GEMM
from tilecast.generator.output.config_text import config_text, entry_text
from tilecast.generator.refusal import BaseRule, Refusal
from tilecast.generator.targets import Target

A_GEMM = "targets: gfx942, dtype: fp16, block_tile: 64x64x64"
A_FILL = "op: fill, targets: gfx942, dtype: fp16"


class FillCombination(NamedTuple):
    target: Target
    dtype: Dtype
    length: int
    threads: int | None = None


class FillInstance(FillCombination):
    functor = None
    shared_bytes = 0
    fallback = may_spill = False

    @property
    def name(self) -> str:
        return f"{self.target}_fill_{self.dtype}_{self.length}_{self.threads}"


class FillRule(BaseRule):
    UNEVEN = "the threads do not share the elements evenly"


FILL_KEYS = {
    "targets": TARGETS_KEY,
    "dtype": GEMM.keys["dtype"],
    "length": Key("length", NUMBER, "The elements that a block fills.", is_required=True),
    "threads": Key("threads", NUMBER, "Those of a block. Default: one wave."),
}


class Fill(Operation):
    name = "fill"
    template = "fill/instance.cpp.j2"
    keys = FILL_KEYS
    combination_type = FillCombination
    tile = "length"
    columns = ("name", "threads")

    def resolve(self, combination: FillCombination) -> FillInstance | Refusal:
        threads = combination.threads or combination.target.wave_size
        if (combination.length or threads) % threads:
            return Refusal(FillRule.UNEVEN, "threads", f"{threads} threads cannot share {combination.length}")
        return FillInstance(*combination._replace(threads=threads))

    def record(self, instance: FillInstance) -> dict[str, object]:
        return {"name": instance.name, "fallback": instance.fallback}


FILL = Fill()


@pytest.fixture
def with_fill(monkeypatch):
    monkeypatch.setattr(options, "OPERATIONS", (*OPERATIONS, FILL))


@pytest.mark.parametrize("operation", [*OPERATIONS, FILL], ids=str)
def test_a_request_has_the_keys_fields_with_the_filters_first(operation):
    assert operation.combination_type._fields == operation.fields
    assert operation.filters == operation.fields[: len(operation.filters)]
    assert operation.filters[:2] == ("target", "dtype")
    assert operation.tile in set(operation.fields) - operation.defaults.keys()


@pytest.mark.parametrize("spelling", ["gemm", "GEMM"])
def test_an_entry_without_op_is_a_gemm(tilecast, spelling):
    named = tilecast.records(tilecast.config(f"op: {spelling}, {A_GEMM}"))
    assert named == tilecast.records(tilecast.config(A_GEMM))


def test_an_unknown_operation_is_refused_and_its_keys_are_not_judged(tilecast):
    Path("kernels.yaml").write_text("instances:\n  - op: conv\n    window: 3\n")
    assert tilecast.refusal("kernels.yaml") == (
        "kernels.yaml:2:9: error: unknown operation 'conv'; tilecast has gemm and attention\n"
        "    2 |   - op: conv\n"
        "      |         ^^^^\n"
        "  help: write 'op: gemm' or 'op: attention'; an entry without this key is a gemm\n"
    )


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("op: gem", "did you mean 'gemm'?"),
        ("op: [gemm]", "expected the name of one operation, found a list"),
        ("op: null", "found nothing"),
        ("ops: gemm", "did you mean 'op'?"),
    ],
)
def test_a_mistake_in_op_is_one_error_and_later_entries_are_read(tilecast, written, expected):
    message = tilecast.refusal(tilecast.config(f"{written}, {A_GEMM}", f"{A_GEMM}, stages: 0"))
    assert expected in message
    assert re.findall(r"kernels.yaml:(\d+):\d+: error", message) == ["2", "3"]


def test_operations_share_a_config_and_its_filters(tilecast, with_fill):
    config = tilecast.config("op: fill, length: [64, 96], threads: [32, 64]", "block_tile: 64x64x64")
    arguments = (config, "--target=gfx942", "--dtype=bf16", "--layout=rrr")
    *fills, gemm = tilecast.names(*arguments)
    assert fills == [f"gfx942_fill_bf16_{sizes}" for sizes in ("64_32", "64_64", "96_32")]
    assert gemm.startswith("gfx942_bf16_rrr_")
    assert f"1  {FillRule.UNEVEN.value}" in tilecast.run("explain", *arguments).out
    tables = tilecast.run("list", *arguments).out.split("\n\n")
    assert [table.split()[1] for table in tables] == ["threads", "target"]


def test_a_filter_that_no_entrys_operation_has_selects_nothing(tilecast, with_fill):
    message = tilecast.refusal(tilecast.config(f"{A_FILL}, length: 64"), "--layout=rrr")
    assert "the config has no instance for --layout rrr" in message


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ("length: 64, threads: 48", "help: leave out threads, and the defaults fit"),
        ("length: 96", "kernels.yaml:2:54: error: 64 threads cannot share 96"),
        ("threads: 64", "lacks the key 'length'"),
        ("length: 64, block_tile: 64x64x64", "expected targets, dtype, length, threads or op"),
    ],
)
def test_an_entry_is_judged_by_its_own_operation(tilecast, with_fill, keys, expected):
    message = tilecast.refusal(tilecast.config(f"{A_FILL}, {keys}"))
    assert expected in message
    assert message.count("error:") == 1


def test_an_operation_brings_its_own_templates(tilecast, with_fill, monkeypatch):
    templates = Path(shutil.copytree(locations.templates_dir(), "templates"))
    (templates / "fill").mkdir()
    (templates / FILL.template).write_text("// {{ banner }}\nFill<{{ instance.length }}>\n")
    (templates / "fill/helpers.j2").write_text("// the helpers of fill\n")
    (templates / "fill/table.j2").write_text("fills = {{ kernel_row(instances[0]) }};\n")
    monkeypatch.setattr(locations, "templates_dir", lambda: templates)
    config = tilecast.config(f"{A_FILL}, length: 128", A_GEMM.replace("gfx942", "gfx950"))
    tilecast.generate(config, "-o", "out")
    assert Path("out/gfx942_fill_fp16_128_64.cpp").read_text().endswith("Fill<128>\n")
    assert "GemmKernel" in Path("out/gfx950_fp16_fallback.cpp").read_text()
    assert "gfx942_fill_fp16_128_64.cpp" in Path("out/sources.cmake").read_text()

    table = Path("out/tilecast_gemm_table.cpp").read_text()
    assert 'fills = {"gfx942_fill_fp16_128_64", "gfx942", &gfx942_fill_fp16_128_64::kernel,' in table
    tables = ["gfx942_fill", "gfx942_moe", "gfx942_quantize", "gfx950_gemm", "gfx950_moe", "gfx950_quantize"]
    assert re.findall(r"&(\w+)::table", table) == tables
    helpers = Path("out/gfx942_helpers.cpp").read_text()
    assert ("the helpers of fill" in helpers, "ReduceKernel" in helpers) == (True, False)


def test_a_written_entry_names_its_operation(tilecast, with_fill):
    entry = entry_text(FILL, {"target": "gfx942", "dtype": "fp16", "length": 64})
    Path("kernels.yaml").write_text(config_text([], [entry]))
    assert tilecast.names("kernels.yaml") == ["gfx942_fill_fp16_64_64"]


@pytest.mark.parametrize(
    ("entry", "valid"),
    [
        ({"op": "fill", "length": 64}, True),
        ({"block_tile": "64x64x64"}, True),
        ({"length": 64}, False),
        ({"op": "fill", "block_tile": "64x64x64"}, False),
    ],
)
def test_the_schema_takes_each_operations_own_keys(entry, valid):
    validator = jsonschema.Draft7Validator(config_schema([GEMM, FILL]))
    assert validator.is_valid({"instances": [entry]}) == valid
