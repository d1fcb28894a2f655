"""Extreme values, and lengths on the device that make no sense."""

import math

import pytest
from reference import Sequence, check, check_batch, int32, normal, torch

BOTH_WAYS = pytest.mark.parametrize("num_splits", [1, 2])


@BOTH_WAYS
def test_huge_scores_pick_one_value(library, num_splits):
    q, k, v = (factor * normal(1, 130, 1, 64, dtype=torch.float16) for factor in (1e4, 1e4, 1))
    best = (q[0, :, 0].double() @ k[0, :, 0].double().T).argmax(1)
    assert torch.equal(library.attention(q, k, v, softmax_scale=7.0, num_splits=num_splits), v[:, best])


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize(("first", "last"), [(0, 5), (0, 25), (-60, 60), (-90, -70), (600, 800), (40, -40)])
def test_logits_that_drift_along_the_keys(library, dtype, first, last):
    """Hopper's softmax keeps a row's old maximum until a logit exceeds it by far."""
    q, (k, v) = normal(1, 3, 1, 64, dtype=dtype), normal(2, 1, 640, 1, 64, dtype=dtype)
    q[..., 0], k[0, :, 0, 0] = 8, torch.linspace(first, last, 640)
    check_batch(*library.attention(q, k, v, num_splits=1, return_lse=True), q, k, v)


def test_weights_below_fp16s_normal_numbers_count(library):
    """Together the small weights are 2% of the sum."""
    q, k, v = (torch.zeros(1, length, 1, 8, dtype=torch.float16) for length in (1, 500, 500))
    q[..., 0], k[:, 0, :, 0], v[:, 1:] = 1, 10, 1
    out = library.attention(q, k, v, softmax_scale=1.0)
    check_batch(out, None, q, k, v, softmax_scale=1.0)


@BOTH_WAYS
@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float32])
def test_a_bias_of_the_lowest_number_hides_keys_as_in_pytorch(library, dtype, num_splits):
    """A row in which it hides every key gets the mean of the values."""
    q, (k, v) = normal(1, 2, 1, 64), normal(2, 1, 100, 1, 64)
    bias = torch.full((1, 2, 100), torch.finfo(dtype).min, dtype=dtype)
    bias[0, 0, 70:] = 0
    out = library.attention(q, k, v, bias=bias, num_splits=num_splits)
    check(out, None, [Sequence(q[0, :1], k[0, 70:], v[0, 70:]), Sequence(0 * q[0, 1:], k[0], v[0])])


@BOTH_WAYS
@pytest.mark.parametrize("name", ["k", "v"])
def test_a_visible_nan_reaches_the_rows_that_see_it_and_no_empty_row(library, name, num_splits):
    tensors = {"q": normal(1, 12, 1, 64), "k": normal(1, 9, 1, 64), "v": normal(1, 9, 1, 64)}
    tensors[name][0, 4] = math.nan
    out = library.attention(**tensors, causal=True, num_splits=num_splits)
    assert out[0, 7:].isnan().all()
    assert not out[0, :3].any()


@BOTH_WAYS
def test_an_infinite_value_stays_infinite(library, num_splits):
    q, (k, v) = normal(1, 1, 1, 64), normal(2, 1, 256, 1, 64)
    v[0, -1, 0, 3] = math.inf
    out = library.attention(q, k, v, num_splits=num_splits).flatten()
    assert out[3] == math.inf
    assert out.isfinite().sum() == 63


def test_lengths_and_indices_out_of_range_are_clamped(library):
    q, (k, v) = normal(3, 2, 2, 64), normal(2, 3, 20, 1, 64)
    extremes = int32([-(2**31), 2**31 - 1, 7])
    check_batch(library.attention(q, k, v, seqused_k=extremes), None, q, k, v, [0, 20, 7])
    assert torch.equal(
        library.attention(q, k, v, cache_batch_idx=extremes), library.attention(q, k[[0, 2, 2]], v[[0, 2, 2]])
    )
    # The emulator fails a call that reaches outside a tensor.
    offsets = int32([5, 2**31 - 1, -3, 4])
    for wrong in ({"block_table": extremes[:, None]}, {"cache_leftpad": extremes}):
        assert library.attention(q, k, v, **wrong).isfinite().all()
    out = torch.zeros_like(q).flatten(0, 1)
    library.attention(
        *(x.flatten(0, 1) for x in (q, k, v)), cu_seqlens_q=offsets, cu_seqlens_k=offsets, out=out
    )
    assert out.isfinite().all()
