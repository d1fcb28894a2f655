"""`tilecast build`."""

from __future__ import annotations

from argparse import ArgumentParser, Namespace
from pathlib import Path

from tilecast.binding.exports import library_names
from tilecast.builder.libraries import build_library
from tilecast.common import files
from tilecast.common.diagnostics import InputError


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("configs", metavar="CONFIG", nargs="*", help="default: tilecast's default config")
    parser.add_argument("-o", "--output", metavar="FILE", required=True, help="the shared library to write")
    parser.add_argument("--model", help="build only what this model needs: its name, folder or config.json")
    parser.add_argument("--quantize", metavar="FORMAT", help="the format that the model's layers will get")
    parser.add_argument(
        "--dtype",
        action="append",
        default=[],
        help="keep only this dtype (repeatable); with --model, the type that it runs in",
    )
    parser.add_argument("--target", action="append", default=[], help="default: the GPU present (repeatable)")
    parser.add_argument("--backend", help="auto, hip, cuda or emulator (default: TILECAST_BACKEND, or auto)")
    parser.add_argument("--quiet", action="store_true", help="show no progress")


def run(options: Namespace) -> int:
    output = files.output_path(options.output)
    _check_replaceable(output)
    library = build_library(
        options.configs,
        targets=options.target,
        backend=options.backend,
        model=options.model,
        quantize=options.quantize,
        dtypes=options.dtype,
        shows_progress=not options.quiet,
    )
    _check_replaceable(output)
    with files.reporting("read", library):
        files.replace(output, library.read_bytes())
    return 0


def _check_replaceable(output: Path) -> None:
    """Before the build, so that no work is wasted, and after it."""
    if not output.parent.is_dir():
        raise InputError(f"cannot write {output}: there is no folder {output.parent}")
    if files.holds_something(output):
        try:
            library_names(output)
        except (OSError, ValueError):
            message = f"-o {output} would overwrite a file that does not load as a tilecast library"
            raise InputError(message, hint="delete it, or name a new file") from None
