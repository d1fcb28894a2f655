"""table_without_kernels.py CONFIG NAME DIR [OPTION...]: a config's dispatch table, which links by itself."""

import contextlib
import io
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "codegen"))

from tilecast import cli
from tilecast.builder.sources import without_kernels


def main(config: str, name: str, folder: str, *options: str) -> int:
    with tempfile.TemporaryDirectory() as generated, contextlib.redirect_stdout(io.StringIO()):
        if status := cli.main(["generate", config, *options, f"--name={name}", "-o", generated]):
            return status
        for file in (f"{name}.h", f"{name}_table.cpp"):
            Path(folder, file).write_bytes(without_kernels(Path(generated, file).read_bytes()))
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
