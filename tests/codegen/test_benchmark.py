"""bench/generator.py runs. Its times depend on the machine, so they are not judged here."""

import runpy

import pytest


def test_the_quick_run_prints_a_row_for_each_case(python, repository):
    result = python(repository / "bench/generator.py", "--quick", "--runs", "1")
    assert result.stderr == ""
    assert result.returncode == (1 if "OVER" in result.stdout else 0)
    _, _, *refusals, sweep = result.stdout.splitlines()
    assert {row.split()[1] for row in refusals} == {"refusing"}
    assert "instances from a sweep" in sweep


def test_the_large_sweeps_bound_follows_the_small_sweeps_cost_for_each_instance(repository):
    script = runpy.run_path(str(repository / "bench/generator.py"))
    small = script["Result"](script["Cost"](wall_seconds=3, cpu_seconds=1, megabytes=90), instances=15_000)
    assert script["large_bound"](small, 200_000) == pytest.approx((2 * 12 * 2, 60 * 12 * 2))
