"""Runs the command line in a folder of its own, as a user does."""

import json
import os
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

from tilecast.cli import main


class Result(NamedTuple):
    status: int
    out: str
    err: str


class Tilecast:
    def __init__(self, capsys):
        self._capsys = capsys

    def run(self, *arguments):
        status = main([str(argument) for argument in arguments])
        return Result(status, *self._capsys.readouterr())

    def config(self, *entries, path="kernels.yaml"):
        """Each entry is the inside of a YAML flow mapping. Entry i is on line i + 2."""
        Path(path).write_text("instances:\n" + "".join(f"  - {{{entry}}}\n" for entry in entries))
        return path

    def records(self, *arguments):
        result = self.run("list", "--json", *arguments)
        assert (result.status, result.err) == (0, "")
        return json.loads(result.out)

    def instances(self, *arguments):
        return [record for record in self.records(*arguments) if not record["fallback"]]

    def names(self, *arguments):
        return [record["name"] for record in self.instances(*arguments)]

    def generate(self, *arguments):
        result = self.run("generate", *arguments)
        assert (result.status, result.err) == (0, "")
        return result.out

    def refusal(self, *arguments, command="list"):
        result = self.run(command, *arguments)
        assert (result.status, result.out) == (2, "")
        return result.err


@pytest.fixture
def tilecast(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    return Tilecast(capsys)


@pytest.fixture
def repository():
    return Path(__file__).resolve().parents[2]


@pytest.fixture
def python(repository, tmp_path):
    """Runs a fresh interpreter that can import tilecast."""

    def run(*arguments, stdout=subprocess.PIPE, cwd=tmp_path, **variables):
        environment = {**os.environ, "PYTHONPATH": str(repository / "codegen"), **variables}
        command = [sys.executable, *map(str, arguments)]
        return subprocess.run(
            command, cwd=cwd, env=environment, stdout=stdout, stderr=subprocess.PIPE, text=True
        )

    return run
