"""What `tilecast inspect --check` holds against a kernel's machine code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tilecast.common.diagnostics import counted
from tilecast.tools.inspect import nvidia_isa, schedule
from tilecast.tools.inspect.kernel import Kernel, Operation, instances_in
from tilecast.tools.inspect.loops import operations_of_loop
from tilecast.tools.inspect.races import find_races


class Fault(NamedTuple):
    kind: str  # race, scratch, drain or serial
    text: str


def find_faults(kernel: Kernel) -> Iterator[Fault]:
    body, path = operations_of_loop(kernel)
    if kernel.is_amd:
        ahead = _copies_ahead(kernel, path)
        yield from (Fault("race", text) for text in find_races(kernel.code, list(body), ahead))
        yield from (Fault("drain", text) for text in _drains(kernel, path, ahead))
    elif _is_serialised(kernel.code.instructions, kernel.code.matrix):
        yield Fault("serial", "waits for each wgmma before it issues the next")
    if scratch_bytes := kernel.resources.scratch_bytes:
        yield Fault("scratch", f"uses {scratch_bytes:,} bytes of scratch memory a lane")


def _copies_ahead(kernel: Kernel, path: Sequence[Operation]) -> int:
    """Of a ring's stages, one has just been read, one is handed over, and loads to the rest may be open."""
    copies = [operation for operation in path if operation.to_lds]
    stage_bytes = sum(operation.bits or 0 for operation in copies) // 8 * kernel.resources.threads
    stages = (kernel.resources.shared_bytes or 0) // stage_bytes if stage_bytes else 0
    return max(stages - 2, 0) * len(copies)


def _drains(kernel: Kernel, path: Sequence[Operation], copies_ahead: int) -> Iterator[str]:
    # A fallback has more loads in flight than the counter holds, and only an instance has a known prefetch.
    if all(instance.name.endswith("_fallback") for instance in instances_in(kernel.symbol)):
        return
    prefetch = schedule.global_prefetch(path, kernel.chip)
    if prefetch.drained:
        early = counted(prefetch.early_by or 0, "matrix instruction")
        yield f"waits for {counted(prefetch.drained, 'load')} up to {early} before it must"
    elif prefetch.in_flight is not None and prefetch.in_flight < copies_ahead:
        left = counted(prefetch.in_flight, "load")
        yield f"a wait leaves {left} to LDS in flight, where its stages allow {copies_ahead}"


def _is_serialised(instructions: Sequence[str], matrix: Sequence[int]) -> bool:
    """Only the last wgmma of a committed group signals its end, unless ptxas gave up and made each do so."""
    wgmmas = [instructions[index] for index in matrix if nvidia_isa.is_wgmma(instructions[index])]
    return len(wgmmas) > 1 and all(map(nvidia_isa.ends_group, wgmmas))
