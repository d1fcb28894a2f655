"""`tilecast prune`."""

from __future__ import annotations

import contextlib
import math
import os
import re
import sys
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from statistics import geometric_mean

from tilecast.common import files
from tilecast.common.diagnostics import Errors, InputError, InputWarning, counted, listed, printable
from tilecast.generator.config.files import read_files
from tilecast.generator.config.selection import Selection
from tilecast.generator.ops import OPERATIONS
from tilecast.generator.ops.gemm.instance import Instance
from tilecast.generator.ops.gemm.operation import GEMM
from tilecast.generator.ops.gemm.resolve import fallbacks
from tilecast.generator.output.config_text import config_text, entry_text
from tilecast.generator.sweep.expand import expand
from tilecast.generator.targets import TARGETS
from tilecast.tools.measure.launch import EMULATOR, GPU
from tilecast.tools.tuning.cover import smallest_cover
from tilecast.tools.tuning.journal import read_results
from tilecast.tools.tuning.names import entry_values, generated_with, instance_for
from tilecast.tools.tuning.table import Key, Record, Table
from tilecast.tools.tuning.table_text import parse_table, table_text

_BANNER = "Written by tilecast prune"
_STRANGER = "that prune did not write"
_CONFIG_SEAL = files.Seal("# tilecast prune's config, checksum %s")
_TABLE_SEAL = files.Seal("# tilecast prune's table, checksum %s", line=2)
_CONFIG = re.compile(
    rf"# {_BANNER}.*\n# Kept (\d+) of .*\n# Share .*\nversion: 1\ninstances:\n((?:\n?  [- ] \w+: .*\n)*)"
)
_MOST_NAMED = 3


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="what `tilecast tune` wrote")
    parser.add_argument(
        "-o", "--output", metavar="CONFIG", help="the config to write (default: standard output)"
    )
    parser.add_argument(
        "--within",
        metavar="PERCENT",
        type=_percent,
        default=2.0,
        help="how much speed may be lost (default: 2)",
    )
    parser.add_argument("--each-shape", action="store_true", help="on each shape, not in the geometric mean")
    parser.add_argument(
        "--config",
        action="append",
        default=[],
        help="choose only among this config's instances, and take functors from it (repeatable)",
    )
    parser.add_argument(
        "--table-output", metavar="TABLE", help="also write the rows of the instances that stay"
    )


def _percent(text: str) -> float:
    with contextlib.suppress(ValueError):
        if 0 <= (percent := float(text.removesuffix("%"))) < 100:
            return percent
    raise ArgumentTypeError(f"expected a percentage from 0 to below 100, found {text!r}")


def run(options: Namespace) -> int:
    table = read_results(options.table)
    config_output, table_output = _outputs(options, table)
    records = _measured(table, options.table)
    offered = _read_configs(options.config, records) if options.config else None
    instances = _instances(records, offered)
    usable = {name for instance in instances for name in generated_with(instance)}
    records = _restricted(records, usable)
    if not records:
        raise InputError(f"no row of {options.table} names an instance that can be generated")

    chosen = _choose(records, instances, options)
    built = _built(chosen)
    summary = _summary(records, built, len(chosen), len(instances))
    scope = "each shape" if options.each_shape else "the geometric mean"
    comments = [f"{_BANNER} from {Path(options.table).name}, for {options.within:g}% on {scope}.", *summary]
    config_path = config_output.path if config_output else None
    text = config_text(comments, [entry_text(GEMM, _values(instance, config_path)) for instance in chosen])
    if config_output:
        config_output.write(text)
    else:
        print(_CONFIG_SEAL.added_to(text), end="")
    if table_output:
        kept = {key: record.restricted(built) for key, record in table.records.items()}
        table_output.write(table_text(Table(kept, [f"# {printable(comments[0])}"])))
    for line in summary:
        print(printable(f"tilecast: {line}"), file=sys.stdout if config_path else sys.stderr)
    return 0


def _outputs(options: Namespace, table: Table) -> tuple[files.Output | None, files.Output | None]:
    def output(option: str, name: str | None, kind: files.Kind) -> files.Output | None:
        return None if name is None else files.Output(option, name, kind, [options.table, *options.config])

    configs = files.Kind(_STRANGER, _is_pruned_config, _CONFIG_SEAL)
    tables = files.Kind(_STRANGER, lambda text: _is_pruned_table(text, table), _TABLE_SEAL)
    config = output("-o", options.output, configs)
    rows = output("--table-output", options.table_output, tables)
    if config and rows and os.path.realpath(config.path) == os.path.realpath(rows.path):
        raise InputError(f"--table-output {rows.path} would overwrite the config", hint="name a new file")
    return config, rows


def _is_pruned_config(text: str) -> bool:
    found = _CONFIG.fullmatch(text)
    return found is not None and found[2].count("  - ") == int(found[1])


def _is_pruned_table(text: str, source: Table) -> bool:
    try:
        table = parse_table(text, "")
    except InputError:
        return False
    has_banner_alone = [comment.startswith(f"# {_BANNER}") for comment in table.comments] == [True]
    return has_banner_alone and all(
        key in source.records and record.measured <= source.records[key].measured
        for key, record in table.records.items()
    )


def _warn(message: str, hint: str = "") -> None:
    print(InputWarning(message, hint=hint), file=sys.stderr)


