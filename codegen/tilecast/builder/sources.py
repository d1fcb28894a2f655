"""Runs the generator, in this process and into memory."""

from __future__ import annotations

from argparse import ArgumentParser
from collections.abc import Sequence

from tilecast.common.diagnostics import Errors
from tilecast.generator.ops import BUILT_IN
from tilecast.generator.options import add_config_arguments, expand_configs
from tilecast.generator.output.directory import INDEX
from tilecast.generator.output.functor_headers import header_copies
from tilecast.generator.output.render import render
from tilecast.generator.sweep.expand import Expansion


def instances_of(configs: Sequence[str], targets: Sequence[str], dtypes: Sequence[str]) -> Expansion:
    parser, errors = ArgumentParser(), Errors()
    add_config_arguments(parser)
    options = [*(f"--target={target}" for target in targets), *(f"--dtype={dtype}" for dtype in dtypes)]
    expansion = expand_configs(parser.parse_args([*options, "--", *configs]), errors)
    errors.stop_if_any()
    return expansion


def library_sources(expansion: Expansion, name: str) -> dict[str, bytes]:
    functors = dict.fromkeys(instance.functor for instance in expansion.origins if instance.functor)
    copies = [copy for functor in functors for copy in header_copies(functor)]
    return render(expansion, name, copies, built_in=BUILT_IN)


def table_sources(expansion: Expansion, name: str) -> dict[str, bytes]:
    """Of a library without kernels, which compiles in a second and can only say what it would choose."""
    sources, header, table = library_sources(expansion, name), f"{name}.h", f"{name}_table.cpp"
    return {
        header: sources[header],
        table: without_kernels(sources[table]),
        # Without the indented lines, which list the other files.
        INDEX: b"".join(
            line for line in sources[INDEX].splitlines(keepends=True) if not line.startswith(b" ")
        ),
    }


def without_kernels(table: bytes) -> bytes:
    """Each declaration of a kernel's address, or of a helper's row, becomes a definition."""
    return table.replace(b"();", b"() { return {}; }")
