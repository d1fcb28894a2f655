"""`tilecast tune` on the emulator."""

from __future__ import annotations

import json
import re
import subprocess
import sys
from pathlib import Path
from statistics import geometric_mean

import pytest
from tuning_runs import by_m, key, record, shapes, tilecast

from tilecast.tools.measure.launch import Device
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.selector import Selector
from tilecast.tools.tuning.files import read_table, write_table
from tilecast.tools.tuning.table import Table

PROGRAM = """
import sys, ml_dtypes, numpy, tilecast
library = tilecast.load(sys.argv[1])
for m in (3, 40, 3):
    library.gemm(numpy.ones((m, 128), ml_dtypes.bfloat16), numpy.ones((64, 128), ml_dtypes.bfloat16))
"""


def test_the_loop_from_a_log_to_a_smaller_config(tiny: str, monkeypatch: pytest.MonkeyPatch) -> None:
    def selected(table: str) -> dict[int, tuple[str, int]]:
        outcome = tilecast("select", tiny, "log.csv", "--json", "--tuning", table)
        assert "warning" not in outcome.err
        return {row["m"]: (row["instance"], row["split_k"]) for row in json.loads(outcome.out)}

    def winners(table: str) -> dict[int, tuple[str, int]]:
        return {m: result.winner[:2] for m, result in by_m(table).items()}

    with monkeypatch.context() as patch:
        patch.setenv("TILECAST_LOG", "log.csv")
        subprocess.run([sys.executable, "-c", PROGRAM, tiny], check=True)
    assert tilecast("tune", tiny, "log.csv", "-o", "table.csv").status == 0
    assert {each.device for each in read_table("table.csv").records} == {Device("gfx942", 8, "emulator")}
    assert sorted(by_m("table.csv")) == [3, 40]
    assert selected("table.csv") == winners("table.csv")

    config = Path(__file__).with_name("tuning.yaml")
    outputs = "-o", "small.yaml", "--table-output", "small.csv"
    assert tilecast("prune", "table.csv", "--config", config, "--within", 99, *outputs).status == 0
    built = json.loads(tilecast("list", "small.yaml", "--json").out)
    assert [row["fallback"] for row in built] == [False, True]
    assert selected("small.csv") == winners("small.csv")
    assert {instance for instance, _ in selected("small.csv").values()} <= {row["name"] for row in built}
    Selector(tiny).load_tuning(None)


def test_it_adds_to_a_table_and_times_only_what_that_lacks(tiny: str) -> None:
    theirs = Table({key(1000): record(other=2.5)}, ["# ours"])
    write_table(Path("table.csv"), theirs)
    first = tilecast("tune", tiny, shapes(5), "-o", "table.csv", "--candidates", 2)
    assert "[1/1] 5x64x128 bf16 rcr" in first.err
    before = by_m("table.csv")
    assert len(before[5].times) == 2

    second = tilecast("tune", tiny, shapes(5, 6), "-o", "table.csv", "--candidates", 2)
    after = by_m("table.csv")
    assert (after[5], after[1000]) == (before[5], record(other=2.5))
    assert read_table("table.csv").comments == ["# ours"]
    ratios = [min(after[m].times.values()) / after[m].times[after[m].model] for m in (5, 6)]
    assert f"geometric mean {geometric_mean(ratios):.3f}, worst {min(ratios):.3f}" in second.out

    tilecast("tune", tiny, shapes(5), "-o", "table.csv", "--candidates", "all")
    (problem,) = (each.problem for each in read_table("table.csv").records if each.problem.m == 5)
    ranked = [candidate[:3] for candidate in Selector(tiny).explain(problem).candidates]
    assert set(by_m("table.csv")[5].times) == set(ranked)
    assert by_m("table.csv")[5].model == ranked[0]
    assert sorted(path.name for path in Path().iterdir()) == ["shapes.csv", "table.csv"]


