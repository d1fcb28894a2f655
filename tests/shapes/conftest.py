"""Reads lists for a library that stands in for a built one, and runs the command line."""

from __future__ import annotations

import argparse
import json
from pathlib import Path
from typing import NamedTuple

import pytest

from tilecast import Error, cli
from tilecast.generator.config.words import read_dtype
from tilecast.tools.shapes import lists

SHARED = Path(__file__).resolve().parents[3] / "shared" / "shapes"
DTYPES = (
    "bf16 fp16 bf16_bf16_fp32 e4m3 e4m3_e4m3_bf16 int8 int8_int8_bf16 fp16i4 bf16i4 "
    "bf16mxfp4 bf16nvfp4 bf16mxfp8 bf16_e4m3_bf16 bf16_int8_bf16"
)


class AnyShape:
    """Serves every problem of its types, but has no block scales for those of `unscaled`."""

    def __init__(self, target, dtypes, unscaled):
        self.unscaled = unscaled.split()
        self.target = target
        self.dtypes = [read_dtype(name) for name in dtypes.split()]

    def choose(self, problem):
        if read_dtype(problem.dtype) not in self.dtypes:
            raise Error(f"the library lacks {problem.dtype}", "TILECAST_UNSUPPORTED_PROBLEM")
        if problem.scales == "block" and problem.dtype in self.unscaled:
            raise Error(f"the library lacks block scales for {problem.dtype}", "TILECAST_UNSUPPORTED_PROBLEM")


class Reading(NamedTuple):
    problems: list[str]
    groups: list[str]
    skipped: dict[int | str, str]  # by line, or by layer
    stderr: str


class Outcome(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def write(tmp_path):
    def write(contents, name="list.txt"):
        path = tmp_path / name
        path.write_bytes(contents if isinstance(contents, bytes) else contents.encode())
        return path

    return write


@pytest.fixture
def read(write, capsys):
    def read(contents, *arguments, target="sm_90a", dtypes=DTYPES, unscaled=""):
        parser = argparse.ArgumentParser()
        lists.add_arguments(parser)
        path = contents if isinstance(contents, Path) else write(contents)
        library = AnyShape(target, dtypes, unscaled)
        shapes = lists.read_shapes(parser.parse_args([str(path), *arguments]), library)
        return Reading(
            [str(problem) for problem in shapes.problems],
            [place.group for place in shapes.problems.values()],
            {place.line or place.group: reason for place, reason in shapes.skipped},
            capsys.readouterr().err,
        )

    return read


@pytest.fixture
def run(capsys):
    def run(*arguments):
        return Outcome(cli.main([str(argument) for argument in arguments]), *capsys.readouterr())

    return run


@pytest.fixture
def shared():
    if not SHARED.is_dir():
        pytest.skip(f"{SHARED} is absent; it holds other projects' shape lists")
    return SHARED


@pytest.fixture
def layers(read):
    """The problems of a model for 3 tokens, by their labels."""

    def layers(config, *options, **changes):
        reading = read(json.dumps({**config, **changes}, indent=2), "--tokens", "3", *options)
        return dict(zip(reading.groups, (text.replace(" bf16 rcr", "") for text in reading.problems)))

    return layers
