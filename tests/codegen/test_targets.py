"""The table of targets, and what follows from a row of it."""

import re
import shutil
import subprocess

import pytest

from tilecast.generator.targets import TARGETS

AMD = [target for target in TARGETS if target.name.startswith("gfx")]
RDNA3 = ["gfx1100", "gfx1101", "gfx1102", "gfx1103", "gfx1150", "gfx1151"]


def targets_of(records):
    return list(dict.fromkeys(record["target"] for record in records))


@pytest.mark.parametrize(
    ("written", "meant"),
    [("rdna3", RDNA3), ("[RDNA4, gfx1201, cdna3]", ["gfx942", "gfx1200", "gfx1201"])],
)
def test_a_generation_stands_for_its_targets(tilecast, written, meant):
    config = tilecast.config(f"targets: {written}, dtype: fp16, block_tile: 64x64x32")
    assert targets_of(tilecast.instances(config)) == meant
    assert targets_of(tilecast.instances(config, "--target", meant[1])) == [meant[1]]


@pytest.mark.parametrize("config", ["default", "starter"])
def test_the_chips_of_a_generation_all_have_its_tiles_and_room_for_them(tilecast, repository, config):
    records = tilecast.instances(repository / f"configs/{config}.yaml")
    tiles = {}
    for target in AMD:
        own = [record for record in records if record["target"] == target.name]
        names = {(record["name"].removeprefix(target.name), record["may_spill"]) for record in own}
        assert len(names) > 5
        assert names == tiles.setdefault(target.isa, names), target


def test_a_tile_is_refused_on_the_chip_that_lacks_its_registers(tilecast):
    entry = "dtype: fp16, block_tile: 256x256x32, warps: 8x4x1, pipeline: basic"
    assert tilecast.instances(tilecast.config(f"targets: gfx1101, {entry}"))
    assert "gfx1102 has 128" in tilecast.refusal(tilecast.config(f"targets: gfx1102, {entry}"))


@pytest.mark.parametrize("target", [target for target in AMD if target.isa.startswith("rdna")], ids=str)
def test_the_register_budget_is_the_compilers(target):
    clang = shutil.which("clang-22") or pytest.skip("needs clang 22")
    counts = range(4, 33, 4)
    # LLVM reports the waves that a SIMD has room for: here with the whole budget, and with one register more.
    asked = [(waves, target.lane_registers(waves) + more) for waves in counts for more in (0, 1)]
    asked = [(waves, registers) for waves, registers in asked if registers <= 256]
    source = "".join(
        f"define amdgpu_kernel void @k{index}() #0 {{\n"
        f'call void asm "", "~{{v{registers - 1}}}"()\nret void }}\n'
        for index, (_, registers) in enumerate(asked)
    )
    source += 'attributes #0 = { "amdgpu-flat-work-group-size"="1,32" }'
    command = [clang, "--target=amdgcn-amd-amdhsa", f"-mcpu={target}", "-nogpulib", "-xir", "-S", "-o-", "-"]
    listing = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    room = map(int, re.findall(r"; Occupancy: (\d+)", listing))
    fits = [4 * found >= waves for found, (waves, _) in zip(room, asked)]
    assert fits == [registers <= target.lane_registers(waves) for waves, registers in asked]


@pytest.mark.parametrize("target", AMD, ids=str)
def test_the_headers_know_a_target_by_its_row(repository, target):
    clang = shutil.which("clang++-22") or pytest.skip("needs clang 22")
    source = f"""
        #define TILECAST_TARGET {target}
        #include <tilecast/arch/arch.hpp>
        static_assert(tilecast::arch::isa == tilecast::arch::Isa::{target.isa});
        static_assert(tilecast::arch::wave_size == {target.wave_size});
    """
    flags = ["-xhip", "-std=c++20", "-nogpuinc", "-nogpulib", "--cuda-device-only", "-fsyntax-only"]
    command = [clang, *flags, f"--offload-arch={target}", f"-I{repository / 'include'}", "-"]
    subprocess.run(command, input=source, text=True, check=True)
