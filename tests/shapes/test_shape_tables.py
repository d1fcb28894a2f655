"""Tables with a header: spreadsheets', aiter's, and the library's own log."""

from __future__ import annotations

import sys

import pytest

from tilecast.common.diagnostics import InputError
from tilecast.tools.spreadsheet import text_cell

PLAIN = "m,n,k\n16,4096,1000\n1,512,64\n"
BOTH = ["16x4096x1000 bf16 rcr", "1x512x64 bf16 rcr"]
LOG_HEADER = "m,n,k,dtype,layout,scales,preshuffled,batch,grouped,gated,functor\n"

SPELLINGS = {
    "plain": PLAIN,
    "order and case": "K,M,N\n1000,16,4096\n64,1,512\n",
    **{f"parted by {mark!r}": PLAIN.replace(",", mark) for mark in (";", "\t", "|", "   ", " , ")},
    **{name: PLAIN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "CRLF": PLAIN.replace("\n", "\r\n"),
    "CR": PLAIN.replace("\n", "\r"),
    "no last line break": PLAIN.rstrip(),
    "title": "sep=,\nGr\xf6\xdfen: m n k,,\n,,\n".encode("cp1252") + PLAIN.encode(),
    "comments and gaps": "# m,n,k\n\n16,4096,1000\n# 2,2,2\n,,\n1,512,64\n",
    "margins": ",m,n,k,,\n,16,4096,1000,,\n,1,512,64\n",
    "units": '"M\n(tokens)",N [columns],K\n16,4096,1000\n1,512,64\n',
    "Markdown": "| M | N | K |\n|--:|--:|--:|\n| 16 | 4096 | 1000 |\n| 1 | 512 | 64 |\n",
    "thousands": 'm,n,k\n16,"4,096","1,000"\n1,512,64\n',
    "continental": "m;n;k\n16,0;4.096;1\xa0000\n1;512,00;64\n",
    "data frame": ",m,n,k\n0,16.0,4.096e+03,1000.000\n1,1.0,512.0,64.0\n",
    "kept as text": 'm,n,k\n\'16,="4096",1000\n1,512,64\n',
    "two joined": "m,n,k\n16,4096,1000\n\ufeffk;n;m\n64;512;1\n",
    "coloured": "m,n,k\n\x1b[1m16\x1b[0m,4096,1000\n1,512,64\n",
    "repeats": PLAIN + PLAIN,
    "cell of several lines": 'm,n,k,remark\n16,4096,1000,"first\n2,2,2\nlast"\n1,512,64,\n',
    "stray quote": 'm,n,k,remark\n16,4096,1000,"first\n1,512,64,\n',
}


@pytest.mark.parametrize("contents", SPELLINGS.values(), ids=SPELLINGS)
def test_every_spelling_gives_the_same_problems(read, contents):
    reading = read(contents, "--dtype", "bf16")
    assert (reading.problems, reading.skipped) == (BOTH, {})


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ("Total,4608,1064,", "total"),
        ("4.000,8,8,", "may be 4 or 4000"),
        ("4.10E+03,8,8,", "rounded"),
        ("1.5,8,8,", "no size"),
        ("-1,8,8,", "no size"),
        ("0,8,8,", "from 1 to"),
        ("8,8,4294967296,", "from 1 to"),
        pytest.param("9" * 5000 + ",8,8,", "no size", id="long"),
        ("8,,8,", "n is missing"),
        ("8,4,096,8,bf16", "the row has 5"),
        ("8,8,8,fp32", "lacks fp32"),
        ("8,8,8,int32", "does not multiply int32"),
        ("8,8,8,tf32", "does not multiply 'tf32'"),
        ("8,8,8,e5m2", "lacks e5m2"),
    ],
)
def test_a_bad_row_is_named_and_the_rest_are_read(read, row, reason):
    reading = read(f"m,n,k,dtype\n16,4096,1000,\n{row}\n1,512,64,\n", "--dtype", "bf16")
    assert reading.problems == BOTH
    assert list(reading.skipped) == [3]
    assert reason in reading.skipped[3]
    assert "list.txt:3: warning: skipped 1 row" in reading.stderr


def test_rows_with_one_reason_are_named_together(read):
    reading = read("m,n,k,dtype\n" + "1,2,3,int32\n" * 3 + "1,2,3,bf16\n4,5,6,int32\n")
    assert "skipped 4 rows: tilecast does not multiply int32\n  note: lines 2-4, 6\n" in reading.stderr
    assert "1 problem; 4 rows skipped" in reading.stderr


