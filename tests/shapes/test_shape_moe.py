"""Lists of mixture-of-experts layers: aiter's fmoe lists, and our own."""

from __future__ import annotations

import pytest

from tilecast.common.diagnostics import InputError

AITER = (
    "token,model_dim,inter_dim,expert,topk,act_type,dtype,q_dtype_a,q_dtype_w,q_type,use_g1u1,"
    "doweight_stage1\n"
)
OURS = "tokens,hidden,intermediate,experts,top_k,dtype,activation,gated\n"
GOOD = "3,512,128,8,2,bf16,,\n"
FP8, FP4, BF16 = "torch.float8_e4m3fn", "torch.float4_e2m1fn_x2", "torch.bfloat16"
DTYPES = "bf16 e4m3 e4m3_e4m3_bf16 int8_int8_bf16 e4m3_int4_bf16 bf16i4 bf16mxfp4 mxfp4 mxfp8mxfp4"


def fmoe(a=BF16, w=BF16, q_type="No", activation="Silu", gated=1):
    return f"3,512,128,8,2,ActivationType.{activation},{BF16},{a},{w},QuantType.{q_type},{gated},0\n"


@pytest.mark.parametrize(
    ("row", "kind"),
    [
        (fmoe(), "bf16 rcr"),
        (fmoe(FP8, FP8, "per_Token", "Gelu"), "e4m3_e4m3_bf16 rcr"),
        (fmoe(FP8, FP8, "per_1x128"), "e4m3_e4m3_bf16 rcr scales=block"),
        (fmoe("torch.int8", "torch.int8", "per_Tensor"), "int8_int8_bf16 rcr"),
        (fmoe(FP8, "torch.int4", "per_Token"), "e4m3_int4_bf16 rcr"),
        (fmoe(BF16, "torch.int4", "per_1x32"), "bf16i4 rcr scales=group32"),
        (fmoe(BF16, FP4, "per_1x32", "Swiglu"), "bf16mxfp4 rcr"),
        (fmoe(FP8, FP4, "per_1x32", "Swiglu"), "mxfp8mxfp4 rcr"),
        (fmoe(FP4, FP4, "per_1x32"), "mxfp4 rcr"),
    ],
)
def test_a_row_of_aiters_is_two_grouped_gemms(read, row, kind):
    reading = read(AITER + row, dtypes=DTYPES)
    assert reading.problems == [f"6x256x512 {kind} groups=8 gated", f"6x512x128 {kind} groups=8"]
    assert reading.groups == ["gate_up_proj", "down_proj"]
    assert "not used: doweight_stage1" in reading.stderr


@pytest.mark.parametrize(
    "text", [AITER + fmoe(gated=0), OURS + "3,512,128,8,2,bf16,relu2,", OURS + "3,512,128,8,2,bf16,none,0"]
)
def test_a_layer_without_a_gate(read, text):
    assert read(text).problems == ["6x128x512 bf16 rcr groups=8", "6x512x128 bf16 rcr groups=8"]


def test_flags_fill_in_a_layer(read):
    text = "Label;Tokens;Hidden size;Intermediate size;Experts;Top-K\r\nqwen;1 024;512;128;8;2\r\n"
    reading = read(text, "--dtype=fp8", "--scales=block", "--preshuffled")
    assert reading.problems[1] == "2048x512x128 e4m3_e4m3_bf16 rcr scales=block preshuffled groups=8"
    assert reading.groups == ["qwen.gate_up_proj", "qwen.down_proj"]


def test_gemms_and_layers_share_a_table(read):
    rows = "1,2,4,,,,,", ",,,3,512,128,8,2", "1,2,4,3,512,128,8,2", ",2,4,3,512,128,8,2"
    reading = read("m,n,k,tokens,hidden,intermediate,experts,top_k\n" + "\n".join(rows), "--dtype=bf16")
    assert [problem.split()[0] for problem in reading.problems] == ["1x2x4", "6x256x512", "6x512x128"]
    assert ["it has both" in reading.skipped[line] for line in (4, 5)] == [True, True]


def test_a_table_of_gemms_may_have_some_of_a_layers_columns(read):
    reading = read("m,n,k,topk,activation\n1,2,4,8,silu\n", "--dtype=bf16")
    assert (reading.problems, "not used: topk, activation" in reading.stderr) == (["1x2x4 bf16 rcr"], True)


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (OURS + "3,512,128,2,8,bf16,,", "top_k is 8, which is more than the 2 experts"),
        (OURS + "0,512,128,8,2,bf16,,", "tokens is 0"),
        (OURS + "2000000000,512,128,8,2,bf16,,", "tokens x top_k is 4,000,000,000"),
        (OURS + "3,512,,8,2,bf16,,", "intermediate is missing"),
        (OURS + "3,512,128,8,2,bf16,silu,", "write swiglu, or add the column gated"),
        (OURS + "3,512,128,8,2,bf16,swiglu,0", "no 'swiglu' without a gate"),
        (OURS + "3,512,128,8,2,bf16,relu2,1", "no 'relu2' with a gate"),
        (OURS + "3,512,128,8,2,bf16,tanh,", "the activation is 'tanh'; it must be"),
        (OURS + "3,512,128,8,2,bf16_bf16_fp32,,", "cannot be bf16_bf16_fp32"),
        (AITER + fmoe(activation="Mish"), "it must be No, Silu, Gelu or Swiglu"),
        (AITER + fmoe(FP8, FP8, "per_256x128"), "q_type is 'QuantType.per_256x128'"),
        (AITER + fmoe(q_type="per_1x32"), "q_dtype_w must be"),
        (AITER + fmoe(FP4, FP4, "per_Token"), "may be mxfp4 or nvfp4"),
        (AITER + fmoe(FP4, FP4, "per_1x32"), "lacks mxfp4"),
    ],
)
def test_a_layer_that_cannot_run_is_named(read, text, reason):
    reading = read(OURS + GOOD + text.rstrip() + "\n")
    assert (len(reading.problems), list(reading.skipped)) == (2, [4])
    assert reason in reading.skipped[4]


def test_a_header_that_lacks_a_size_is_named(read):
    with pytest.raises(InputError, match=r"list.txt:1: .* layer, but lacks top_k"):
        read("token,model_dim,inter_dim,expert\n3,512,128,8\n")


def test_aiters_own_list(read, shared):
    reading = read(shared / "aiter/a8w8_blockscale_untuned_fmoe_ds_v3.csv")
    assert reading.problems[0] == "9x512x7168 e4m3_e4m3_bf16 rcr scales=block groups=257 gated"
    assert not reading.skipped
