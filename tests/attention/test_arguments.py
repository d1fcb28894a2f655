"""What `library.attention` copies, and what it refuses."""

import re

import pytest
from reference import Sequence, check, check_batch, int32, normal, torch

import tilecast


@pytest.mark.parametrize(
    "rearrange",
    [
        lambda x: x.mT.contiguous().mT,
        lambda x: torch.cat([x, x], -1)[..., 4:20].copy_(x),
        lambda x: torch.cat([x, x[..., :4]], -1)[..., :16],
        lambda x: x[:1, :1, :1].expand(x.shape),
        lambda x: x[:1].expand(x.shape),
    ],
    ids=["transposed", "unaligned", "odd stride", "one row", "one sequence"],
)
def test_any_view_is_read(library, rearrange):
    q, k, v = map(rearrange, normal(3, 2, 5, 2, 16))
    check_batch(*library.attention(q, k, v, return_lse=True), q, k, v)


def test_any_view_of_the_small_arrays_is_read(library):
    q, (k, v) = normal(2, 3, 2, 16), normal(2, 4, 4, 2, 16)
    views = {
        "block_table": int32([[0, 2], [1, 3]]).T,
        "seqused_k": int32([7, 0, 5, 0])[::2],
        "sinks": normal(4)[::2],
        "alibi_slopes": torch.rand(2).expand(2, 2),
        "bias": normal(8, 3).T,
    }
    packed = {name: view.contiguous() for name, view in views.items()}
    assert torch.equal(library.attention(q, k, v, **views), library.attention(q, k, v, **packed))


@pytest.mark.parametrize("shape", [(7,), (5, 1), (2, 1, 1, 7)])
def test_a_bias_broadcasts(library, shape):
    q, (k, v), bias = normal(2, 5, 2, 16), normal(2, 2, 7, 2, 16), normal(*shape)
    sequences = [Sequence(*own, None, rows) for *own, rows in zip(q, k, v, bias.expand(2, 2, 5, 7))]
    check(*library.attention(q, k, v, bias=bias, return_lse=True), sequences)


def all_three(tensor):
    return dict.fromkeys("qkv", tensor)


REFUSALS = [
    (
        lambda: all_three(torch.zeros(2, 3, 4, 16)),
        TypeError,
        "q has dtype float32; it must be one of float16,",
    ),
    (
        lambda: all_three(torch.zeros(2, 3, 4, 16).to(torch.float8_e4m3fn)),
        TypeError,
        "q has dtype float8_e4m3fn",
    ),
    (lambda: {"v": normal(2, 5, 2, 16).half()}, TypeError, "q has dtype bfloat16, and v has dtype float16"),
    (lambda: {"k": None}, TypeError, "k is None"),
    (lambda: all_three(normal(2, 3, 4, 12)), ValueError, "a head size must be a positive multiple of 8"),
    (
        lambda: all_three(normal(2, 3, 4, 264)),
        tilecast.Error,
        "head_size is 264; it must be a multiple of 8, up to 256",
    ),
    (
        lambda: {"q": normal(2, 3, 3, 16)},
        ValueError,
        "q has 3 heads, which is no multiple of the 2 of k and v",
    ),
    (
        lambda: {"q": normal(3, 4, 16)},
        ValueError,
        "without cu_seqlens_q it must be (batch, queries, heads, d)",
    ),
    (lambda: {"q": normal(1, 3, 4, 16)}, ValueError, "with 1 sequences it must be (1, keys, heads, d)"),
    (lambda: {"v": normal(2, 4, 2, 16)}, ValueError, "k and v may differ only in that"),
    (
        lambda: {"cu_seqlens_k": int32([0, 5, 10])},
        ValueError,
        "with cu_seqlens_k it must be (total, heads, d)",
    ),
    (lambda: {"seqused_k": torch.tensor([1, 2])}, TypeError, "seqused_k has dtype int64; it must be int32"),
    (lambda: {"seqused_k": int32([1])}, ValueError, "seqused_k is (1,); with 2 sequences it must be (2,)"),
    (lambda: {"block_table": int32([0, 1])}, ValueError, "it must be (2, pages)"),
    (
        lambda: {"block_table": int32([[0], [1]]), "cache_batch_idx": int32([0, 1])},
        tilecast.Error,
        "give one of them",
    ),
    (lambda: {"sinks": normal(2)}, ValueError, "sinks is (2,); with 4 heads it must be (4,)"),
    (lambda: {"alibi_slopes": normal(4)}, TypeError, "alibi_slopes has dtype bfloat16; it must be float32"),
    (lambda: {"alibi_slopes": torch.ones(3, 4)}, ValueError, "it must be (4,) or (2, 4)"),
    (lambda: {"bias": normal(3, 4)}, ValueError, "bias is (3, 4); it must broadcast to (2, 4, 3, 5)"),
    (lambda: {"bias": torch.ones(3, 5, dtype=torch.bool)}, TypeError, "bias has dtype bool"),
    (lambda: {"out": normal(2, 3, 4, 8)}, ValueError, "it must be (2, 3, 4, 16) of bfloat16"),
    (lambda: dict.fromkeys(["q", "out"], normal(2, 3, 4, 16)), tilecast.Error, "out overlaps q"),
    (lambda: {"window_size": 4}, TypeError, "window_size is 4; it must be (left, right)"),
    (lambda: {"window_size": (-2, 0)}, ValueError, "window_size[0] is -2"),
    (lambda: {"causal": "yes"}, TypeError, "causal is 'yes'; it must be True or False"),
    (lambda: {"softcap": -1}, tilecast.Error, "softcap is -1; it must be positive"),
    (lambda: {"softmax_scale": float("nan")}, tilecast.Error, "softmax_scale is nan"),
    (lambda: {"num_splits": 129}, tilecast.Error, "num_splits is 129; it must be from 0 to 128"),
    (lambda: {"instance": "fastest"}, tilecast.Error, "has no attention instance named fastest"),
]


@pytest.mark.parametrize(("changes", "kind", "message"), REFUSALS, ids=[message for *_, message in REFUSALS])
def test_a_wrong_argument_is_refused(library, changes, kind, message):
    arguments = {"q": normal(2, 3, 4, 16), "k": normal(2, 5, 2, 16), "v": normal(2, 5, 2, 16)}
    with pytest.raises(kind, match=re.escape(message)):
        library.attention(**arguments | changes())


def test_a_product_without_any_gemm_instance_is_refused_with_a_config_entry(library):
    if library.instances:
        pytest.skip("the library has GEMMs")
    with pytest.raises(
        tilecast.Error, match="does not multiply bf16 by bf16 into bf16; this config entry would"
    ):
        library.gemm(normal(4, 64), normal(4, 64))


def test_a_graph_is_replayed_with_other_lengths(library):
    if library.backend == "emulator":
        pytest.skip("the emulator has no graphs")
    q, (k, v), lengths = normal(2, 1, 8, 128), normal(2, 2, 2000, 2, 128), int32([1, 1])
    library.attention(q, k, v, seqused_k=lengths)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        result = library.attention(q, k, v, seqused_k=lengths, return_lse=True)
    for used in ([2000, 3], [0, 777]):
        lengths.copy_(int32(used))
        graph.replay()
        check_batch(*result, q, k, v, used)
