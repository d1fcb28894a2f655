"""tile_example_batched_gemm."""

import functools
import json
import re

import pytest

pytestmark = pytest.mark.usefixtures("emulated")

SMALL = ("-m=20", "-n=24", "-k=40", "-batch_count=3")
PERF = r"([0-9.e+-]+) ms, ([0-9.e+-]+) TFlops, ([0-9.e+-]+) GB/s, "


@pytest.fixture
def batched(execute, tmp_path):
    return functools.partial(execute, "tile_example_batched_gemm", cwd=tmp_path)


def passes(result):
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.endswith("correct\n")
    return result.stdout


def test_the_defaults_are_cks(batched):
    defaults = set(re.findall(r"^  (-\w+=\S+)", batched("-?").stdout, re.MULTILINE))
    assert {"-m=512", "-n=1024", "-k=2048", "-batch_count=8", "-v=1", "-prec=fp16"} <= defaults


@pytest.mark.parametrize(
    ("flags", "verdict"),
    [((), "The CPU verification result is:correct"), (("-v=2",), "The GPU verification result is: correct")],
)
def test_it_prints_cks_lines_and_counts_every_product(batched, flags, verdict):
    speed, thresholds, last = passes(batched(*SMALL, *flags)).splitlines()[-3:]
    figures = re.fullmatch(
        "Run Batched Gemmkernel with M =20 N =24 K =40 StrideA =40 StrideB =40 StrideC =24 "
        f"batch_stride_A =800 batch_stride_B =960 batch_stride_C =480 batch_count =3 : {PERF}",
        speed,
    )
    milliseconds, tflops, gigabytes = map(float, figures.groups())
    assert tflops * milliseconds * 1e9 == pytest.approx(3 * 2 * 20 * 24 * 40, rel=1e-4)
    assert gigabytes * milliseconds * 1e6 == pytest.approx(3 * 2 * (800 + 960 + 480), rel=1e-4)
    assert thresholds.startswith("Relative error threshold: 0.000488281 ")
    assert last == verdict


@pytest.mark.parametrize(
    "flags",
    [
        "-batch_stride_a=803 -batch_stride_b=1024 -batch_stride_c=500",
        "-batch_stride_a=0 -prec=bf16 -init=1",
        "-batch_stride_b=0 -prec=int8 -v=2",
        "-batch_stride_a=8 -stride_c=80 -batch_stride_c=25",
        "-a_layout=C -b_layout=R -c_layout=C -stride_b=31",
        "-prec=fp16i4 -k=41",
        "-prec=fp8 -k=512 -split_k=2 -persistent=1",
        "-rotating_count=2 -warmup=0 -repeat=2",
        "-batch_count=1 -batch_stride_c=0",
        "-m=0",
        "-k=0",
    ],
)
def test_batches_pass(batched, flags):
    passes(batched(*SMALL, *flags.split()))


def test_the_last_product_is_checked_too(batched):
    """With K of 1 the ramp's first products are exact in fp16, and later ones are not."""
    exact = ("-m=1", "-n=1", "-k=1", "-init=1", "-rtol=0", "-atol=0")
    result = batched(*exact, "-batch_count=100")
    assert (result.returncode, result.stdout.splitlines()[-1]) == (1, "The CPU verification result is:fail")
    wrong = int(re.search(r"in product (\d+), 1 of 1 elements are wrong", result.stderr)[1])
    passes(batched(*exact, f"-batch_count={wrong}"))
    assert batched(*exact, f"-batch_count={wrong + 1}").returncode == 1


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-batch_count=0", 255, "-batch_count"),
        ("-batch_stride_a=-1", 255, "-batch_stride_a"),
        ("-prec=fp16i4 -batch_stride_b=961", 255, "-batch_stride_b=961 is odd"),
        ("-warp_tile=0", 255, "-warp_tile"),
        ("-batch_stride_c=0", 1, "overlap"),
        ("-batch_stride_c=479", 1, "overlap"),
        ("-batch_stride_b=9223372036854775807", 1, "too large for memory"),
        ("-stride_a=9223372036854775807", 1, "too large for memory"),
    ],
)
def test_what_cannot_run_is_named(batched, flags, status, message):
    result = batched(*SMALL, *flags.split())
    assert result.returncode == status
    assert message in result.stderr


def test_json_has_cks_name_and_keys(batched, tmp_path):
    passes(batched(*SMALL, "-batch_stride_b=0", "-json=1"))
    record = json.loads((tmp_path / "cktile_batched_gemm.json").read_text())
    keys = ("op_name", "batch_stride_A", "batch_stride_B", "batch_stride_C", "batch_count", "verification")
    assert [record[key] for key in keys] == ["Batched Gemm", 800, 0, 480, 3, "pass"]
