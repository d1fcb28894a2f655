"""`tilecast list`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tilecast.common.diagnostics import Errors
from tilecast.generator.options import add_config_arguments, expand_configs
from tilecast.generator.output import reports


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one array of records")


def run(options: Namespace) -> int:
    errors = Errors()
    expansion = expand_configs(options, errors)
    errors.stop_if_any()
    print(reports.instances_as_json(expansion) if options.json else reports.instances_as_tables(expansion))
    return 0
