"""The picture's geometry, against what the tile headers do when they run."""

import os
import re
import subprocess
from collections import defaultdict
from itertools import product
from pathlib import Path

import jinja2
import pytest

from tilecast.generator.ops.gemm.pipelines import ASYNC_TMA
from tilecast.generator.output.render import render
from tilecast.generator.targets import TARGETS
from tilecast.tools.draw.banks import banks_of
from tilecast.tools.draw.geometry import Operand, Tiling
from tilecast.tools.draw.swizzle import Place

B_START = 1 << 20  # in the probe's global memory


def write_nvidia_headers(real, folder):
    """NVIDIA's lane layouts for the host: on the emulator's primitives, and less their assembly."""
    headers = {
        "nvidia/primitives.hpp": "#include <tilecast/arch/generations/rdna4.hpp>\n#define NO_ASM(...)\n"
        "#define CommonInstruction NvidiasCommonInstruction\n#define FastestInstruction NvidiasFastest\n"
        "#define kept(value) value\n#define __vimax3_s32(a, b, c) 0\n",
        "nvidia/wgmma_asm.hpp": "template <int Width>\nstruct WgmmaAsm;\n",
        "generations/hopper.hpp": '#include "../nvidia/mma_sync.hpp"\n#include "../nvidia/wgmma.hpp"\n',
    }
    for name in ("nvidia/mma_sync.hpp", "nvidia/wgmma.hpp"):
        headers[name] = re.sub(r"\basm( volatile)?\(", "NO_ASM(", (real / name).read_text())
    for name, text in headers.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def output_of(source, folder, repository):
    headers = folder, *(repository / path for path in ("include", "src/emulator", "src/emulator/include"))
    compiler = [os.environ.get("CXX", "c++"), "-std=c++20", *(f"-I{path}" for path in headers)]
    subprocess.run([*compiler, "-xc++", "-", "-o", folder / "probe"], input=source, text=True, check=True)
    return subprocess.check_output(folder / "probe", text=True)


@pytest.fixture(scope="module")
def traces(expansion, repository, tmp_path_factory):
    """For each instance, by event and thread, the numbers that the probe printed."""
    folder = tmp_path_factory.mktemp("probe")
    write_nvidia_headers(repository / "include/tilecast/arch", folder / "tilecast/arch")
    sources = {name: text.decode() for name, text in render(expansion, "probe", []).items()}
    template = jinja2.Template(Path(__file__).with_name("probe.cpp.j2").read_text())
    found = {}
    for target, rows in expansion.by_target().items():
        instances = {i.name: i for i in rows if not i.fallback or i.name == "gfx942_fp16i4_fallback"}
        texts = {name: sources[f"{name}.cpp"] for name in instances}
        loops = {name: text for name, text in texts.items() if instances[name].pipeline is not ASYNC_TMA}
        source = template.render(
            target=target,
            b_start=B_START,
            pipeline_headers=re.findall(
                r"#include <tilecast/(?:pipeline|ops/gemm/mainloop)/.+", "".join(loops.values())
            ),
            loops={name: re.search(r"GemmKernel<Config, (.+)>;", text)[1] for name, text in loops.items()},
            configs={
                name: re.search(r"struct Config (.*?\n};)", text, re.S)[1] for name, text in texts.items()
            },
        )
        for line in output_of(source, folder, repository).splitlines():
            what, first, *numbers = line.split()
            if what == "#":
                trace = found[instances[first]] = defaultdict(list)
            else:
                trace[what, int(first)].append(tuple(map(int, numbers)))
    return found


@pytest.fixture(scope="module")
def operands(traces):
    return [(Operand(Tiling(instance), side), trace) for instance, trace in traces.items() for side in (0, 1)]


@pytest.fixture(scope="module")
def copied(operands):
    """Those that threads bring to shared memory, and lanes read there."""
    return [(o, trace) for o, trace in operands if not (o.is_preshuffled or o.tiling.has_warpgroups)]


def places_of(operand, addresses):
    """Those of these addresses that lie in the operand's tile, of whichever stage, less the tile's base."""
    a_bytes, b_bytes = operand.instance.stage_bytes
    stage = a_bytes if operand.instance.pipeline.takes_preshuffled_b else a_bytes + b_bytes
    return [
        at % stage - operand.side * a_bytes for at in addresses if (at % stage >= a_bytes) == operand.side
    ]


