"""The covers of every AMD target, compiled and linked by the real toolchain."""

from __future__ import annotations

import json
import math
import re
import sys
from pathlib import Path
from typing import Any, NamedTuple

import pytest
import toolchains
from builds import ROOT, STARTER, run, unwrapped, user_project

from tilecast.tools.inspect.faults import find_faults
from tilecast.tools.inspect.records import inspect

COVERS = [ROOT / f"tests/kernel/{name}.yaml" for name in ("targets", "pipelines", "sample")]
OCP = {"e4m3": "fp8_fp8", "e5m2": "bf8_bf8"}
NATIVE_FLOAT8 = {
    "gfx942": {f"{name}fnuz": suffix for name, suffix in OCP.items()},
    "gfx950": OCP,
    "gfx1201": OCP,
}
TARGETS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1151", "gfx1201")
TUNED = Path(__file__).with_name("tuned.yaml")


class Kernel(NamedTuple):
    row: dict[str, Any]
    code: str
    figures: dict[
        str, Any
    ]  # the record of `tilecast inspect`, and the kinds of `faults` that its check finds


def rows_of(configs: list[Path], *options: str) -> list[dict[str, Any]]:
    command = [sys.executable, "-m", "tilecast", "list", "--json", *configs, *options]
    return json.loads(run(*command, env={"PYTHONPATH": str(ROOT / "codegen")}))


def build_kernels(
    folder: Path, compiler: str, configs: list[Path], targets: list[str], dtypes: list[str]
) -> list[Kernel]:
    files = " ".join(f'"{config}"' for config in configs)
    filters = f"TARGETS {' '.join(targets)} " + (f"DTYPES {' '.join(dtypes)}" if dtypes else "")
    build = user_project(folder, f"tilecast_add_library(gemms SHARED CONFIG {files} {filters})")
    output = build.configure(
        CMAKE_HIP_COMPILER=compiler,
        CMAKE_HIP_FLAGS="-Wall -Wextra -Werror",
        CMAKE_SHARED_LINKER_FLAGS="-Wl,--no-undefined",
    )
    is_llvm_19 = "clang version 19." in run(compiler, "--version")
    assert ("ROCm 7 and clang 20 or later" in unwrapped(output)) == is_llvm_19
    build.build()

    rows = rows_of(
        configs, *(f"--target={target}" for target in targets), *(f"--dtype={dtype}" for dtype in dtypes)
    )
    by_name = {row["name"]: row for row in rows}
    toolchains.llvm_tool("llvm-objdump")
    kernels = [
        Kernel(
            by_name[record["name"]],
            "\n".join(kernel.code.instructions),
            {**record, "faults": {fault.kind for fault in find_faults(kernel)}},
        )
        for record, _, kernel in inspect(build.folder / "libgemms.so")
    ]
    assert sorted(kernel.row["name"] for kernel in kernels) == sorted(row["name"] for row in rows)
    return kernels


@pytest.fixture(scope="module")
def newest(tmp_path_factory: pytest.TempPathFactory) -> list[Kernel]:
    compiler = toolchains.hip_compiler()
    if "gfx950" not in run(compiler, "--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus"):
        toolchains.absent("a clang that knows gfx950")
    return build_kernels(tmp_path_factory.mktemp("targets"), compiler, [*COVERS, TUNED], list(TARGETS), [])


@pytest.fixture(scope="module")
def oldest(tmp_path_factory: pytest.TempPathFactory) -> list[Kernel]:
    toolchains.hip_compiler()
    toolchains.program("clang-offload-bundler-19")
    folder, known = tmp_path_factory.mktemp("targets"), [target for target in TARGETS if target != "gfx950"]
    return build_kernels(
        folder, toolchains.program("clang++-19"), [STARTER], known, ["fp8", "int8", "fp16i4"]
    )


@pytest.fixture(params=["newest", "oldest"])
def kernels(request: pytest.FixtureRequest) -> list[Kernel]:
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="module")
def tuned(newest: list[Kernel]) -> dict[str, Kernel]:
    if "clang version 22." not in run(toolchains.hip_compiler(), "--version"):
        toolchains.absent("clang 22, whose figures these are")
    names = {row["name"] for row in rows_of([TUNED]) if not row["fallback"]}
    return {kernel.row["name"]: kernel for kernel in newest if kernel.row["name"] in names}


