"""Measures the generator: how it scales, and how soon it refuses input that is past a limit.

    python bench/generator.py [--runs N] [--quick]

Each figure is the least of several runs in new processes, but for the 100,000 instances, which run once.
Their bound is 12 times the cost of 10,000, with both scaled to the counts that the sweeps really give.
The exit status is 1 if a figure is over its bound.
"""

from __future__ import annotations

import argparse
import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

CODEGEN = Path(__file__).resolve().parents[1] / "codegen"
sys.path.insert(0, str(CODEGEN))

from tilecast.common import limits  # noqa: E402

MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
MOST_GROWTH = 12  # of the cost, from 10,000 instances to 100,000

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


class Result(NamedTuple):
    cost: Cost
    instances: int


class Bound(NamedTuple):
    seconds: float
    megabytes: float


class Case(NamedTuple):
    name: str
    config: str
    expected: str  # in what the run prints
    least_instances: int = 0


REFUSAL_BOUND = Bound(2, 200)
SMALL_BOUND = Bound(4, 300)
SMALL = Case("a sweep", SWEEP.format(dtypes="[fp16, bf16]", layouts="[rcr, rrr]"), "written", 10_000)
LARGE = Case(
    "a sweep",
    SWEEP.format(
        dtypes="[fp16, bf16, {a: fp16, b: fp16, c: [bf16, fp32]}, {a: bf16, b: bf16, c: fp32}]",
        layouts="[rcr, rrr, crr, ccr, rcc, rrc, crc, ccc]",
    ),
    "written",
    100_000,
)


def large_bound(small: Result, instances: int) -> Bound:
    growth = MOST_GROWTH * (instances / LARGE.least_instances) / (small.instances / SMALL.least_instances)
    return Bound(growth * small.cost.wall_seconds, growth * small.cost.megabytes)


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
        yield Case(f"refusing {name}", config, expected)


def run(config: Path, folder: Path) -> tuple[Cost, str]:
    command = [sys.executable, "-m", "tilecast", "generate", str(config), "-o", str(folder)]
    start = time.perf_counter()
    with subprocess.Popen(command, cwd=CODEGEN, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        assert process.stdout
        output = process.stdout.read().decode()
        _, _, usage = os.wait4(process.pid, 0)
    wall = time.perf_counter() - start
    return Cost(wall, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * MAXRSS_BYTES / 1e6), output


def measure(case: Case, runs: int, scratch: str) -> Result:
    config = Path(tempfile.mkdtemp(dir=scratch), "kernels.yaml")
    config.write_text(case.config)
    costs, outputs = zip(*(run(config, config.with_name(str(i))) for i in range(runs)))
    output = outputs[0]
    count = re.search(r"([\d,]+) instances", output)
    instances = int(count[1].replace(",", "")) if count else 0
    if case.expected not in output or instances < case.least_instances:
        sys.exit(f"{case.name}: unexpected result:\n{output}")
    return Result(Cost(*map(min, zip(*costs))), instances)


def report(case: Case, result: Result, bound: Bound) -> bool:
    """Prints the case's row, and says whether it is within its bound."""
    wall, cpu, megabytes = result.cost
    name = f"{result.instances:,} instances from {case.name}" if result.instances else case.name
    holds = wall <= bound.seconds and megabytes <= bound.megabytes
    verdict = f"{bound.seconds:.1f} s, {bound.megabytes:,.0f} MB{'' if holds else ': OVER'}"
    print(f"| {name} | {wall:.2f} | {cpu:.2f} | {megabytes:.0f} | {verdict} |", flush=True)
    return holds


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--runs", type=int, default=3, choices=range(1, 100), metavar="N", help="default: 3")
    parser.add_argument("--quick", action="store_true", help="leave out the 100,000 instances")
    arguments = parser.parse_args(argv)
    print("| case | wall s | CPU s | MB | bound |\n|---|---|---|---|---|")
    # Nothing is deleted until the end: ext4 can be many times slower to make files just after deleting many.
    with tempfile.TemporaryDirectory() as scratch:
        results = [report(case, measure(case, arguments.runs, scratch), REFUSAL_BOUND) for case in refusals()]
        small = measure(SMALL, arguments.runs, scratch)
        results.append(report(SMALL, small, SMALL_BOUND))
        if not arguments.quick:
            large = measure(LARGE, 1, scratch)
            results.append(report(LARGE, large, large_bound(small, large.instances)))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
