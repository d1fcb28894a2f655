"""Runs the commands, and makes their inputs."""

from __future__ import annotations

import contextlib
import io
import sys
from pathlib import Path
from typing import NamedTuple

from tilecast import cli
from tilecast.tools.measure.launch import Device, Launch
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.tuning.files import read_table
from tilecast.tools.tuning.table import Key, Record

COMMAND = [sys.executable, "-m", "tilecast"]
H100 = Device("sm_90a", 132, "gpu")


class Outcome(NamedTuple):
    status: int
    out: str
    err: str


def tilecast(*arguments: object) -> Outcome:
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(io.StringIO()) as err:
        try:
            status = cli.main(list(map(str, arguments)))
        except SystemExit as stop:
            status = int(stop.code or 0)
    return Outcome(status, out.getvalue(), err.getvalue())


def shapes(*ms: int) -> str:
    Path("shapes.csv").write_text("m,n,k,dtype\n" + "".join(f"{m},64,128,bf16\n" for m in ms))
    return "shapes.csv"


def by_m(path: str | Path) -> dict[int, Record]:
    return {key.problem.m: record for key, record in read_table(path).records.items()}


def key(m: int, device: Device = H100, dtype: str = "bf16") -> Key:
    return Key(device, Problem(m, 4096, 4096, dtype))


def launch(instance: str, split_k: int = 1) -> Launch:
    return Launch(instance, split_k, "grid")


def record(**times: float) -> Record:
    return Record({launch(instance): us for instance, us in times.items()})
