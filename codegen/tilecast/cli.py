"""The command line: its arguments and its exit statuses."""

from __future__ import annotations

import argparse
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from tilecast import __version__
from tilecast.common.diagnostics import InputError, RejectedError

BAD_INPUT = 2
INTERRUPTED = 130
BROKEN_PIPE = 141

# Each module has add_arguments(parser), and run(options), which returns the exit status or raises InputError.
# Only the one that is asked for is imported, since the generator starts in every build.
COMMANDS = {
    "build": ("commands.build", "build a shared library from configs, or for a model"),
    "generate": ("commands.generate", "write the instances' sources, the dispatch table and the header"),
    "list": ("commands.listing", "print the instances"),
    "explain": ("commands.explain", "print what each entry dropped, and why"),
    "convert": ("commands.convert", "write Composable Kernel's config files as one in tilecast's format"),
    "select": ("tools.shapes.choices", "print a library's choice for each shape, and why"),
    "tune": ("tools.tuning.tune", "time a library's instances on each shape, and write a tuning table"),
    "compare": ("tools.compare.command", "verify and time a library beside its peers on each shape"),
    "merge": ("tools.tuning.merge", "join tuning tables"),
    "prune": ("tools.tuning.prune", "write the smallest config that stays near a tuning table's speed"),
    "report": ("tools.report.command", "write a page, tables or a plot of compare's or tune's results"),
    "draw": ("tools.draw.command", "write an SVG of one instance: its warps, lanes, copies and banks"),
    "inspect": (
        "tools.inspect.command",
        "print the registers, occupancy and main loop of a library's instances, or check them",
    ),
    "schema": ("commands.schema", "print the config's JSON Schema"),
    "cmake-dir": ("commands.cmake_dir", "print the folder of the CMake package"),
}


def main(argv: Sequence[str] | None = None) -> int:
    argv = sys.argv[1:] if argv is None else argv
    arguments = _parser(next((word for word in argv if word in COMMANDS), None)).parse_args(argv)
    if sys.stdout is None:
        print(InputError("cannot write the output: standard output is closed"), file=sys.stderr)
        return BAD_INPUT
    gc.set_threshold(200_000)  # a large config makes many objects and little garbage
    if isinstance(sys.stdout, io.TextIOWrapper):  # a path may have characters that the terminal lacks
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        status: int = arguments.run(arguments)
        sys.stdout.flush()
    except (InputError, RejectedError) as error:
        print(error, file=sys.stderr)
        return BAD_INPUT
    except MemoryError:
        print(InputError("out of memory", hint="generate fewer instances at once"), file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except OSError as error:  # the commands report their own files' failures, so this is standard output's
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or Python's last flush fails too
        if isinstance(error, BrokenPipeError):
            return BROKEN_PIPE
        print(InputError(f"cannot write the output: {error.strerror}"), file=sys.stderr)
        return BAD_INPUT
    return status


def _parser(asked: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="tilecast", description="Generates GEMM kernels from config files.")
    parser.add_argument("--version", action="version", version=f"tilecast {__version__}")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, (module_name, summary) in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        if name == asked:
            module = importlib.import_module(f"tilecast.{module_name}")
            module.add_arguments(subparser)
            subparser.set_defaults(run=module.run)
    return parser
