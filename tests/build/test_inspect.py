"""`tilecast inspect` on one instance, compiled as the hip back end compiles it."""

import json
import re

import pytest
import toolchains
from builds import ROOT, run

from tilecast.cli import main

NAME = "gfx942_fp16_rcr_compute_128x128x64_2x2x1_32x32x8"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """A compressed object file, and what the compiler says of its kernel."""
    toolchains.llvm_tool("llvm-objdump")
    path = tmp_path_factory.mktemp("inspect") / "an instance.o"
    command = [*toolchains.hip_command("gfx942", ROOT / "include"), "--offload-compress"]
    files = ["-c", ROOT / f"generated/{NAME}.cpp", "-o", path]
    remarks = run(*command, *files, "-Rpass-analysis=kernel-resource-usage")
    return path, {key: int(value) for key, value in re.findall(r"remark: +(\w+)[^:\n]*: (\d+) ", remarks)}


@pytest.fixture
def inspect(capsys):
    def output(*arguments):
        assert main(["inspect", *map(str, arguments)]) == 0
        return capsys.readouterr().out

    return output


def test_the_figures_are_the_compilers_own(compiled, inspect):
    path, remarks = compiled
    (record,) = json.loads(inspect(path, "--json"))
    assert b"CCOB" in path.read_bytes()
    assert (record["name"], record["target"]) == (NAME, "gfx942")
    assert (record["shared_bytes"], record["scratch_bytes"]) == (remarks["LDS"], remarks["ScratchSize"])
    assert record["accumulation_registers"] == remarks["AGPRs"]
    assert record["blocks_per_unit"] == remarks["Occupancy"]  # a block has one wave on each SIMD
    assert record["loop_matrix_instructions"] == 64 * 64 * 64 // (32 * 32 * 8)
    assert sum(record["loop_mix"].values()) == record["loop_instructions"]


def test_the_table_and_the_listing_show_the_same_loop(compiled, inspect, tmp_path):
    run("ar", "rc", tmp_path / "static.a", compiled[0])
    titles, cells = map(str.split, inspect(tmp_path / "static.a", "--name=fp16*compute").splitlines())
    row = dict(zip(titles, cells))
    loop = inspect(compiled[0], "--asm", NAME).splitlines()
    assert (row["name"], row["loop"], row["loads"]) == (NAME, str(len(loop)), "8x128")
    assert row["matrix"] == str(sum(line.startswith("v_mfma") for line in loop))
    assert any(line.startswith("s_cbranch") for line in loop)
