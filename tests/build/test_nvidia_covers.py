"""The covers compile for NVIDIA's targets, though only a GPU can run them."""

import pytest
import toolchains
from builds import ROOT, Build, instance_names, run


# Chosen tiles must not spill. Drawn ones may be near the limit.
@pytest.mark.parametrize(
    ("cover", "targets", "strict"),
    [("hopper", ["sm_90a"], "ON"), ("pipelines", ["sm_80"], "ON"), ("sample", ["sm_80", "sm_90a"], "OFF")],
)
def test_every_instance_compiles(tmp_path, cover, targets, strict):
    toolchains.nvcc()
    config = ROOT / f"tests/kernel/{cover}.yaml"
    build = Build(ROOT, tmp_path / "build")
    build.configure(
        TILECAST_CONFIG=config, TILECAST_TARGETS=";".join(targets), CMAKE_COMPILE_WARNING_AS_ERROR=strict
    )
    build.build("tilecast_gemm")
    symbols = run("nm", build.library)
    assert [name for name in instance_names(config, *targets) if name not in symbols] == []
