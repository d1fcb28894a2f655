"""What a plain `ninja` does in tilecast's own build after the config changes."""

import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import pytest
import toolchains
from builds import (
    BASIC,
    COMPUTE,
    ROOT,
    Build,
    compiled,
    instance_names,
    run,
    write_config,
    write_logging_wrapper,
)

EXAMPLE = "tile_example_gemm_universal"


class Workspace(NamedTuple):
    build: Build
    config: Path
    python_log: Path

    def rebuild_with(self, *entries: str) -> set[str]:
        write_config(self.config, *entries)
        return compiled(self.build.build(EXAMPLE))

    def run_instance(self, name: str, *, fails: bool = False) -> str:
        sizes = ("-m=70", "-n=136", "-k=64")
        return run(self.build.folder / "bin" / EXAMPLE, *sizes, "-v=1", f"-instance={name}", fails=fails)


@pytest.fixture(scope="module")
def configured(tmp_path_factory):
    toolchains.boost_context()
    folder = tmp_path_factory.mktemp("rebuild")
    workspace = Workspace(Build(ROOT, folder / "a build"), folder / "my kernels.yaml", folder / "python.log")
    workspace.build.configure(
        TILECAST_CONFIG=write_config(workspace.config, BASIC),
        TILECAST_BACKEND="emulator",
        CMAKE_COMPILE_WARNING_AS_ERROR="ON",  # as scripts/test has it, so that ccache has the objects
        Python3_EXECUTABLE=write_logging_wrapper(folder / "python", workspace.python_log, sys.executable),
    )
    return workspace


@pytest.fixture
def workspace(configured):
    """Built, from BASIC alone."""
    configured.rebuild_with(BASIC)
    return configured


@pytest.fixture(scope="module")
def extra(tmp_path_factory):
    """The name of COMPUTE's instance."""
    return instance_names(write_config(tmp_path_factory.mktemp("extra") / "c.yaml", COMPUTE), "gfx942")[0]


def test_an_added_entry_compiles_alone_with_the_table_and_runs_by_name(workspace, extra):
    workspace.run_instance(extra, fails=True)
    assert workspace.rebuild_with(BASIC, COMPUTE) == {extra, "tilecast_gemm_table"}
    assert extra in workspace.run_instance(extra)


def test_a_removed_entry_loses_its_source_its_row_and_its_code(workspace, extra):
    workspace.rebuild_with(BASIC, COMPUTE)
    source = workspace.build.generated() / f"{extra}.cpp"
    assert source.exists()
    assert extra.encode() in workspace.build.library.read_bytes()

    assert workspace.rebuild_with(BASIC) == {"tilecast_gemm_table"}

    assert not source.exists()
    assert extra.encode() not in workspace.build.library.read_bytes()
    workspace.run_instance(extra, fails=True)


def test_a_build_with_nothing_to_do_starts_no_python(workspace):
    before = workspace.python_log.read_text()
    assert " generate " in before
    assert "no work to do" in workspace.build.build(EXAMPLE)
    assert workspace.python_log.read_text() == before


def test_a_config_error_is_shown_whole_until_it_is_mended(workspace):
    entry = "{dtype: fp16, block_tile: 512x512x512}"
    write_config(workspace.config, BASIC, entry)
    for _ in range(2):
        output = workspace.build.build(EXAMPLE, fails=True)
        assert f"\n{workspace.config}:4:" in output
        assert f"4 |   - {entry}\n" in output
    assert workspace.rebuild_with(BASIC) == set()


def test_a_deleted_generated_folder_comes_back(workspace):
    shutil.rmtree(workspace.build.generated())
    assert "tilecast_gemm_table" in compiled(workspace.build.build(EXAMPLE))
