"""`tilecast convert`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace

from tilecast.common.diagnostics import Errors, InputError, counted, printable
from tilecast.common.files import Kind, Output
from tilecast.generator.options import add_config_arguments, expand_configs
from tilecast.generator.output.converted import converted


def add_arguments(parser: ArgumentParser) -> None:
    add_config_arguments(parser)
    parser.add_argument("-o", "--output", metavar="FILE", help="the file to write (default: standard output)")


def run(options: Namespace) -> int:
    errors = Errors()
    output = options.output
    if output == "":
        errors.add(InputError("-o is empty", hint="without -o, the config goes to standard output"))
    expansion = expand_configs(options, errors)
    for source in dict.fromkeys(t.entry.where.source for t in expansion.tallies if not t.entry.from_ck):
        errors.add(InputError(f"{source.path} is in tilecast's format already"))
    errors.stop_if_any()
    text = converted(expansion.tallies, errors.warnings)
    if not output:
        print(text, end="")
        return 0
    # The config is the user's from now on, so it has no seal.
    Output("-o", output, Kind("that differs", lambda old: old == text), options.configs).write(text)
    print(printable(f"tilecast: {output} gives {counted(len(expansion.origins), 'instance')}"))
    return 0
