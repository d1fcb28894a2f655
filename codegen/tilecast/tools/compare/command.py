"""`tilecast compare`: its way through the shapes, whatever one of them does."""

from __future__ import annotations

import contextlib
import functools
import sys
from argparse import Namespace
from typing import TYPE_CHECKING

import tilecast
from tilecast.common.diagnostics import InputError, listed, quoted
from tilecast.generator.ops.gemm.vocabulary import are_run_time_scales
from tilecast.tools.compare import peers, sheet
from tilecast.tools.compare.comparer import Comparer
from tilecast.tools.compare.log import Log
from tilecast.tools.compare.options import add_arguments, read_settings
from tilecast.tools.compare.precompile import precompile
from tilecast.tools.measure.options import backend_of
from tilecast.tools.measure.ranks import Rank
from tilecast.tools.measure.worker import CallError, Setup, Worker, ask_for_device
from tilecast.tools.measure.workload import AnyWorkload, read_extras, workload_of
from tilecast.tools.shapes import lists, values
from tilecast.tools.shapes.attention import Attention
from tilecast.tools.shapes.moe import MoeLayer
from tilecast.tools.shapes.row import RowError
from tilecast.tools.shapes.selector import Selector

if TYPE_CHECKING:
    from tilecast.tools.compare.peer_bench import PeerBench
    from tilecast.tools.measure.machine import Machine

__all__ = ["add_arguments", "run"]

SOME_FAILED = 1


def run(options: Namespace) -> int:
    output = sheet.open_output(options.output, options.shapes)
    if not peers.is_installed("torch"):
        raise InputError("comparing needs PyTorch", hint="install its build for ROCm or CUDA")
    values.read_option("--extras", options.extras, read_extras)
    backend = backend_of(options)
    library = tilecast.load(options.library, options.name)
    instances = [*(row.name.decode() for row in library.handle.instances), *library.attention_instances]
    settings = read_settings(options, instances, backend)
    open_bench = functools.partial(_open_bench, back_to_back=options.back_to_back)
    setup = Setup(options.library, options.name, backend, Rank(), open_bench)
    log = Log(output, is_emulated=settings.is_emulated, back_to_back=options.back_to_back)
    with contextlib.closing(Worker(setup)) as worker:
        device = ask_for_device(worker)
        log.note("device", worker.call(settings.seconds, "facts"))
        selector = Selector(
            options.library, name=options.name, target=device.target, compute_units=device.compute_units
        )
        workloads = _read_workloads(options, selector, worker, log)
        log.save()  # now, in case it cannot be written
        if options.compile_jobs:
            precompile(setup, settings, (workload for _, workload in workloads), options.compile_jobs)
        for group, workload in workloads:
            remark = functools.partial(log.remark, workload)
            try:
                log.add(group, workload, Comparer(worker, settings, workload, remark).run())
            except (CallError, InputError) as error:
                remark("failed", error.message if isinstance(error, InputError) else str(error))
            log.save()
    log.summarise()
    return SOME_FAILED if log.has_failed else 0


def _open_bench(machine: Machine, path: str, name: str | None, *, back_to_back: bool) -> PeerBench:
    from tilecast.tools.compare.peer_bench import PeerBench  # only the worker imports PyTorch

    return PeerBench(machine, path, name, back_to_back=back_to_back)


def _read_workloads(
    options: Namespace, selector: Selector, worker: Worker, log: Log
) -> list[tuple[str, AnyWorkload]]:
    """Each with its group."""
    shapes = lists.read_shapes(options, selector, with_attention=True)
    if options.scales and are_run_time_scales(options.scales):
        print("tilecast: note: 8-bit types get tensor scales, or `--extras row_scales`", file=sys.stderr)
    groups = list(dict.fromkeys(group for group, _, _ in shapes.labelled))
    for group in options.group:
        if group not in groups:
            hint = f"the groups are {listed(map(quoted, groups), 'and')}"
            raise InputError(f"--group: no shape that the library serves is in {quoted(group)}", hint=hint)
    for place, reason in shapes.skipped:
        log.remark(f"line {place.line}", "skipped", reason)

    workloads: dict[tuple[str, AnyWorkload], None] = {}
    for (group, shape, extras), place in shapes.labelled.items():
        if options.group and group not in options.group:
            continue
        try:
            words = read_extras(" ".join([extras, *options.extras]))
        except RowError as error:
            log.remark(f"line {place.line}", "skipped", str(error))
            continue
        # Only a layer's GEMMs have candidates to rank, and a schedule.
        is_apart = options.all or options.schedule
        for each in shape.products if isinstance(shape, MoeLayer) and is_apart else [shape]:
            workload = workload_of(each, words)
            obstacle = workload.obstacle()
            if isinstance(each, Attention) and not obstacle:
                obstacle = _attention_obstacle(each, options, worker)
            if obstacle:
                log.remark(workload, "skipped", obstacle)
            else:
                workloads[group, workload] = None
    if not workloads:
        raise InputError("no shape is left to time")
    return list(workloads)


def _attention_obstacle(shape: Attention, options: Namespace, worker: Worker) -> str | None:
    if options.schedule:
        return "attention does not take --schedule"
    try:
        refusal: str | None = worker.call(options.timeout, "attention_refusal", shape)
    except CallError as error:
        raise InputError(f"cannot ask for the plan of {shape}: {error}") from None
    return refusal
