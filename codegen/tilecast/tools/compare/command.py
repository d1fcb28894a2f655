"""The arguments of `tilecast compare`, and its way through the shapes whatever one of them does."""

from __future__ import annotations

import importlib.util
from argparse import ArgumentParser, Namespace
from typing import TYPE_CHECKING

from tilecast.common.diagnostics import InputError, printable
from tilecast.tools.compare import sheet
from tilecast.tools.measure.launch import EMULATOR
from tilecast.tools.measure.options import backend_of, read_count, read_seconds
from tilecast.tools.measure.ranks import Rank
from tilecast.tools.measure.worker import CallError, Setup, Worker, ask_for_device
from tilecast.tools.shapes import lists
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.selector import Selector

if TYPE_CHECKING:
    from tilecast.tools.compare.duel import Duel
    from tilecast.tools.measure.machine import Machine

SOME_FAILED = 1
_GPU_ROUNDS, _SECONDS = 9, 300


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("library", metavar="LIBRARY", help="a shared library that tilecast built")
    lists.add_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the CSV file to write")
    parser.add_argument("--name", help="which library, if the file holds several")
    parser.add_argument(
        "--rounds", metavar="N", type=read_count, help=f"timed (default: {_GPU_ROUNDS}; emulated: 1)"
    )
    parser.add_argument(
        "--timeout",
        metavar="SECONDS",
        type=read_seconds,
        default=_SECONDS,
        help="after which a shape has hung (default: %(default)s)",
    )


def run(options: Namespace) -> int:
    output = sheet.open_output(options.output)
    if not importlib.util.find_spec("torch"):
        raise InputError("comparing needs PyTorch", hint="install its build for ROCm or CUDA")
    backend = backend_of(options)
    worker = Worker(Setup(options.library, options.name, backend, Rank(), _open_duel))
    try:
        device = ask_for_device(worker)
        selector = Selector(
            options.library, name=options.name, target=device["target"], compute_units=device["compute_units"]
        )
        shapes = lists.read_shapes(options, selector)
        contest = _Contest(worker, options, is_emulated=backend == EMULATOR)
        contest.lines.append(sheet.note("device", device))
        for place, reason in shapes.skipped:
            contest.remark("skipped", f"line {place.line}", reason)
        sheet.write(output, contest.lines)  # now, in case it cannot be written
        for group, problem in shapes.labelled:
            contest.add(group, problem)
            sheet.write(output, contest.lines)
    finally:
        worker.stop()
    return SOME_FAILED if contest.has_failed else 0


def _open_duel(machine: Machine, path: str, name: str | None) -> Duel:
    from tilecast.tools.compare.duel import Duel  # only the worker imports PyTorch

    return Duel(machine, path, name)


class _Contest:
    def __init__(self, worker: Worker, options: Namespace, *, is_emulated: bool) -> None:
        self._worker, self._seconds = worker, options.timeout
        self._rounds = options.rounds or (1 if is_emulated else _GPU_ROUNDS)
        # In the group's name, the mark reaches every table and page that is made of the file.
        self._mark = "emulated " if is_emulated else ""
        self.lines: list[str] = []
        self.has_failed = False
        if is_emulated:
            self.lines.append(sheet.note("EMULATED", {"times": "the CPU's, not a GPU's"}))

    def remark(self, kind: str, shape: object, reason: str) -> None:
        self.lines.append(sheet.note(kind, {"shape": str(shape), "reason": reason}))
        self.has_failed |= kind == "failed"
        print(printable(f"{shape}: {kind}: {reason}"), flush=True)

    def add(self, group: str, problem: Problem) -> None:
        if problem.features or 0 in problem[:3]:
            self.remark("skipped", problem, "the columns describe only plain products that are not empty")
            return
        try:
            measured = self._measure(problem)
        except (CallError, InputError) as error:
            self.remark("failed", problem, error.message if isinstance(error, InputError) else str(error))
            return
        self.lines.append(sheet.row(self._mark + group, problem, measured))
        peer = "" if measured.peer_us is None else f", the peer {measured.peer_us:.2f}"
        print(f"{self._mark}{problem}: {measured.us:.2f} us{peer}", flush=True)

    def _measure(self, problem: Problem) -> sheet.Measurement:
        self._admit_ours(problem)
        try:
            is_right, remark = self._worker.call(self._seconds, "admit_peer")
        except CallError as error:
            self.remark("no peer", problem, str(error))
            self._admit_ours(problem)  # it may have gone with the worker
        else:
            if remark:
                self.remark("peer warned" if is_right else "no peer", problem, remark)
        measured: sheet.Measurement = self._worker.call(self._seconds, "measure", self._rounds)
        return measured

    def _admit_ours(self, problem: Problem) -> None:
        self._worker.call(self._seconds, "prepare", problem)
        is_right, fault = self._worker.call(self._seconds, "admit_ours")
        if not is_right:
            raise CallError(fault)
