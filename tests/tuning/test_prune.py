"""`tilecast prune`, on made-up times."""

from __future__ import annotations

import itertools
import json
import math
import random
from pathlib import Path

import pytest
from tuning_runs import H100, by_m, key, launch, record, tilecast

from tilecast.tools.measure.launch import Device
from tilecast.tools.tuning.cover import smallest_cover
from tilecast.tools.tuning.files import write_table
from tilecast.tools.tuning.table import Key, Record, Table

ROOT = Path(__file__).parents[2]
A, B, C = (f"sm_90a_bf16_rcr_async_64x{n}x128_1x1x1_64x{n}x16_s4" for n in (32, 64, 96))


def generated(config: str | Path, *, fallbacks: bool = False) -> list[str]:
    outcome = tilecast("list", config, "--json")
    assert outcome.status == 0, outcome.err
    return sorted(row["name"] for row in json.loads(outcome.out) if fallbacks or not row["fallback"])


def pruned(records: dict[Key, Record], *options: object) -> list[str]:
    write_table(Path("table.csv"), Table(records))
    outcome = tilecast("prune", "table.csv", "-o", "small.yaml", *options)
    assert outcome.status == 0, outcome.err
    return generated("small.yaml")


def test_the_limit_holds_for_the_mean_or_for_each_shape() -> None:
    records = {key(m): record(**{A: 10, B: 11, C: 10.1}) for m in range(1, 10)}
    records[key(10)] = record(**{A: 11, B: 10, C: 12})
    assert pruned(records) == [A]
    assert "geometric mean 0.991, worst 0.909 (10x4096x4096" in Path("small.yaml").read_text()
    assert pruned(records, "--within", "0.9%") == pruned(records, "--each-shape") == [A, B]
    assert pruned(records, "--each-shape", "--within", 10) == [A]


def test_an_instance_serves_only_where_it_was_timed() -> None:
    assert pruned({key(1): record(**{A: 1}), key(2): record(**{B: 1})}, "--within", 99) == [A, B]


def test_a_problem_that_an_older_targets_instance_serves_keeps_it() -> None:
    records = {key(1): record(**{A: 1}), key(2, dtype="fp16"): record(sm_80_fp16_fallback=1)}
    pruned(records)
    assert {A, "sm_80_fp16_fallback"} <= set(generated("small.yaml", fallbacks=True))


def test_a_gpus_config_ignores_the_emulators_times() -> None:
    emulated = key(1, H100._replace(measured_on="emulator"))
    assert pruned({key(1): record(**{A: 5, B: 9}), emulated: record(**{A: 900, B: 1})}) == [A]


def test_the_rewritten_table_has_only_what_is_built() -> None:
    tie = Record({launch(A): 10, launch(B): 9.99}, {launch(B)}, launch(A))
    assert pruned({key(1): tie, key(2): record(**{A: 20, B: 10})}, "--table-output", "small.csv") == [B]
    assert by_m("small.csv") == {1: record(**{B: 9.99}), 2: record(**{B: 10})}


@pytest.mark.parametrize("config", ["configs/default.yaml", "tests/kernel/pipelines.yaml"])
def test_names_alone_give_back_their_instances(config: str) -> None:
    rows = json.loads(tilecast("list", ROOT / config, "--json").out)
    rows = [
        row for row in rows if row["op"] == "gemm" and not row["fallback"] and "_with_" not in row["name"]
    ]
    records = {
        key(m, Device(row["target"], 8, "gpu")): record(**{row["name"]: 1}) for m, row in enumerate(rows, 1)
    }
    assert pruned(records, "--within", 0) == sorted(row["name"] for row in rows)


def test_a_fallback_costs_nothing_unless_it_is_alone() -> None:
    records = {key(1): record(**{A: 1}), key(2): record(sm_90a_bf16_fallback=1)}
    assert pruned(records) == [A]
    records[key(3, dtype="fp16i4")] = record(sm_90a_fp16i4_g32_preshuffle_fallback=1)
    assert len(pruned(records)) == 2
    assert "sm_90a_fp16i4_g32_preshuffle_fallback" in generated("small.yaml", fallbacks=True)


def test_a_config_gives_functors_and_limits_the_choice() -> None:
    config = ROOT / "tests/binding/inference.yaml"
    (name,) = (name for name in generated(config) if name.startswith("sm_90a") and "_with_" in name)
    assert pruned({key(1): record(**{A: 1, name: 2})}, "--config", config) == [name]


@pytest.mark.parametrize("for_each", [False, True])
def test_the_search_matches_an_exhaustive_one(for_each: bool) -> None:
    for seed in range(15):
        draw = random.Random(seed)
        times = {name: [draw.uniform(1, 1.2) for _ in range(20)] for name in "abcdefghij"}
        bests = [min(column) for column in zip(*times.values())]
        losses = {
            name: {p: math.log(us / bests[p]) for p, us in enumerate(own)} for name, own in times.items()
        }

        def is_within(names: tuple[str, ...], losses: dict[str, dict[int, float]] = losses) -> bool:
            least = [min(losses[name][problem] for name in names) for problem in range(20)]
            return (max(least) if for_each else sum(least) / 20) <= 0.03

        found = smallest_cover(losses, 20, 0.03, for_each=for_each)
        assert is_within(tuple(found))
        assert not any(map(is_within, itertools.combinations(losses, len(found) - 1)))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["-o", "mine.yaml"], "prune did not write"),
        (["--table-output", "table.csv"], "would overwrite"),
        (["-o", "x", "--table-output", "x"], "would overwrite"),
        (["--within", "100"], "percentage"),
        (["--config", "mine.yaml"], "no row of table.csv"),
    ],
)
def test_bad_input_changes_no_file(options: list[str], words: str) -> None:
    write_table(Path("table.csv"), Table({key(1): record(**{A: 1})}))
    Path("mine.yaml").write_text("version: 1\ninstances: [{dtype: fp16, block_tile: 64x64x64}]\n")
    before = {path: path.read_text() for path in Path().iterdir()}
    outcome = tilecast("prune", "table.csv", *options)
    assert (outcome.status, words in outcome.err) == (2, True), outcome.err
    assert {path: path.read_text() for path in Path().iterdir()} == before
