"""The options of the commands that read configs, and the instances that they come to."""

from __future__ import annotations

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from typing import Callable, TypeVar

from tilecast.common.diagnostics import Errors, InputError
from tilecast.generator.config.files import read_files
from tilecast.generator.config.selection import Selection
from tilecast.generator.ops import OPERATIONS
from tilecast.generator.sweep.expand import Expansion, expand

T = TypeVar("T")

_FILTERS = {
    key.field: key.option for operation in OPERATIONS for key in operation.keys.values() if key.option
}


def add_config_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "configs", metavar="CONFIG", nargs="+", help="a YAML or JSON file, tilecast's or CK's"
    )
    for option in _FILTERS:
        summary = f"keep only this {option}, and use it in entries that name none (repeatable)"
        parser.add_argument(f"--{option}", action="append", default=[], help=summary)


def expand_configs(options: Namespace, errors: Errors) -> Expansion:
    selection = read_selection(options, errors)
    try:
        entries = read_files(options.configs, OPERATIONS, selection, errors)
    finally:
        for warning in errors.warnings:
            print(warning, file=sys.stderr)
    return expand(entries, selection, errors)


def read_selection(options: Namespace, errors: Errors) -> Selection:
    before = errors.count
    given = {
        name: read_each(f"--{name}", getattr(options, name), read, errors) for name, read in _FILTERS.items()
    }
    if errors.count > before:  # what the files mean depends on these options
        errors.stop_if_any()
    return Selection(**given)


def read_each(option: str, texts: Sequence[str], reader: Callable[[str], T], errors: Errors) -> list[T]:
    values = []
    for text in texts:
        try:
            values.append(reader(text))
        except InputError as error:
            errors.add(InputError(f"{option}: {error.message}", hint=error.hint))
    return list(dict.fromkeys(values))
