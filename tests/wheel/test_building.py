"""`tilecast.build` from the wheel, with real compilers. tests/builder has what needs none."""

from __future__ import annotations

import json
import os
import sys
import time
from pathlib import Path

import pytest
import toolchains
from builds import write_config
from environments import User, cmake_dir
from pages import PAGES, blocks_of

CONFIG = next(block.text for block in blocks_of(PAGES[0]) if block.language == "yaml")
README = next(block.text for block in blocks_of(PAGES[0]) if "tilecast.build" in block.text)
PRODUCT = "[[64. 64. 64.]\n [64. 64. 64.]]\n"
RANKS = 8


@pytest.fixture(scope="module")
def first_build(user: User) -> tuple[list[tuple[str, str]], list[Path]]:
    """What each rank printed for the README's lines, and what they compiled between them."""
    (user.folder / "kernels.yaml").write_text(CONFIG)
    ranks = [user.start("python", "-c", README) for _ in range(RANKS)]
    return [rank.communicate() for rank in ranks], user.compiled()


@pytest.fixture
def warm(user: User, first_build: object) -> User:
    user.compiled()
    return user


def with_tile(user: User, tile: str) -> str:
    """The README's lines for a config with another instance."""
    write_config(user.folder / f"{tile}.yaml", f"{{dtype: fp16, block_tile: {tile}, pipeline: basic}}")
    return README.replace("kernels.yaml", f"{tile}.yaml")


def test_ranks_that_start_at_once_build_once_and_all_get_a_product(user: User, first_build) -> None:
    printed, compiled = first_build
    assert [output for output, _ in printed] == [PRODUCT] * RANKS, printed
    (progress,) = (errors for _, errors in printed if "building" in errors)
    assert "building 2 instances (gfx942, emulator)" in progress
    assert " steps\n" in progress
    assert len(compiled) == len(set(compiled))
    assert {"unity_api_cxx.cxx", "gfx942_helpers.cpp"} < {path.name for path in compiled}
    (cmake_cache,) = user.cache.glob("tilecast/builds/*/CMakeCache.txt")
    tools = [
        line
        for line in cmake_cache.read_text().splitlines()
        if line.startswith(("CMAKE_COMMAND:", "CMAKE_MAKE_PROGRAM:"))
    ]
    assert [str(user.venv) in line for line in tools] == [True, True]


def test_the_cache_gives_it_again_in_silence(warm: User) -> None:
    assert warm.run("python", "-c", README) == (PRODUCT, "")
    assert warm.compiled() == []


def test_the_command_writes_that_library_and_overwrites_only_another(warm: User) -> None:
    command = ("tilecast", "build", "kernels.yaml", "--backend=emulator", "-o")
    for _ in range(2):
        assert warm.run(*command, "libmine.so") == ("", "")
    loading = README.replace('build("kernels.yaml", backend="emulator")', 'load("libmine.so")')
    assert loading != README
    assert warm.run("python", "-c", loading)[0] == PRODUCT
    config = (warm.folder / "kernels.yaml").read_text()
    assert "would overwrite" in warm.run(*command, "kernels.yaml", status=2)[1]
    assert (warm.folder / "kernels.yaml").read_text() == config


def test_after_a_failed_and_a_killed_build_only_the_new_instance_is_compiled(warm: User) -> None:
    program, hold = with_tile(warm, "32x32x32"), warm.folder / "hold"
    errors = warm.run("python", "-c", program, status=1, COMPLAINT="error: no good")[1]
    assert "tilecast.BuildError: the build failed" in errors
    assert "error: no good" in errors

    killed = warm.start("python", "-c", program, HOLD=str(hold), CMAKE_BUILD_PARALLEL_LEVEL="1")
    try:
        while not hold.exists():
            assert killed.poll() is None, killed.communicate()
            time.sleep(0.05)
        killed.kill()
        killed.communicate()
        # The killed build's compiler still runs, and so still holds the lock.
        again = warm.start("python", "-c", program)
        assert again.stderr.readline() == "tilecast: waiting for another build\n"
    finally:
        hold.unlink(missing_ok=True)
    output, errors = again.communicate()
    assert output == PRODUCT, errors
    names = {path.name for path in warm.compiled()}
    assert names == {"gfx942_fp16_rcr_basic_32x32x32_2x2x1_16x16x16.cpp", "tilecast_gemm_table.cpp"}


MODEL = """
import json, torch, tilecast, transformers

config = transformers.Qwen3MoeConfig(
    num_hidden_layers=1, hidden_size=64, head_dim=48, moe_intermediate_size=32, num_experts=4,
    num_experts_per_tok=2, vocab_size=100,
)
model = transformers.Qwen3MoeForCausalLM(config).half()
library = tilecast.build("offered.yaml", model=model, backend="emulator")
x, w = torch.ones(3, 64).half(), torch.ones(4, 64, 64).half() / 64
routes = torch.zeros(3, 1, dtype=torch.int32), torch.ones(3, 1)
q = torch.ones(1, 2, 1, 48).half()
results = library.gemm(x.T, x.T), library.moe(x, w, w[..., :32], *routes), library.attention(q, q, q)
means = [y.float().mean().item() for y in results]
print(json.dumps([library.instances + library.attention_instances, means]))
"""


def test_a_model_gets_only_its_own_instances_and_they_run(warm: User, tmp_path: Path) -> None:
    python = os.environ.get("TILECAST_TORCH_PYTHON", sys.executable)
    if warm.start(python, "-c", "import importlib.metadata as m; m.version('transformers')").wait():
        toolchains.absent("transformers")
    write_config(
        warm.folder / "offered.yaml",
        "{dtype: [fp16, bf16, int8], block_tile: 32x32x32, pipeline: basic}",
        "{op: attention, dtype: [fp16, bf16], head_size: [64, 128], block_tile: 16x32}",
    )
    # That Python takes this environment's tilecast and tools, and so its build folder.
    (tmp_path / "tilecast").symlink_to(cmake_dir(warm.venv).parent)
    output = warm.run(python, "-c", MODEL, PYTHONPATH=str(tmp_path), PATH=warm.path)[0]
    names, means = json.loads(output)
    assert ["_".join(name.split("_")[1:4]) for name in names] == [
        "fp16_rcr_basic",
        "fp16_fallback",
        "attention_fp16_d64",
    ]
    assert means == pytest.approx([3, 0.7311 / 2, 1], abs=1e-3)  # silu(1) is 0.7311
