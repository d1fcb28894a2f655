"""`tilecast compare`: its verdicts in this process, on the host and on test_gpu's stand-in for a GPU."""

from __future__ import annotations

import functools
import itertools
import os
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
from test_gpu import Cuda
from tuning_runs import shapes, tilecast

from tilecast.binding import hip_runtime
from tilecast.tools.compare import command
from tilecast.tools.measure.machine import Host
from tilecast.tools.measure.worker import WorkerLostError
from tilecast.tools.shapes.problem import Problem

torch = pytest.importorskip("torch")

from tilecast.tools.compare import duel, peer  # noqa: E402
from tilecast.tools.measure.gpu import Gpu  # noqa: E402


@pytest.fixture
def compare(monkeypatch):
    """Runs the command with its worker in this process. Gives its status and the file's lines."""

    class Worker:
        def __init__(self, setup):
            self.open = functools.partial(setup.open_bench, Host(), setup.path, setup.name)
            self.bench = self.open()

        def call(self, _seconds, method, *arguments):
            try:
                return getattr(self.bench, method)(*arguments)
            except RuntimeError as error:
                self.bench = self.open()
                raise WorkerLostError(str(error)) from None

        def stop(self):
            pass

    def compare(library, *arguments):
        status = tilecast("compare", library, *arguments, "-o", "out.csv").status
        return status, Path("out.csv").read_text().splitlines()

    monkeypatch.setattr(command, "Worker", Worker)
    return compare


def rows_of(lines):
    return [line.split(",") for line in lines[1:] if not line.startswith("#")]


def test_both_sides_are_right_in_every_layout(compare, tiny):
    layouts = ["".join(letters) for letters in itertools.product("rc", repeat=3)]
    status, lines = compare(tiny, shapes(5), *(f"--layout={layout}" for layout in layouts))
    assert (status, [row[5] for row in rows_of(lines)]) == (0, layouts)
    for *_, us, peer_us, best_us, ratio, error in rows_of(lines):
        assert (float(ratio), best_us) == (pytest.approx(float(peer_us) / float(us), abs=1e-3), "")
        assert 2.0**-11 < float(error) < 2.0**-8


def test_a_shape_stands_in_each_of_its_groups_and_others_are_named(compare, tiny):
    rows = ["a,8,8,8,bf16,1", "b,8,8,8,bf16,1", "c,8,8,8,int8,1", "d,8,8,8,fp16,1", "e,8,8,8,bf16,2"]
    Path("list.csv").write_text("\n".join(["group,m,n,k,dtype,batch", *rows, ""]))
    status, lines = compare(tiny, "list.csv")
    found = [(row[0], bool(row[8])) for row in rows_of(lines)]
    assert (status, found) == (0, [("emulated a", True), ("emulated b", True), ("emulated c", False)])
    assert sum(line.startswith("# skipped") for line in lines) == 2


def test_a_wrong_result_of_ours_gets_no_time(compare, faulty, monkeypatch):
    monkeypatch.setenv("FAULT_WRONG", "")
    monkeypatch.setenv("FAULT_M", "5")
    status, lines = compare(faulty, shapes(5, 6))
    assert (status, [row[1] for row in rows_of(lines)]) == (1, ["6"])
    assert "wrong result in 1 of 320 elements" in next(line for line in lines if line.startswith("# failed"))


def crash(*_, **__):
    raise RuntimeError("a fault")


def warn(a, b, out):
    warnings.warn("fell back", stacklevel=1)
    out.copy_(a @ b)


@pytest.mark.filterwarnings("ignore:fell back")
@pytest.mark.parametrize(
    ("mm", "note", "is_timed"),
    [
        (crash, "a fault", False),
        (lambda *_, **__: None, "its error is nan", False),
        (warn, "fell back", True),
    ],
)
def test_ours_is_timed_whatever_the_peer_does(compare, tiny, monkeypatch, mm, note, is_timed):
    monkeypatch.setattr(torch, "mm", mm)
    status, lines = compare(tiny, shapes(5))
    (row,) = rows_of(lines)
    assert (status, float(row[7]) > 0, bool(row[8]), note in lines[-2]) == (0, True, is_timed, True)


