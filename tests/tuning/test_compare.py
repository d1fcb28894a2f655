"""`tilecast compare`: its verdicts in this process, on the host and on test_gpu's stand-in for a GPU."""

from __future__ import annotations

import csv
import functools
import itertools
import os
import sys
import warnings
from pathlib import Path
from types import SimpleNamespace

import pytest
from test_gpu import Cuda
from tuning_runs import shapes, tilecast

from tilecast.binding import hip_runtime
from tilecast.generator.dtypes import E4M3FNUZ
from tilecast.tools.compare import command, comparer, precompile
from tilecast.tools.compare.peers import Outcome
from tilecast.tools.compare.sheet import read_note
from tilecast.tools.measure import worker
from tilecast.tools.measure.candidates import Entrant
from tilecast.tools.measure.launch import LIBRARYS_CHOICE
from tilecast.tools.measure.machine import Host
from tilecast.tools.measure.operands import GemmOperands
from tilecast.tools.measure.workload import Workload
from tilecast.tools.shapes.problem import Problem

torch = pytest.importorskip("torch")

import mock_peers  # noqa: E402

from tilecast.tools.compare import peer_bench  # noqa: E402
from tilecast.tools.compare.peers import deepgemm, pytorch  # noqa: E402
from tilecast.tools.measure.gpu import Gpu  # noqa: E402

FP8 = "fp8_fp8_bf16"
SMALL, MIDDLE = (
    "gfx942_bf16_rcr_basic_16x64x64_1x4x1_16x16x16",
    "gfx942_bf16_rcr_basic_32x32x64_2x2x1_16x16x16",
)
ROOT = Path(__file__).parents[2]


class InProcess:
    """A worker that loses its bench where a real one would."""

    def __init__(self, setup):
        self.open = functools.partial(setup.open_bench, Host(), setup.path, setup.name)
        self.bench = self.open()

    def call(self, _seconds, method, *arguments):
        try:
            return getattr(self.bench, method)(*arguments)
        except Exception as caught:
            error = worker._portable(caught, MemoryError)
        if isinstance(error, worker.WorkerLostError):
            self.bench = self.open()
        raise error

    def close(self):
        pass


def run_compare(library, *arguments):
    """Gives the outcome, the file's rows, and the kind and reason of each note on a shape."""
    outcome = tilecast("compare", library, *arguments, "-o", "out.csv")
    lines = Path("out.csv").read_text().splitlines() if Path("out.csv").exists() else []
    rows = csv.DictReader(line for line in lines if not line.startswith("#"))
    notes = [
        (kind, fields["reason"]) for kind, fields in filter(None, map(read_note, lines)) if "shape" in fields
    ]
    return SimpleNamespace(**outcome._asdict(), rows=list(rows), notes=notes)


@pytest.fixture
def compare(monkeypatch):
    """Runs the command with its worker in this process, and with no peer but PyTorch installed."""
    monkeypatch.setattr(command, "Worker", InProcess)
    monkeypatch.setattr(precompile, "Worker", InProcess)
    for package in ("deep_gemm", "humming"):
        monkeypatch.setitem(sys.modules, package, None)
    return run_compare


@pytest.fixture
def deep_gemm(compare, monkeypatch):
    """Installs both mocks. The library is for gfx942, whose fp8 stands in for Hopper's."""
    monkeypatch.setattr(deepgemm, "E4M3", E4M3FNUZ)
    return mock_peers.install(monkeypatch)


def listed(*rows):
    """Each row has what differs from a small bf16 product."""
    rows = [{"m": 9, "n": 48, "k": 128, "dtype": "bf16", **row} for row in rows]
    with open("list.csv", "w", newline="") as file:
        writer = csv.DictWriter(file, list(dict.fromkeys(itertools.chain(*rows))))
        writer.writeheader()
        writer.writerows(rows)
    return "list.csv"


def column(run, name):
    return [row[name] for row in run.rows]


def test_both_sides_are_right_in_every_layout(compare, tiny):
    layouts = ["".join(letters) for letters in itertools.product("rc", repeat=3)]
    run = compare(tiny, shapes(5), *(f"--layout={layout}" for layout in layouts))
    assert (run.status, column(run, "layout")) == (0, layouts)
    for row in run.rows:
        assert float(row["ratio"]) == pytest.approx(float(row["peer_us"]) / float(row["us"]), abs=1e-3)
        assert 2.0**-11 < float(row["error"]) < 2.0**-8


