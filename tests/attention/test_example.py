"""tile_example_fmha_fwd, which TILECAST_FMHA_FWD names."""

import json
import os
import re
import subprocess

import pytest

SMALL = "-b=3 -h=6 -h_k=2 -s=20 -s_k=70 -d=32 -init=nf"
SPEED = r", \d+\.\d{3} ms, \d+\.\d\d TFlops, \d+\.\d\d GB/s"


@pytest.fixture
def fmha(tmp_path):
    if "TILECAST_FMHA_FWD" not in os.environ:
        pytest.skip("TILECAST_FMHA_FWD names no program; `scripts/test -R attention` builds one")
    program = os.path.abspath(os.environ["TILECAST_FMHA_FWD"])
    return lambda flags: subprocess.run(
        [program, *SMALL.split(), *flags.split()], capture_output=True, text=True, cwd=tmp_path, check=False
    )


def test_the_line_is_cks(fmha):
    call = (
        "[fp16|batch|bhsd] b:3, h:6/2, s:20/70, d:32/32, scale_s:0.176777, bias:n, p_drop:0, lse:0, qscale:n"
    )
    assert re.fullmatch(re.escape(f"{call}, mask:n, v:r") + SPEED + ", valid:y\n", fmha("").stdout)
    assert re.search(r"v:r, \w+_attention_fp16_\w+" + SPEED + "\n", fmha("-v=0 -kname=1").stdout)


@pytest.mark.parametrize(
    ("flags", "shown"),
    [
        ("-prec=bf16 -iperm=0 -d_v=16 -init=ui", "[bf16|batch|bshd-bhsd] b:3, h:6/2, s:20/70, d:32/16"),
        ("-mask=1 -lse=1 -init=ni", "lse:1, qscale:n, mask:t(-1:0)"),
        ("-mask=b -s=90 -lse=1 -init=tf", "mask:b(-1:0)"),
        (
            "-mask=b:9,3 -bias=a -logits_soft_cap=2 -init=uf",
            "bias:alibi, p_drop:0, lse:0, qscale:n, mask:b(9:3)",
        ),
        ("-mask=xt:8 -bias=a:1 -v=2", "bias:alibi[1], p_drop:0, lse:0, qscale:n, mask:t(4:3)"),
        ("-mask=g:5,2 -bias=e -scale_s=0.1", "scale_s:0.1, bias:e, p_drop:0, lse:0, qscale:n, mask:g(5:2)"),
        ("-bias=e:2 -iperm=0 -operm=0 -init_sink=1 -lse=1 -num_splits=3", "v:r, num_splits:3"),
        ("-mode=1 -bias=e:1 -lse=1 -seed=0", "[fp16|group|bhsd]"),
        ("-mode=1 -s=1,0,9 -s_k=5,6,0 -s_kpad=8,6,4", "k_logical:[5,6,0], k_padded:[8,6,4]"),
        ("-mode=1 -page_block_size=16 -mask=2", "page_block_size:16"),
        ("-page_block_size=48 -iperm=0 -num_splits=0", "page_block_size:48"),
        ("-cache_batch_idx=1 -kv_eff_lens=70,1,33", "cache_batch_idx:1, kv_eff:[70,1,33]"),
        ("-s_k=0 -bias=e -lse=1", "s:20/0"),
        ("-mode=1 -s=1,0,9 -s_qpad=8,6,9 -mask=b -bias=a:1 -lse=1", "q_logical:[1,0,9], q_padded:[8,6,9]"),
        (
            "-mode=1 -s=4,7,9 -s_qpad=8,9,30 -s_k=5,40,9 -s_kpad=8,50,9 -page_block_size=16 -bias=e:1",
            "q_padded:[8,9,30], k_logical:[5,40,9]",
        ),
        ("-q_eff_lens=3,0,20 -mask=b -bias=e:2 -lse=1 -num_splits=2", "s:20/70"),
        ("-q_eff_lens=3,9,20 -kv_eff_lens=70,1,33 -cache_batch_idx=1 -bias=a:1", "q_eff:[3,9,20], kv_eff:"),
        ("-pack_gqa=0 -bias=e:1 -init_sink=1 -lse=1", "h:6/2"),
        ("-pack_gqa=0 -h_k=1 -mode=1 -s=1,0,9 -s_qpad=8,6,9 -lse=1", "h:6/1"),
        ("-pack_gqa=0 -q_eff_lens=3,9,20 -page_block_size=16 -iperm=0 -bias=a:1 -lse=1", "q_eff:[3,9,20]"),
    ],
)
def test_a_feature_is_shown_and_valid(fmha, flags, shown):
    result = fmha(flags)
    assert (result.returncode, shown in result.stdout, result.stdout[-9:]) == (0, True, " valid:y\n"), result


