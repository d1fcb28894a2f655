"""A table's text, and its journal."""

from __future__ import annotations

import os
from datetime import datetime, timezone
from pathlib import Path

import pytest
from tuning_runs import H100, key, launch, record, tilecast

from tilecast.common import limits
from tilecast.common.diagnostics import InputError
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.selector import Selector
from tilecast.tools.tuning.files import read_table, write_table
from tilecast.tools.tuning.journal import editing, journal_path, journaled
from tilecast.tools.tuning.table import Key, Part, Record, Table
from tilecast.tools.tuning.table_text import table_text

HEADER = (
    "tilecast-tuning 1\ntarget,compute_units,measured_on,dtype,layout,scales,preshuffled,batch,grouped,gated,"
    "functor,n,k,m,instance,split_k,schedule,us\n"
)
ROW = "sm_90a,132,gpu,bf16,rcr,none,0,1,0,0,,4096,4096,16,one,1,grid,21.4\n"
PATH = Path("table.csv")
CONFIG = Path(__file__).with_name("tuning.yaml")


def full_table() -> Table:
    times = {launch("a"): 7.0, launch("b", 4): 6.99, launch("c"): 1234567.125}
    rich = Record(times, {launch("b", 4)}, launch("a"), {launch("d"): "crashed: one, two"})
    odd = Problem(5, 6, 7, "e4m3_e4m3_bf16", "ccr", "block", True, 8, True, True, "my::Clamp")
    dated = Record({launch("a"): 1.5}, measured=datetime(2026, 1, 2, 3, 4, 5, 6, timezone.utc))
    records = {key(100): dated, key(16): rich, Key(H100, odd): record(a=0.001)}
    return Table(records, ["# driver 580"], Part(1, 4, is_finished=False))


def test_a_table_comes_back_as_it_was_written() -> None:
    write_table(PATH, full_table())
    assert read_table(PATH) == full_table()


def test_the_tuners_comments_survive_a_spreadsheet() -> None:
    lines = table_text(full_table()).splitlines()
    commas = max(line.count(",") for line in lines)
    PATH.write_text("".join(f"{line}{',' * (commas - line.count(','))}\n" for line in lines))
    assert read_table(PATH) == full_table()


def test_semicolons_are_refused_with_the_remedy() -> None:
    PATH.write_text((HEADER + ROW).replace(",", ";"))
    with pytest.raises(InputError, match="save the table with commas"):
        read_table(PATH)


def test_a_report_shows_what_a_killed_run_left() -> None:
    with editing(PATH) as journal:
        journal.write_table()
        journal.keep(key(1), record(a=1))
        assert "shows 1 shape" in tilecast("report", PATH, "-o", "page.html").out


def test_rows_are_sorted_by_number_with_the_winner_first() -> None:
    start = "sm_90a,132,gpu,bf16,rcr,none,0,1,0,0,,4096,4096,"
    assert table_text(full_table()).replace(start, "").splitlines()[4:11] == [
        "16,a,1,grid,7",
        "16,c,1,grid,1234567.125",
        "#held: 16,b,4,grid,6.99",
        "#model: 16,a,1,grid",
        "#failed: 16,d,1,grid,crashed: one, two",
        "100,a,1,grid,1.5",
        "#measured: 100,2026-01-02T03:04:05.000006Z",
    ]


SOUND = {
    "bom": "\ufeff" + HEADER + ROW,
    "crlf": (HEADER + ROW).replace("\n", "\r\n"),
    "blanks": HEADER + "\n \t\n" + ROW.replace(",", " ,\t"),
    "comments": "# ours\n" + HEADER + "#model: a word, of mine\n" + ROW,
    "a damaged date": HEADER + ROW + "#measured: " + ROW.replace("one,1,grid,21.4", "2026-13-45Z"),
    "an unended comment": HEADER + ROW + "# ours",
    "a spreadsheet's empty cells": (HEADER + ROW + "\n").replace("\n", ",,,\r\n"),
    "a slower twin": HEADER + ROW + ROW.replace("21.4", "30"),
}
DAMAGED = {
    "no signature": (ROW, 1, "no tuning table"),
    "a later version": (HEADER.replace(" 1", " 2") + ROW, 1, "version is '2'"),
    "another header": (HEADER.replace("n,k,m", "m,n,k") + ROW, 2, "header"),
    "no header": ("tilecast-tuning 1\n", 2, "ends before"),
    "cut short": (HEADER + ROW + ROW[:-3], 4, "cut short"),
    "a field less": (HEADER + ROW.replace(",,", ","), 3, "has 17"),
    "fp8": (HEADER + ROW.replace("bf16", "fp8"), 3, "encoding"),
    "no rows of A": (HEADER + ROW.replace(",16,", ",0,"), 3, "m is '0'"),
    "too many": (HEADER + ROW.replace(",16,", ",4294967296,"), 3, "at most"),
    "no time": (HEADER + ROW.replace("21.4", "0.0"), 3, "above 0"),
    "endless digits": (HEADER + ROW.replace("21.4", "21." + "4" * 30), 3, "us is"),
    "a decimal comma": (HEADER + ROW.replace("21.4", "21,4"), 3, "has 19"),
    "an exponent": (HEADER + ROW.replace("21.4", "2e1"), 3, "us is '2e1'"),
}


