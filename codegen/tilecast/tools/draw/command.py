"""The arguments of `tilecast draw`, and its file."""

from __future__ import annotations

import difflib
from argparse import ArgumentParser, Namespace
from collections.abc import Mapping, Sequence

from tilecast.common import files
from tilecast.common.diagnostics import Errors, InputError, counted, printable, quoted
from tilecast.generator.ops.gemm.instance import Instance
from tilecast.generator.ops.gemm.pipelines import PRESHUFFLE_STREAM, PRESHUFFLE_TMA, STREAM
from tilecast.generator.options import add_config_arguments, expand_configs
from tilecast.tools.draw.picture import picture

_PICTURE = files.Kind(
    "that is no such picture",
    lambda text: text.startswith('<svg xmlns="http://www.w3.org/2000/svg" class="tilecast"'),
    files.Seal("<!-- tilecast draw, checksum %s -->"),
)
_MOST_LISTED = 8
_LONGEST_COMPARED = 200


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument(
        "--instance", metavar="NAME", help="its name, or a part that no other has (default: the only one)"
    )
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the SVG file to write")


def run(options: Namespace) -> int:
    output = files.Output("-o", options.output, _PICTURE)
    errors = Errors()
    expansion = expand_configs(options, errors)
    errors.stop_if_any()
    rows = [instance for own in expansion.by_target().values() for instance in own]
    instances = {instance.name: instance for instance in rows if isinstance(instance, Instance)}
    part = options.instance or ""
    if any(part in row.name for row in rows) and not any(part in name for name in instances):
        raise InputError("draw has pictures only of GEMMs", hint="choose one with --instance")
    instance = _choose(instances, part)
    if instance.pipeline in (STREAM, PRESHUFFLE_STREAM, PRESHUFFLE_TMA):
        raise InputError(
            f"there is no picture of {instance.name}",
            hint=f"draw leaves out pipeline {STREAM}, and {PRESHUFFLE_TMA} in Hopper's own kernels",
        )
    output.write(picture(instance))
    print(printable(f"tilecast: {output.path} shows {instance.name}"))
    return 0


def _choose(instances: Mapping[str, Instance], part: str) -> Instance:
    if part in instances:
        return instances[part]
    matches = [name for name in instances if part in name]
    if not matches:
        nearest = sorted(instances, key=lambda name: -_likeness(part, name))
        notes = [f"a near one is {name}" for name in nearest[: _MOST_LISTED // 2]]
        raise InputError(
            f"no instance has {quoted(part)} in its name", notes=notes, hint="`tilecast list` prints them all"
        )
    # Every config has fallbacks, which would otherwise leave none with a single instance.
    matches = [name for name in matches if not instances[name].fallback] or matches
    if len(matches) == 1:
        return instances[matches[0]]
    count = counted(len(matches), "instance")
    raise InputError(
        f"{count} have {quoted(part)} in their names" if part else f"the config has {count}",
        notes=_first(matches),
        hint="choose one with --instance, or narrow them with --target, --dtype and --layout",
    )


def _likeness(part: str, name: str) -> float:
    """By words, so that a part is not held to the length of a whole name."""
    words = name.split("_")
    return sum(
        max(difflib.SequenceMatcher(None, given, word).ratio() for word in words)
        for given in part.lower()[:_LONGEST_COMPARED].split("_")
    )


def _first(names: Sequence[str]) -> list[str]:
    more = len(names) - _MOST_LISTED
    return [*names[:_MOST_LISTED], *([f"and {more:,} more"] if more > 0 else [])]
