"""What `tilecast inspect --check` holds against a kernel's machine code."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tilecast.common.diagnostics import counted
from tilecast.tools.inspect import nvidia_isa, schedule
from tilecast.tools.inspect.kernel import Fault, Kernel, Operation, instances_in
from tilecast.tools.inspect.loops import operations_of_loop
from tilecast.tools.inspect.operand_races import find_operand_races
from tilecast.tools.inspect.races import find_races
from tilecast.tools.inspect.ring import ring_faults


def find_faults(kernel: Kernel) -> Iterator[Fault]:
    if kernel.is_amd:
        loop = operations_of_loop(kernel)
        yield from (Fault("race", text) for text in find_races(kernel.code))
        yield from ring_faults(kernel, loop.header, loop.path)
        yield from (Fault("drain", text) for text in _drains(kernel, loop.path))
    else:
        yield from (Fault("race", text) for text in find_operand_races(kernel.code))
        if _is_serialised(kernel.code.instructions, kernel.code.matrix):
            yield Fault("serial", "waits for each wgmma before it issues the next")
    if scratch_bytes := kernel.resources.scratch_bytes:
        yield Fault("scratch", f"uses {scratch_bytes:,} bytes of scratch memory a lane")


def _drains(kernel: Kernel, path: Sequence[Operation]) -> Iterator[str]:
    # A fallback has more loads in flight than the counter holds, and only an instance has a known prefetch.
    if all(instance.name.endswith("_fallback") for instance in instances_in(kernel.symbol)):
        return
    prefetch = schedule.global_prefetch(path, kernel.chip)
    if prefetch.drained:
        early = counted(prefetch.early_by or 0, "matrix instruction")
        yield f"waits for {counted(prefetch.drained, 'load')} up to {early} before it must"


def _is_serialised(instructions: Sequence[str], matrix: Sequence[int]) -> bool:
    """Only the last wgmma of a committed group signals its end, unless ptxas gave up and made each do so."""
    wgmmas = [instructions[index] for index in matrix if nvidia_isa.is_wgmma(instructions[index])]
    return len(wgmmas) > 1 and all(map(nvidia_isa.ends_group, wgmmas))
