"""The program as a process."""

import os
import subprocess
import sys


def test_importing_the_package_loads_none_of_the_generator(python):
    result = python("-c", "import sys, tilecast; print(*sys.modules)")
    modules = result.stdout.split()
    assert "tilecast" in modules
    loaded = {name for name in modules if name.startswith(("tilecast.", "numpy", "yaml", "jinja2"))}
    assert loaded == {"tilecast.binding", "tilecast.binding.error"}


def test_bad_input_exits_with_2_and_only_a_message(python):
    result = python("-m", "tilecast", "list", "missing.yaml")
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr == "tilecast: error: cannot read missing.yaml: No such file or directory\n"


def test_a_closed_pipe_ends_it_quietly(python):
    reader, writer = os.pipe()
    os.close(reader)
    result = python("-m", "tilecast", "schema", stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (141, "")


def test_a_closed_standard_output_is_an_error(repository):
    command = ["sh", "-c", '"$0" -m tilecast schema >&-', sys.executable]
    result = subprocess.run(command, cwd=repository / "codegen", capture_output=True, text=True)
    assert result.returncode == 2
    assert result.stderr == "tilecast: error: cannot write the output: standard output is closed\n"


def test_every_bad_option_is_named(tilecast):
    config = tilecast.config("dtype: fp16, block_tile: 64x64x64")
    message = tilecast.refusal(config, "--target", "gfx924", "--dtype", "fp16,bf16", "--layout", "abc")
    assert "--target: unknown target 'gfx924'" in message
    assert "--dtype: 'fp16,bf16' is more than one data type" in message
    assert "--layout: unknown layout 'abc'" in message


def test_list_prints_a_row_for_each_instance(tilecast):
    result = tilecast.run("list", tilecast.config("targets: gfx942, dtype: bf16, block_tile: 64x64x64"))
    assert [" ".join(line.split()) for line in result.out.splitlines()] == [
        "name target dtype layout block_tile warps warp_tile pipeline fallback",
        "gfx942_bf16_rcr_compute_64x64x64_2x2x1_32x32x8 gfx942 bf16 rcr 64x64x64 2x2x1 32x32x8 compute no",
        "gfx942_bf16_fallback gfx942 bf16 any 64x64x32 2x2x1 32x32x8 basic yes",
    ]
