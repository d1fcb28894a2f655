"""The interface is what interface.txt says, and the record notices each kind of change."""

from __future__ import annotations

import ctypes
import itertools
import shutil

import compiled_interface
import pytest
import record


@pytest.fixture(scope="module")
def facts():
    return record.current()


def test_nothing_recorded_has_changed(facts):
    assert record.breaks(record.read(), facts) == {}


@pytest.mark.parametrize("name", record.deliberate_breaks())
def test_a_deliberate_break_has_its_upgrade_step(name):
    assert record.without_upgrade_step([name], record.CHANGELOG.read_text()) == []


def test_only_a_step_under_upgrading_counts():
    changelog = (
        "## 2\n### Upgrading\n- Call `nn.one(x)`, not three.\n### Fixed\n- `two`\n"
        "## 1\n### Upgrading\n- `--four`\n"
    )
    names = ["one", "two", "three", "--four", "on"]
    assert record.without_upgrade_step(names, changelog) == ["two", "three", "on"]


def test_a_break_is_recorded_only_by_its_name_and_never_for_a_stored_file(tmp_path):
    path = tmp_path / "interface.txt"
    facts = {"python nn.one": "(a)", "python nn.two": "(a)", "fixture 0.1/log.csv": "1", "instance a_b": "1"}
    assert record.update(path, facts) == 0
    changed = {**facts, "python nn.one": "(b)"}
    for others, names in [
        ({}, []),
        ({}, ["one", "two"]),
        ({"python nn.two": "(b)"}, ["one"]),
        ({"fixture 0.1/log.csv": "2"}, ["one", "log.csv"]),
        ({"instance a_b": "2"}, ["one", "a_b"]),
    ]:
        assert record.update(path, changed | others, names) == 1
        assert record.read(path) == facts
    assert [record.update(path, changed, ["one"]), record.update(path, changed)] == [0, 0]
    assert (record.read(path), record.deliberate_breaks(path)) == (changed, ["one"])


def test_all_that_is_new_is_recorded(facts):
    assert sorted(facts.keys() - record.read().keys()) == [], f"run: {record.COMMAND}"


def test_no_struct_has_padding(facts):
    """An older caller leaves rubbish there, where a later field would lie. Nor was any member missed."""
    sizes = {key.split()[-1]: int(facts[key]) for key in facts if key.startswith(("size ", "least size "))}
    del sizes["tilecast_status"]
    for struct, size in sizes.items():
        members = compiled_interface.members(facts, struct)
        ends = itertools.accumulate((member.size for member in members), initial=0)
        assert [*(member.offset for member in members), size] == list(ends), struct


def test_the_built_library_exports_every_recorded_function(built):
    library = ctypes.CDLL(built("TILECAST_LIBRARY"))
    functions = [key.split()[1] for key in record.read() if key.startswith("function ")]
    assert "tilecast_gemm" in functions
    assert [name for name in [*functions, "tilecast_gemm_library"] if not hasattr(library, name)] == []


@pytest.fixture
def edited(tmp_path):
    """The facts of the headers, after some replacements."""

    def edited(*replacements):
        include = shutil.copytree(compiled_interface.INCLUDE, tmp_path / "include")
        for name, old, new in replacements:
            header = include / "tilecast" / name
            assert old in header.read_text()
            header.write_text(header.read_text().replace(old, new))
        return compiled_interface.facts(include)

    return edited


@pytest.fixture
def kept(tmp_path):
    path = tmp_path / "interface.txt"
    assert record.update(path, compiled_interface.facts()) == 0
    return path


def test_each_kind_of_break_is_named_and_not_recorded(edited, kept, capsys):
    before = kept.read_text()
    changed = edited(
        ("tilecast.h", "int64_t m, n, k;", "int64_t n, m, k;"),
        ("tilecast.h", "int32_t fallback;", "uint32_t fallback;"),
        ("tilecast.h", "char reason[512];", "char reason[1024];"),
        ("tilecast.h", "int32_t chosen;", "int32_t picked;"),
        ("tilecast.h", "} tilecast_scales;", "int64_t added; } tilecast_scales;"),
        ("tilecast.h", "TILECAST_BF16 = 2", "TILECAST_BF16 = 22"),
        ("tilecast.h", "tilecast_status_name(tilecast_status status)", "tilecast_status_name(long status)"),
        (
            "table.hpp",
            "    const char* (*last_message)();",
            "    void (*added)(); const char* (*last_message)();",
        ),
    )
    assert record.update(kept, changed) == 1
    assert kept.read_text() == before
    assert {line.split(": was")[0] for line in capsys.readouterr().err.splitlines()} >= {
        "member tilecast_problem.m",
        "member tilecast_instance.fallback",
        "member tilecast_explanation.reason",
        "member tilecast_candidate.chosen",
        "size tilecast_scales",
        "enumerator tilecast_dtype.TILECAST_BF16",
        "function tilecast_status_name",
        "member tilecast::Backend.last_message",
    }


def test_additions_at_the_end_are_recorded(edited, kept):
    before = record.read(kept)
    grown = edited(
        ("tilecast.h", "} tilecast_problem;", "int64_t added; } tilecast_problem;"),
        ("tilecast.h", "} tilecast_status;", ", TILECAST_ADDED = 999 } tilecast_status;"),
        (
            "tilecast.h",
            "#ifdef __cplusplus\n}",
            "TILECAST_API int tilecast_added(void);\n#ifdef __cplusplus\n}",
        ),
    )
    assert record.update(kept, grown) == 0
    assert {key for key, _ in record.read(kept).items() - before.items()} == {
        "member tilecast_problem.added",
        "enumerator tilecast_status.TILECAST_ADDED",
        "function tilecast_added",
    }
