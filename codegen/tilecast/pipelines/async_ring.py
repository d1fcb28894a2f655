"""The `async` of sm_80 and gfx950: every wave has the hardware copy A and B into a ring of stages.

The waves multiply as in the pipelines that copy through registers, so those rules hold here too.
"""

from __future__ import annotations

from collections.abc import Iterator

from tilecast.model.instance import Instance, Request
from tilecast.model.refusal import Refusal, Rule
from tilecast.pipelines.pipeline import refuse_widening
from tilecast.pipelines.registers import VECTOR_BYTES, Registers, allowance_of
from tilecast.pipelines.through_registers import ThroughRegisters

STAGE_COUNTS = tuple(range(2, 9))
DEFAULT_STAGES = (3, 2)  # the first that is legal


class AsyncRing(ThroughRegisters):
    def prefetch(self, instance: Instance) -> int:
        return 0

    def registers(self, instance: Instance) -> Registers:
        sums, others, least = super().registers(instance)
        per_copy = allowance_of(instance).per_async_copy
        if instance.threads * VECTOR_BYTES % instance.operand.bytes_of(instance.block_tile.k):
            per_copy += 1  # a thread's copies lie in different columns
        return Registers(sums, others + _copies(instance) * per_copy, least)

    def refuse_operands(self, request: Request) -> Refusal | None:
        return refuse_widening(self, request)

    def candidates(self, request: Request) -> Iterator[Instance]:
        counts = (request.stages,) if request.stages else DEFAULT_STAGES
        for instance in super().candidates(request._replace(stages=counts[0])):
            yield from (instance._replace(stages=stages) for stages in counts)

    def violations(self, instance: Instance) -> Iterator[Refusal]:
        target, block = instance.target, instance.block_tile
        if instance.majors != ("k", "k"):
            message = (
                f"pipeline {self} on {target} takes layout rcr or rcc, not {instance.layout}: "
                "its copies cannot transpose, so K must be contiguous in A and B"
            )
            yield Refusal(Rule.LAYOUT, "layout", message)
        yield from super().violations(instance)
        round_bytes = instance.threads * VECTOR_BYTES
        for operand, size in zip("AB", instance.operand_bytes):
            if size % round_bytes:
                message = (
                    f"block_tile {block} has {size:,} bytes of {operand} in a step; pipeline {self} needs a "
                    f"multiple of {round_bytes:,}, which is {VECTOR_BYTES} for each thread of warps "
                    f"{instance.warps}"
                )
                yield Refusal(Rule.COPIES, "block_tile", message)
        in_flight, most = instance.stages * _copies(instance), target.max_counted_loads
        if most is not None and in_flight > most:
            message = (
                f"block_tile {block} with warps {instance.warps} in {instance.stages} stages has "
                f"{in_flight} loads a wave in flight; {target} counts up to {most}"
            )
            yield Refusal(Rule.COPIES, "stages", message, in_flight / most)


def _copies(instance: Instance) -> int:
    """A thread's, in one step."""
    return sum(instance.operand_bytes) // (instance.threads * VECTOR_BYTES)
