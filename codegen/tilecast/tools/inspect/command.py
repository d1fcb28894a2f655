"""The arguments of `tilecast inspect`, and what it prints."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Callable

from tilecast.common.diagnostics import InputError, counted, nearest_spelling, printable, quoted
from tilecast.common.printing import json_array
from tilecast.generator.config import words
from tilecast.tools.inspect.faults import find_faults
from tilecast.tools.inspect.kernel import Identity, instances_in
from tilecast.tools.inspect.library import read_kernels
from tilecast.tools.inspect.records import inspect
from tilecast.tools.inspect.table import as_table
from tilecast.tools.shapes.values import read_optional

FOUND_FAULTS = 1
_NAMES_SHOWN = 8


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("library", metavar="LIBRARY", help="a shared or static library, or an object file")
    parser.add_argument("--target", action="append", default=[], help="keep only this target (repeatable)")
    parser.add_argument(
        "--name",
        metavar="PATTERN",
        action="append",
        default=[],
        help="keep only the instances that have this in their names; * and ? are wildcards (repeatable)",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print one array of records")
    output.add_argument(
        "--check",
        action="store_true",
        help="name each kernel whose machine code is unsafe or needlessly slow, and then exit with 1",
    )
    output.add_argument(
        "--asm", metavar="NAME", help="print an instance's main loop; a part of its name will do"
    )


def run(options: Namespace) -> int:
    if not options.library:
        raise InputError("LIBRARY is empty")
    targets = {str(read_optional("--target", text, words.read_target)) for text in options.target}
    seen: set[str] = set()

    def keeps(instance: Identity) -> bool:
        seen.add(instance.name)
        return (
            (not targets or instance.target in targets)
            and any(_has(instance.name, pattern) for pattern in options.name or [""])
            and _has(instance.name, options.asm or "")
        )

    if options.check:
        return _check(options, keeps, seen)
    found = [(each.record, each.loop) for each in inspect(Path(options.library), keeps)]
    found.sort(key=lambda pair: pair[0]["name"])
    if not found:
        raise _nothing_found(options, sorted(seen))
    if options.asm is not None:
        print(_loop_text(options.asm, {record["name"]: loop for record, loop in found}))
    elif options.json:
        print(json_array(record for record, _ in found))
    else:
        print(as_table([record for record, _ in found]))
    return 0


def _check(options: Namespace, keeps: Callable[[Identity], bool], seen: set[str]) -> int:
    """Helper kernels and a user's own are checked too, unless the options ask for certain instances."""

    def is_wanted(symbols: str) -> bool:
        is_unfiltered = not (options.name or options.target)
        return any(map(keeps, instances_in(symbols))) or is_unfiltered

    kernels = (each for each in read_kernels(Path(options.library), is_wanted) if is_wanted(each.symbol))
    faults = sorted((kernel.name, list(find_faults(kernel))) for kernel in kernels)
    if not faults:
        raise _nothing_found(options, sorted(seen))
    for name, found in faults:
        for fault in found:
            print(f"{printable(name)}: {fault.kind}: {fault.text}")
    faulty = sum(bool(found) for _, found in faults)
    print(f"{counted(len(faults), 'kernel')} checked, {faulty:,} with faults")
    return FOUND_FAULTS if faulty else 0


def _has(name: str, pattern: str) -> bool:
    return fnmatchcase(name, f"*{pattern}*")


def _loop_text(asked: str, loops: dict[str, list[str]]) -> str:
    names = [asked] if asked in loops else list(loops)
    if len(names) > 1:
        raise InputError(
            f"--asm: {quoted(asked)} is in the names of {len(names):,} instances",
            notes=names[:_NAMES_SHOWN],
            hint="give a whole name",
        )
    if not loops[names[0]]:
        raise InputError(f"{names[0]} has no loop with matrix instructions")
    return "\n".join(map(printable, loops[names[0]]))


def _nothing_found(options: Namespace, names: list[str]) -> InputError:
    if not names:
        return InputError(f"{options.library} has GPU machine code, but no instance of tilecast's")
    asked = options.asm or next(iter(options.name), "")
    nearest = nearest_spelling(asked, names) if asked not in names else None
    return InputError(
        f"{options.library} has {counted(len(names), 'instance')}, and none that the options name",
        hint=f"did you mean '{nearest}'?" if nearest else "without options, the command lists them all",
    )
