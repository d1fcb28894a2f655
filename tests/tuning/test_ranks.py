"""Tuning under a launcher, and `tilecast merge`."""

from __future__ import annotations

import itertools
import os
import shutil
import subprocess
import time
from dataclasses import replace
from datetime import datetime, timezone
from pathlib import Path

import pytest
from tuning_runs import COMMAND, by_m, key, launch, record, shapes, tilecast

from tilecast.common.diagnostics import InputError
from tilecast.tools.measure.ranks import Rank, find_rank, tuning_seconds
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.tuning.files import read_table, write_table
from tilecast.tools.tuning.journal import editing
from tilecast.tools.tuning.table import Part, Record, Table

SRUN = "SLURM_PROCID=5 SLURM_NTASKS=16 SLURM_STEP_NUM_TASKS=8 SLURM_LOCALID=1"


def variables(text: str) -> dict[str, str]:
    return dict(pair.split("=") for pair in text.split())


@pytest.mark.parametrize(
    ("environment", "rank"),
    [
        ("", Rank(0, 1, 0)),
        (SRUN, Rank(5, 8, 1)),
        (f"{SRUN} PMI_RANK=5 PMI_SIZE=8", Rank(5, 8, 1)),
        ("SLURM_PROCID=0 SLURM_NTASKS=16 SLURM_LOCALID=0", Rank(0, 1, 0)),  # a batch script, without srun
        (f"{SRUN} OMPI_COMM_WORLD_RANK=6 OMPI_COMM_WORLD_SIZE=9 OMPI_COMM_WORLD_LOCAL_RANK=2", Rank(6, 9, 2)),
        (f"{SRUN} PMI_RANK=6 PMI_SIZE=9 MPI_LOCALRANKID=2", Rank(6, 9, 2)),
        (f"{SRUN} RANK=6 WORLD_SIZE=9 LOCAL_RANK=2", Rank(6, 9, 2)),
        ("RANK=1 WORLD_SIZE=2", Rank(0, 1, 0)),  # a pod, in which nothing has started torchrun
    ],
)
def test_the_innermost_launcher_counts(environment: str, rank: Rank) -> None:
    assert find_rank(variables(environment)) == rank


@pytest.mark.parametrize("rank", ["two", "-1", "2"])
def test_an_impossible_rank_is_refused(rank: str) -> None:
    with pytest.raises(InputError, match="RANK is"):
        find_rank(variables(f"RANK={rank} WORLD_SIZE=2 LOCAL_RANK=0"))


def test_a_rank_takes_its_own_of_the_visible_gpus() -> None:
    assert Rank(11, 16, 3).gpu(8, {}) == 3
    assert Rank(11, 16, 3).gpu(1, {"ROCR_VISIBLE_DEVICES": "3"}) == 0
    with pytest.raises(InputError, match="one rank for each GPU"):
        Rank(11, 16, 3).gpu(2, {})


def test_shares_are_even_in_time_and_leave_nothing_out() -> None:
    problems = [Problem(2**power, n, 8192, "bf16") for power in range(16) for n in (512, 4096, 8192, 16384)]
    shares = [Rank(number, 4).share(problems[:: (-1) ** number]) for number in range(4)]
    assert sorted(problem for share in shares for problem in share) == sorted(problems)
    loads = [sum(map(tuning_seconds, share)) for share in shares]
    assert max(loads) < 1.05 * min(loads)


