"""What makes a new library, and what does not."""

import shutil

import pytest
from builds import BASIC, COMPUTE, ROOT, write_config, write_program

from tilecast.builder import cache
from tilecast.common import locations

pytestmark = pytest.mark.usefixtures("compiles")


def test_the_same_instances_are_built_once(build, compiles, folder, monkeypatch):
    first = build()
    assert folder / "cache/tilecast" in first.parents
    (folder / "other").mkdir()
    write_config(folder / "other/kernels.yaml", f"{BASIC}  # a comment")
    monkeypatch.setenv("TILECAST_BACKEND", "emulator")
    assert build([folder / "other/kernels.yaml"], backend=None, targets="gfx942") == first
    assert len(compiles) == 1


def test_all_that_affects_the_result_gives_another(build, folder, monkeypatch):
    paths = [build(), build(targets=["gfx90a"]), build(targets=["gfx90a", "gfx942"])]

    write_config(folder / "kernels.yaml", COMPUTE)
    paths.append(build())

    write_config(folder / "kernels.yaml", BASIC.replace("}", ", functor: {name: Mask, header: mask.hpp}}"))
    (folder / "mask.hpp").write_text('#include "inner.hpp"\nstruct Mask {};')
    for text in ("one", "two"):
        (folder / "inner.hpp").write_text(text)
        paths.append(build())

    for name in ("CXXFLAGS", "LDFLAGS", "CPATH"):
        monkeypatch.setenv(name, "changed")
        paths.append(build())

    for version in (12, 13):
        write_program(folder / "bin/c++", f"echo {version}")
        monkeypatch.delenv("CXX", raising=False)
        paths.append(build())

    for version in ("12.8", "13.0"):
        monkeypatch.setenv("CUDACXX", str(write_program(folder / "nvcc", f"echo {version}")))
        paths.append(build(backend="cuda", targets="sm_80"))
    assert len(set(paths)) == len(paths)


def test_tilecasts_sources_count_by_their_text_and_not_their_place(build, folder, monkeypatch):
    first = build()
    copies = [shutil.copytree(path, folder / "copy" / path.name) for path in locations.source_dirs()]
    monkeypatch.setattr(locations, "source_dirs", lambda: copies)
    assert build() == first
    paths = {first}
    for name in ("cmake/exports.map", "include/tilecast/table.hpp", "src/api/exports.cpp"):
        (folder / "copy" / name).write_text((ROOT / name).read_text() + "\n")
        paths.add(build())
    assert len(paths) == 4


@pytest.mark.parametrize(
    "damage",
    [
        lambda library: library.unlink(),
        lambda library: library.write_bytes(b"lib"),
        lambda library: library.with_name("inputs.json").unlink(),
        lambda library: library.with_name("inputs.json").write_text('{"'),
        lambda library: library.parents[4].joinpath("system.h").write_text("upgraded"),
    ],
    ids=["no library", "half a library", "no record", "half a record", "a system's header"],
)
def test_what_is_unfinished_or_stale_is_built_again(build, damage):
    damage(build())
    assert [build().read_bytes(), build().read_bytes()] == [b"library 2"] * 2


@pytest.mark.parametrize("value", ["", "relative"])
def test_the_cache_is_otherwise_at_home(folder, monkeypatch, value):
    monkeypatch.setenv("XDG_CACHE_HOME", value)
    monkeypatch.setenv("HOME", str(folder))
    assert cache.folder_for("libraries").parent == folder / ".cache/tilecast/libraries"


def test_the_default_config_is_built_for_the_gpu_present(build, compiles, folder, monkeypatch, capsys):
    write_program(folder / "bin/nvidia-smi", "echo 9.0")
    monkeypatch.setenv("CUDACXX", str(write_program(folder / "nvcc", "")))
    build(None, backend=None)
    assert capsys.readouterr().err == ""
    build(None, backend=None, dtype="bfloat16", progress=True)
    assert "(sm_90a, cuda)" in capsys.readouterr().err
    every, some = ({name for name in sources if name.startswith("sm_90a_")} for sources in compiles)
    assert "sm_90a_bf16_fallback.cpp" in some < every
    assert "sm_90a_fp16_fallback.cpp" in every - some
