"""The three flatmm programs, and the types with scales in the other programs."""

import functools
import re

import pytest

pytestmark = pytest.mark.usefixtures("emulated")

SMALL = ("-m=20", "-n=40", "-k=200")
PERF = r"[0-9.e+-]+ ms, [0-9.e+-]+ TFlops, [0-9.e+-]+ GB/s, "


@pytest.fixture
def flatmm(execute):
    """In a type that every config has preshuffled."""
    return functools.partial(execute, "tile_example_flatmm_basic", "-prec=fp16")


def lines_of(result):
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.endswith("correct\n")
    return result.stdout.splitlines()


def instance_of(result):
    return lines_of(result)[1].split()[1]


def check_lines(result, start, sizes):
    speed, thresholds, verdict = lines_of(result)[-3:]
    problem = "M ={0} N ={1} K ={2} StrideA ={2} StrideB ={2} StrideC ={1}".format(*sizes)
    assert re.fullmatch(f"{start} {problem} : {PERF}", speed)
    assert thresholds.startswith("Relative error threshold: ")
    assert verdict == "The CPU veification result is:correct"


def test_flatmm_prints_cks_lines_and_preshuffles(execute, flatmm):
    assert "  -prec=fp8 " in execute("tile_example_flatmm_basic", "-?").stdout
    result = flatmm()
    check_lines(result, "Run Flatmm kernel with DataType = fp16", (256, 256, 128))
    assert "_preshuffle_" in instance_of(result)
    assert lines_of(flatmm(*SMALL, "-v=2"))[-1] == "The GPU veification result is: correct"


@pytest.mark.parametrize("flags", ["-v=1", "-v=2 -init=1", "-split_k=2 -persistent=1 -c_layout=C", "-k=0"])
def test_scales_for_tokens_and_channels_pass(flatmm, flags):
    lines_of(flatmm(*SMALL, "-scale=1", *flags.split()))


def test_scales_change_the_product(flatmm):
    errors = {flatmm(*SMALL, f"-scale={scale}", "-rtol=0", "-atol=0").stderr for scale in (0, 1)}
    assert len(errors) == 2


@pytest.mark.parametrize(
    ("flag", "tile"),
    [
        ("-warp_tile=0", "16x16"),
        ("-warp_tile=1", "32x32"),
        ("-warp_tile=2", "16x16x128"),
        ("-warp_tile=3", "32x32x64"),
        ("-wave_tile=16", "16x16"),
        ("-wave_tile=32", "32x32"),
    ],
)
def test_a_warp_tile_is_run_or_refused(flatmm, tmp_path, flag, tile):
    result = flatmm(*SMALL, flag, "-json=1", cwd=tmp_path)
    if result.returncode == 0:
        assert f'"warp_tile": "{tile}' in (tmp_path / "gemm.json").read_text()
    else:
        assert result.returncode == 1
        demand, _, built = result.stderr.partition(", but ")
        assert demand == f"error: {flag} asks for a warp tile of {tile}"
        assert f" {tile}" not in built


def test_a_warp_tile_chooses_among_the_instances_and_binds_a_named_one(gfx950):
    mixed = functools.partial(gfx950, "mixed_prec_flatmm", *SMALL)
    narrow = instance_of(mixed("-warp_tile=0"))
    assert "_16x16x32" in narrow
    assert instance_of(mixed("-warp_tile=1")).endswith("_preshuffle_fallback")
    result = mixed("-warp_tile=1", f"-instance={narrow}")
    assert result.returncode == 1
    assert f"{narrow} has 16x16x32" in result.stderr


def test_mixed_prec_prints_cks_lines_and_preshuffles_unless_a_plain_instance_is_named(gfx950):
    result = gfx950("mixed_prec_flatmm")
    check_lines(result, "Run A16W4_Flatmm kernel ", (256, 256, 512))
    assert "_bf16mxfp4_rcr_preshuffle_" in instance_of(result)
    plain = "gfx950_bf16mxfp4_fallback"
    assert instance_of(gfx950("mixed_prec_flatmm", *SMALL, f"-instance={plain}")) == plain