def test_under_mpirun(tiny: str) -> None:
    if not shutil.which("mpirun.openmpi"):
        (pytest.fail if os.environ.get("TILECAST_REQUIRE_TOOLCHAINS") else pytest.skip)("needs openmpi-bin")
    launcher = [
        "mpirun.openmpi",
        "--allow-run-as-root",
        "--oversubscribe",
        "--host",
        "localhost:3",
        "-n",
        "3",
    ]
    local = ["--mca", "plm", "isolated", "--mca", "oob_tcp_if_include", "lo", "--bind-to", "none"]

    def tune(*ms: int) -> dict[str, dict[int, Record]]:
        arguments = ["tune", tiny, shapes(*ms), "-o", "table.csv", "--candidates", "2"]
        subprocess.run(
            [*launcher, *local, *COMMAND, *arguments], check=True, timeout=300, stdin=subprocess.DEVNULL
        )
        return {path.name: by_m(path) for path in sorted(Path().glob("table.rank*"))}

    parts = tune(1, 2, 3, 4, 5)
    assert list(parts) == [f"table.rank{rank}-of-3.csv" for rank in range(3)]
    assert sorted(map(len, parts.values())) == [1, 2, 2]
    assert tilecast("merge", *parts, "-o", "table.csv").status == 0
    assert by_m("table.csv") == {m: result for part in parts.values() for m, result in part.items()}
    assert sorted(by_m("table.csv")) == [1, 2, 3, 4, 5]

    # What is merged is not timed again, and a rank with nothing to do still reports.
    for name in parts:
        Path(name).unlink()
    parts = tune(5, 6)
    assert [m for part in parts.values() for m in part] == [6]
    assert tilecast("merge", *parts, "-o", "table.csv").status == 0
    assert sorted(by_m("table.csv")) == [1, 2, 3, 4, 5, 6]