def test_a_row_that_was_cut_off_is_not_taken_for_a_smaller_shape(read):
    reading = read("m,n,k,dtype\n16,4096,1000,bf16\n16,4096,10", "--dtype", "bf16")
    assert (reading.problems, list(reading.skipped)) == (BOTH[:1], [3])


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        ("", "is empty"),
        ("16,4096,4096\n", "no list of shapes"),
        ("m,n,k\n", "has no rows"),
        ("m,n,k,dtype\n1,1,1,fp64\n", "no shape that the library serves"),
        ("m,n,k,M\n1,2,3,4\n", "list.txt:1: the columns m and M mean the same"),
        (b"PK\3\4\0\0", "workbook"),
        (bytes(range(256)), "no list of shapes"),
    ],
)
def test_a_file_with_nothing_usable_is_an_error(read, contents, message):
    with pytest.raises(InputError, match=message):
        read(contents, "--dtype", "bf16")


def test_options_fill_in_only_what_a_row_lacks(read):
    options = "--dtype", "fp16", "--dtype", "bf16", "--layout", "ccr"
    reading = read("m,n,k,dtype,layout\n1,2,3,int8,RRR\n4,5,6,,\n", *options)
    assert reading.problems == ["1x2x3 int8 rrr", "4x5x6 fp16 ccr", "4x5x6 bf16 ccr"]
    assert "--dtype has no effect" in read("m,n,k,dtype\n1,2,3,bf16\n", "--dtype", "fp16").stderr


def test_a_missing_type_is_guessed_only_from_a_library_of_one(read):
    assert read(PLAIN, dtypes="bf16").problems == BOTH
    with pytest.raises(InputError, match="give --dtype: bf16 or fp16"):
        read(PLAIN, dtypes="bf16 fp16")


def test_fp8_is_the_targets_own_and_a_named_encoding_is_never_another(read):
    text = "m,n,k,dtype\n1,2,3,fp8\n4,5,6,torch.float8_e4m3fn\n"
    reading = read(text, target="gfx942", dtypes="e4m3fnuz")
    assert (reading.problems, list(reading.skipped)) == (["1x2x3 e4m3fnuz rcr"], [3])


def test_aiters_columns(read):
    reading = read(
        "B,M,N,K,bias,dtype,outdtype,scaleAB,bpreshuffle\n"
        "1,1,2,3,True,torch.bfloat16,torch.float32,False,False\n"
        "16,1,2,3,False,torch.float8_e4m3fn,torch.bfloat16,True,True\n"
    )
    assert reading.problems == ["1x2x3 bf16_bf16_fp32 rcr", "1x2x3 e4m3_e4m3_bf16 rcr preshuffled batch=16"]


@pytest.mark.parametrize(
    ("dtypes", "options", "expected"),
    [
        ("int8 int8_int8_bf16", (), "int8_int8_bf16"),
        ("int8", (), "int8"),
        ("int8 int8_int8_bf16", ("--dtype", "int8_int8_int32"), "int8"),
    ],
)
def test_an_open_c_is_one_that_the_library_has(read, dtypes, options, expected):
    assert read("M,N,K,q_dtype_w\n1, 2, 3,torch.int8\n", *options, dtypes=dtypes).problems == [
        f"1x2x3 {expected} rcr"
    ]


def test_scales_apply_only_to_types_that_take_them(read):
    reading = read("m,n,k,dtype\n1,2,3,bf16\n1,2,3,fp8\n", "--scales", "block", "--preshuffled")
    assert reading.problems == ["1x2x3 bf16 rcr preshuffled", "1x2x3 e4m3 rcr scales=block preshuffled"]


def test_transposes_mean_blas_order_and_that_is_said(read):
    reading = read(
        "transA,transB,m,n,k,a_type,b_type,c_type,d_type,us\nT,N,64,1,32,bf16_r,bf16_r,bf16_r,f32_r,9\n"
    )
    assert reading.problems == ["1x64x32 bf16_bf16_fp32 rcr"]
    assert "BLAS order" in reading.stderr
    assert "not used: us" in reading.stderr


def test_the_librarys_log_is_taken_as_it_stands(read):
    rows = "1,2,3,e4m3,rcr,none,0,1,0,0,\n8,64,128,bf16i4,rcc,group64,1,4,1,1,ns::Clamp\n"
    reading = read(LOG_HEADER + rows, "--dtype", "fp8_fp8_bf16", "--scales", "block", "--preshuffled")
    assert reading.problems == [
        "1x2x3 e4m3 rcr",
        "8x64x128 bf16i4 rcc scales=group64 preshuffled groups=4 gated functor=ns::Clamp",
    ]


