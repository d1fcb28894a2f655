"""tile_example_gemm_weight_preshuffle, and the other programs beside its instances."""

import functools
import re

import pytest

pytestmark = pytest.mark.usefixtures("emulated")

SMALL = ("-m=70", "-n=90", "-k=200")


@pytest.fixture
def preshuffle(execute, tmp_path):
    return functools.partial(execute, "tile_example_gemm_weight_preshuffle", cwd=tmp_path)


def instance_that_passes(result):
    assert result.returncode == 0, result.stdout + result.stderr
    assert result.stdout.endswith("verification result is:correct\n")
    return re.search(r"^Instance: (\w+)", result.stdout, re.MULTILINE)[1]


@pytest.mark.parametrize(
    "flags",
    [
        (),
        ("-prec=bf16", "-split_k=3", "-persistent=1", "-v=1"),
        ("-a_layout=C", "-b_layout=R", "-c_layout=C", "-stride_b=95"),
        ("-rotating_count=3", "-warmup=0", "-repeat=3"),
        ("-k=0",),
    ],
)
def test_it_runs_on_a_preshuffled_b(preshuffle, flags):
    assert "_preshuffle_" in instance_that_passes(preshuffle(*SMALL, *flags))


def test_each_program_lists_the_instances_for_its_own_b(preshuffle, table):
    rows = preshuffle("-list").stdout.splitlines()[1:]
    assert {row.split()[4] for row in rows} == {"preshuffle"}
    assert "preshuffle" not in {row["pipeline"] for row in table}


def test_an_instance_for_the_other_b_is_refused_with_the_program_that_runs_it(preshuffle, universal):
    shuffled, plain = (instance_that_passes(program(*SMALL)) for program in (preshuffle, universal))
    assert instance_that_passes(preshuffle(*SMALL, f"-instance={shuffled}")) == shuffled
    for result, other in (
        (universal(*SMALL, f"-instance={shuffled}"), "tile_example_gemm_weight_preshuffle runs"),
        (preshuffle(*SMALL, f"-instance={plain}"), "tile_example_gemm_universal runs"),
    ):
        assert result.returncode == 1
        assert other in result.stderr