def test_a_problem_that_moves_to_another_rank_leaves_no_old_rows(
    tiny: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    def tune_as_second_rank(*ms: int) -> list[int]:
        assert tilecast("tune", tiny, shapes(*ms), "-o", "table.csv", "--candidates", 1).status == 0
        return sorted(by_m("table.rank1-of-2.csv"))

    for name, value in variables("RANK=1 WORLD_SIZE=2 LOCAL_RANK=1").items():
        monkeypatch.setenv(name, value)
    assert tune_as_second_rank(1, 2, 3, 4) == [2, 3]
    # 2 goes to the first rank, and 3 stays since nobody else will have it.
    assert tune_as_second_rank(1, 2) == [1, 3]


def test_a_merge_after_a_retune_keeps_the_new_times(tiny: str, monkeypatch: pytest.MonkeyPatch) -> None:
    tune = ["tune", tiny, shapes(1, 2), "-o", "table.csv", "--candidates", 1]
    merge = ["merge", "table.rank0-of-2.csv", "table.rank1-of-2.csv", "-o", "table.csv"]

    def tune_as_ranks(*options: str) -> None:
        for rank in range(2):
            with monkeypatch.context() as patch:
                for name, value in variables(f"RANK={rank} WORLD_SIZE=2 LOCAL_RANK={rank}").items():
                    patch.setenv(name, value)
                assert tilecast(*tune, *options).status == 0

    tune_as_ranks()
    assert tilecast(*merge).status == 0
    first = by_m("table.csv")
    assert tilecast(*tune, "--retune").status == 0
    second = by_m("table.csv")
    assert all(second[m].measured > first[m].measured for m in (1, 2))
    assert (tilecast(*merge).status, by_m("table.csv")) == (0, second)

    tune_as_ranks("--retune")
    assert tilecast(*merge).status == 0
    assert all(by_m("table.csv")[m].measured > second[m].measured for m in (1, 2))


def in_year(year: int, result: Record) -> Record:
    return replace(result, measured=datetime(year, 1, 1, tzinfo=timezone.utc))


def test_the_newer_measurement_wins_in_any_order() -> None:
    results = {"undated": record(a=1), "old": in_year(2020, record(b=2)), "new": in_year(2021, record(c=3))}
    for name, result in results.items():
        write_table(Path(name), Table({key(1): result}))
    for number, (first, *others) in enumerate(itertools.permutations(results)):
        output = shutil.copy(first, f"{number}.csv")
        assert (tilecast("merge", *others, "-o", output).status, by_m(output)) == (0, {1: results["new"]})


def test_a_result_is_newer_than_the_one_that_it_replaces_whatever_the_clocks_say() -> None:
    ahead = in_year(2999, record(a=1))
    assert record(a=2).dated_after(ahead).measured > ahead.measured


def test_what_prune_kept_of_a_measurement_takes_no_row_from_the_whole() -> None:
    whole = in_year(2020, record(a=1, b=2))
    write_table(Path("whole.csv"), Table({key(1): whole}))
    write_table(Path("pruned.csv"), Table({key(1): whole.restricted({"b"})}))
    tilecast("merge", "pruned.csv", "-o", "whole.csv")
    assert by_m("whole.csv") == {1: whole}


def test_an_old_journal_does_not_hide_a_newer_table() -> None:
    newer = in_year(2021, record(a=1))
    with editing(Path("table.csv")) as journal:
        journal.keep(key(1), in_year(2020, record(a=2)))
        write_table(Path("table.csv"), Table({key(1): newer}))
        tilecast("merge", "table.csv", "-o", "all.csv")
    assert by_m("all.csv") == {1: newer}


def test_comments_merge_in_linear_time() -> None:
    for name in "ab":
        write_table(Path(name), Table(comments=[f"# {name} {number}" for number in range(50_000)]))
    start = time.process_time()
    assert tilecast("merge", "a", "b", "a", "-o", "all.csv").status == 0
    assert time.process_time() - start < 10  # a search of the list for each would take minutes
    assert len(read_table("all.csv").comments) == 100_000


def test_of_undated_tables_the_later_takes_a_problem_whole() -> None:
    write_table(Path("all.csv"), Table({key(1): record(a=1), key(2): record(a=1)}, ["# old"]))
    write_table(Path("first.csv"), Table({key(2): record(b=2), key(3): record(a=1, b=2)}))
    write_table(Path("second.csv"), Table({key(3): record(b=5)}, ["# old", "# new"]))
    outcome = tilecast("merge", "first.csv", "second.csv", "-o", "all.csv")
    assert (outcome.status, "2 results gave way" in outcome.out) == (0, True)
    records = {key(1): record(a=1), key(2): record(b=2), key(3): record(b=5)}
    assert read_table("all.csv") == Table(records, ["# old", "# new"])


def test_an_interrupted_problem_only_adds_its_failures() -> None:
    write_table(Path("all.csv"), Table({key(1): record(a=1, b=2)}))
    write_table(Path("cut.csv"), Table({key(1): Record(failures={launch("a"): "hung"})}))
    tilecast("merge", "cut.csv", "-o", "all.csv")
    assert by_m("all.csv")[1] == Record({launch("b"): 2}, failures={launch("a"): "hung"})


def test_missing_and_unfinished_ranks_are_named_and_the_rest_is_merged() -> None:
    write_table(Path("r0.csv"), Table({key(1): record(a=1)}, part=Part(0, 4, is_finished=True)))
    write_table(Path("r2.csv"), Table(part=Part(2, 4, is_finished=False)))
    with editing(Path("r2.csv")) as journal:
        journal.keep(key(2), record(a=2))
        outcome = tilecast("merge", "r0.csv", "r2.csv", "-o", "all.csv")
    assert outcome.status == 1
    assert "ranks 1 and 3 of 4 are missing" in outcome.err
    assert "rank 2 of 4 is unfinished" in outcome.err
    assert read_table("all.csv") == Table({key(1): record(a=1), key(2): record(a=2)})


def test_merge_neither_reads_nor_overwrites_what_is_no_table() -> None:
    write_table(Path("table.csv"), Table({key(1): record(a=1)}))
    text = Path(shapes(1)).read_text()
    assert tilecast("merge", "table.csv", "-o", "shapes.csv").status == 2
    assert tilecast("merge", "table.csv", "shapes.csv", "-o", "new.csv").status == 2
    assert Path("shapes.csv").read_text() == text
    assert sorted(path.name for path in Path().iterdir()) == ["shapes.csv", "table.csv"]
