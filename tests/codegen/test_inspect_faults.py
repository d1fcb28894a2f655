"""What `tilecast inspect --check` finds in small kernels, and what it lets pass."""

import pytest
from listings import RESOURCES, objdump

from tilecast.tools.inspect import amd, nvidia
from tilecast.tools.inspect.faults import find_faults
from tilecast.tools.inspect.kernel import Kernel

SYMBOL = "_ZN7_library11gfx942_tile6ConfigE"
WRITE, READ = "ds_write_b128 v9, v[0:3]", "ds_read_b128 v[4:7], v9"
COPY = "buffer_load_dwordx4 v90, s[4:7], s9 offen lds"
OPEN_WRITE = "race: reaches a barrier with a write to LDS still open"
OPEN_READ = "race: reaches a barrier with a read of LDS still open"


def faults(source, symbol=SYMBOL, **resources):
    code = amd.parse_code(objdump(f"{source}; s_endpgm"))
    kernel = Kernel(symbol, "gfx942", RESOURCES._replace(**resources), code)
    return [f"{fault.kind}: {fault.text}" for fault in find_faults(kernel)]


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        (f"{WRITE}; s_barrier", [OPEN_WRITE]),
        (f"{READ}; s_barrier", [OPEN_READ]),
        (f"{WRITE}; {READ}; s_waitcnt lgkmcnt(0); s_barrier", []),
        (f"{WRITE}; s_waitcnt vmcnt(0); s_barrier", [OPEN_WRITE]),
        (f"{WRITE}; s_barrier; s_waitcnt lgkmcnt(0)", [OPEN_WRITE]),
        (f"{WRITE}; {READ}; s_waitcnt lgkmcnt(1); s_barrier", [OPEN_READ]),
        (f"{READ}; {WRITE}; s_waitcnt lgkmcnt(1); s_barrier", [OPEN_WRITE]),
        (f"{WRITE}; ds_bpermute_b32 v0, v1, v2; s_waitcnt lgkmcnt(1); s_barrier", []),
        ("ds_add_f32 v9, v0; s_barrier", [OPEN_WRITE]),
        # A scalar load may end first, so it does not push the write out of the count.
        (f"{WRITE}; s_load_dword s0, s[2:3], 0x0; s_waitcnt lgkmcnt(1); s_barrier", [OPEN_WRITE]),
        (f"top:; s_barrier; MFMA; {WRITE}; s_cbranch_scc0 top", [OPEN_WRITE]),
        (f"top:; s_waitcnt lgkmcnt(0); s_barrier; MFMA; {WRITE}; s_cbranch_scc0 top", []),
        (f"{WRITE}; s_cbranch_execz skip; s_waitcnt lgkmcnt(0); skip:; s_barrier", [OPEN_WRITE]),
        (f"s_branch over; {WRITE}; over:; s_barrier", []),
        ("ds_store_b128 v9, v[0:3]; s_barrier_signal -1; s_barrier_wait -1", [OPEN_WRITE]),
        ("ds_store_b128 v9, v[0:3]; s_wait_loadcnt_dscnt 0x300; s_barrier_signal -1; s_barrier_wait -1", []),
    ],
)
def test_a_barrier_needs_a_wait_for_lds_on_every_path(source, expected):
    assert faults(source) == expected


def test_a_pacing_barrier_may_leave_reads_open_but_does_not_end_them():
    pacing = f"{READ}; s_waitcnt vmcnt(63) expcnt(7) lgkmcnt(15); s_barrier"
    assert faults(pacing) == []
    assert faults(f"{pacing}; s_barrier") == [OPEN_READ]


def ring(stages, first_wait, loop_wait, end="s_waitcnt vmcnt(0); s_barrier"):
    """Two loads to LDS fill a stage. As in `pingpong`, a K tile has a further barrier among them."""
    ahead = "; ".join([COPY] * 2 * (stages - 1))
    source = f"""{ahead}; s_waitcnt vmcnt({first_wait}); s_barrier;
        top:; {COPY}; MFMA; s_barrier;
        {COPY}; MFMA; s_waitcnt vmcnt({loop_wait}); s_barrier; s_cbranch_scc0 top;
        {end}; {WRITE}"""
    return faults(source, shared_bytes=stages * 2 * 16 * RESOURCES.threads)


@pytest.mark.parametrize("stages", [2, 3, 4])
def test_a_ring_must_wait_for_the_stage_that_it_hands_over(stages):
    ahead = 2 * (stages - 2)
    race = f"race: reaches a barrier with up to {ahead + 1} loads to LDS still open, "
    race += f"where its stages allow {ahead}"
    assert ring(stages, ahead, ahead) == []
    assert ring(stages, ahead + 1, ahead) == [race]
    assert ring(stages, ahead, ahead + 1) == [race]


@pytest.mark.parametrize(
    "end", ["s_waitcnt vmcnt(1); s_barrier", "s_barrier; s_waitcnt vmcnt(0)"], ids=["its own", "another's"]
)
def test_every_waves_loads_must_end_before_lds_is_used_again(end):
    assert ring(3, 2, 2, end) == ["race: writes to LDS while a load to LDS may still land there"]


def test_a_ring_that_waits_for_more_than_its_next_stage_is_drained():
    assert ring(4, 4, 0) == ["drain: a wait leaves 0 loads to LDS in flight, where its stages allow 4"]


def test_a_wait_for_a_load_long_before_its_use_drains_the_prefetch():
    def loop(count):
        loads = "; ".join(f"buffer_load_dwordx4 v[{at}:{at + 3}], v90, s[4:7], s9 offen" for at in (0, 4))
        return f"""top:; s_waitcnt vmcnt({count}); {WRITE}; MFMA; s_waitcnt vmcnt(0);
            ds_write_b128 v9, v[4:7]; {loads}; MFMA; s_cbranch_scc0 top"""

    assert faults(loop(1)) == []
    assert faults(loop(0)) == ["drain: waits for 1 load up to 1 matrix instruction before it must"]


def test_any_kernel_may_not_use_scratch():
    assert faults("s_nop 0", "helper", scratch_bytes=16) == [
        "scratch: uses 16 bytes of scratch memory a lane"
    ]


@pytest.mark.parametrize(("first", "kinds"), [("", []), (", gsb0", ["serial"])])
def test_wgmma_is_serialised_if_each_ends_a_group(first, kinds):
    wgmma = "HGMMA.64x8x16.F32 R24, gdesc[UR4], R24"
    listing = "".join(f"  /*0000*/ {text} ;\n" for text in (wgmma + first, f"{wgmma}, gsb0", "EXIT"))
    kernel = Kernel("symbol", "sm_90a", RESOURCES, nvidia.parse_code(listing))
    assert [fault.kind for fault in find_faults(kernel)] == kinds