def test_a_device_that_the_library_lacks_fails_no_candidate(
    tiny: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("TILECAST_EMULATED_DEVICES", "gfx90a")
    outcome = tilecast("tune", tiny, shapes(5), "-o", "table.csv")
    assert (outcome.status, "gfx90a" in outcome.err) == (2, True)
    assert not Path("table.csv").exists()


KINDS = """m,n,k,dtype,layout,scales,preshuffled,batch,grouped,gated,functor
9,40,200,bf16,rrr,none,0,1,0,0,
9,40,200,bf16,crr,none,0,2,0,0,
9,40,200,bf16,rcc,none,0,1,0,0,
1,1,1,bf16,rcr,none,0,1,0,0,
9,40,200,bf16,rcr,none,1,2,0,0,
9,40,200,bf16,rcr,none,0,1,0,1,
3,40,200,bf16,rcr,none,0,5,1,1,
9,40,200,e4m3fnuz_e4m3fnuz_bf16,rcr,none,0,2,0,0,
9,40,200,int8_int8_bf16,rcr,none,0,3,1,0,
9,136,200,e4m3fnuz_e4m3fnuz_bf16,rcr,block,0,2,0,0,
9,256,200,e4m3fnuz_e4m3fnuz_bf16,rcr,block,0,2,1,1,
9,40,201,bf16i4,rcr,group32,0,2,0,0,
9,40,200,bf16i4,rcr,group128,1,2,1,0,
9,40,200,bf16,rcr,none,0,1,0,0,tests::Stamp
"""


def test_mx_operands_are_tuned_and_pruned(gfx950: str) -> None:
    dtypes = ("mxfp4", "mxfp8", "mxfp8mxfp4")
    Path("mx.csv").write_text("m,n,k,batch,dtype\n" + "".join(f"5,24,162,2,{dtype}\n" for dtype in dtypes))
    outcome = tilecast("tune", gfx950, "mx.csv", "-o", "table.csv", "--candidates=2")
    records = read_table("table.csv").records
    assert (outcome.status, [key.problem.dtype for key in records]) == (0, list(dtypes)), outcome
    assert all(record.times and not record.failures for record in records.values())
    assert tilecast("prune", "table.csv", "-o", "small.yaml").status == 0
    built = tilecast("list", "small.yaml").out
    assert all(f"gfx950_{dtype}_" in built for dtype in dtypes)


def test_every_kind_of_problem_verifies(every_kind: str) -> None:
    Path("kinds.csv").write_text(KINDS)
    outcome = tilecast("tune", every_kind, "kinds.csv", "-o", "table.csv", "--candidates", 3)
    assert outcome.status == 0, outcome.err
    assert re.search("skipped 9x40x200 .*tests::Stamp: .*arguments", outcome.err)
    records = read_table("table.csv").records
    assert len(records) == len(KINDS.splitlines()) - 2
    assert not any(result.failures for result in records.values())

    selector = Selector(every_kind)
    selector.load_tuning("table.csv")
    for each, result in records.items():
        explanation = selector.explain(each.problem)
        assert (explanation.basis, explanation.choice[:3]) == ("row", result.winner)
    explanation = selector.explain(Problem(9, 40, 200, "bf16", "rcc"))
    assert (explanation.basis, explanation.choice.transposes) == ("row", True)
    selector.load_tuning(None)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["-o", "shapes.csv"], "no tuning table"),
        (["-o", "."], "must name a file"),
        (["-o", "/dev/null"], "not a plain file"),
        (["-o", "nowhere/table.csv"], "cannot write nowhere/table.csv"),
        (["-o", "table.csv", "--candidates", "0"], "from 1"),
        (["-o", "table.csv", "--timeout", "nan"], "above 0"),
        (["-o", "table.csv", "--name", "other"], "other"),
        (["absent.csv", "-o", "table.csv"], "absent.csv"),
    ],
)
def test_bad_input_changes_no_file(tiny: str, arguments: list[str], words: str) -> None:
    text = Path(shapes(5)).read_text()
    outcome = tilecast("tune", tiny, "shapes.csv", *arguments)
    assert (outcome.status, words in outcome.err) == (2, True), outcome.err
    assert {path.name: path.read_text() for path in Path().iterdir()} == {"shapes.csv": text}