@pytest.mark.parametrize(
    ("flags", "calls"),
    [
        ("-pack_gqa=0", "2"),
        ("-pack_gqa=0 -q_eff_lens=1,2,3", "6"),
        ("-pack_gqa=0 -h_k=6", None),
        ("-mode=1 -s=1,2,3 -s_qpad=4,4,4", None),
    ],
)
def test_several_calls_are_named(fmha, flags, calls):
    result = fmha(f"-v=0 {flags}")
    found = re.search(r"take (\d+) calls", result.stderr)
    assert (result.returncode, found and found[1]) == (0, calls)


def test_a_wrong_result_is_found(fmha):
    """With such a scale, the scores overflow fp32."""
    result = fmha("-prec=bf16 -scale_s=1e38 -bias=e")
    assert (result.returncode, result.stdout[-9:]) == (254, " valid:n\n")


def test_the_whole_range_overflows_the_scores_only_in_bf16(fmha):
    assert [fmha(f"-init=3 -prec={prec}").stdout[-8:] for prec in ("fp16", "bf16")] == [
        "valid:y\n",
        "valid:n\n",
    ]


def test_the_json_has_cks_keys_and_counts_only_visible_scores(fmha, tmp_path):
    assert fmha("-json=1 -mask=t").returncode == 0
    record = json.loads((tmp_path / "fmha_fwd.json").read_text())
    keys = "name prec mode io_layout batch nhead nhead_k seqlen_q seqlen_k seqlen_kpads hdim_q hdim_v scale_s"
    assert list(record)[:20] == f"{keys} p_drop lse squant bias vlayout verification perf".split()
    assert (record["nhead_k"], record["seqlen_k"], record["verification"]) == (2, 70, "pass")
    (perf,) = record["perf"]
    assert perf["tflops"] * perf["time"] * 1e9 == pytest.approx(2 * 3 * 6 * 64 * sum(range(21)))
    assert perf["gbytes"] * perf["time"] * 1e6 == pytest.approx(2 * 3 * 64 * (20 * 6 + 70 * 2))


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        ("-speed=1", 255, "-speed"),
        ("-mask=t:1", 255, "-mask: 't:1' is not a mask"),
        ("-prec=fp64", 255, "-prec: 'fp64' is not one of fp16 bf16"),
        ("-bias=a:2", 255, "-bias: '2' is not a whole number from 0 to 1"),
        ("-s=4,5", 255, "a list needs -mode=1"),
        ("-h_k=4", 254, "-h must be a multiple of -h_k"),
        ("-d=36", 254, "head_size is 36; it must be a multiple of 8"),
        ("-kv_eff_lens=1,2,71", 254, "no sequence may use more keys than it has"),
        ("-q_eff_lens=1,2,21", 254, "no sequence may use more queries than it has"),
        ("-mode=1 -s_qpad=64,64", 254, "-s_qpad needs -b lengths"),
        ("-s_qpad=64,64,64", 254, "-s_qpad needs -mode=1"),
        ("-mode=1 -q_eff_lens=1,2,3", 254, "-q_eff_lens needs -mode=0"),
    ],
)
def test_a_mistake_has_cks_status(fmha, flags, status, message):
    result = fmha(flags)
    assert (result.returncode, result.stdout, message in result.stderr) == (status, "", True), result


@pytest.mark.parametrize(
    "flag",
    ["-p_drop=0.1", "-rotary_dim=16", "-prec=fp8", "-prec=fp32", "-vlayout=c", "-s_knew=1", "-mask=t:4,0,2"],
)
def test_what_tilecast_lacks_is_refused_by_name(fmha, flag):
    result = fmha(flag)
    assert (result.returncode, result.stdout.endswith(", not supported yet\n")) == (254, True)
    assert f"does not support {flag.partition('=')[0]}: " in result.stderr
