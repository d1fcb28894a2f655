"""Measures the generator: how it scales, and how soon it refuses input that is past a limit.

    python bench/generator.py [--runs N] [--quick]

Each figure is the least of several runs in new processes. The exit status is 1 if one is over its bound.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

CODEGEN = Path(__file__).resolve().parents[1] / "codegen"
sys.path.insert(0, str(CODEGEN))

from tilecast import limits  # noqa: E402

MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024

# Some of these combinations are illegal, as in any real sweep.
SWEEP = """\
instances:
  - dtype: {dtypes}
    layout: {layouts}
    pipeline: [basic, memory, compute]
    block_tile: {{m: {{min: 16, max: 144, step: 16}}, n: {{min: 16, max: 128, step: 16}}, k: [32, 64]}}
"""


class Cost(NamedTuple):
    wall_seconds: float
    cpu_seconds: float
    megabytes: float


class Case(NamedTuple):
    name: str
    config: str
    expected: str  # in what the run prints
    seconds: float
    megabytes: float
    least_instances: int = 0


def generations(quick: bool) -> Iterator[Case]:
    sweep = SWEEP.format(dtypes="[fp16, bf16]", layouts="[rcr, rrr]")
    yield Case("a sweep", sweep, "written", 4, 300, 10_000)
    if not quick:
        dtypes = "[fp16, bf16, {a: fp16, b: fp16, c: [bf16, fp32]}, {a: bf16, b: bf16, c: fp32}]"
        sweep = SWEEP.format(dtypes=dtypes, layouts="[rcr, rrr, crr, ccr, rcc, rrc, crc, ccc]")
        yield Case("a sweep", sweep, "written", 12 * 4, 12 * 300, 100_000)


def refusals() -> Iterator[Case]:
    """Each passes its limit as late as it can, so that all before that has been read."""
    every = f"{{min: 1, max: {limits.NUMBER}}}"
    huge = f"  - {{dtype: fp16, block_tile: {{m: {every}, n: {every}, k: {every}}}}}\n"
    ranged = "  - {dtype: fp16, block_tile: {m: {min: 1, max: 99}, n: 64, k: 64}}\n"  # 15 nodes
    plain = "  - {dtype: fp16, block_tile: 64x64x64}\n"  # 5 nodes
    aliases = "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i}, ' * 10}]\n" for i in range(20))
    illegal = "".join(
        f"  - {{targets: gfx942, dtype: fp16, block_tile: {1001 + i}x1001x1001}}\n"
        for i in range(limits.ERRORS)
    )
    most = limits.NODES - 100
    for name, config, expected in (
        ("file size", "#" * (limits.FILE_BYTES + 1), "larger than the limit"),
        ("nesting", "[" * limits.FILE_BYTES, "nest"),
        ("aliases", f"a0: &a0 [x]\n{aliases}", "keys and values"),
        ("keys and values", "instances:\n" + plain * (limits.NODES // 5), "keys and values"),
        ("one text", "instances: " + "x" * (limits.FILE_BYTES - 100), "longer than the limit"),
        ("a sweep in one entry", f"instances:\n{huge}", "combinations; the limit"),
        ("a sweep over many entries", "instances:\n" + ranged * (most // 15), "combinations; the limit"),
        ("a sweep in the last entry", "instances:\n" + plain * (most // 5) + huge, "combinations; the limit"),
        ("errors", f"instances:\n{illegal}", "stopped after"),
    ):
        yield Case(f"refusing {name}", config, expected, 2, 200)


def run(config: Path, folder: Path) -> tuple[Cost, str]:
    command = [sys.executable, "-m", "tilecast", "generate", str(config), "-o", str(folder)]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=CODEGEN, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        output = process.stdout.read().decode()
        _, _, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * MAXRSS_BYTES / 1e6), output


def measure(case: Case, runs: int) -> bool:
    """Prints the case's row, and says whether it is within its bounds."""
    costs = []
    with tempfile.TemporaryDirectory() as scratch:
        config, folder = Path(scratch, "kernels.yaml"), Path(scratch, "generated")
        config.write_text(case.config)
        for _ in range(runs):
            shutil.rmtree(folder, ignore_errors=True)
            cost, output = run(config, folder)
            costs.append(cost)
    count = re.search(r"([\d,]+) instances", output)
    if case.expected not in output or int(count[1].replace(",", "") if count else 0) < case.least_instances:
        sys.exit(f"{case.name}: unexpected result:\n{output}")
    wall, cpu, megabytes = map(min, zip(*costs))
    name = f"{count[0]} from {case.name}" if count else case.name
    holds: bool = wall <= case.seconds and megabytes <= case.megabytes
    bound = f"{case.seconds:g} s, {case.megabytes:,g} MB{'' if holds else ': OVER'}"
    print(f"| {name} | {wall:.2f} | {cpu:.2f} | {megabytes:.0f} | {bound} |", flush=True)
    return holds


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 100), metavar="N", help="default: 3")
    parser.add_argument("--quick", action="store_true", help="leave out the 100,000 instances")
    arguments = parser.parse_args(argv)
    print("| case | wall s | CPU s | MB | bound |\n|---|---|---|---|---|")
    results = [measure(case, arguments.runs) for case in [*generations(arguments.quick), *refusals()]]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