def volume(shape: str) -> int:
    return math.prod(map(int, shape.split("x")))


def types_of(row: dict[str, Any]) -> tuple[str, str]:
    """A's and C's."""
    a, *others = row["dtype"].removesuffix("i4").split("_")
    return a, others[-1] if others else {"bf16": "bf16", "int8": "int32", "fp32": "fp32"}.get(a, "fp16")


def expected_instruction(row: dict[str, Any]) -> str | None:
    target, (a, _) = row["target"], types_of(row)
    side, _, depth = map(int, row["warp_tile"].split("x"))
    if a == "fp32":
        separator = "" if target == "gfx90a" else "_"
        return None if target.startswith("gfx1") else f"v_mfma_f32_{side}x{side}x{64 // side}{separator}f32"
    suffix = {"bf16": "bf16", "int8": "i8", **NATIVE_FLOAT8.get(target, {})}.get(a, "f16")
    sums = "i32" if a == "int8" else "f32"
    if target.startswith("gfx1"):
        return f"v_wmma_{sums}_16x16x16_{suffix.replace('i8', 'iu8')}"
    k = 256 // side
    if target == "gfx90a":
        return f"v_mfma_{sums}_{side}x{side}x{k}{suffix.replace('bf16', 'bf16_1k')}"
    k *= 1 if "16" in suffix else 2
    if target == "gfx950" and suffix in OCP.values() and depth % (4 * k) == 0:
        k, suffix = 4 * k, "f8f6f4"
    elif target == "gfx950" and suffix not in OCP.values() and depth % (2 * k) == 0:
        k *= 2
    return f"v_mfma_{sums}_{side}x{side}x{k}_{suffix}"


def test_each_kernel_has_the_deepest_instruction_that_suits_its_warp_tile(kernels: list[Kernel]) -> None:
    for row, code, _ in kernels:
        assert set(re.findall(r"v_(?:mfma|wmma)_\w+", code)) == {expected_instruction(row)} - {None}, row[
            "name"
        ]


def test_no_kernel_with_registers_to_spare_uses_scratch_memory(kernels: list[Kernel]) -> None:
    for row, code, figures in kernels:
        if not row["may_spill"]:
            assert (figures["vector_spills"], "scratch_" in code) == (0, False), row["name"]
            # For some rings of transposed steps, clang reserves a frame that nothing touches.
            is_transposing_ring = row["pipeline"] == "memory" and row["layout"][:2] != "rc"
            assert is_transposing_ring or not figures["scratch_bytes"], row["name"]


def test_the_compiler_agrees_with_the_generator_on_waves_and_lds(kernels: list[Kernel]) -> None:
    for row, _, figures in kernels:
        m, n, k = map(int, row["warps"].split("x"))
        assert figures["wave_size"] * m * n * k == figures["threads"] == row["threads"], row["name"]
        assert figures["shared_bytes"] == row["shared_bytes"], row["name"]