def test_the_list_of_shapes_is_not_overwritten(tiny):
    outcome = tilecast("compare", tiny, shapes(5), "-o", "shapes.csv")
    assert (outcome.status, "would overwrite" in outcome.err) == (2, True)


def test_on_a_gpu_both_graphs_rotate_over_the_same_copies_and_take_turns(tiny, monkeypatch):
    cuda, peer_read, turns, mm = Cuda(torch, monkeypatch), [], [], torch.mm
    cuda.bench(tiny, monkeypatch)

    def captured_mm(a, b, out):
        def call():
            peer_read.append(b.data_ptr())
            mm(a, b, out=out)
            return 0

        return call() if cuda.captured is None else cuda.captured.append(call)

    monkeypatch.setattr(torch, "mm", captured_mm)
    monkeypatch.setattr(duel, "prefer_blas_lt", dict)
    monkeypatch.setattr(duel, "_MOST_LAUNCHES", 8)
    gpu = Gpu(torch.device("cpu"))
    both = duel.Duel(gpu, tiny, None)
    both.prepare(Problem(5, 64, 128, "bf16"))
    assert (both.admit_ours(), both.admit_peer()) == ((True, ""), (True, ""))
    assert peer_read == cuda.read
    assert (len(set(peer_read)) - 1) * (5 + 64) * 128 * 2 >= gpu.rotation_bytes

    def time(replays):
        turns.extend(int(replay != replays[0]) for replay in replays)
        return [1e6] * (len(turns) - 6) + [80, 160, 400, 8, 24, 240]

    monkeypatch.setattr(gpu, "time", time)
    measured = both.measure(3)
    assert (turns[-6:], measured.us, measured.peer_us) == ([0, 1, 1, 0, 0, 1], 3, 30)


@pytest.mark.parametrize(
    ("hip", "granted", "name"),
    [("7.0", "Cublaslt", "hipBLASLt"), ("7.0", "Cublas", "hipBLAS"), (None, "Cublaslt", "cuBLASLt")],
)
def test_the_peer_is_named_by_what_pytorch_grants(monkeypatch, hip, granted, name):
    asked, backends = [], torch._C._BlasBackend
    gpu = SimpleNamespace(name="GPU", gcnArchName="gfx942:xnack-", major=9, minor=0, total_memory=1)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(torch.version, "hip", hip)
    monkeypatch.setattr(torch.version, "cuda", None if hip else "13.0")
    monkeypatch.setattr(torch._C, "_cuda_tunableop_enable", asked.append, raising=False)
    monkeypatch.setattr(torch._C, "_set_blas_preferred_backend", asked.append)
    monkeypatch.setattr(torch._C, "_get_blas_preferred_backend", lambda: getattr(backends, granted))
    monkeypatch.setattr(torch.cuda, "current_device", int)
    monkeypatch.setattr(torch.cuda, "get_device_properties", lambda _: gpu)
    assert (peer.prefer_blas_lt()["peer"], asked) == (name, [False, backends.Cublaslt])


def test_two_hip_runtimes_in_a_process_are_found(monkeypatch):
    monkeypatch.setattr(hip_runtime, "_MAPS", Path("maps"))
    line = "7f00-7f10 r-xp 00000000 08:01 42       {}\n".format
    Path("maps").write_text(2 * line("/my venv/torch/lib/libamdhip64.so") + line("/usr/lib/libc.so.6"))
    assert hip_runtime.hip_runtime_fault() is None
    Path("maps").write_text(Path("maps").read_text() + line("/opt/rocm/lib/libamdhip64.so.7.0.1"))
    assert "(/my venv/torch/lib/libamdhip64.so, /opt/rocm/lib/" in hip_runtime.hip_runtime_fault()