@pytest.mark.parametrize("name", SOUND)
def test_harmless_edits_change_nothing(name: str) -> None:
    PATH.write_bytes(SOUND[name].encode())
    assert read_table(PATH).records == {key(16): record(one=21.4)}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_is_refused_with_its_line(name: str) -> None:
    text, line, words = DAMAGED[name]
    PATH.write_text(text)
    with pytest.raises(InputError, match=f"table.csv:{line}:.*{words}"):
        read_table(PATH)


def test_the_library_agrees_on_what_is_sound(tiny: str) -> None:
    selector = Selector(tiny)
    for text in (table_text(full_table()), *SOUND.values()):
        PATH.write_bytes(text.encode())
        selector.load_tuning(str(PATH))
    selector.load_tuning(None)
    for text, _, _ in DAMAGED.values():
        PATH.write_text(text)
        with pytest.raises(InputError, match=r"table\.csv"):
            selector.load_tuning(str(PATH))


READERS = {
    "merge": ["merge", PATH, "-o", "merged.csv"],
    "prune": ["prune", PATH],
    "report": ["report", PATH, "-o", "page.html"],
    "generate": ["generate", CONFIG, "--target=gfx942", "-o", "generated", "--tuning", PATH],
}


@pytest.mark.parametrize("cell", ["#REF!", "#N/A", "#1 layer", "####"])
def test_a_row_that_a_spreadsheet_spoilt_is_named_by_every_reader(cell: str) -> None:
    good = ROW.replace(",one,", ",sm_90a_bf16_fallback,")
    PATH.write_text(f"{HEADER}{good}{ROW.replace('sm_90a', cell)}#{ROW}## {ROW}#1 is a note\n")
    for arguments in READERS.values():
        outcome = tilecast(*arguments)
        assert (outcome.status, outcome.err.count("is skipped")) == (0, 1), outcome.err
        assert f"table.csv:4:1: warning: this row is skipped, since its target is '{cell}'" in outcome.err
    assert ROW.replace("sm_90a", cell) in Path("merged.csv").read_text()


@pytest.mark.parametrize("reader", READERS)
def test_a_table_past_the_limit_or_a_pipe_is_refused_unread(reader: str) -> None:
    PATH.write_text(HEADER + ROW)
    os.truncate(PATH, limits.TABLE_BYTES + 1)
    outcome = tilecast(*READERS[reader])
    assert (outcome.status, "at most 256 MiB" in outcome.err) == (2, True)
    PATH.unlink()
    os.mkfifo(PATH)
    outcome = tilecast(*READERS[reader])
    assert (outcome.status, "not a plain file" in outcome.err) == (2, True)


def test_merge_writes_no_table_that_the_library_would_refuse(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(limits, "TABLE_BYTES", len(HEADER + ROW))
    PATH.write_text(HEADER + ROW)
    Path("more.csv").write_text(HEADER + ROW.replace(",16,", ",17,"))
    assert (tilecast("merge", "more.csv", "-o", PATH).status, PATH.read_text()) == (2, HEADER + ROW)


def test_a_journal_cut_at_any_byte_keeps_its_whole_records() -> None:
    records = {key(1): record(a=1), key(2): record(a=2)}
    ends = {}
    with editing(PATH) as journal:
        for each, result in records.items():
            journal.keep(each, result)
            ends[each] = journal_path(PATH).stat().st_size
        contents = journal_path(PATH).read_bytes()
    for length in range(len(contents) + 1):
        whole = {each: records[each] for each, end in ends.items() if end <= length}
        journal_path(PATH).write_bytes(contents[:length])
        assert journaled(PATH) == whole
        if length % 23 == 0:
            PATH.unlink()
            with editing(PATH) as journal:
                journal.keep(key(3), record(a=3))
                assert journaled(PATH) == journal.table.records == {**whole, key(3): record(a=3)}
            assert read_table(PATH).records == journal.table.records


def test_two_writers_cannot_share_a_table() -> None:
    with editing(PATH) as journal:
        with pytest.raises(InputError, match="another tilecast is writing"), editing(PATH):
            pass
        journal.keep(key(1), record(a=1))
        assert list(journaled(PATH)) == [key(1)]


def test_a_strangers_file_with_the_journals_name_stays() -> None:
    journal_path(PATH).write_text("Dear diary\n")
    with pytest.raises(InputError, match="not the tuner's journal"), editing(PATH):
        pass
    assert journal_path(PATH).read_text() == "Dear diary\n"


def test_a_link_stays_a_link() -> None:
    write_table(Path("real.csv"), Table())
    PATH.symlink_to("real.csv")
    write_table(PATH, full_table())
    assert PATH.is_symlink()
    assert read_table("real.csv") == full_table()