def test_the_main_loop_that_inspect_finds_multiplies_whole_steps_and_loads(kernels: list[Kernel]) -> None:
    for row, _, figures in kernels:
        per_wave, found = (
            volume(row["block_tile"]) // volume(row["warps"]),
            figures["loop_matrix_instructions"],
        )
        if instruction := expected_instruction(row):
            steps, rest = divmod(found, per_wave // volume(re.findall(r"\d+x\d+x\d+", instruction)[0]))
            assert (steps > 0, rest) == (True, 0), row["name"]
        else:  # RDNA joins some pairs of multiply-adds into one instruction
            assert found <= per_wave // figures["wave_size"] <= 2 * found, row["name"]
        assert figures["load_distance"] is not None, row["name"]
        assert bool(figures["loads_to_lds"]) == (row["pipeline"] == "async"), row["name"]
        assert figures["blocks_per_unit"] > 0, row["name"]


def test_only_gfx950_rounds_to_bf16_in_hardware(kernels: list[Kernel]) -> None:
    for row, code, _ in kernels:
        expected = (row["target"], types_of(row)[1]) == ("gfx950", "bf16")
        assert ("v_cvt_pk_bf16_f32" in code) == expected, row["name"]


def test_a_ring_of_async_loads_is_waited_for_only_as_far_as_its_next_step(kernels: list[Kernel]) -> None:
    rings = [kernel for kernel in kernels if kernel.row["pipeline"] == "async"]
    assert bool(rings) == any(kernel.row["target"] == "gfx950" for kernel in kernels)
    for row, code, _ in rings:
        m, n, k = map(int, row["block_tile"].split("x"))
        loads, stages = (
            (m + n) * k * (2 if "16" in types_of(row)[0] else 1) // (16 * row["threads"]),
            row["stages"],
        )
        # The loop is the only stretch without a branch that both loads and multiplies.
        stretches = re.split(r"s_c?branch", code)
        (loop,) = [text for text in stretches if "offen lds" in text and "v_mfma" in text]
        own_wait, *clangs = re.findall(r"vmcnt\((\d+)\)", loop)
        assert int(own_wait) == (stages - 2) * loads, row["name"]
        # Clang waits for block scales as if no copy were in flight: a limit that docs/amd.md states.
        assert bool(clangs) == (row["scales"] == "block"), row["name"]
        assert loop.count("offen lds") == loads, row["name"]


def test_no_kernel_has_a_race(kernels: list[Kernel]) -> None:
    assert [row["name"] for row, _, figures in kernels if "race" in figures["faults"]] == []


def test_no_barrier_invalidates_a_cache_of_global_memory(kernels: list[Kernel]) -> None:
    assert [row["name"] for row, code, _ in kernels if re.search("buffer_gl0_inv|global_inv", code)] == []


def test_operands_are_loaded_128_bits_at_a_time(kernels: list[Kernel]) -> None:
    for row, _, figures in kernels:
        if not row["fallback"]:
            scales = {"none": set(), "block": {"32"}}.get(row["scales"], {"8", "16"})
            assert set(figures["global_load_bits"]) - scales == {"128"}, row["name"]


@pytest.mark.parametrize(("tile", "most", "blocks"), [("128x128x64", 2.7, 2), ("256x256x32", 1.9, 1)])
def test_the_loops_of_cks_tiles_are_short_and_hide_their_loads(
    tuned: dict[str, Kernel], tile: str, most: float, blocks: int
) -> None:
    figures = tuned[f"gfx942_fp16_rcr_compute_{tile}_2x2x1_32x32x8"].figures
    multiplies = figures["loop_matrix_instructions"]
    assert figures["loop_instructions"] <= most * multiplies
    assert figures["blocks_per_unit"] == blocks
    # Each load has multiplies on both sides and a whole step to arrive, and each wait ends only one.
    assert figures["longest_load_run"] == 1
    assert figures["load_distance"] == multiplies
    assert figures["loads_in_flight"] == figures["loop_mix"]["global_load"] - 1


def test_no_tuned_loop_uses_scratch_memory_or_drains_its_prefetch(tuned: dict[str, Kernel]) -> None:
    for name, (row, _, figures) in tuned.items():
        assert figures["scratch_bytes"] == 0, name
        assert not figures["drained_loads"], name
        if figures["loads_to_lds"]:  # which `drained_loads` cannot judge
            assert figures["loads_in_flight"] == (row["stages"] - 2) * figures["loads_to_lds"], name
        assert 2 * figures["load_distance"] >= figures["loop_matrix_instructions"], name


def test_the_tuned_instances_but_cks_tile_are_of_the_default_config() -> None:
    default = {row["name"] for row in rows_of([ROOT / "configs/default.yaml"])}
    others = {row["name"] for row in rows_of([TUNED])} - default
    assert others == {"gfx942_fp16_rcr_compute_256x256x32_2x2x1_32x32x8"}


def test_a_pingpong_multiplies_only_at_a_raised_priority_and_does_nothing_else_there(
    tuned: dict[str, Kernel],
) -> None:
    pingpongs = [kernel for name, kernel in tuned.items() if name.endswith("pingpong")]
    assert pingpongs
    for row, code, _ in pingpongs:
        turns = "".join(re.findall(r"s_setprio 1\n(.*?)s_setprio 0", code, re.DOTALL))
        assert turns.count("v_mfma") == code.count("v_mfma") > 0, row["name"]
        assert not re.search("ds_|buffer_|s_barrier", turns), row["name"]


def test_gfx950_transposes_as_it_reads(tuned: dict[str, Kernel]) -> None:
    _, code, figures = tuned["gfx950_bf16_rrr_async_256x256x64_2x4x1_32x32x16_s2_pingpong"]
    assert "ds_read_b64_tr_b16" in code
    assert figures["loop_mix"]["lds_write"] == 0
