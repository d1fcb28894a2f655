"""The command, and what its pictures say."""

from pathlib import Path
from xml.etree import ElementTree

import pytest

from tilecast.cli import main
from tilecast.generator.targets import TARGETS
from tilecast.tools.draw.banks import banks_of
from tilecast.tools.draw.picture import picture

INSTANCES = str(Path(__file__).with_name("instances.yaml"))
SVG = "{http://www.w3.org/2000/svg}"
IN_THE_DOCS = "gfx942_fp16_rcr_compute_128x128x64_2x2x1_32x32x8"


@pytest.fixture
def draw(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments, output="out.svg"):
        status = main(["draw", *map(str, arguments), "-o", output])
        return status, "".join(capsys.readouterr())

    return run


@pytest.fixture(scope="module")
def pictures(expansion):
    return {instance.name: picture(instance) for rows in expansion.by_target().values() for instance in rows}


def words_of(svg):
    return " ".join(text.text for text in ElementTree.fromstring(svg).iter(f"{SVG}text"))


def test_the_picture_in_the_docs_is_current(draw, repository):
    assert draw(repository / "configs/starter.yaml", "--instance", IN_THE_DOCS)[0] == 0
    stale = Path("out.svg").read_bytes() != (repository / "docs/tiles.svg").read_bytes()
    assert not stale, "run the first command of docs/inspect.md, and check that page against the picture"


def test_pictures_are_small_and_self_contained(pictures):
    for name, svg in pictures.items():
        tags = {element.tag.removeprefix(SVG) for element in ElementTree.fromstring(svg).iter()}
        assert tags == {"svg", "title", "style", "rect", "text", "g", "path"}, name
        assert len(svg.encode()) < 100_000, name


@pytest.mark.parametrize(
    ("part", "phrase"),
    [
        ("gfx942_fp16_rcr_compute", "lanes 0-3 and 20-23. No phase of any read of A has a conflict."),
        ("gfx942_fp16_rcr_compute", "Without the swizzle, this one would have 8-way conflicts."),
        ("gfx942_fp16_rcr_basic_32x32x48", "This phase has 2-way conflicts"),
        ("gfx942_fp16_crr", "2 warps share each rectangle, and each takes its own 64 of every K tile."),
        ("gfx942_fp16_crr", "M is contiguous, so it takes the same vector at 2 consecutive K indices"),
        ("gfx942_fp16i4_rcr_preshuffle", "B never touches shared memory."),
        ("gfx942_fp16i4_rcr_memory", "B lies there as 32 rows of 256 bytes"),
        ("gfx942_fp16i4_rcr_memory", "B stays int4 here, and a lane widens what it reads to fp16."),
        ("gfx942_fp16_fallback", "an element at a time"),
        ("gfx950_e4m3_rcr_async", "has 64 banks"),
        ("gfx950_e4m3_rcr_async", "The copies pass through no register"),
        ("gfx950_fp16_rrr_async", "N is contiguous, and stays so in shared memory."),
        ("gfx950_fp16_rrr_async", "ds_read_b64_tr_b16 reads 8 bytes"),
        ("gfx1100_e4m3_ccr", "It widens e4m3 to fp16 before it stores."),
        ("gfx1100_e4m3_ccr", "Lanes r and r + 16 must both hold all of row r"),
        ("sm_90a_fp16_rcr_basic", "ldmatrix reads 16 bytes"),
        ("sm_90a_fp16_crr_async", "B: 4 boxes of 32 lines of 128 bytes. 2 blocks of the cluster"),
        ("sm_90a_fp16i4_rcr_async", "64 rows lie along N"),
    ],
)
def test_a_picture_says_what_happens(pictures, part, phrase):
    [svg] = [svg for name, svg in pictures.items() if part in name]
    assert phrase in words_of(svg)


@pytest.mark.parametrize("target", TARGETS, ids=str)
def test_phases_share_out_a_wave(target):
    for size in (4, 8, 16):
        phases = banks_of(target).phases(target.wave_size, size)
        assert sorted(lane for phase in phases for lane in phase) == list(range(target.wave_size))


def test_a_part_of_a_name_or_the_filters_choose_an_instance(draw):
    name = "gfx1201_int8_rrr_basic_32x32x16_1x2x1_16x16x16"
    for choice in (["--instance", name], ["--instance", "int8"], ["--target", "gfx1201", "--dtype", "int8"]):
        assert draw(INSTANCES, *choice) == (0, f"tilecast: out.svg shows {name}\n")
        assert words_of(Path("out.svg").read_bytes()).startswith(name)
    assert draw(INSTANCES, "--instance", "int8_fallback")[1].endswith("gfx1201_int8_fallback\n")


@pytest.mark.parametrize(
    ("arguments", "start"),
    [
        (["--target", "gfx1100"], "the config has 2 instances\n  note: gfx1100_e4m3_ccr_basic_32x32x32"),
        (["--instance", "i4_rcr_pre"], "2 instances have 'i4_rcr_pre' in their names\n  note: gfx942_fp16i4"),
        (
            ["--instance", "gfx1100_preshufle"],
            "no instance has 'gfx1100_preshufle' in its name\n  note: a near one is gfx1100_fp16_rcr_presh",
        ),
        (["--target", "gfx9"], "--target: "),
    ],
)
def test_an_unclear_choice_is_refused(draw, arguments, start):
    status, message = draw(INSTANCES, *arguments)
    assert status == 2
    assert message.startswith(f"tilecast: error: {start}")
    assert not Path("out.svg").exists()


def test_a_kernel_that_has_no_picture_is_refused(draw):
    Path("kernels.yaml").write_text(
        "instances: [{targets: sm_90a, dtype: bf16, block_tile: 16x32x256, pipeline: stream}]"
    )
    status, message = draw("kernels.yaml")
    assert status == 2
    assert "there is no picture of sm_90a_bf16_rcr_stream" in message
    assert not Path("out.svg").exists()


@pytest.mark.parametrize(
    ("output", "reason"),
    [("logo.svg", "would overwrite"), ("", "must name a file"), ("absent/out.svg", "cannot write")],
)
def test_a_bad_output_is_refused(draw, output, reason):
    Path("logo.svg").write_text("<svg/>")
    status, message = draw(INSTANCES, "--instance", "int8", output=output)
    assert status == 2
    assert reason in message
    assert Path("logo.svg").read_text() == "<svg/>"
