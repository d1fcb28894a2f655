"""The covers of every AMD target, compiled and linked by the real toolchain."""

from __future__ import annotations

import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import pytest
import toolchains
from builds import ROOT, STARTER, run, unwrapped, user_project

from tilecast.common.elements import STORED
from tilecast.generator.dtypes import NAMED_DTYPES, Dtype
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
ABQUANT = ROOT.parent / "shared/ck/configs/abquant_default_ci_config.json"
# With the most instructions that their waves together may run outside the main loop.
LARGE_TILES = {
    "gfx942_bf16_rcr_compute_256x256x64_2x2x1_16x16x16": 10_000,
    "gfx950_bf16_rcr_async_256x256x64_2x2x1_16x16x32_s2": 9_500,
}
OFF_THE_SHORTEST_PATH = (
    100  # traces of plain products ran 92 to 98 more than `outside_instructions` in a wave
)


class Kernel(NamedTuple):
    row: dict[str, Any]
    code: str
    figures: dict[str, Any]  # the record of `tilecast inspect`, its `loop`, and the kinds of its `faults`


def rows_of(configs: list[Path], *options: str) -> list[dict[str, Any]]:
    command = [sys.executable, "-m", "tilecast", "list", "--json", *configs, *options]
    environment = {**os.environ, "PYTHONPATH": str(ROOT / "codegen")}
    return json.loads(subprocess.check_output(command, env=environment))  # warnings are on the other stream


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
            {**record, "loop": loop, "faults": {fault.kind for fault in find_faults(kernel)}},
        )
        for record, loop, kernel in inspect(build.folder / "libgemms.so")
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


def types_of(row: dict[str, Any]) -> Dtype:
    named = {str(dtype): dtype for dtype in NAMED_DTYPES}
    return named.get(row["dtype"]) or Dtype._make(STORED[name] for name in row["dtype"].split("_"))


def expected_instruction(row: dict[str, Any]) -> str | None:
    target, a = row["target"], types_of(row).a.name
    side, _, depth = map(int, row["warp_tile"].split("x"))
    if a == "fp32":
        separator = "" if target == "gfx90a" else "_"
        return None if target.startswith("gfx1") else f"v_mfma_f32_{side}x{side}x{64 // side}{separator}f32"
    if a.startswith("mx"):
        return f"v_mfma_scale_f32_{side}x{side}x{2048 // side}_f8f6f4"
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
        expected = (row["target"], types_of(row).c.name) == ("gfx950", "bf16")
        assert ("v_cvt_pk_bf16_f32" in code) == expected, row["name"]


def test_a_ring_of_async_loads_is_waited_for_only_as_far_as_its_next_step(kernels: list[Kernel]) -> None:
    rings = [kernel for kernel in kernels if kernel.row["pipeline"] == "async"]
    assert bool(rings) == any(kernel.row["target"] == "gfx950" for kernel in kernels)
    for row, _, figures in rings:
        m, n, k = map(int, row["block_tile"].split("x"))
        a, b, _ = types_of(row)
        loads = (a.bytes_of(m * k) + b.bytes_of(n * k)) // (16 * row["threads"])
        assert figures["loads_to_lds"] == loads, row["name"]
        # Clang waits for scales as if no copy were in flight: a limit that docs/amd.md states.
        if row["scales"] != "block" and not a.group:
            assert sum("vmcnt" in text for text in figures["loop"]) == 1, row["name"]
            assert "drain" not in figures["faults"], row["name"]


def test_no_kernel_has_a_race(kernels: list[Kernel]) -> None:
    assert [row["name"] for row, _, figures in kernels if "race" in figures["faults"]] == []


def test_no_barrier_invalidates_a_cache_of_global_memory(kernels: list[Kernel]) -> None:
    assert [row["name"] for row, code, _ in kernels if re.search("buffer_gl0_inv|global_inv", code)] == []


def test_operands_are_loaded_128_bits_at_a_time(kernels: list[Kernel]) -> None:
    for row, _, figures in kernels:
        if not row["fallback"]:
            own = {"8"} if types_of(row).b.group else set()
            scales = {"none": own, "block": {"32"}}.get(row["scales"], {"8", "16"})
            assert set(figures["global_load_bits"]) - scales == {"128"}, row["name"]


