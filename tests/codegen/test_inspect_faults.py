"""What `tilecast inspect --check` finds in small kernels, and what it lets pass."""

from functools import partial

import pytest
from listings import RESOURCES, objdump

from tilecast.tools.inspect import amd, nvidia
from tilecast.tools.inspect.faults import find_faults
from tilecast.tools.inspect.kernel import Kernel

SYMBOL = "_ZN7_library11gfx942_tile6ConfigE"
WRITE, READ = "ds_write_b128 v9, v[0:3]", "ds_read_b128 v[4:7], v9"
COPY = "buffer_load_dwordx4 v90, s[4:7], s9 offen lds"
FLAT_STORE = "flat_store_dword v[2:3], v0"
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
        # A flat access may be to LDS, and may end after later ones.
        (f"{FLAT_STORE}; s_barrier", [OPEN_WRITE]),
        (f"{FLAT_STORE}; ds_bpermute_b32 v0, v1, v2; s_waitcnt lgkmcnt(1); s_barrier", [OPEN_WRITE]),
        (f"{FLAT_STORE}; s_waitcnt lgkmcnt(0); s_barrier", []),
        ("flat_load_dword v0, v[2:3]; s_barrier", [OPEN_READ]),
        ("global_store_dword v[2:3], v0, off; s_barrier", []),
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


def wait(count):
    return f"s_waitcnt vmcnt({count}) lgkmcnt(0)"


BARRIER = "s_waitcnt lgkmcnt(0); s_barrier"
FILL = f"{COPY}; {COPY}"  # a stage
END = f"{wait(0)}; {BARRIER}"
UNFILLED = "race: reads a stage while 1 load of a wave may not have landed there"
UNREAD = "race: loads to a stage that a wave may still be reading"


def ring(stages, prologue, loop, end=END, threads=RESOURCES.threads):
    source = "; ".join([*prologue, "top:", "MFMA", *loop, "s_cbranch_scc0 top", end])
    return faults(source, shared_bytes=stages * 2 * 16 * threads, threads=threads)


def in_place(first=0, later=0):
    """As overlapped.hpp's loop with two stages. `first` and `later` are added to the counts of its waits."""
    prologue = [FILL, FILL, wait(2 + first), BARRIER, READ, READ]
    return 2, prologue, [BARRIER, COPY, wait(1 + later), BARRIER, READ, COPY, READ]


def with_a_free_stage(stages, first=0, later=0):
    ahead = 2 * (stages - 2)
    prologue = [*[FILL] * (stages - 1), wait(ahead + first), BARRIER, READ, COPY, READ]
    return stages, prologue, [COPY, wait(ahead + later), BARRIER, READ, COPY, READ]


def pingpong(stages, first=0, later=0):
    ahead = 2 * (stages - 2)
    prologue = [*[FILL] * (stages - 1), wait(ahead + first), BARRIER]
    late = "s_cbranch_vccnz early; s_barrier; early:"
    return (
        stages,
        [*prologue, late],
        [READ, FILL, BARRIER, BARRIER, READ, wait(ahead + later), BARRIER, BARRIER],
    )


RINGS = {
    "in place": in_place,
    **{f"{stages} stages": partial(with_a_free_stage, stages) for stages in (3, 4)},
    **{f"pingpong of {stages}": partial(pingpong, stages) for stages in (2, 3, 4)},
}
each_ring = pytest.mark.parametrize("make", RINGS.values(), ids=list(RINGS))


def without(steps, index):
    return steps[:index] + steps[index + 1 :]


@each_ring
def test_a_ring_must_wait_for_every_load_of_the_stage_that_it_hands_over(make):
    assert ring(*make()) == []
    assert ring(*make(first=1)) == [UNFILLED]
    assert ring(*make(later=1)) == [UNFILLED]


@each_ring
def test_a_ring_needs_each_wait_and_the_barrier_after_it(make):
    stages, prologue, loop = make()
    first, later = (["vmcnt" in step for step in steps].index(True) for steps in (prologue, loop))
    for after in (0, 1):
        assert ring(stages, without(prologue, first + after), loop)[0].startswith("race: reads a stage")
        assert ring(stages, prologue, without(loop, later + after))[0].startswith("race: ")


def test_a_stage_is_refilled_only_behind_a_barrier():
    stages, prologue, loop = in_place()
    assert ring(stages, prologue, loop[1:]) == [UNREAD]


def test_a_ring_may_not_run_further_ahead_than_its_stages():
    assert ring(3, *with_a_free_stage(4)[1:]) == [UNREAD]


@pytest.mark.parametrize("stages", [2, 3])
def test_a_pingpong_must_wait_one_barrier_early_for_its_late_waves(stages):
    _, prologue, (*turns, its_wait, first, second) = pingpong(stages)
    loop = [*turns, first, its_wait, second]
    assert ring(stages, prologue, loop)[0].startswith("race: reads a stage")
    assert ring(stages, prologue[:-1], loop) == []  # with no late waves


def test_a_block_of_one_wave_needs_waits_but_no_barriers():
    def faults_alone(stages, *parts):
        return ring(
            stages, *([step.removesuffix("s_barrier") for step in part] for part in parts), threads=64
        )

    assert faults_alone(*in_place()) == []
    assert faults_alone(*in_place(later=1)) == [UNFILLED]


@pytest.mark.parametrize("write", [WRITE, FLAT_STORE])
@pytest.mark.parametrize(
    "end", [f"{wait(1)}; {BARRIER}", f"{BARRIER}; {wait(0)}"], ids=["its own", "another's"]
)
def test_every_waves_loads_must_end_before_lds_is_used_again(end, write):
    assert ring(*with_a_free_stage(3), f"{END}; {write}") == []
    assert ring(*with_a_free_stage(3), f"{end}; {write}") == [
        "race: writes to LDS while a load to LDS may still land there"
    ]


@pytest.mark.parametrize(("parts", "allowed"), [(in_place(later=-1), 1), (with_a_free_stage(4, later=-4), 4)])
def test_a_ring_that_waits_for_more_than_its_next_stage_is_drained(parts, allowed):
    assert ring(*parts) == [
        f"drain: a wait leaves 0 loads to LDS in flight, where its stages allow {allowed}"
    ]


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


@pytest.mark.parametrize(
    ("top", "left", "is_race"),
    [
        ("LDS.128 R44, [R3]", 1, False),  # the older group's operand
        ("LDS.128 R48, [R3]", 1, True),
        ("LDS.128 R48, [R3]", 0, False),
        ("LDS.128 R44, [R3]", 2, True),
        ("IMAD.WIDE R47, R2, R3, R4", 1, True),  # by its second register
        ("STS.128 [R3], R48", 1, False),
    ],
)
def test_a_loop_may_not_write_the_operand_of_a_wgmma_in_flight(top, left, is_race):
    wgmmas = [f"HGMMA.64x8x16.F32 R24, R{first}, gdesc[UR4], R24" for first in (44, 48)]
    body = [top, *(each + end for each in wgmmas for end in ("", ", gsb0"))]
    body += [f"WARPGROUP.DEPBAR.LE gsb0, {left:#x}", "@P0 BRA `(.L_x_0)", "EXIT"]
    listing = ".L_x_0:\n" + "".join(f"  /*0000*/ {text} ;\n" for text in body)
    kernel = Kernel("symbol", "sm_90a", RESOURCES, nvidia.parse_code(listing))
    races = [f"race: `{top}` writes a register that a wgmma may still read"]
    assert [f"{fault.kind}: {fault.text}" for fault in find_faults(kernel)] == (races if is_race else [])