def test_mx_prints_cks_lines_and_runs_a_plain_b(gfx950):
    result = gfx950("mx_flatmm")
    check_lines(result, "Run MXFP4_Flatmm kernel ", (32, 128, 256))
    assert "_mxfp4_rcr_basic_" in instance_of(result)


@pytest.mark.parametrize("program", ["mixed_prec_flatmm", "mx_flatmm"])
@pytest.mark.parametrize("flags", ["-v=2", "-split_k=2 -persistent=1", "-stride_a=210 -stride_b=256", "-k=0"])
def test_the_fp4_programs_pass(gfx950, program, flags):
    lines_of(gfx950(program, *SMALL, *flags.split()))


@pytest.mark.parametrize("program", ["mixed_prec_flatmm", "mx_flatmm"])
def test_their_second_init_is_ones(gfx950, program):
    exact = (*SMALL, "-rtol=0", "-atol=0")
    assert [gfx950(program, *exact, f"-init={init}").returncode for init in (0, 1, 2)] == [1, 0, 255]


def test_they_list_their_own_types_by_cks_names(gfx950):
    for program, pair in (("mixed_prec_flatmm", "bf16xfp4"), ("mx_flatmm", "fp4xfp4")):
        assert {row.split()[2] for row in gfx950(program, "-list").stdout.splitlines()[1:]} == {pair}


@pytest.mark.parametrize("prec", ["bf16mxfp4", "bf16nvfp4", "mxfp4"])
@pytest.mark.parametrize("init", [0, 1, 2])
def test_prec_takes_the_types_with_scales(gfx950, prec, init):
    assert f"_{prec}_" in instance_of(gfx950("gemm_universal", *SMALL, f"-prec={prec}", f"-init={init}"))


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("mx_flatmm -mx_prec=fp6xfp6", 1, "-mx_prec=fp6xfp6 is unsupported"),
        ("mx_flatmm -mx_prec=fp4xfp8", 1, "-mx_prec=fp4xfp8 is unsupported"),
        ("mx_flatmm -mx_prec=bf16xfp4", 255, "-mx_prec"),
        ("mx_flatmm -prec=fp16", 255, "-prec"),
        ("mx_flatmm -scale=1", 255, "-scale"),
        ("mixed_prec_flatmm -warp_tile=4", 255, "-warp_tile"),
        ("flatmm_basic -wave_tile=24", 255, "-wave_tile"),
        ("flatmm_basic -wave_tile=16 -warp_tile=1", 255, "-wave_tile=16 contradicts -warp_tile=1"),
        ("flatmm_basic -prec=int8 -scale=1", 1, "-scale=1 is unsupported for int8"),
        ("flatmm_basic -batch_count=2", 255, "-batch_count"),
    ],
)
def test_what_no_library_runs_is_named(execute, command, status, message):
    program, *flags = command.split()
    result = execute(f"tile_example_{program}", *flags)
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("mx_flatmm -mx_prec=fp8xfp8", 1, "-mx_prec=fp8xfp8: this library has no mxfp8 kernels"),
        ("mx_flatmm -mx_prec=fp8xfp4", 1, "no mxfp8mxfp4 kernels"),
        ("mixed_prec_flatmm -mixed_prec=fp16xfp4", 1, "no fp16mxfp4 kernels"),
        ("mx_flatmm -k=33", 1, "must be even"),
        ("mx_flatmm -a_layout=C", 1, "-a_layout=C is unsupported for an mxfp4 A"),
        ("mx_flatmm -stride_a=257", 255, "-stride_a=257 is odd"),
        ("mixed_prec_flatmm -b_layout=R", 1, "-b_layout=R is unsupported for an mxfp4 B"),
    ],
)
def test_what_the_types_or_the_library_lack_is_named(gfx950, command, status, message):
    result = gfx950(*command.split())
    assert (result.returncode, result.stdout) == (status, "")
    assert message in result.stderr
