"""Compiles instances of configs/default.yaml with several compilers, and checks their machine code.

scripts/check-compilers installs the compilers, and runs this.
"""

from __future__ import annotations

import argparse
import json
import math
import re
import subprocess
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from compile_rules import LLVM_19, ROOT, Compiler, Unit, compile_all

from tilecast.tools.inspect import amd, nvidia
from tilecast.tools.inspect.faults import find_faults
from tilecast.tools.inspect.kernel import Kernel, instances_in
from tilecast.tools.inspect.loops import operations_of_loop

CONFIG = ROOT / "configs/default.yaml"
REFERENCE = "clang-22"
LONGEST_LOOP = 1.1  # of the reference's
LONGEST_LOOP_OF_LLVM_19 = 1.2  # of which cmake/backend/hip.cmake warns
TRANSPOSES_BYTES = re.compile(r"_(e4m3|e5m2|int8).*_(rrr|crr|ccr)_")
# One of each instruction set and size of register file, among those that today's GPUs have.
SAMPLED_TARGETS = ("gfx90a", "gfx942", "gfx950", "gfx1100", "gfx1102", "gfx1201", "sm_80", "sm_90a")
SAMPLED_DTYPES = ("bf16", "bf16i4", "bf16mxfp4", "mxfp4", "e4m3_e4m3_bf16", "e4m3fnuz_e4m3fnuz_bf16")
MOST_DECODING_ROWS = 32
# Its tile for prefill on each kind of matrix instruction, which comes near the limit of registers.
SAMPLED_ATTENTION = re.compile(r"(gfx942|gfx1201|sm_80|sm_90a)_attention_bf16_d128_(128x64|192x)")

Row = dict[str, Any]  # as `tilecast list --json` prints it


def tilecast(*arguments: str | Path) -> str:
    command = [sys.executable, "-m", "tilecast", *map(str, arguments)]
    result = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode:
        sys.exit(result.returncode)  # it has said why
    return result.stdout


def sample(rows: Sequence[Row]) -> list[Row]:
    """The largest tile of each pipeline in bf16, the decoding tiles of common types, and attention."""
    largest: dict[tuple[str, str, str], Row] = {}
    decoding = []

    def sides(row: Row) -> list[int]:
        return [int(side) for side in row["block_tile"].split("x")]

    def size(row: Row) -> tuple[int, int]:
        return math.prod(sides(row)[:2]), sides(row)[2]

    for row in rows:
        if row["target"] not in SAMPLED_TARGETS or row.get("layout") != "rcr" or row["fallback"]:
            continue
        # A Hopper warpgroup multiplies 64 rows at the least, unless it takes B as its tall operand.
        is_narrow = min(sides(row)[:2]) <= MOST_DECODING_ROWS and row["pipeline"] != "preshuffle"
        if is_narrow and row["dtype"] in SAMPLED_DTYPES:
            decoding.append(row)
        elif row["dtype"] == "bf16":
            key = row["target"], row["pipeline"], row["scheduler"]
            largest[key] = max(largest.get(key, row), row, key=size)
    return [*largest.values(), *decoding, *(row for row in rows if SAMPLED_ATTENTION.match(row["name"]))]


def chosen_units(options: argparse.Namespace) -> list[Unit]:
    folder = options.folder / "generated"
    tilecast("generate", CONFIG, "-o", folder)
    rows = json.loads(tilecast("list", "--json", CONFIG, *(f"--target={name}" for name in options.target)))
    rows = rows if options.all or options.name else sample(rows)
    targets = {f"{row['target']}_helpers": row["target"] for row in rows if options.all}
    targets |= {row["name"]: row["target"] for row in rows}
    return [
        Unit(target, folder / f"{name}.cpp")
        for name, target in targets.items()
        if any(fnmatchcase(name, f"*{pattern}*") for pattern in options.name or [""])
    ]


def kernels_in(objects: Sequence[Path]) -> Iterator[Kernel]:
    with tempfile.TemporaryDirectory() as folder:
        yield from amd.read_kernels(
            (path.read_bytes() for path in objects if path.suffix == ".o"), Path(folder)
        )
    if cubins := [path for path in objects if path.suffix == ".cubin"]:
        yield from nvidia.read_cubins(cubins)


def check(name: str, objects: Sequence[Path], reference: dict[str, int]) -> bool:
    """Prints each fault, and a summary. The reference's own run fills `reference` with its loops' lengths."""
    faults, count, ratios = defaultdict(list), 0, []
    for kernel in kernels_in(objects):
        count += 1
        for fault in find_faults(kernel):
            faults[kernel.name].append(f"{fault.kind}: {fault.text}")
        if kernel.is_amd and any(instances_in(kernel.symbol)):
            length = len(operations_of_loop(kernel).body)
            usual = reference.setdefault(kernel.name, length)
            ratios.append(length / max(usual, 1))
            is_excused = name in LLVM_19 and TRANSPOSES_BYTES.search(kernel.name)
            if not 0 < ratios[-1] <= (LONGEST_LOOP_OF_LLVM_19 if is_excused else LONGEST_LOOP):
                faults[kernel.name].append(f"loop: has {length} instructions, and {usual} by {REFERENCE}")
    for kernel_name, texts in sorted(faults.items()):
        print(f"{name}: {kernel_name}: {'; '.join(texts)}")
    loops = f"; loops {min(ratios):.2f} to {max(ratios):.2f} of {REFERENCE}'s" if ratios else ""
    print(f"{name}: {count:,} kernels, {len(faults):,} with faults{loops}", flush=True)
    return not faults and count >= len(objects)


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/check-compilers", description=__doc__)
    parser.add_argument("folder", type=Path, help="for the objects")
    parser.add_argument("--all", action="store_true", help="every instance, and the helper kernels")
    parser.add_argument("--compiler", action="append", required=True, metavar="NAME=PATH")
    parser.add_argument("--front-end", help="the clang 20 that writes IR for ROCm's LLVM")
    parser.add_argument("--target", action="append", default=[], help="keep only this target")
    parser.add_argument("--name", action="append", default=[], help="every instance with this in its name")
    return parser.parse_args()


def main() -> int:
    options = parse_options()
    paths = dict(pair.split("=", 1) for pair in options.compiler)
    compilers = [Compiler(name, path, options.front_end) for name, path in paths.items()]
    objects = compile_all(options.folder, compilers, chosen_units(options))
    if not any(objects.values()):
        sys.exit("tilecast: these compilers have no instance that the options name")
    reference: dict[str, int] = {}
    verdicts = [check(name, files, reference) for name, files in objects.items() if files]
    return 0 if all(verdicts) else 1


if __name__ == "__main__":
    sys.exit(main())