def test_a_shape_stands_in_each_of_its_groups_and_others_are_named(compare, tiny):
    rows = {"group": "a"}, {"group": "b"}, {"group": "c", "dtype": "int8"}, {"group": "d", "dtype": "fp16"}
    run = compare(tiny, listed(*rows))
    assert (run.status, column(run, "group")) == (0, ["emulated a", "emulated b", "emulated c"])
    assert (column(run, "peer"), [kind for kind, _ in run.notes]) == (["torch"] * 3, ["skipped"])
    run = compare(tiny, "list.csv", "--group=c,a", "--back-to-back")
    assert column(run, "group") == ["emulated back-to-back a", "emulated back-to-back c"]


KINDS = [
    ("torch", {"dtype": "fp32"}),
    ("torch", {"batch": 2, "layout": "crc"}),
    ("torch", {"dtype": FP8}),
    ("torch", {"dtype": FP8, "extras": "row_scales"}),
    ("unquantized", {"dtype": "bf16i4", "scales": "group64"}),
    (
        "plain",
        {"dtype": "bf16i4", "scales": "group32", "batch": 2, "extras": "transposed_scales zero_points"},
    ),
    ("plain", {"dtype": FP8, "scales": "block", "batch": 3, "grouped": 1, "extras": "transposed_scales"}),
    ("plain", {"preshuffled": 1}),
    ("plain", {"preshuffled": 1, "batch": 3, "grouped": 1, "gated": 1, "extras": "bias residual"}),
    ("plain", {"layout": "rcc", "batch": 2, "extras": "bias gelu residual"}),
    ("plain", {"extras": "row_scales gelu_tanh batch_invariant"}),
    ("plain", {"dtype": "int8_int8_bf16", "extras": "relu"}),
    ("plain", {"extras": "bias silu"}),
    ("plain", {"extras": "relu2"}),
    *(("plain", {"gated": 1, "extras": f"bias {name}"}) for name in ("geglu", "geglu_tanh", "swiglu_oai")),
    *(("unquantized", {"dtype": f"bf16{b}", "k": 77, "batch": 2}) for b in ("mxfp4", "nvfp4", "mxfp8")),
    *(("unquantized", {"dtype": f"bf16_{b}_bf16"}) for b in ("fp8", "int8")),
    ("plain", {"dtype": "bf16_int8_bf16", "extras": "row_scales"}),
    ("plain", {"dtype": "bf16mxfp4", "batch": 3, "grouped": 1, "gated": 1, "extras": "transposed_scales"}),
    ("plain", {"dtype": "bf16nvfp4", "preshuffled": 1, "extras": "transposed_scales"}),
]


@pytest.mark.parametrize(("peer", "row"), KINDS, ids=str)
def test_each_kind_of_work_is_verified_beside_its_peer(compare, every_kind, peer, row):
    run = compare(every_kind, listed(row))
    if peer == "torch" and "_scaled_mm" in str(run.notes):
        pytest.skip("this PyTorch has no fp8 product on the CPU")
    (found,) = run.rows
    assert (run.status, found["peer"], run.notes) == (0, peer, [])
    assert {name: found[name] for name in row if name != "dtype"} == {
        name: str(value) for name, value in row.items() if name != "dtype"
    }


@pytest.mark.skipif(not hasattr(torch, "_grouped_mm"), reason="this PyTorch has no grouped GEMM")
def test_pytorch_multiplies_groups_and_takes_a_plain_b(compare, every_kind):
    run = compare(every_kind, listed({"batch": 12, "grouped": 1}, {"preshuffled": 1}), "--peer=torch")
    assert (column(run, "peer"), run.notes) == (["torch"] * 2, [])


@pytest.mark.parametrize(
    ("member", "row"),
    [
        ("bias", {"extras": "bias"}),
        ("residual", {"extras": "residual"}),
        ("b_zero_points", {"dtype": "bf16i4", "scales": "group32", "extras": "zero_points"}),
        *(("activation", {"extras": name}) for name in ("relu", "gelu", "gelu_tanh", "silu")),
    ],
    ids=str,
)
def test_a_call_that_leaves_out_an_extra_is_wrong(compare, every_kind, monkeypatch, member, row):
    call_for = GemmOperands.call_for

    def without(*arguments):
        setattr(call := call_for(*arguments), member, 0)
        return call

    monkeypatch.setattr(GemmOperands, "call_for", without)
    run = compare(every_kind, listed(row))
    assert (run.status, run.rows, "wrong result" in run.notes[0][1]) == (1, [], True)


