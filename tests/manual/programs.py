"""The programs that the manual's commands start, and the flags that each has."""

import contextlib
import functools
import io
import os
import re
import shlex
import subprocess
from pathlib import Path

import pytest
from pages import ROOT

from tilecast import cli

# These are not run. Each has its reason, and the commands that show tilecast's own are held to their flags.
OTHERS_PROGRAMS = {
    **dict.fromkeys(("pip", "python3 -m pip"), "installs from a registry"),
    **dict.fromkeys(("cmake", "ninja", "make", "mkdir", "cd"), "builds; tests/build does that"),
    **dict.fromkeys(("python3 -m pytest", "emulator_tests"), "runs tests, as CI does"),
    **dict.fromkeys(("compute-sanitizer", "for", "done"), "needs a GPU"),
    "server": "stands for the reader's program",
}
WITH_HELP = (
    "tile_example_gemm_universal",
    "tile_example_batched_gemm",
    "tile_example_flatmm_basic",
    "tile_example_mixed_prec_flatmm",
    "tile_example_mx_flatmm",
    "tile_example_fmha_fwd",
)
FLAG = re.compile(r"(?<![\w-])--?[a-z][\w-]*")
ASSIGNMENT = re.compile(r"\w+=.*")


def commands_in(block):
    """Each command's words, less its variables and redirections."""
    lines = block.text.replace("\\\n", " ").splitlines()
    if block.language == "console":
        lines = [line[2:] for line in lines if line.startswith("$ ")]
    for line in lines:
        words = []
        for word in [*shlex.split(line, comments=True), "&&"]:
            if word in ("&&", "|"):
                yield from [words[: words.index(">")] if ">" in words else words] if words else []
                words = []
            elif words or not ASSIGNMENT.fullmatch(word):
                words.append(word)


def split_program(words):
    """The program's name, and its arguments. Python's script or module counts as the program."""
    if words[0] in ("python", "python3"):
        if words[1] != "-m":
            words = words[1:]
        elif words[2] == "tilecast":
            words = words[2:]
        else:
            return f"python3 -m {words[2]}", words[3:]
    path = words[0].removeprefix("../")
    is_source = (ROOT / path).is_file() and not path.startswith("build/")
    return (path if is_source else Path(path).name), words[1:]


@functools.cache
def flags_of(program):
    """Of `tilecast COMMAND`, of a script by its path, or of a built program by its name."""
    if program.startswith("tilecast "):
        with contextlib.redirect_stdout(io.StringIO()) as text, pytest.raises(SystemExit, match="0"):
            cli.main([program.split()[1], "--help"])
        return set(FLAG.findall(text.getvalue()))
    if program in WITH_HELP:
        command = [built("TILECAST_PROGRAMS") / program, "--help"]
        return set(FLAG.findall(subprocess.run(command, capture_output=True, text=True, check=True).stdout))
    source = (ROOT / program).read_text(encoding="utf-8")
    if program.endswith(".py"):
        shared = flags_of("tilecast explain") if "add_config_arguments" in source else set()
        return set(re.findall(r'"(--?[a-z][\w-]*)"', source)) | shared
    # A shell script's are in its heading and its usage. scripts/run passes on the rest.
    usage = [source.partition("\n\n")[0], *re.findall(r'usage="[^"]*"', source)]
    return set(FLAG.findall(" ".join(usage))) | (
        flags_of(WITH_HELP[0]) if program == "scripts/run" else set()
    )


def built(variable):
    if variable not in os.environ:
        pytest.skip(f"{variable} is not set; `scripts/test -R manual` sets it in a build for the emulator")
    return Path(os.environ[variable])
