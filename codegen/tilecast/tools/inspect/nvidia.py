"""Reads NVIDIA kernels, through cuobjdump and nvdisasm."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Callable

from tilecast.tools.inspect import nvidia_isa, tools
from tilecast.tools.inspect.kernel import Code, Jump, Kernel, Kind, Resources, instances_in

SECTION = ".nv_fatbin"

_WARP_SIZE = 32
_FUNCTION = re.compile(r"^\.text\.(\S+):$", re.MULTILINE)
_LINE = re.compile(r"^(\.L\w+):|^\s+/\*[0-9a-f]+\*/\s+(.*\S) *;", re.MULTILINE)
_LABEL = re.compile(r"\.L\w+")
_USAGE = re.compile(r"^ Function (\S+):\n +REG:(\d+) STACK:(\d+) .*?LOCAL:(\d+)", re.MULTILINE)
_THREADS = re.compile(r"EIATTR_MAX_THREADS\n.*\n\s*Value:(.*)")


def read_kernels(library: Path, folder: Path, is_wanted: Callable[[str], bool]) -> Iterator[Kernel]:
    """The kernels of each cubin whose symbols pass `is_wanted`. `folder` is for scratch files."""
    tools.output_of(tools.cuda_tool("cuobjdump"), "--extract-elf", "all", library.absolute(), folder=folder)

    def is_needed(cubin: Path) -> bool:
        """An instance of sm_80 also has code for Hopper, which is left out."""
        symbols = cubin.read_bytes().decode("latin-1")
        targets = {instance.target.rstrip("a") for instance in instances_in(symbols)}
        return is_wanted(symbols) and (not targets or _chip(cubin).rstrip("a") in targets)

    return read_cubins(list(filter(is_needed, sorted(folder.glob("*.cubin")))))


def read_cubins(cubins: Sequence[Path]) -> Iterator[Kernel]:
    cuobjdump, nvdisasm = tools.cuda_tool("cuobjdump"), tools.cuda_tool("nvdisasm")

    def texts(cubin: Path) -> tuple[str, str, str]:
        dump = tools.output_of(cuobjdump, "--dump-elf", "--dump-resource-usage", cubin)
        return _chip(cubin), dump, tools.output_of(nvdisasm, "--print-code", cubin)

    for result in tools.in_parallel(texts, cubins):
        yield from parse_kernels(*result)


def parse_kernels(chip: str, dump: str, listing: str) -> Iterator[Kernel]:
    """From what cuobjdump and nvdisasm print for one cubin. Only a launch decides the shared memory."""
    _, *parts = _FUNCTION.split(listing)
    texts = dict(zip(parts[::2], parts[1::2]))
    for symbol, registers, stack, local in _USAGE.findall(dump):
        attributes = dump.partition(f"\n.nv.info.{symbol}\n")[2].partition("\n.nv.")[0]
        bounds = _THREADS.search(attributes)
        if bounds and symbol in texts:  # all of tilecast's kernels have launch bounds
            resources = Resources(
                registers=int(registers),
                scratch_bytes=int(stack) + int(local),
                threads=math.prod(int(side, 0) for side in bounds[1].split()),
                wave_size=_WARP_SIZE,
            )
            yield Kernel(symbol, chip, resources, parse_code(texts[symbol]))


def parse_code(listing: str) -> Code:
    instructions: list[str] = []
    labels = {}
    for label, text in _LINE.findall(listing):
        if label:
            labels[label] = len(instructions)
        else:
            instructions.append(" ".join(text.split()))
    jumps, matrix, loads, writes = {}, [], [], []
    for index, text in enumerate(instructions):
        name = nvidia_isa.name_of(text)
        kind = nvidia_isa.kind_of(name)
        if kind is Kind.MATRIX:
            matrix.append(index)
        elif kind is Kind.GLOBAL_LOAD:
            loads.append(index)
        elif kind is Kind.LDS_WRITE:
            writes.append(index)
        elif name.startswith(("BRA", "BRX", "EXIT", "RET")):
            # A second condition may stand before the label: `BRA.DIV UR4, label` or `BRA !P1, label`.
            is_conditional = text.startswith("@") or (name.startswith("BRA") and "," in text)
            targets = [labels[label] for label in _LABEL.findall(text) if label in labels]
            jumps[index] = Jump(targets, is_conditional)
    return Code(instructions, jumps, matrix, loads, writes)


def _chip(cubin: Path) -> str:
    """cuobjdump names a file LIBRARY.NUMBER.CHIP.cubin."""
    return cubin.stem.rpartition(".")[2]