def test_extras_that_cannot_run_are_named(compare, tiny):
    rows = [{"extras": text} for text in ("Bias", "relu+gelu", "zero-points", "transposed_scales", "tanh")]
    rows += {"extras": "geglu"}, {"extras": "relu", "gated": 1}
    run = compare(tiny, listed(*rows, {"dtype": "int8", "extras": "bias"}), "--extras=batch_invariant")
    assert (run.status, column(run, "extras")) == (0, ["bias batch_invariant"])
    reasons = ["two activations", "needs group scales", "needs block or", "'tanh' is no extra"]
    reasons += "geglu needs a gated shape", "two activations", "an int32 C"
    assert [words in reason for words, (_, reason) in zip(reasons, run.notes)] == [True] * 7


QUANTIZED = [
    {"n": 136, "k": 256, "dtype": dtype, "scales": scales, "batch": batch, "grouped": int(batch > 1)}
    for dtype, scales in ((FP8, "block"), ("bf16i4", "group128"))
    for batch in (1, 6)
]


def test_deepgemm_and_humming_get_their_own_formats(compare, deep_gemm, every_kind):
    run = compare(every_kind, listed(*QUANTIZED), "--peer=deepgemm,humming")
    assert (column(run, "peer"), run.notes) == (["deepgemm"] * 2 + ["humming"] * 2, [])


@pytest.mark.skipif(not hasattr(torch, "float8_e8m0fnu"), reason="this PyTorch has no E8M0")
def test_humming_gets_mxfp4(compare, deep_gemm, every_kind):
    run = compare(
        every_kind, listed({"dtype": "bf16mxfp4"}, {"dtype": "bf16mxfp4", "batch": 3, "grouped": 1})
    )
    assert (column(run, "peer"), run.notes) == (["humming"] * 2, [])


def test_a_peer_that_writes_nothing_of_its_own_layout_is_wrong(compare, deep_gemm, every_kind):
    deep_gemm.fp8_m_grouped_gemm_nt_masked = lambda *_: None
    run = compare(every_kind, listed(QUANTIZED[1]))
    # No baseline takes its place.
    assert (column(run, "peer"), run.notes) == (
        [""],
        [("no peer", "deepgemm: wrong result: its error is nan")],
    )


def test_peers_compile_before_anything_is_timed(compare, deep_gemm, every_kind, monkeypatch):
    events = []
    deep_gemm.set_pdl = lambda _: events.append("peer")
    monkeypatch.setattr(Host, "time", lambda _, replays: events.append("time") or [1.0] * len(replays))
    run = compare(every_kind, listed(QUANTIZED[0], QUANTIZED[1]), "--compile-jobs=1")
    assert (run.status, events) == (0, ["peer", "peer", "peer", "time", "peer", "time"])
    assert "no effect" in compare(every_kind, shapes(5), "--compile-jobs=2").err


def test_the_ratio_is_of_medians_and_of_the_fastest_peer(compare, tiny, monkeypatch):
    orders, times = (
        [],
        {"torch": [30, 9, 90, 8, 99], "plain": [20, 1, 80, 2, 70], LIBRARYS_CHOICE: [5, 10, 40, 4, 50]},
    )

    def time(_bench, order):
        orders.append(order[1:])
        rounds = {side: iter(us) for side, us in times.items()}
        slowdown = 4 ** (len(orders) - 1)  # of the peers
        return [1e6, *(next(rounds[x]) * (1 if x == LIBRARYS_CHOICE else slowdown) for x in order[1:])]

    monkeypatch.setattr(peer_bench.PeerBench, "time", time)
    run = compare(tiny, shapes(5, 6), "--peer=torch", "--peer=plain", "--rounds=5")
    assert (column(run, "ratio"), column(run, "peer")) == (["2.0000", "8.0000"], ["plain"] * 2)
    assert run.rows[0]["all_peers"] == "torch=30.000 plain=20.000"
    assert run.out.splitlines()[-1].split()[:4] == ["emulated", "2", "4.000", "2.000"]
    rounds = [tuple(orders[0][start : start + 3]) for start in range(0, 15, 3)]
    assert ({frozenset(each) for each in rounds}, len(set(rounds)) > 1) == ({frozenset(times)}, True)


