"""A build notices a change to the generator's inputs or files. Tests edit a copy, at a path with a space."""

import shutil

import pytest
import toolchains
from builds import ROOT, compiled, instance_names, user_project

LIBRARY = "tilecast_add_library(gemms STATIC CONFIG kernels.yaml TARGETS {})"


@pytest.fixture
def copy(tmp_path):
    copy = tmp_path / "tilecast copy"
    for folder in ("cmake", "codegen", "include", "src", "templates"):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    shutil.copy(ROOT / "CMakeLists.txt", copy)
    return copy


def append(path, text):
    path.write_text(path.read_text() + text)


@pytest.mark.parametrize(
    ("file", "addition", "expected"),
    [
        ("templates/instance.cpp.j2", "// Edited.\n", "// Edited."),
        ("codegen/tilecast/generator/output/directory.py", 'SIGNATURE += " (edited)"\n', "tilecast (edited)"),
    ],
    ids=["template", "generator"],
)
def test_a_change_regenerates(tmp_path, copy, file, addition, expected):
    toolchains.boost_context()
    build = user_project(tmp_path, LIBRARY.format("gfx942 BACKEND emulator"), tilecast=copy)
    build.configure()
    source = build.generated("gemms") / "gfx942_fp16_fallback.cpp"
    assert expected not in source.read_text()

    append(copy / file, addition)
    build.build("build.ninja")

    assert expected in source.read_text()


@pytest.mark.parametrize("file", ["gfx942_fp16_fallback.cpp", "gemms.h"])
def test_a_deleted_generated_file_comes_back(tmp_path, file):
    toolchains.boost_context()
    build = user_project(tmp_path, LIBRARY.format("gfx942 BACKEND emulator"))
    build.configure()
    (build.generated("gemms") / file).unlink()

    assert "1 file written" in build.build("build.ninja")

    assert (build.generated("gemms") / file).exists()
    assert "tilecast:" not in build.build("build.ninja")


@pytest.mark.parametrize(
    ("target", "toolchain"), [("gfx942", toolchains.hip_compiler), ("sm_90a", toolchains.nvcc)]
)
def test_a_header_change_recompiles_the_kernels_that_include_it(tmp_path, copy, target, toolchain):
    toolchain()
    build = user_project(tmp_path, LIBRARY.format(target), tilecast=copy)
    build.configure()
    name = instance_names(build.source / "kernels.yaml", target)[0]
    kernel = f"gemms.tilecast/objects/{name}.cpp.o"
    build.build(kernel)

    append(copy / "include/tilecast/pipeline/compute.hpp", "// Edited.\n")
    assert compiled(build.build(kernel)) == set()
    append(copy / "include/tilecast/pipeline/basic.hpp", "// Edited.\n")
    assert compiled(build.build(kernel)) == {name}
