"""The arguments of `tilecast compare`."""

from __future__ import annotations

import itertools
from argparse import ArgumentParser, Namespace
from typing import Callable, TypeVar

from tilecast.binding.c_api import SCHEDULES
from tilecast.common.diagnostics import InputError, listed, quoted
from tilecast.tools.compare import peers
from tilecast.tools.compare.comparer import Settings
from tilecast.tools.measure.launch import EMULATOR, Launch
from tilecast.tools.measure.options import read_count, read_seconds
from tilecast.tools.measure.workload import EXTRAS
from tilecast.tools.shapes import lists

T = TypeVar("T")

_GPU_ROUNDS, _SECONDS = 9, 300
_NO_PEER = "none"


def _commas(read: Callable[[str], T]) -> Callable[[str], list[T]]:
    return lambda text: [read(word) for word in text.split(",")]


def _read_split(text: str) -> int:
    return 0 if text == "0" else read_count(text)


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("library", metavar="LIBRARY", help="a shared library that tilecast built")
    lists.add_arguments(parser)
    add("-o", "--output", metavar="FILE", required=True, help="the CSV file to write")
    add("--name", help="which library, if the file holds several")

    def add_list(flag: str, metavar: str, read: Callable[[str], object], text: str) -> None:
        add(flag, metavar=f"{metavar},...", action="extend", type=_commas(read), default=[], help=text)

    add = parser.add_argument_group("what is timed").add_argument
    add_list("--group", "NAME", str, "only the shapes with these labels")
    add_list("--extras", "WORD", str, f"add to every shape: {listed(EXTRAS)}")
    add_list("--peer", "NAME", str, f"{listed([*peers.PEERS, _NO_PEER])} (default: those that do the work)")
    add("--all", action="store_true", help="rank every instance, with each plausible split of K")
    add_list("--instance", "NAME", str, "run this instance; with --all, only these")
    add_list(
        "--split-k", "N", _read_split, "the parts of K or of the keys; 0: the library's; a list with --all"
    )
    add("--schedule", choices=SCHEDULES, help="default: the library's choice")

    add = parser.add_argument_group("how it is timed").add_argument
    add("--back-to-back", action="store_true", help="with no foreign kernel after each call")
    add("--host-cost", action="store_true", help="also time the host's side of each call")
    add("--rounds", metavar="N", type=read_count, help=f"timed (default: {_GPU_ROUNDS}; emulated: 1)")
    add(
        "--timeout",
        metavar="SECONDS",
        type=read_seconds,
        default=_SECONDS,
        help="after which a shape has hung (default: %(default)s)",
    )
    add(
        "--compile-jobs",
        metavar="N",
        type=read_count,
        help="first have DeepGEMM and Humming compile their kernels, in so many processes",
    )


def read_settings(options: Namespace, instances: list[str], backend: str) -> Settings:
    """`instances` are the library's."""
    for flag, values in (("--instance", options.instance), ("--split-k", options.split_k)):
        if len(values) > 1 and not options.all:
            raise InputError(f"{flag}: a list needs --all")
    for name in options.instance:
        if name not in instances:
            hint = "`tilecast list` names a config's, and `tilecast select --why` a library's GEMMs"
            raise InputError(f"--instance: the library has no instance {quoted(name)}", hint=hint)
    demands = itertools.product(options.instance or [""], options.split_k or [0], [options.schedule or ""])
    return Settings(
        demands=[Launch(*demand) for demand in demands],
        ranks_all=options.all,
        peers=_read_peers(list(dict.fromkeys(options.peer))),
        rounds=options.rounds or (1 if backend == EMULATOR else _GPU_ROUNDS),
        seconds=options.timeout,
        times_host=options.host_cost,
        backend=backend,
    )


def _read_peers(names: list[str]) -> list[str] | None:
    if names == [_NO_PEER]:
        return []
    for name in names:
        if name not in peers.PEERS:
            hint = f"give any of {listed(peers.PEERS, 'and')}, or {_NO_PEER} alone"
            raise InputError(f"--peer: {quoted(name)} is no peer", hint=hint)
        if not peers.is_installed(name):
            raise InputError(f"--peer {name}: the package {peers.PEERS[name].package} is not installed")
    return names or None