@pytest.mark.parametrize(
    ("tile", "most", "blocks", "distance", "in_flight"),
    [("128x128x64", 2.8, 2, 32, 7), ("256x256x32", 1.96, 1, 29, 3)],
)
def test_the_loops_of_cks_tiles_are_short_and_hide_their_loads(
    tuned: dict[str, Kernel], tile: str, most: float, blocks: int, distance: int, in_flight: int
) -> None:
    figures = tuned[f"gfx942_fp16_rcr_compute_{tile}_2x2x1_32x32x8"].figures
    assert figures["loop_instructions"] <= most * figures["loop_matrix_instructions"]
    assert figures["blocks_per_unit"] == blocks
    # Each load has multiplies on both sides. The small tile's have a whole K tile to arrive; the large tile
    # puts its loads off to spread them.
    assert figures["longest_load_run"] == 1
    assert figures["load_distance"] >= distance
    assert figures["loads_in_flight"] >= in_flight


def test_no_tuned_loop_uses_scratch_memory_or_drains_its_prefetch(tuned: dict[str, Kernel]) -> None:
    for name, (_, _, figures) in tuned.items():
        assert figures["scratch_bytes"] == 0, name
        assert "drain" not in figures["faults"], name
        least = 0.4 if "_compute_256x" in name else 0.5  # those put their loads off to spread them
        assert figures["load_distance"] >= least * figures["loop_matrix_instructions"], name


@pytest.mark.parametrize("name", LARGE_TILES)
def test_a_large_tile_spreads_its_loads_and_keeps_some_in_flight(tuned: dict[str, Kernel], name: str) -> None:
    figures = tuned[name].figures
    assert figures["load_spread"] >= 0.4
    assert figures["loads_in_flight"] > 0
    assert figures["loop_mix"]["barrier"] == 2


@pytest.mark.parametrize(("name", "most"), LARGE_TILES.items())
def test_a_large_tile_runs_few_instructions_outside_its_loop(
    tuned: dict[str, Kernel], name: str, most: int
) -> None:
    figures = tuned[name].figures
    waves = figures["threads"] // figures["wave_size"]
    assert waves * (figures["outside_instructions"] + OFF_THE_SHORTEST_PATH) <= most


@pytest.mark.parametrize("tile", ["16x32x512_1x1x4", "16x64x256_1x2x2"])
def test_int4_decoding_streams_packed_weights_with_few_vector_instructions(
    tuned: dict[str, Kernel], tile: str
) -> None:
    row, _, figures = tuned[f"gfx942_bf16i4_g32_rcr_memory_{tile}_16x16x128"]
    m, n, k = map(int, row["block_tile"].split("x"))
    waves = volume(row["warps"])
    k_tiles = figures["loop_matrix_instructions"] * waves * volume("16x16x16") // (m * n * k)
    # For each wave. One access of 128 bits a lane moves a KiB.
    kib_of_a, kib_of_b = (k_tiles * size // (1024 * waves) for size in (m * k * 2, n * k // 2))
    assert figures["loop_mix"]["vector"] <= 110 * kib_of_b
    assert figures["lds_write_bits"] == {"128": kib_of_a + kib_of_b}
    loads = [text.split() for text in figures["loop"] if text.startswith("buffer_load_dwordx4")]
    assert (len(loads), sum("nt" in words for words in loads)) == (kib_of_a + kib_of_b, kib_of_b)


@pytest.mark.parametrize("target", ["gfx942", "gfx950"])
def test_cks_block_scaled_rows_build_without_faults(tmp_path: Path, target: str) -> None:
    if not ABQUANT.exists():
        pytest.skip(f"{ABQUANT} is absent; it is CK's")
    kernels = build_kernels(tmp_path, toolchains.hip_compiler(), [ABQUANT], [target], ["fp8"])
    assert [figures["faults"] for row, _, figures in kernels if not row["fallback"]] == [set()] * 6


def test_the_tuned_instances_but_cks_tiles_are_of_the_default_config() -> None:
    default = {row["name"] for row in rows_of([ROOT / "configs/default.yaml"])}
    others = {row["name"] for row in rows_of([TUNED])} - default
    assert others == {
        f"gfx942_fp16_rcr_compute_{tile}_2x2x1_32x32x8" for tile in ("128x128x64", "256x256x32")
    }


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
    _, code, figures = tuned["gfx950_bf16_rrr_async_256x256x64_2x2x1_16x16x32_s2"]
    assert "ds_read_b64_tr_b16" in code
    assert figures["loop_mix"]["lds_write"] == 0
