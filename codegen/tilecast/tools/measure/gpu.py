"""A GPU as the machine that times candidates, through PyTorch for CUDA or ROCm."""

from __future__ import annotations

import os
import sys
from collections.abc import Sequence

import torch

from tilecast.binding.memory import Memory
from tilecast.binding.tensors import TensorMemory
from tilecast.common.diagnostics import InputError, InputWarning, counted
from tilecast.tools.measure.machine import Work
from tilecast.tools.measure.ranks import Rank

INFINITY_CACHE_BYTES = 256 << 20  # no API reports it


def choose_gpu(backend: str, rank: Rank) -> torch.device:
    """Makes the rank's GPU the current one."""
    built_for = "hip" if torch.version.hip else "cuda" if torch.version.cuda else "the CPU"
    if built_for != backend:
        raise InputError(
            f"the library is built for {backend}, and PyTorch {torch.__version__} for {built_for}"
        )
    if not torch.cuda.is_available():
        raise InputError("PyTorch finds no GPU", hint="tune on a machine with the GPU that the table is for")
    visible = torch.cuda.device_count()
    index = rank.gpu(visible, os.environ)
    if index != rank.local and visible > 1:
        message = (
            f"rank {rank.number} is number {rank.local} on its machine and sees {counted(visible, 'GPU')}"
        )
        print(InputWarning(message, hint="ranks that share a GPU spoil each other's times"), file=sys.stderr)
    torch.cuda.set_device(index)
    return torch.device("cuda", index)


class Gpu:
    out_of_memory: type[Exception] = torch.cuda.OutOfMemoryError

    def __init__(self, device: torch.device) -> None:
        self._device = device
        self.memory: Memory = TensorMemory(device)
        torch.manual_seed(0)
        # The default stream cannot be captured.
        torch.cuda.set_stream(torch.cuda.Stream(device))  # type: ignore[no-untyped-call]
        cache_bytes = torch.cuda.get_device_properties(device).L2_cache_size
        self.rotation_bytes = 2 * max(cache_bytes, INFINITY_CACHE_BYTES if torch.version.hip else 0)
        self._ballast = torch.zeros(self.rotation_bytes // 4, dtype=torch.float32, device=device)
        self._events: list[torch.cuda.Event] = []

        # If graphs do not work here, that must end the run now, not count against each candidate.
        def trial() -> None:
            self._ballast[:1].fill_(1)

        trial()
        self.time([self.capture(trial)])

    def uniform(self, *shape: int) -> torch.Tensor:
        return torch.rand(shape, dtype=torch.float32, device=self._device)

    def cast(self, array: torch.Tensor, dtype: str) -> torch.Tensor:
        return array.to(getattr(torch, dtype))

    def view(self, array: torch.Tensor, dtype: str) -> torch.Tensor:
        return array.view(getattr(torch, dtype))

    def erf(self, array: torch.Tensor) -> torch.Tensor:
        return array.erf()

    def row_maxima(self, array: torch.Tensor) -> torch.Tensor:
        return array.amax(1)

    def wait(self) -> None:
        torch.cuda.current_stream().synchronize()

    def capture(self, work: Work) -> Work:
        # Not torch.cuda.graph, which synchronises, collects garbage and empties the allocator each time.
        graph = torch.cuda.CUDAGraph()
        graph.capture_begin(capture_error_mode="relaxed")
        try:
            work()
        finally:
            graph.capture_end()
        return graph.replay

    def time(self, replays: Sequence[Work]) -> list[float]:
        while len(self._events) < 2 * len(replays):
            self._events.append(torch.cuda.Event(enable_timing=True))  # type: ignore[no-untyped-call]
        pairs = list(zip(self._events[::2], self._events[1::2]))[: len(replays)]
        stream = torch.cuda.current_stream()
        for replay, (start, end) in zip(replays, pairs):
            # Reading empties the cache and, unlike writing, leaves the graph no lines to write back.
            self._ballast.sum()
            start.record(stream)
            replay()
            end.record(stream)
        stream.synchronize()
        return [start.elapsed_time(end) * 1e3 for start, end in pairs]
