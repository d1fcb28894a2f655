"""TunableOp's files and hipBLASLt's log, whose sizes are in BLAS order."""

from __future__ import annotations

import pytest

GOOD = "GemmTunableOp_Half_TN,tn_64_1_32\n"


def command(sizes="-m 64 -n 1 -k 32", trans="TN", types=("bf16_r",) * 3, more=""):
    a, b, d = types
    return (
        f"hipblaslt-bench --api_method c {sizes} --lda 32 --ldb 32  --alpha -1.000000 --transA {trans[0]} "
        f"--transB {trans[1]} {more} --a_type {a} --b_type {b} --c_type {d} --d_type {d}\n"
    )


@pytest.mark.parametrize(("trans", "layout"), [("TN", "rcr"), ("NN", "rrr"), ("NT", "crr"), ("TT", "ccr")])
def test_blas_order(read, trans, layout):
    expected = [f"1x64x32 bf16 {layout}"]
    assert read(f"GemmTunableOp_BFloat16_{trans},{trans.lower()}_64_1_32,Default,0.1\n").problems == expected
    assert read(command(trans=trans)).problems == expected


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        ("GemmAndBiasTunableOp_Half_TN,tn_64_1_32_ld_32_32_64,Gemm_Hipblaslt_1,0.1", "fp16 rcr"),
        ('"GemmTunableOp_Half_TN"; "tn_64_1_32"; "Default"', "fp16 rcr"),
        ("GemmStridedBatchedTunableOp_Half_NN,nn_64_1_32_B_12", "fp16 rrr batch=12"),
        ("GemmStridedBatchedTunableOp_Half_NN,nn_64_1_32_B_12_ld_64_32_64", "fp16 rrr batch=12"),
        (
            "ScaledGemmTunableOp_Float8_e4m3fn_Float8_e4m3fn_BFloat16_TN,tn_64_1_32_ld_32_32_64_rw_1_bias_None",
            "e4m3_e4m3_bf16 rcr",
        ),
    ],
)
def test_tunableops_spellings(read, line, problem):
    reading = read(f"Validator,PT_VERSION,2.6.0\n{line}\n")
    assert (reading.problems, reading.skipped) == ([f"1x64x32 {problem}"], {})


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (command(more="--batch_count 4"), "1x64x32 bf16 rcr batch=4"),
        (command(more="--swizzleA"), "1x64x32 bf16 rcr preshuffled"),
        (command(types=("f8_r", "f8_r", "bf16_r"), more="--scaleA 2 --scaleB"), "1x64x32 e4m3_e4m3_bf16 rcr"),
        (command(types=("i8_r", "i8_r", "i32_r")), "1x64x32 int8 rcr"),
        (command("--grouped_gemm -m 64 -n 3 -k 32 -m 64 -n 5 -k 32"), "8x64x32 bf16 rcr groups=2"),
        ("/opt/bin/hipblaslt-bench --sizem=64 -n 1 \\\n  -k 32 -r bf16_r\n", "1x64x32 bf16 rrr"),
    ],
)
def test_hipblaslts_options(read, line, problem):
    assert read(line).problems == [problem]


def test_a_log_among_other_output(read):
    log = (
        "{'loss': 1.0}\nusing hipblaslt-bench later\nPYTORCH_TUNABLEOP_ENABLED=1\n 50%|\u2588\u2588  |"
        + command()
        + f"\x1b[32m[rank 1]\x1b[0m {command('-m 8 -n 2 -k 4').rstrip()}{command('-m 8 -n 3 -k 4')}"
        + command()
    )
    reading = read(log.encode() + b"\xff\xfe done\n")
    assert (reading.problems, reading.skipped) == (
        ["1x64x32 bf16 rcr", "2x8x4 bf16 rcr", "3x8x4 bf16 rcr"],
        {},
    )


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("GemmTunableOp_float_TN,tn_8_8_8\n", "lacks fp32"),
        ("GemmTunableOp_tf32_TN,tn_8_8_8\n", "does not multiply 'tf32'"),
        ("GemmTunableOp_c10::complex<float>_TN,tn_8_8_8\n", "does not multiply"),
        ("GemmTunableOp_Half_TN,tn_8_8\n", "not followed by sizes"),
        ("GemmTunableOp_Half_TN,nn_8_8_8\n", "ends in 'TN'"),
        ("GemmStridedBatchedTunableOp_Half_TN,tn_8_8_8\n", "lack their count"),
        ("ConvTunableOp_Half_TN,tn_8_8_8\n", "no product that tilecast knows"),
        ("ScaledGemmTunableOp_Float8_e5m2_Float8_e4m3fn_Half_TN,tn_8_8_8\n", "e4m3 by e5m2"),
        (command(types=("f32_r",) * 3), "lacks fp32"),
        ("hipblaslt-bench -m 8 -n 8 -k 8 -r f32_r --compute_type xf32_r\n", "does not multiply 'xf32'"),
        (command(types=("f8_r",) * 3), "into e4m3"),
        (command(types=("f8_fnuz_r", "f8_fnuz_r", "f16_r")), "lacks e4m3fnuz"),
        (command(more="--scaleA 3"), "no microscaling blocks of"),
        (command(more="--scaleA 1001"), "scaleA is '1001'"),
        (command(types=("f4_r", "f4_r", "bf16_r")), "may be mxfp4 or nvfp4"),
        (command("-m 8 -m 9 -n 8 -k 8"), "both 8 and 9"),
        (command().partition("--a_type")[0] + "\n", "lacks a_type"),
        (command().partition("--lda")[0] + "\n", "lacks transa"),
    ],
)
def test_a_line_that_cannot_be_served_is_named(read, line, reason):
    reading = read(GOOD + line)
    assert reading.problems == ["1x64x32 fp16 rcr"]
    assert reason in reading.skipped[2]