@pytest.mark.parametrize(
    ("name", "dtype", "first", "count"),
    [
        ("suite.csv", "bf16", "1024x1024x1024 bf16 rcr", 37),
        ("aiter/dsv3_bf16_untuned_gemm.csv", "fp16", "1x256x7168 bf16 rcr", 58),
        ("aiter/gptoss_bf16_untuned_gemm.csv", "fp16", "1x128x2880 bf16 rcr", 89),
        ("aiter/bf16_untuned_batched_gemm.csv", "bf16", "1x1280x8192 bf16 rcr batch=16", 26),
        ("aiter/a8w8_untuned_gemm.csv", "bf16", "1x1280x8192 int8_int8_bf16 rcr", 66),
        ("aiter/a8w8_tuned_gemm.csv", "bf16", "1x1280x8192 int8_int8_bf16 rcr", 558),
        ("aiter/a8w8_blockscale_untuned_gemm.csv", "fp8", "16x1536x7168 e4m3 rcr", 80),
    ],
)
def test_published_lists(read, shared, name, dtype, first, count):
    reading = read(shared / name, "--dtype", dtype)
    assert (reading.problems[0], len(reading.problems), reading.skipped) == (first, count, {})


@pytest.mark.parametrize("label", ["#REF!", "#N/A", "#NAME?", "#DIV/0!", "#NV", "#1 layer", "#2"])
def test_a_label_may_start_with_a_hash(read, label):
    reading = read(f"name,m,n,k\n{label},16,4096,1000\n# a remark, at 2, of 3\nb,1,512,64\n", "--dtype=bf16")
    assert (reading.problems, reading.groups, reading.skipped) == (BOTH, [label, "b"], {})


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("m,n,k\n#REF!,8,8\n1,512,64\n", "m is '#REF!'"),
        ("m;n;k\n#N/A;#N/A;#N/A\n1;512;64\n", "m is '#N/A'"),
        ("m,n,k\n####,8,8\n1,512,64\n", "as a comment does"),
        ("name,m,n,k\n# of heads,8,8,8\nb,1,512,64\n", "put its first cell in quotes"),
        ("name,m,n,k\n//blocks/0,8,8,8\nb,1,512,64\n", "put its first cell in quotes"),
    ],
)
def test_a_row_that_starts_like_a_comment_is_named(read, text, reason):
    reading = read(text, "--dtype=bf16")
    assert (reading.problems, list(reading.skipped)) == (BOTH[1:], [2])
    assert reason in reading.skipped[2]


@pytest.mark.parametrize("label", ["=1+1", "# of heads", "@x", "-2"])
def test_a_label_stays_text_through_a_file_that_we_write(read, label):
    assert not text_cell(label).startswith(label)
    for cell in (text_cell(label), f'"{label}"'):
        assert read(f"name,m,n,k\n{cell},1,2,3\n", "--dtype=bf16").groups == [label]


def test_an_open_c_is_one_that_the_library_has_with_those_scales(read, shared):
    path = shared / "aiter/a8w8_blockscale_untuned_gemm.csv"
    problems = read(path, "--dtype=fp8", "--scales=block", unscaled="e4m3").problems
    assert (problems[0], len(problems)) == ("16x1536x7168 e4m3_e4m3_bf16 rcr scales=block", 80)


def test_a_model_without_transformers_is_refused_with_the_remedy(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "transformers", None)
    with pytest.raises(
        InputError, match=r"needs (torch|transformers)\n.*pip install 'tilecast\[transformers\]'"
    ):
        read('{"model_type": "llama"}', "--tokens=1")


def test_a_type_with_scales_of_its_own_has_no_others(read):
    rows = (
        "1,8,64,bf16mxfp4,,",
        "2,8,64,bf16mxfp4,,group32",
        "3,8,64,bf16,mxfp8,",
        "4,8,64,bf16nvfp4,,group32",
    )
    reading = read("m,n,k,dtype,b_type,scales\n" + "\n".join(rows), "--scales=block")
    assert reading.problems == ["1x8x64 bf16mxfp4 rcr", "2x8x64 bf16mxfp4 rcr", "3x8x64 bf16mxfp8 rcr"]
    assert reading.skipped == {5: "scales is group32, but nvfp4 has its own for each 16 of K"}
