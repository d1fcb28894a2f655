"""What the example programs say without touching a device."""

import re

import pytest

FLAGS = """m n k a_layout b_layout c_layout stride_a stride_b stride_c v prec warmup repeat timer split_k init
persistent json jsonfile flush_cache rotating_count rtol atol instance list accesses"""


@pytest.mark.parametrize("flag", ["-?", "-h", "--help"])
def test_help_lists_every_flag(universal, flag):
    result = universal(flag)
    assert result.returncode == 0
    assert set(FLAGS.split()) <= set(re.findall(r"^  -(\w+)", result.stdout, re.MULTILINE))


@pytest.mark.parametrize(
    "flags",
    [
        "-bogus=1",
        "stray",
        "-m",
        "-m= -n=4",
        "-m=-1",
        "-n -5",
        "-k=1.5",
        "-k=0x40",
        "-m=12abc",
        "-m=2147483648",
        "-n=99999999999999999999",
        "-a_layout=X",
        "-stride_a=-8",
        "-v=3",
        "-init=3",
        "-prec=fp17",
        "-prec=int32",
        "-prec=fp16_bf16_fp16",
        "-list -prec=bf16",
        "-warmup=-1",
        "-repeat=0",
        "-timer=sundial",
        "-split_k=-1",
        "-persistent=2",
        "-json=maybe",
        "-flush_cache=sometimes",
        "-rotating_count=-1",
        "-rtol=-0.1",
        "-atol=nan",
    ],
)
def test_a_bad_flag_is_named(universal, flags):
    result = universal(*flags.split())
    assert result.returncode == 255
    assert re.search(rf"(?<![\w-]){re.split('[= ]', flags)[0]}\b", result.stderr.splitlines()[0])
    assert result.stdout == ""


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("-stride_a=63", "-stride_a=63 is shorter than a row of A, which has 64"),
        ("-stride_a=64 -a_layout=C", "-stride_a=64 is shorter than a column of A, which has 1024"),
        ("-stride_b=63", "-stride_b=63 is shorter than a column of B, which has 64"),
        ("-stride_c=2047", "-stride_c=2047 is shorter than a row of C, which has 2048"),
        (
            "-stride_b=65 -prec=fp16i4",
            "-stride_b=65 is odd, and each column of an int4 B must start on a byte",
        ),
    ],
)
def test_a_bad_stride_is_named(universal, flags, message):
    result = universal(*flags.split())
    assert result.returncode == 255
    assert message in result.stderr


@pytest.mark.parametrize(
    ("flags", "matrix"),
    [
        ("-m=2000000000 -k=2000000000", "A"),
        ("-m=1 -n=2000000000 -k=1000000", "B"),
        ("-m=20000000 -n=20000000 -k=1", "C"),
        ("-stride_c=9223372036854775807", "C"),
    ],
)
def test_a_matrix_too_large_for_memory_is_named(universal, flags, matrix):
    result = universal(*flags.split())
    assert result.returncode == 1
    assert re.search(rf"matrix {matrix} .* too large for memory", result.stderr)


def test_a_precision_that_the_library_lacks_is_named_with_those_that_it_has(universal, table):
    result = universal("-prec=bf8_bf8_fp32")
    assert result.returncode == 1
    assert "no bf8_bf8_fp32 kernels" in result.stderr
    assert all(row["prec"] in result.stderr for row in table)


def test_int4_is_fp8i4_only_where_b_is_preshuffled(execute, table, request):
    result = execute("tile_example_gemm_weight_preshuffle", "-prec=int4", "-m=16", "-n=64")
    if any(re.fullmatch(r"e4m3(fnuz)?i4", row["prec"]) for row in table):
        request.getfixturevalue("emulated")
        assert "A_Type=fp8 B_Type=pk_int4" in result.stdout
    else:
        assert result.returncode == 1
        assert "no fp8i4 kernels" in result.stderr


def test_a_row_major_int4_b_is_unsupported(universal):
    result = universal("-prec=fp16i4", "-b_layout=R")
    assert result.returncode == 1
    assert "-b_layout=R is unsupported for an int4 B" in result.stderr


def test_an_instance_of_another_precision_is_named(universal, table):
    name = next(row["instance"] for row in table if row["prec"] == "int8")
    result = universal(f"-instance={name}")
    assert result.returncode == 1
    assert f"-instance={name} takes -prec=int8, not fp16" in result.stderr


def test_an_unknown_instance_is_named(universal):
    result = universal("-instance=no_such")
    assert result.returncode == 1
    assert "-instance=no_such" in result.stderr


def test_basic_lists_and_takes_only_its_own_instances(basic, table):
    own = [row["instance"] for row in table if row["pipeline"] == "basic" or row["layout"] == "any"]
    assert [line.split()[0] for line in basic("-list").stdout.splitlines()[1:]] == own

    other = next(row for row in table if row["instance"] not in own)
    result = basic(f"-instance={other['instance']}", f"-prec={other['prec']}")
    assert result.returncode == 1
    assert "tile_example_gemm_universal" in result.stderr