def _some(names: Collection[object]) -> str:
    texts = sorted(map(str, names))
    more = [f"{len(texts) - _MOST_NAMED} more"] if len(texts) > _MOST_NAMED else []
    return listed(texts[:_MOST_NAMED] + more, "and")


def _measured(table: Table, path: str) -> dict[Key, Record]:
    records = {key: record for key, record in table.records.items() if record.times}
    if not records:
        raise InputError(f"{path} has no rows", hint="`tilecast tune` adds them")
    if failed := [key.problem for key in table.records if key not in records]:
        _warn(f"no candidate has a time for {_some(failed)}")
    if any(key.device.measured_on == EMULATOR for key in records):
        on_gpu = {key: record for key, record in records.items() if key.device.measured_on == GPU}
        _warn(
            f"{path} has the emulator's times, which "
            + ("are left out" if on_gpu else "say nothing of a GPU")
        )
        return on_gpu or records
    return records


def _read_configs(paths: Sequence[str], records: Mapping[Key, Record]) -> list[Instance]:
    names = {launch.instance for record in records.values() for launch in record.times}
    targets = [target for target in TARGETS if any(name.startswith(f"{target}_") for name in names)]
    errors, selection = Errors(), Selection(target=targets)
    expansion = expand(read_files(paths, OPERATIONS, selection, errors), selection, errors)
    errors.stop_if_any()
    return [instance for instance in expansion.origins if isinstance(instance, Instance)]


def _instances(records: Mapping[Key, Record], offered: Sequence[Instance] | None) -> list[Instance]:
    """Those that have a time, and one for each fallback that has a time and that none of them brings."""
    names = {launch.instance for record in records.values() for launch in record.times}
    by_name = {instance.name: instance for instance in offered or ()}
    found: list[Instance] = []
    brought: set[str] = set()
    for name in sorted(names, key=lambda name: (name.endswith("_fallback"), name)):
        if name in brought:
            continue
        if offered is None:
            instance = instance_for(name)
        else:
            instance = by_name.get(name) or next((x for x in offered if name in generated_with(x)), None)
        if instance is not None:
            found.append(instance)
            brought |= generated_with(instance)
    if unknown := names - brought:
        source = "this tilecast cannot generate" if offered is None else "the config lacks"
        _warn(
            f"{source} {_some(unknown)}",
            "an instance with a functor needs --config" if offered is None else "",
        )
    return found


def _restricted(records: Mapping[Key, Record], names: Collection[str]) -> dict[Key, Record]:
    restricted = {key: record.restricted(names) for key, record in records.items()}
    if lost := [key.problem for key, record in restricted.items() if not record.times]:
        _warn(f"that leaves no time for {_some(lost)}")
    return {key: record for key, record in restricted.items() if record.times}


def _speeds(record: Record) -> dict[str, float]:
    """Each instance's best, as a share of the tuned speed."""
    tuned = record.times[record.winner] if record.winner else min(record.times.values())
    speeds: dict[str, float] = {}
    for launch, us in record.times.items():
        speeds[launch.instance] = max(speeds.get(launch.instance, 0), min(1, tuned / us))
    return speeds


def _choose(
    records: Mapping[Key, Record], instances: Sequence[Instance], options: Namespace
) -> list[Instance]:
    """Each target's instances are held to the limit by themselves, on whichever device they were timed."""
    chosen = []
    all_speeds = [_speeds(record) for record in records.values()]
    for target in dict.fromkeys(instance.target for instance in instances):
        own = {instance.name: instance for instance in instances if instance.target is target}
        bringers: dict[str, list[str]] = {}
        for name, instance in own.items():
            for brought in generated_with(instance):
                bringers.setdefault(brought, []).append(name)
        speeds = [speed for speed in all_speeds if speed.keys() & bringers.keys()]
        losses: dict[str, dict[int, float]] = {name: {} for name in own}
        for problem, speed in enumerate(speeds):
            for timed in sorted(speed, key=speed.__getitem__):
                for name in bringers.get(timed, ()):
                    losses[name][problem] = -math.log(speed[timed])
        limit = -math.log(1 - options.within / 100)
        chosen += [
            own[name] for name in smallest_cover(losses, len(speeds), limit, for_each=options.each_shape)
        ]
    return chosen


def _built(chosen: Sequence[Instance]) -> set[str]:
    """The names in a library of these, with its fallbacks."""
    targets = {instance.target for instance in chosen}
    added = [row for target in targets for row in fallbacks([i for i in chosen if i.target is target])]
    return {instance.name for instance in (*chosen, *added)}


def _summary(records: Mapping[Key, Record], built: Collection[str], kept: int, timed: int) -> list[str]:
    speeds = {
        key: max((speed for name, speed in _speeds(record).items() if name in built), default=0)
        for key, record in records.items()
    }
    speeds = {key: speed for key, speed in speeds.items() if speed}
    worst = min(speeds, key=speeds.__getitem__)
    return [
        f"Kept {kept} of {counted(timed, 'timed instance')}, for {counted(len(speeds), 'problem')}.",
        f"Share of the tuned speed: geometric mean {geometric_mean(speeds.values()):.3f}, "
        f"worst {speeds[worst]:.3f} ({worst.problem}).",
    ]


def _values(instance: Instance, config: Path | None) -> dict[str, object]:
    values = entry_values(instance)
    if instance.functor and config:
        folder = os.path.realpath(config.parent)
        values["functor"] = instance.functor._replace(header=os.path.relpath(instance.functor.header, folder))
    return values
