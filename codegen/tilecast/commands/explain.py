"""`tilecast explain`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tilecast.common.diagnostics import Errors
from tilecast.generator.options import add_config_arguments, expand_configs
from tilecast.generator.output import reports


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)


def run(options: Namespace) -> int:
    errors = Errors()
    expansion = expand_configs(options, errors)
    if expansion.tallies:  # even with errors, which is when the counts help most
        print(reports.explanation(expansion), flush=True)
    errors.stop_if_any()
    return 0