@pytest.mark.parametrize(
    ("weights", "inputs", "dtype"),
    [("f4_r", "f4_r", "mxfp4"), ("f8_r", "f8_r", "mxfp8"), ("f4_r", "f8_r", "mxfp8mxfp4")],
)
def test_microscaling_blocks(read, weights, inputs, dtype):
    line = command(types=(weights, inputs, "bf16_r"), more="--scaleA 3 --scaleB 3")
    (problem,) = read(line, target="gfx950", dtypes=dtype).problems
    assert problem.endswith(f" {dtype} rcr")


def test_the_shared_samples(read, shared):
    reading = read(shared / "tunableop.csv")
    assert reading.problems == [
        "64x6144x4096 bf16 rcr",
        "8x32000x4096 fp16 rcr",
        "1x512x768 fp16 rrr",
        "3072x768x1500 bf16 crr",
        "50x2304x768 fp16 rcr",
        "50x50x64 bf16 rcr batch=12",
        "16x1536x7168 bf16 rcr",
    ]
    assert list(reading.skipped) == [10]
    assert read(shared / "hipblaslt.log").problems == ["512x1024x1024 fp16 rrr", "16x28672x4096 bf16 rcr"]


ROCBLAS = "./rocblas-bench -f {} --transposeA T --transposeB N -m 64 -n 1 -k 32 --alpha 1 {}\n"
TYPES = "--a_type i8_r --b_type i8_r --c_type i32_r --d_type i32_r"
PROFILE = (
    "- { function: matmul, M: 64, N: 1, K: 32, transA: T, transB: N, batch_count: 1, scaleA: 0, "
    "swizzleA: false, a_type: bf16_r, b_type: bf16_r, c_type: bf16_r, d_type: bf16_r, call_count: 12 }\n"
)


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (ROCBLAS.format("gemm -r f16_r", ""), "fp16 rcr"),
        (ROCBLAS.format("gemm_strided_batched_ex", f"{TYPES} --batch_count 3"), "int8 rcr batch=3"),
        (PROFILE, "bf16 rcr"),
        (PROFILE.replace("false", "true"), "bf16 rcr preshuffled"),
        (
            "- { rocblas_function: \"rocblas_hgemm\", transA: 'N', transB: 'T', M: 64, N: 1, K: 32 }",
            "fp16 crr",
        ),
    ],
)
def test_rocblas_and_profiles(read, line, problem):
    assert read(line).problems == [f"1x64x32 {problem}"]


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        (ROCBLAS.format("gemv -r f16_r", ""), "'gemv' is no product"),
        (ROCBLAS.format("gemm", ""), "lacks fp32"),
        (ROCBLAS.format("gemm_ex", ""), "lacks a_type"),
        (PROFILE[:40], "cut off"),
        ("rocblas_sgemm,N,N,8,8,8,1,0x7f00,8\n", "ROCBLAS_LAYER=2"),
    ],
)
def test_another_call_of_blas_is_named(read, line, reason):
    assert reason in read(GOOD + line).skipped[2]


@pytest.mark.parametrize("noise", ["other-bench --ta N --tb N -m 8 -n 8 -k 8", "step M: 8, N: 8, K: 8 N"])
def test_other_output_with_sizes_is_no_header(read, noise):
    reading = read(f"{noise}\nloading\n{GOOD}")
    assert (reading.problems, reading.skipped) == (["1x64x32 fp16 rcr"], {})


def test_the_shared_log_of_three_formats(read, shared):
    reading = read(shared / "mixed-blas.log", dtypes="bf16 fp32")
    assert reading.problems == ["40x1536x2048 bf16 rcr", "300x768x256 fp32 rrr", "640x5120x1024 bf16 crr"]
    assert reading.skipped == {}
