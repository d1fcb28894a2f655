"""The GPU's code on CPU tensors and the emulator, with a stand-in for streams, graphs and events."""

from __future__ import annotations

import ctypes
import inspect
import sys
import time
from types import SimpleNamespace
from typing import Any

import pytest

import tilecast
from tilecast.binding import c_api
from tilecast.common.diagnostics import InputError
from tilecast.tools.measure import bench
from tilecast.tools.measure.candidates import Entrant, launch_of
from tilecast.tools.measure.ranks import Rank
from tilecast.tools.measure.workload import Workload
from tilecast.tools.shapes.problem import Problem

CACHE_BYTES = 40_000


class Cuda:
    """A graph keeps the library's calls as they were at its capture, and runs none until its replay."""

    def __init__(self, torch: Any, patch: pytest.MonkeyPatch) -> None:
        self.captured: list[Any] | None = None
        self.read: list[int] = []  # the address of B in each product that ran, or of K in attention
        real_graph, cuda = torch.cuda.CUDAGraph, self

        class Graph:
            def capture_begin(self, **options: Any) -> None:
                inspect.signature(real_graph.capture_begin).bind(self, **options)
                self.calls = cuda.captured = []

            def capture_end(self) -> None:
                cuda.captured = None

            def replay(self) -> None:
                for call in self.calls:
                    assert call() == c_api.SUCCESS

        class Event:
            def __init__(self, *, enable_timing: bool) -> None:
                assert enable_timing

            def record(self, _stream: object) -> None:
                self.seconds = time.perf_counter()

            def elapsed_time(self, end: Event) -> float:
                return (end.seconds - self.seconds) * 1e3

        stream = SimpleNamespace(synchronize=lambda: None)
        for name, value in {
            "CUDAGraph": Graph,
            "Event": Event,
            "Stream": lambda _: stream,
            "set_stream": lambda _: None,
            "current_stream": lambda: stream,
            "get_device_properties": lambda _: SimpleNamespace(L2_cache_size=CACHE_BYTES),
        }.items():
            patch.setattr(torch.cuda, name, value)

    def bench(self, path: str, patch: pytest.MonkeyPatch) -> bench.Bench:
        import torch

        from tilecast.tools.measure.gpu import Gpu

        library = tilecast.load(path)
        gemm, moe = library.handle.api.tilecast_gemm, library.handle.api.tilecast_moe

        def launch(handle: int, problem: c_api.Problem, stream: int | None) -> int:
            frozen = c_api.Problem.from_buffer_copy(
                ctypes.string_at(ctypes.addressof(problem), problem.struct_size)
            )
            frozen.instance = problem.instance  # a copy, since the name need not outlive the call

            def call() -> int:
                self.read.append(frozen.b)
                return gemm(handle, frozen, stream)

            if self.captured is None:
                return call()
            self.captured.append(call)
            return c_api.SUCCESS

        def launch_moe(*arguments: object) -> int:
            if self.captured is None:
                return moe(*arguments)
            self.captured.append(lambda: moe(*arguments))
            return c_api.SUCCESS

        def launch_attention(handle: int, problem: c_api.AttentionProblem, stream: int | None) -> int:
            def call() -> int:
                self.read.append(problem.k)
                return attention(handle, problem, stream)

            if self.captured is None:
                return call()
            self.captured.append(call)
            return c_api.SUCCESS

        attention, library.handle.api.tilecast_attention = (
            library.handle.api.tilecast_attention,
            launch_attention,
        )
        library.handle.api.tilecast_moe = launch_moe
        library.handle.api.tilecast_gemm, library.handle.backend = launch, "cuda"
        patch.setattr(tilecast, "load", lambda *_: library)
        return bench.Bench(Gpu(torch.device("cpu")), path, None)


@pytest.fixture
def cuda(monkeypatch: pytest.MonkeyPatch) -> Cuda:
    return Cuda(pytest.importorskip("torch"), monkeypatch)


def entrant(on: bench.Bench, problem: Problem, repeats: int) -> Entrant:
    on.prepare(Workload(problem), repeats)
    choice = on.ranking(problem)[0]
    return Entrant(launch_of(choice), repeats)


FP8 = "e4m3fnuz_e4m3fnuz_bf16"


@pytest.mark.parametrize(
    "problem",
    [
        Problem(1, 1, 1, "bf16", "crc"),
        Problem(9, 40, 200, "bf16", "crc", batch=2),
        Problem(3, 40, 200, "bf16", preshuffled=True, batch=5, grouped=True, gated=True),
        Problem(9, 40, 200, FP8, "rrr"),
        Problem(9, 136, 200, FP8, scales="block", batch=2),
        Problem(9, 40, 200, "int8_int8_bf16"),
        Problem(9, 40, 201, "bf16i4", scales="group64", batch=2),
        *(Problem(9, 40, 201, dtype) for dtype in ("bf16mxfp4", "bf16nvfp4", "bf16mxfp8")),
    ],
    ids=str,
)
def test_tensors_verify_each_kind(
    cuda: Cuda, every_kind: str, monkeypatch: pytest.MonkeyPatch, problem: Problem
) -> None:
    on = cuda.bench(every_kind, monkeypatch)
    assert on.admit(entrant(on, problem, 3)) is None


def test_a_graph_rotates_past_twice_the_cache(cuda: Cuda, tiny: str, monkeypatch: pytest.MonkeyPatch) -> None:
    on = cuda.bench(tiny, monkeypatch)
    first = entrant(on, Problem(16, 64, 256, "int8"), 8)
    assert on.admit(first) is None
    cuda.read.clear()
    start = time.perf_counter()
    (us,) = on.time([first.launch])
    assert 0 < 8 * us <= (time.perf_counter() - start) * 1e6
    between = cuda.read.index(cuda.read[0], 1) - 1
    assert len(cuda.read) == 8
    assert between * (16 + 64) * 256 >= 2 * CACHE_BYTES


def test_tensors_show_a_wrong_result(cuda: Cuda, faulty: str, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("FAULT_WRONG", "gfx942")
    on = cuda.bench(faulty, monkeypatch)
    assert on.admit(entrant(on, Problem(5, 64, 64, "bf16"), 2)) == "wrong result in 1 of 320 elements"


def test_a_rank_makes_its_gpu_current(monkeypatch: pytest.MonkeyPatch) -> None:
    torch = pytest.importorskip("torch")
    from tilecast.tools.measure.gpu import choose_gpu

    current: list[int] = []
    monkeypatch.setattr(torch.version, "cuda", "13.0")
    monkeypatch.setattr(torch.version, "hip", None)
    for name, value in {
        "is_available": lambda: True,
        "device_count": lambda: 4,
        "set_device": current.append,
    }.items():
        monkeypatch.setattr(torch.cuda, name, value)
    assert (choose_gpu("cuda", Rank(6, 8, 2)), current) == (torch.device("cuda", 2), [2])
    with pytest.raises(InputError, match=r"built for hip, and PyTorch .* for cuda"):
        choose_gpu("hip", Rank())


def test_without_pytorch_the_error_says_so(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "tilecast.tools.measure.gpu", raising=False)
    with pytest.raises(InputError, match=r"(?s)needs PyTorch.*ROCm"):
        bench.open_machine("hip", Rank())