def test_every_instance_is_ranked_with_its_splits(compare, tiny):
    run = compare(tiny, "5x64x256", "--dtype=bf16", "--all")
    times = list(map(float, column(run, "us")))
    assert (run.status, len(set(column(run, "instance"))), times) == (0, 4, sorted(times))
    assert (column(run, "chosen").count("1"), len(set(column(run, "split_k"))) > 1) == (1, True)
    assert "shows 1 shape" in tilecast("report", "out.csv", "-o", "out.md").out
    assert "choice vs fastest" in Path("out.md").read_text(encoding="utf-8")


def test_demands_are_followed(compare, tiny):
    def launches(*flags):
        run = compare(tiny, "5x64x256", "--dtype=bf16", "--peer=none", *flags)
        assert (run.status, set(column(run, "peer"))) == (0, {""})
        return {(r["instance"], r["split_k"], r["schedule"]) for r in run.rows if r["chosen"] != "1"}

    flags = f"--instance={SMALL}", "--split-k=3", "--schedule=persistent"
    assert launches(*flags) == {(SMALL, "3", "persistent")}
    found = launches(*flags, "--all", f"--instance={MIDDLE}", "--split-k=1")
    assert found == set(itertools.product((SMALL, MIDDLE), "13", ["persistent"]))


def test_the_hosts_cost_is_timed_only_if_asked_for(compare, tiny):
    (row,) = compare(tiny, shapes(5), "--host-cost").rows
    assert min(float(row["host_us"]), float(row["peer_host_us"])) > 0
    assert column(compare(tiny, shapes(5)), "host_us") == [""]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--peer=cublas"], "'cublas' is no peer"),
        (["--peer=none,torch"], "none alone"),
        (["--peer=humming"], "humming is not installed"),
        (["--instance=x"], "has no instance 'x'"),
        (["--split-k=1,2"], "a list needs --all"),
        (["--split-k=-1"], "expected a whole number"),
        (["--extras=tanh"], "'tanh' is no extra"),
        (["--extras=zero_points"], "no shape is left"),
        (["--group=decode"], "is in 'decode'"),
        (["0x1x1"], "m is 0"),
    ],
)
def test_bad_input_writes_nothing(compare, tiny, flags, message):
    run = compare(tiny, shapes(5), *flags)
    assert (run.status, message in run.err, Path("out.csv").exists()) == (2, True, False), run.err


def test_a_wrong_result_of_ours_gets_no_time(compare, faulty, monkeypatch):
    monkeypatch.setenv("FAULT_WRONG", "")
    monkeypatch.setenv("FAULT_M", "5")
    run = compare(faulty, shapes(5, 6))
    ((kind, reason),) = run.notes
    assert (run.status, column(run, "m"), kind) == (1, ["6"], "failed")
    assert "wrong result in 1 of 320 elements" in reason


def test_a_ranking_goes_on_after_an_instance_crashes(faulty, monkeypatch):
    """With a real worker."""
    monkeypatch.setenv("FAULT_CRASH", SMALL)
    run = run_compare(
        faulty, shapes(5), "--all", f"--instance={SMALL},{MIDDLE}", "--split-k=1", "--peer=none"
    )
    ((kind, reason),) = run.notes
    assert (run.status, kind, f"{SMALL}, split_k 1, grid: crashed" in reason) == (1, "failed", True)
    assert (MIDDLE, "1") in zip(column(run, "instance"), column(run, "split_k"))


def refuse(*_, **__):
    raise RuntimeError("no kernel")


def warn(a, b, out):
    warnings.warn("fell back", stacklevel=1)
    out.copy_(a @ b)


@pytest.mark.filterwarnings("ignore:fell back")
@pytest.mark.parametrize(
    ("mm", "note"),
    [
        (refuse, ("no peer", "torch: no kernel")),
        (lambda *_, **__: None, ("no peer", "torch: wrong result: its error is nan")),
        (warn, ("peer warned", "torch: fell back")),
    ],
)
def test_ours_is_timed_whatever_the_peer_does(compare, tiny, monkeypatch, mm, note):
    monkeypatch.setattr(torch, "mm", mm)
    run = compare(tiny, shapes(5))
    (row,) = run.rows
    assert (run.status, float(row["us"]) > 0, bool(row["peer_us"]), run.notes) == (
        0,
        True,
        mm is warn,
        [note],
    )