def test_sums_lie_in_the_same_lanes(traces):
    for instance, trace in traces.items():
        for lane in range(instance.target.wave_size):
            assert Tiling(instance).accumulators(lane) == trace["accumulator", lane], instance.name


def test_warps_have_the_same_shares(copied):
    for operand, trace in copied:
        tiling = operand.tiling
        for warp in range(operand.instance.warps.volume):
            assert [tiling.corner(warp)] == trace["corner", warp * tiling.lanes], operand.instance.name
        assert [(tiling.slice_depth,)] == trace["slice", 0], operand.instance.name


def test_vectors_have_the_same_addresses(operands):
    for operand, trace in operands:
        if operand.is_preshuffled:
            continue  # it never lies in shared memory
        tile = operand.shared
        ours = [(tile.at(Place(*at)),) for at in product(range(tile.lines), range(0, tile.line_bytes, 16))]
        assert ours == trace[f"tile_{operand.name}", 0], operand.instance.name


def test_threads_load_the_same_vectors(copied):
    for operand, trace in copied:
        ours = defaultdict(list)
        for thread, _, (line, byte) in sorted(operand.loads()):
            ours[thread].append(line * operand.line_bytes + byte)
        assert sum(map(len, ours.values())) * 16 == operand.instance.stored_bytes[operand.side]
        for thread, offsets in ours.items():
            theirs = [at % B_START for (at,) in trace["load", thread] if at // B_START == operand.side]
            # A patch that hangs over the tile's edge repeats a vector, which is never stored.
            assert offsets[0] == theirs[0], (operand.instance.name, operand.name, thread)
            assert set(offsets) <= set(theirs), (operand.instance.name, operand.name, thread)


def test_lanes_read_the_same_addresses(copied):
    for operand, trace in copied:
        lanes = operand.tiling.lanes
        for warp in range(operand.instance.warps.volume):
            reads = operand.reads(warp)
            for lane in range(lanes):
                ours = {(operand.shared.at(read.places[lane]), read.bytes) for read in reads}
                events = trace["read", warp * lanes + lane]
                theirs = {(at, size) for address, size in events for at in places_of(operand, [address])}
                assert ours == theirs, (operand.instance.name, operand.name, warp, lane)


def test_instructions_get_the_same_words(copied):
    for operand, trace in copied:
        if operand.is_read_by_matrix or operand.is_read_transposed:  # the hardware deals those out
            continue
        if operand.is_packed:  # its words are converted on the way
            continue
        for lane in range(operand.tiling.lanes):
            ours = [[operand.shared.at(place) for place in words] for words in operand.registers(lane)]
            theirs = [places_of(operand, words) for words in dict.fromkeys(trace[operand.name, lane])]
            in_first_tile = {at for words in ours for at in words}
            assert ours == [words for words in theirs if words[0] in in_first_tile], operand.instance.name


def test_a_preshuffled_load_holds_the_same_words(operands):
    preshuffled = [(operand, trace) for operand, trace in operands if operand.is_preshuffled]
    assert preshuffled
    for operand, trace in preshuffled:
        for lane in range(operand.tiling.lanes):
            offset = next(at - B_START for (at,) in trace["load", lane] if at >= B_START)
            [(row, first, stride)] = trace["source", offset // 16]
            assert operand.preshuffled_words(lane) == [(row, first + word * stride) for word in range(4)]


def test_banks_and_phases_are_the_emulators(repository, tmp_path):
    ours, calls = [], ""
    for target, size in product(TARGETS, (4, 8, 16)):
        header = (repository / f"include/tilecast/arch/generations/{target.isa}.hpp").read_text()
        if isa := re.search(r"Isa::\w+", header):
            banks = banks_of(target)
            ours.append(f"{banks.size} {sum(1 << lane for lane in banks.phases(target.wave_size, size)[0])}")
            calls += f"say(phases_of({isa[0]}, AccessKind::lds_read, {size}));"
    source = f"""
        #include <cinttypes>
        #include <cstdio>
        #include "engine/phases.cpp"
        using namespace tilecast::emulator;
        void say(Phases phases) {{ std::printf("%u %" PRIu64 "\\n", phases.banks, phases.first); }}
        int main() {{ {calls} }}
    """
    assert ours
    assert ours == output_of(source, tmp_path, repository).splitlines()
