"""The pipelines. Each module holds the rules, defaults and resource formulas of one kind."""

from __future__ import annotations

from tilecast.generator.instructions import WGMMA
from tilecast.generator.ops.gemm.instance import Pipeline
from tilecast.generator.ops.gemm.pipelines.async_ring import STAGE_COUNTS, AsyncRing
from tilecast.generator.ops.gemm.pipelines.async_tma import AsyncTma
from tilecast.generator.ops.gemm.pipelines.memory import Memory
from tilecast.generator.ops.gemm.pipelines.overlapped import Overlapped
from tilecast.generator.ops.gemm.pipelines.preshuffle import Preshuffle
from tilecast.generator.ops.gemm.pipelines.preshuffle_hopper import PreshuffleStream, PreshuffleTma
from tilecast.generator.ops.gemm.pipelines.stream import WARP_TILE, Stream
from tilecast.generator.ops.gemm.pipelines.through_registers import ThroughRegisters
from tilecast.generator.shape import Shape
from tilecast.generator.targets import Target

BASIC = ThroughRegisters("basic", "pipeline/basic.hpp", "BasicPipeline", stage_counts=(1,), slices_held=1)
COMPUTE = Overlapped("compute", "pipeline/compute.hpp", "ComputePipeline", stage_counts=(1, 2), slices_held=2)
MEMORY = Memory("memory", "pipeline/memory.hpp", "MemoryPipeline", stage_counts=(1,), slices_held=2)
ASYNC_RING = AsyncRing("async", "pipeline/async_ring.hpp", "AsyncRingPipeline", STAGE_COUNTS, slices_held=2)
PRESHUFFLE = Preshuffle(
    "preshuffle", "ops/gemm/mainloop/preshuffle.hpp", "PreshufflePipeline", stage_counts=(2,), slices_held=2
)
ASYNC_TMA = AsyncTma("async", "ops/gemm/hopper/pipeline.hpp", "AsyncTmaPipeline")
PRESHUFFLE_TMA = PreshuffleTma(PRESHUFFLE.name, ASYNC_TMA.header, ASYNC_TMA.type)
STREAM = Stream("stream", "ops/gemm/stream/kernel.hpp", "StreamPipeline")
PRESHUFFLE_STREAM = PreshuffleStream(PRESHUFFLE.name, STREAM.header, STREAM.type)

PIPELINES: dict[str, Pipeline] = {
    pipeline.name: pipeline for pipeline in (BASIC, MEMORY, COMPUTE, PRESHUFFLE, ASYNC_TMA, STREAM)
}


def pipeline_on(target: Target, name: str, warp_tile: Shape | None = None) -> Pipeline:
    """`async` means the target's own way to copy to shared memory. `preshuffle` follows its warp tile."""
    if name == PRESHUFFLE.name and target.has_tma and warp_tile:
        if warp_tile.m == WGMMA.rows:
            return PRESHUFFLE_TMA
        if warp_tile == WARP_TILE:
            return PRESHUFFLE_STREAM
    return ASYNC_RING if name == ASYNC_RING.name and not target.has_tma else PIPELINES[name]