def test_ours_is_timed_after_a_peer_makes_the_device_unusable(compare, tiny, monkeypatch):
    def fault(*_, **__):
        monkeypatch.setattr(Host, "wait", wait_once)
        raise RuntimeError("launch failed")

    def wait_once(_):
        monkeypatch.setattr(Host, "wait", wait)
        raise RuntimeError("illegal address")

    wait = Host.wait
    monkeypatch.setattr(torch, "mm", fault)
    run = compare(tiny, shapes(5), "--peer=torch,plain")
    assert (column(run, "peer"), run.notes) == (
        ["plain"],
        [("peer failed", "torch: crashed: illegal address")],
    )


def test_only_its_own_unchanged_results_are_overwritten(compare, tiny):
    assert "would overwrite" in tilecast("compare", tiny, shapes(5), "-o", "shapes.csv").err
    assert compare(tiny, "shapes.csv").status == 0
    # Results are a list of shapes too.
    assert "would overwrite the input" in compare(tiny, "out.csv").err
    for text in (Path("out.csv").read_text() + "mine\n", "group,m,n,k\n"):
        Path("out.csv").write_text(text)
        assert (compare(tiny, "shapes.csv").status, Path("out.csv").read_text()) == (2, text)


def test_every_shipped_shape_can_be_timed(compare, every_kind, monkeypatch):
    workloads = []

    def run(self):
        workloads.append(self._workload)
        raise worker.CallError("too large for the emulator")

    monkeypatch.setattr(comparer.Comparer, "run", run)
    lists = sorted({*ROOT.glob("bench/*.csv")} - {ROOT / "bench/attention.csv"})  # it lacks those head sizes
    rows = sum(
        not line.startswith(("#", "group,")) for path in lists for line in path.read_text().splitlines()
    )
    monkeypatch.setattr(command.Log, "save", lambda _: None)
    assert ("skipped" in compare(every_kind, *lists, "--dtype=bf16").out, len(workloads)) == (False, rows)


@pytest.mark.parametrize("back_to_back", [False, True])
def test_on_a_gpu_both_graphs_rotate_over_the_same_copies(tiny, monkeypatch, back_to_back):
    cuda, peer_read, order, mm = Cuda(torch, monkeypatch), [], [], torch.mm
    cuda.bench(tiny, monkeypatch)

    def launch(call):
        return call() if cuda.captured is None else cuda.captured.append(lambda: call() or 0)

    def captured_mm(a, b, out):
        def call():
            peer_read.append(b.data_ptr())
            mm(a, b, out=out)

        launch(call)

    class Foreign:
        def __iadd__(self, _):
            launch(lambda: order.append(len(cuda.read) + len(peer_read)))
            return self

    monkeypatch.setattr(torch, "mm", captured_mm)
    monkeypatch.setattr(peer_bench, "prefer_blas_lt", dict)
    gpu = Gpu(torch.device("cpu"))
    both = peer_bench.PeerBench(gpu, tiny, None, back_to_back=back_to_back)
    both._graphs._foreign = Foreign()
    both.prepare(Workload(Problem(5, 64, 128, "bf16")), 8)
    assert both.admit(Entrant(LIBRARYS_CHOICE, 8)) is None
    assert both.admit_peer("torch", 8) == (Outcome.ADMITTED, "")
    assert peer_read == cuda.read
    assert (len(set(peer_read)) - 1) * (5 + 64) * 128 * 2 >= gpu.rotation_bytes
    assert all(first_call_us > 0 for _, first_call_us in both.findings([LIBRARYS_CHOICE, "torch"]))

    for calls in (cuda.read, peer_read, order):
        calls.clear()
    both.time([LIBRARYS_CHOICE, "torch"])
    # How many products had run before each foreign kernel.
    assert order == ([] if back_to_back else list(range(1, 17)))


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
    assert (pytorch.prefer_blas_lt()["peer"], asked) == (name, [False, backends.Cublaslt])


def test_two_hip_runtimes_in_a_process_are_found(monkeypatch):
    monkeypatch.setattr(hip_runtime, "_MAPS", Path("maps"))
    line = "7f00-7f10 r-xp 00000000 08:01 42       {}\n".format
    Path("maps").write_text(2 * line("/my venv/torch/lib/libamdhip64.so") + line("/usr/lib/libc.so.6"))
    assert hip_runtime.hip_runtime_fault() is None
    Path("maps").write_text(Path("maps").read_text() + line("/opt/rocm/lib/libamdhip64.so.7.0.1"))
    assert "(/my venv/torch/lib/libamdhip64.so, /opt/rocm/lib/" in hip_runtime.hip_runtime_fault()
