"""`generate` changes only what it must, and only what is its own."""

import errno
import os
import shutil
from pathlib import Path

import pytest

from tilecast.generator.output import directory

SMALL = "targets: gfx942, dtype: fp16, block_tile: 64x64x64"
LARGE = "targets: gfx942, dtype: fp16, block_tile: 128x128x64"
SMALL_FILE = "gfx942_fp16_rcr_compute_64x64x64_2x2x1_32x32x8.cpp"
LARGE_FILE = "gfx942_fp16_rcr_compute_128x128x64_2x2x1_32x32x8.cpp"
OUT = Path("out")


def contents(folder=OUT):
    return {path.name: path.read_bytes() for path in Path(folder).iterdir()}


def backdate():
    for path in OUT.iterdir():
        os.utime(path, (1000, 1000))


def touched():
    return {path.name for path in OUT.iterdir() if path.stat().st_mtime != 1000}


@pytest.fixture
def generate(tilecast):
    return lambda *entries, folder=OUT: tilecast.generate(tilecast.config(*entries), "-o", folder)


def test_a_second_run_touches_nothing(generate):
    generate(SMALL)
    backdate()
    assert "0 files written, 0 removed" in generate(SMALL)
    assert touched() == set()


def test_a_new_entry_touches_its_source_the_table_and_the_index(generate):
    generate(SMALL)
    backdate()
    generate(LARGE, SMALL)
    assert touched() == {LARGE_FILE, "tilecast_gemm_table.cpp", "sources.cmake"}


def test_so_does_a_new_config_file(tilecast, generate):
    generate(SMALL)
    backdate()
    tilecast.generate("kernels.yaml", tilecast.config(LARGE, path="more.yaml"), "-o", OUT)
    assert touched() == {LARGE_FILE, "tilecast_gemm_table.cpp", "sources.cmake"}


def test_an_edited_source_is_restored_alone(generate):
    generate(SMALL)
    expected = contents()
    (OUT / SMALL_FILE).write_bytes(expected[SMALL_FILE] + b"// edited\n")
    backdate()
    generate(SMALL)
    assert touched() == {SMALL_FILE}
    assert contents() == expected


def test_a_source_that_the_user_replaced_is_refused(tilecast, generate):
    generate(SMALL)
    (OUT / SMALL_FILE).write_text("// now mine\n")
    before = contents()
    assert f"{SMALL_FILE} is in the way" in tilecast.refusal("kernels.yaml", "-o", OUT, command="generate")
    assert contents() == before


@pytest.fixture(params=["with the index", "without the index"])
def lose_index(request):
    return (OUT / "sources.cmake").unlink if request.param == "without the index" else lambda: None


def test_a_removed_entry_leaves_nothing_behind(tilecast, generate, lose_index):
    generate(SMALL, LARGE, "dtype: bf16, block_tile: 64x64x64")
    lose_index()
    check = tilecast.run("generate", tilecast.config(SMALL), "-o", OUT, "--check")
    assert check.status == 1
    assert f"{LARGE_FILE} is stale" in check.err
    generate(SMALL)
    generate(SMALL, folder="fresh")
    assert contents() == contents("fresh")


def test_a_folder_holds_one_library(tilecast, generate, lose_index):
    tilecast.generate(tilecast.config(LARGE), "-o", OUT, "--name", "old")
    lose_index()
    before = contents()
    message = tilecast.refusal(tilecast.config(SMALL), "-o", OUT, command="generate")
    assert "out holds the library old, and a folder holds only one" in message
    assert "delete out/old.h" in message
    assert contents() == before

    (OUT / "old.h").unlink()
    generate(SMALL)
    generate(SMALL, folder="fresh")
    assert contents() == contents("fresh")


def test_a_read_only_folder_is_named(tilecast, monkeypatch):
    def open_read_only(path, mode, **options):  # root ignores a folder's permissions
        if "w" in mode:
            raise PermissionError(errno.EACCES, "Permission denied", path)
        return open(path, mode, **options)

    monkeypatch.setattr(directory, "open", open_read_only, raising=False)
    message = tilecast.refusal(tilecast.config(SMALL), "-o", OUT, command="generate")
    assert message == "tilecast: error: cannot write out: Permission denied\n"


def test_files_that_it_did_not_write_stay(generate, lose_index):
    generate(SMALL, LARGE)
    lose_index()
    shutil.copy(OUT / LARGE_FILE, OUT / "experiment.cpp")
    shutil.copy(OUT / "tilecast_gemm.h", OUT / "gemm.h")
    (OUT / LARGE_FILE).write_text("// now mine\n")
    (OUT / "notes.txt").write_text("mine")
    generate(SMALL)
    assert {"experiment.cpp", "gemm.h", "notes.txt", LARGE_FILE} <= contents().keys()


@pytest.mark.parametrize("name", ["sources.cmake", "tilecast_gemm.h"])
def test_a_users_file_is_never_overwritten(tilecast, name):
    OUT.mkdir()
    (OUT / name).write_text("mine")
    assert "did not write it" in tilecast.refusal(tilecast.config(SMALL), "-o", OUT, command="generate")
    assert contents() == {name: b"mine"}


def test_a_bad_config_changes_nothing(tilecast, generate):
    generate(SMALL)
    before = contents()
    tilecast.refusal(tilecast.config(LARGE, "dtype: fp17"), "-o", OUT, command="generate")
    assert contents() == before


@pytest.mark.parametrize("completed_writes", range(4))
def test_an_interrupted_run_is_not_taken_for_current_and_the_next_cleans_up(
    tilecast, generate, monkeypatch, completed_writes
):
    generate(SMALL)
    before = contents()
    replace, allowance = os.replace, iter(range(completed_writes))

    def replace_until_interrupted(source, destination):
        if next(allowance, None) is None:
            raise KeyboardInterrupt
        replace(source, destination)

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", replace_until_interrupted)
        assert tilecast.run("generate", tilecast.config(LARGE), "-o", OUT).status == 130
    assert contents() == before or "sources.cmake" not in contents()

    other = "targets: sm_80, dtype: bf16, block_tile: 64x64x64"
    generate(other)
    generate(other, folder="fresh")
    assert contents() == contents("fresh")


def test_check_reports_differences_and_writes_nothing(tilecast, generate):
    assert tilecast.run("generate", tilecast.config(SMALL), "-o", OUT, "--check").status == 1
    assert not OUT.exists()
    generate(SMALL)
    before = contents()
    assert tilecast.run("generate", "kernels.yaml", "-o", OUT, "--check") == (0, "", "")
    result = tilecast.run("generate", tilecast.config(LARGE), "-o", OUT, "--check")
    assert result.status == 1
    assert f"{LARGE_FILE} is missing or out of date" in result.err
    assert f"{SMALL_FILE} is stale" in result.err
    assert contents() == before


def test_an_output_path_that_is_a_file_is_refused(tilecast):
    config = tilecast.config(SMALL)
    assert "kernels.yaml: it is not a folder" in tilecast.refusal(config, "-o", config, command="generate")


def test_the_bytes_do_not_depend_on_the_folder_or_the_process(python, repository, tmp_path):
    for seed, folder in enumerate([tmp_path / "one", tmp_path / "an other"]):
        folder.mkdir()
        config = shutil.copy(repository / "configs/starter.yaml", folder)
        result = python(
            "-m", "tilecast", "generate", config, "-o", "out", cwd=folder, PYTHONHASHSEED=str(seed)
        )
        assert result.returncode == 0
    assert contents(tmp_path / "one/out") == contents(tmp_path / "an other/out")
