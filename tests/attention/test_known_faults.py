"""Cases that other attention libraries have shipped with wrong results."""

import math
import mmap

import pytest
from reference import Sequence, check, check_batch, int32, normal, torch

GIB = 2**30
SPLITS = [0, 1, 2, 5, 16]


def reserved(size):
    """So many bytes as bf16, which on the CPU take memory only where they are touched."""
    if torch.empty(0).is_cpu:
        no_reserve = getattr(mmap, "MAP_NORESERVE", 0x4000)
        memory = mmap.mmap(-1, size, mmap.MAP_PRIVATE | mmap.MAP_ANONYMOUS | no_reserve)
        return torch.frombuffer(memory, dtype=torch.bfloat16)
    torch.cuda.empty_cache()
    if torch.cuda.mem_get_info()[0] < size + GIB:
        pytest.skip(f"the GPU has no room for {size:,} bytes")
    return torch.empty(size // 2, dtype=torch.bfloat16)


def check_pages(library, pool, pages):
    """Decodes from those pages. K's lie in `pool`, and each page of V is the one after K's."""
    k, v = pool[:-1], pool[1:]
    k[pages], v[pages] = normal(2, len(pages), *pool.shape[1:])
    q = normal(1, 1, 2 * pool.shape[2], pool.shape[3])
    out, lse = library.attention(q, k, v, block_table=int32([pages]), return_lse=True)
    check(out, lse, [Sequence(q[0], k[pages].flatten(0, 1), v[pages].flatten(0, 1))])


@pytest.mark.parametrize("num_splits", [1, 3])
def test_unused_slots_of_a_cache_have_no_effect(library, num_splits):
    q, (k, v), lengths = normal(4, 1, 8, 64), normal(2, 4, 128, 8, 64), [32, 64, 96, 48]
    for row, length in enumerate(lengths):
        k[row, length:] = v[row, length:] = math.nan
    result = library.attention(q, k, v, seqused_k=int32(lengths), num_splits=num_splits, return_lse=True)
    check_batch(*result, q, k, v, lengths)


@pytest.mark.parametrize("pages", [8_401_239, 6 * GIB // 1024], ids=["over 2^32 elements", "6 GiB"])
def test_a_huge_cache_of_one_token_a_page(library, pages):
    pool = reserved((pages + 1) * 1024).view(pages + 1, 1, 8, 64)
    check_pages(library, pool, [*range(pages - 1, 0, -(pages // 37)), 2**21, 2**22, 0])


def test_a_pool_that_crosses_a_4_gib_boundary(library):
    page_bytes, pages = 16 * 2 * 64 * 2, 220_000
    memory = reserved(5 * GIB)
    # The boundary cuts through a page, and through a row.
    start = -(memory.data_ptr() + pages // 2 * page_bytes + 1040) % (4 * GIB)
    pool = memory[start // 2 :][: pages * page_bytes // 2].view(pages, 16, 2, 64)
    assert pool[pages // 2].data_ptr() // (4 * GIB) < pool[pages // 2 + 1].data_ptr() // (4 * GIB)
    check_pages(library, pool, [pages - 2, pages // 2, 0, pages // 2 + 2, pages // 2 - 2])


def test_sequences_that_lie_more_than_4_gib_apart(library):
    q, k, v, out = (reserved(5 * GIB).as_strided((2, 20, 2, 64), (2**31 + 64, 128, 64, 1)) for _ in range(4))
    for tensor in (q, k, v):
        tensor.copy_(normal(*tensor.shape))
    check_batch(*library.attention(q, k, v, out=out, return_lse=True), q, k, v)


@pytest.mark.parametrize("softcap", [0.0, 2.0])
@pytest.mark.parametrize("num_splits", SPLITS)
def test_a_sink_counts_once_for_any_split(library, num_splits, softcap):
    """The window hides all of the first splits from the last queries, and the last splits from the first."""
    q, (k, v) = normal(1, 128, 1, 64), normal(2, 1, 200, 1, 64)
    terms = {"causal": True, "window_size": (20, 0), "softcap": softcap, "sinks": torch.tensor([4.0])}
    check_batch(
        *library.attention(q, k, v, num_splits=num_splits, return_lse=True, **terms), q, k, v, **terms
    )


@pytest.mark.parametrize("num_splits", [1, 2])
def test_an_empty_row_of_a_paged_call_has_no_log_sum_exp(library, num_splits):
    q, (k, v) = normal(1, 40, 2, 64), normal(2, 1, 32, 2, 64)
    pages = (x.view(2, 16, 2, 64) for x in (k, v))
    out, lse = library.attention(
        q, *pages, causal=True, block_table=int32([[0, 1]]), num_splits=num_splits, return_lse=True
    )
    assert not out[:, :8].any()
    assert (lse[..., :8] == -math.inf).all()
    check_batch(out, lse, q, k, v, causal=True)


@pytest.mark.parametrize("top_left", [False, True])
def test_a_causal_mask_with_twice_as_many_queries_as_keys(library, top_left):
    q, (k, v) = normal(1, 2048, 1, 8), normal(2, 1, 1024, 1, 8)
    out = library.attention(q, k, v, causal=True, top_left=top_left)
    assert out[0, :, 0].any(1).tolist() == [top_left] * 1024 + [True] * 1024
    check_batch(out, None, q, k, v, causal=True, top_left=top_left)


@pytest.mark.parametrize("num_splits", [0, 3])
def test_no_keys_give_zeros(library, num_splits):
    q, none = normal(2, 3, 2, 64), normal(2, 0, 2, 64)
    out, lse = library.attention(q, none, none, num_splits=num_splits, return_lse=True)
    assert torch.equal(out, torch.zeros_like(q))
    assert torch.equal(lse, torch.full((2, 2, 3), -math.inf))


def test_sequences_without_queries_or_without_keys(library):
    q, (k, v) = normal(5, 2, 64), normal(2, 9, 2, 64)
    out, lse = library.attention(
        q, k, v, cu_seqlens_q=int32([0, 0, 2, 5]), cu_seqlens_k=int32([0, 4, 4, 9]), return_lse=True
    )
    check(out, lse, [Sequence(q[:2], k[:0], v[:0]), Sequence(q[2:], k[4:], v[4:])])
    assert library.attention(q[None, :0], k[None], v[None]).shape == (1, 0, 2, 64)


@pytest.mark.parametrize("num_splits", [*SPLITS, 128])
def test_paged_decoding_is_right_for_any_split(library, num_splits):
    """Most splits of the short sequences have no key."""
    q, (k, v), lengths = normal(3, 1, 4, 64), normal(2, 3, 1024, 1, 64), [1, 1000, 65]
    pages, table = (x.view(-1, 16, 1, 64) for x in (k, v)), torch.arange(192, dtype=torch.int32).view(3, 64)
    result = library.attention(
        q, *pages, seqused_k=int32(lengths), block_table=table, num_splits=num_splits, return_lse=True
    )
    check_batch(*result, q, k, v, lengths)


def test_a_window_of_128_has_128_keys(library):
    q, k = torch.zeros(2, 1, 200, 1, 8, dtype=torch.bfloat16)
    _, lse = library.attention(q, k, k, causal=True, window_size=(127, 0), return_lse=True)
    assert lse.exp().round().flatten().tolist() == [*range(1, 128), *[128] * 73]
