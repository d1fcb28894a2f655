"""Seeded random calls over all features together, against float64. docs/attention.md lists the variables."""

import os

import pytest
from drawn import draw_call, limits_of
from reference import check, check_batch, int32, normal, torch

import tilecast

SEED = int(os.environ.get("TILECAST_SEED", "1"))
SHARES = 8  # so that a failure does not hide the cases of the other shares


@pytest.fixture
def instances(library):
    """Those that this device runs."""

    def runs(instance):
        q = normal(1, 1, 1, 8, dtype=limits_of(instance)[0])
        try:
            library.attention(q, q, q, instance=instance)
        except tilecast.Error as error:
            if "is for another GPU" not in error.message:
                raise
            return False
        return True

    return list(filter(runs, library.attention_instances))


def run_case(library, drawn):
    arguments, sequences, terms, tokens = drawn
    out, lse = library.attention(**arguments, return_lse=True)
    if "cu_seqlens_q" in arguments:
        assert not out[: tokens.start].any()
        assert not out[tokens.stop :].any()
        check(out[tokens], lse[:, tokens], sequences, terms)
    else:
        check(out, lse, sequences, terms)
    if "out" in arguments:
        assert out is arguments["out"]
        whole = torch.empty(0, dtype=out.dtype).set_(out.untyped_storage())
        assert whole.isnan().sum() == whole.numel() - out.numel(), "the padding of out was written"
    return out.clone(), lse


@pytest.mark.parametrize("share", range(SHARES))
def test_a_random_call_agrees_with_float64(library, instances, share):
    is_emulated = library.backend == "emulator"
    cases = range(int(os.environ.get("TILECAST_CASES", "240" if is_emulated else "1000")))
    if "TILECAST_CASE" in os.environ:
        cases = [int(os.environ["TILECAST_CASE"])]
    for case in cases[share::SHARES]:
        try:
            drawn = draw_call(f"{SEED} {case}", instances, longest=300 if is_emulated else 1200)
            first = run_case(library, drawn)
            if case % 5 == 0 or not is_emulated:
                again = library.attention(**drawn.arguments, return_lse=True)
                assert all(map(torch.equal, first, again)), "a second run gave other bits"
        except (AssertionError, ValueError, tilecast.Error) as error:
            raise AssertionError(f"TILECAST_SEED={SEED} TILECAST_CASE={case} runs this case alone") from error


@pytest.mark.parametrize("case", range(40))
def test_a_call_with_many_tiles_for_each_multiprocessor_agrees_with_float64(library, instances, case):
    """Hopper's blocks run on from one tile into the next, and later blocks take over from earlier ones."""
    if not any("sm_90a" in instance for instance in instances):
        pytest.skip("only sm_90a has a persistent kernel")
    run_case(library, draw_call(f"{SEED} many {case}", instances, longest=500, batches=(40, 120)))


def test_heads_whose_keys_exceed_the_l2_cache_together_are_all_computed(library):
    """Blocks take such heads in sections, and every other section runs backwards."""
    q, (k, v) = normal(3, 70, 4, 64), torch.zeros(2, 3, 2**15, 2, 64, dtype=torch.bfloat16)
    k[:, :40], v[:, :40] = normal(2, 3, 40, 2, 64)
    check_batch(library.attention(q, k, v, seqused_k=int32([40, 9, 33])), None, q, k, v, [40, 9, 33])
