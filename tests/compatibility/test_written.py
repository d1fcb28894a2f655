"""What the commands of version 0.1 wrote on the emulator loads whole, and the same commands update it."""

from __future__ import annotations

import json
import shutil
from pathlib import Path

import pytest
import record

from tilecast import cli
from tilecast.tools.compare import sheet
from tilecast.tools.shapes.selector import Selector
from tilecast.tools.tuning.files import read_table
from tilecast.tools.tuning.journal import read_results
from tilecast.tools.tuning.table_text import table_text

WRITTEN = record.FIXTURES / "0.1-written"
RANKS = ["merged.rank0-of-2.csv", "merged.rank1-of-2.csv"]
TABLES = [*RANKS, "merged.csv", "pruned.csv", "killed.csv"]
PRUNE = ["prune", "merged.csv", "-o", "pruned.yaml", "--table-output", "pruned.csv"]


@pytest.fixture(autouse=True)
def copies(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(WRITTEN, tmp_path / "written"))


@pytest.mark.parametrize("name", TABLES)
def test_a_table_keeps_every_line(name):
    table = read_table(name)
    assert (table_text(table), table.warnings) == (Path(name).read_text(), [])


@pytest.mark.parametrize("name", TABLES)
def test_the_library_takes_a_table(built, name):
    selector = Selector(built("TILECAST_STORED_LIBRARY"), target="gfx942", compute_units=8)
    selector.load_tuning(name)
    for key in read_table(name).records:
        # This library lacks the tuned instances, so it can only say that it found their rows.
        assert selector.explain(key.problem).basis == "not_built"
    selector.load_tuning(None)


def test_a_killed_runs_journal_reaches_its_table():
    _, entry = Path("killed.csv.journal").read_text().splitlines()
    assert table_text(read_results("killed.csv")) == json.loads(entry)
    assert cli.main(["merge", "killed.csv", "-o", "killed.csv"]) == 0
    assert Path("killed.csv").read_text() == json.loads(entry)


def test_the_ranks_merge_into_the_same_table():
    for output in ("merged.csv", "new.csv"):
        assert cli.main(["merge", *RANKS, "-o", output]) == 0
        assert Path(output).read_text() == (WRITTEN / "merged.csv").read_text()


def test_the_log_lists_its_problems(built, capsys):
    assert cli.main(["select", built("TILECAST_STORED_LIBRARY"), "log.csv", "--target=gfx942", "--json"]) == 0
    assert [choice["m"] for choice in json.loads(capsys.readouterr().out)] == [3, 40, 7]


def test_the_pruned_config_gives_the_instance_of_its_table(capsys):
    assert cli.main(["list", "pruned.yaml", "--json"]) == 0
    names = {row["name"] for row in json.loads(capsys.readouterr().out) if not row["fallback"]}
    assert names == {found.winner.instance for found in read_table("pruned.csv").records.values()}


def test_prune_updates_its_files_and_keeps_a_copy_only_of_what_changes():
    assert cli.main(PRUNE) == 0
    assert list(Path().glob("*.bak")) == []
    for name in ("pruned.yaml", "pruned.csv"):
        shutil.copy(WRITTEN / name, name)
    assert cli.main([*PRUNE, "--within", "5"]) == 0
    for name in ("pruned.yaml", "pruned.csv"):
        assert "for 5%" in Path(name).read_text()
        assert Path(f"{name}.1.bak").read_text() == (WRITTEN / name).read_text()


@pytest.mark.parametrize(
    ("name", "added"),
    [
        ("pruned.yaml", "  - {dtype: fp16, block_tile: 64x64x64}\n"),
        ("pruned.yaml", "  - dtype: fp16\n    block_tile: 64x64x64\n"),
        ("pruned.csv", "gfx942,8,emulator,bf16,rcr,none,0,1,0,0,,64,128,999,mine,1,grid,5\n"),
        ("pruned.csv", "# mine\n"),
    ],
)
def test_prune_does_not_drop_what_was_added_since(name, added):
    text = Path(name).read_text() + added
    Path(name).write_text(text)
    assert (cli.main(PRUNE), Path(name).read_text()) == (2, text)


def test_results_are_reported_and_replaced(capsys):
    assert cli.main(["report", "results.csv", "-o", "page.html"]) == 0
    assert "shows 3 shapes" in capsys.readouterr().out
    sheet.write(sheet.open_output("results.csv"), [])
    assert Path("results.csv.1.bak").read_text() == (WRITTEN / "results.csv").read_text()
