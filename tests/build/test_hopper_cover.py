"""Each variant of Hopper's kernel compiles without spills, though only a GPU can run it."""

import toolchains
from builds import ROOT, Build, instance_names, run

COVER = ROOT / "tests/kernel/hopper.yaml"


def test_every_variant_compiles(tmp_path):
    toolchains.nvcc()
    build = Build(ROOT, tmp_path / "build")
    build.configure(TILECAST_CONFIG=COVER, TILECAST_TARGETS="sm_90a", CMAKE_COMPILE_WARNING_AS_ERROR="ON")
    build.build("tilecast_gemm")
    symbols = run("nm", build.library)
    assert [name for name in instance_names(COVER, "sm_90a") if name not in symbols] == []
