"""`tilecast select`, on built libraries."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

import tilecast
from tilecast.tools.tuning.table_text import COLUMNS

SHAPES = "m,n,k,dtype\n16,256,8192,bf16\n512,512,512,bf16\n16,256,8192,bf16\n"
FALLBACK = "gfx942_bf16_fallback"


def built(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} names no library; `scripts/test -R shapes` builds it for the emulator")
    return os.environ[variable]


def python(code, *arguments, **variables):
    environment = {**os.environ, "PYTHONPATH": str(Path(tilecast.__file__).parents[1]), **variables}
    command = [sys.executable, "-c", code, *arguments]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


@pytest.fixture
def library():
    """That of tests/binding/inference.yaml, for gfx942."""
    return built("TILECAST_INFERENCE_LIBRARY")


@pytest.fixture
def select(run, write, library):
    def select(contents, *options):
        outcome = run("select", library, write(contents), "--json", *options)
        assert outcome.status == 0, outcome.stderr
        return json.loads(outcome.stdout), outcome.stderr

    return select


@pytest.fixture
def table(write):
    def table(instance, units=304, us="5"):
        row = f"gfx942,{units},emulator,bf16,rcr,none,0,1,0,0,,256,8192,16,{instance},2,grid,{us}"
        path = write(f"tilecast-tuning 1\n{','.join(COLUMNS)}\n{row}\n", "table.csv")
        return "--tuning", path, "--compute-units", 304

    return table


def test_a_record_for_each_distinct_problem(select):
    records, _ = select(SHAPES, "--target", "gfx942", "--compute-units", "304")
    assert [[record[key] for key in ("m", "n", "k", "dtype", "layout")] for record in records] == [
        [16, 256, 8192, "bf16", "rcr"],
        [512, 512, 512, "bf16", "rcr"],
    ]
    assert all(record["instance"].startswith("gfx942_bf16_rcr_") and record["reason"] for record in records)


def test_the_split_follows_the_compute_units(select):
    few, many = (select(SHAPES, "--compute-units", units)[0][0] for units in (1, 304))
    assert (few["compute_units"], many["compute_units"]) == (1, 304)
    assert few["split_k"] < many["split_k"]


@pytest.mark.parametrize(
    ("row", "part"),
    [
        ("bf16,rcr,none,1,1,0,0,", "_preshuffle_"),
        ("bf16,rcr,none,1,3,0,0,", "_preshuffle_"),
        ("bf16,rcr,none,0,4,1,1,", "_bf16_rcr_"),
        ("bf16,crr,none,0,1,0,0,", "_fallback"),
        ("bf16,rcr,none,0,1,0,0,tests::Stamp", "_with_"),
        ("e4m3fnuz_e4m3fnuz_bf16,rcr,block,0,1,0,0,", "_block_"),
        ("bf16i4,rcr,group64,0,2,0,0,", "_g32_"),
    ],
)
def test_each_kind_of_problem_reaches_its_instance(select, row, part):
    (record,), _ = select(
        f"m,n,k,dtype,layout,scales,preshuffled,batch,grouped,gated,functor\n32,256,512,{row}\n"
    )
    assert part in record["instance"]


def test_it_reads_what_the_library_logged(select, library, tmp_path):
    code = (
        "import sys, numpy, ml_dtypes, tilecast; library = tilecast.load(sys.argv[1])\n"
        "a, b = (numpy.ones((rows, 64), ml_dtypes.bfloat16) for rows in (3, 32))\n"
        "library.gemm(a, b); library.gemm(a, b); library.gemm(a, library.preshuffle(b), activation='swiglu')"
    )
    python(code, library, TILECAST_LOG=str(tmp_path / "log.csv"))
    records, stderr = select((tmp_path / "log.csv").read_bytes())
    keys = "m", "n", "k", "preshuffled", "gated"
    assert [[r[key] for key in keys] for r in records] == [[3, 32, 64, False, False], [3, 32, 64, True, True]]
    assert not stderr


def test_a_row_outside_the_config_is_named_with_the_entry_that_would_serve_it(select):
    records, stderr = select(SHAPES + "8,8,8,fp16\n")
    assert len(records) == 2
    assert "list.txt:5: warning: skipped 1 row" in stderr
    assert "this config entry would" in stderr


def test_why_accounts_for_every_instance(select, run, write, library):
    record = select(SHAPES, "--why")[0][0]
    named = {entry["instance"] for entry in (record, *record["lost"], *record["ruled_out"])}
    assert named == set(tilecast.load(library).instances)
    assert all(entry["estimated_us"] >= record["estimated_us"] for entry in record["lost"])
    text = run("select", library, write(SHAPES), "--why").stdout
    assert all(name in text for name in named)
    assert all(entry["reason"] in text for entry in record["ruled_out"])


def test_the_table_of_choices(select, run, write, library):
    record = select(SHAPES)[0][0]
    _, header, first, _ = run("select", library, write(SHAPES)).stdout.splitlines()
    assert header.split() == ["m", "n", "k", "dtype", "layout", "instance", "split_k", "reason"]
    assert first.split(maxsplit=7) == [str(record[key]) for key in header.split()]


def test_a_tuning_row_decides(select, table):
    tuned, other = select(SHAPES, *table(FALLBACK))[0]
    assert (tuned["instance"], tuned["split_k"], tuned["basis"]) == (FALLBACK, 2, "row")
    assert other["basis"] == "model"


def test_a_row_for_other_compute_units_does_not_and_that_is_said(select, table):
    record = select(SHAPES, *table(FALLBACK, units=80))[0][0]
    assert record["instance"] != FALLBACK
    assert record["basis"] == "other_units"
    assert "80" in record["reason"]


def test_a_row_for_an_instance_that_is_gone_is_a_warning(select, table):
    records, stderr = select(SHAPES, *table("gfx942_gone"))
    assert records[0]["basis"] == "not_built"
    assert "warning" in stderr
    assert "gfx942_gone" in stderr


def test_a_damaged_table_is_refused_with_its_line(run, write, library, table):
    outcome = run("select", library, write(SHAPES), *table(FALLBACK, us="soon"))
    assert (outcome.status, outcome.stdout) == (2, "")
    assert "table.csv:3" in outcome.stderr


def test_each_target_of_a_library(run, write):
    for target in ("gfx90a", "gfx950"):
        outcome = run(
            "select", built("TILECAST_TARGETS_LIBRARY"), write(SHAPES), "--json", "--target", target
        )
        assert json.loads(outcome.stdout)[0]["instance"].startswith(f"{target}_")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target sm_80", "was not built for sm_80"),
        ("--target gfx94", "--target: unknown target"),
        ("--compute-units 0", "--compute-units: expected a whole number"),
        ("--dtype bf61", "--dtype: unknown data type"),
        ("--layout tn", "--layout: unknown layout"),
        ("--name other", "no library named other"),
        ("--tuning absent.csv", "absent.csv"),
        ("--tuning=", "cannot read the tuning table"),
    ],
)
def test_bad_options(run, write, library, options, message):
    outcome = run("select", library, write(SHAPES), *options.split())
    assert (outcome.status, outcome.stdout) == (2, "")
    assert message in outcome.stderr


def test_files_that_are_not_what_they_should_be(run, write, library, tmp_path):
    shapes = write(SHAPES)
    for arguments in (
        (shapes, library),
        (tmp_path / "absent", shapes),
        (library, tmp_path),
        (library, library),
    ):
        outcome = run("select", *arguments)
        assert (outcome.status, outcome.stdout) == (2, "")
        assert "tilecast: error: " in outcome.stderr


def test_it_needs_no_numpy_and_a_damaged_table_in_the_environment_is_a_warning(write, library):
    code = "import sys; sys.modules.update(numpy=None, torch=None); import tilecast.cli as c; exit(c.main())"
    table = str(write("damaged\n", "table.csv"))
    result = python(code, "select", library, write(SHAPES), "--json", TILECAST_TUNING=table)
    assert len(json.loads(result.stdout)) == 2
    assert "table.csv:1" in result.stderr


def test_a_label_that_looks_like_a_formula_is_shown_as_it_is(select):
    assert select("name,m,n,k,dtype\n=1+1,8,8,8,bf16\n")[0][0]["group"] == "=1+1"
