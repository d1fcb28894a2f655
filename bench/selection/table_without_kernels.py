"""table_without_kernels.py CONFIG NAME DIR [--target T]...: a dispatch table that links by itself."""

import sys
from argparse import ArgumentParser
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "codegen"))

from tilecast.builder.sources import instances_of, table_sources


def main() -> None:
    parser = ArgumentParser()
    for argument in ("config", "name", "folder"):
        parser.add_argument(argument)
    parser.add_argument("--target", action="append", default=[])
    options = parser.parse_args()
    sources = table_sources(instances_of([options.config], options.target, ()), options.name)
    for file in (f"{options.name}.h", f"{options.name}_table.cpp"):
        Path(options.folder, file).write_bytes(sources[file])


if __name__ == "__main__":
    main()
