"""The kernels in a built file, whichever vendor they are for."""

from __future__ import annotations

import struct
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Callable

from tilecast.common.diagnostics import InputError
from tilecast.tools.inspect import amd, dispatch_table, elf, nvidia
from tilecast.tools.inspect.kernel import Kernel, instances_in


def read_kernels(path: Path, is_wanted: Callable[[str], bool] = lambda _: True) -> Iterator[Kernel]:
    """`is_wanted` sees a text that holds some kernels' symbols, and says whether to disassemble those."""
    files = elf.read_files(path)
    bundles = b"".join(file.contents(amd.SECTION) for file in files)
    has_cubins = any(file.contents(nvidia.SECTION) for file in files)
    if not bundles and not has_cubins:
        raise _no_machine_code(path, files)
    try:
        with tempfile.TemporaryDirectory(prefix="tilecast-") as folder:
            yield from amd.read_kernels(amd.code_objects(bundles, Path(folder)), Path(folder), is_wanted)
            if has_cubins:
                rows = dispatch_table.read_shared_bytes(files)
                for kernel in nvidia.read_kernels(path, Path(folder), is_wanted):
                    yield _with_shared_bytes(kernel, rows)
    except (struct.error, OverflowError, IndexError):
        raise elf.damaged(path) from None
    except OSError as error:
        raise InputError(f"cannot write a temporary file: {error.strerror}", hint="set TMPDIR") from None


def _with_shared_bytes(kernel: Kernel, rows: dict[dispatch_table.Row, int]) -> Kernel:
    name = next((instance.name for instance in instances_in(kernel.symbol)), "")
    shared_bytes = rows.get(dispatch_table.Row(name, kernel.resources.threads))
    return kernel._replace(resources=kernel.resources._replace(shared_bytes=shared_bytes))


def _no_machine_code(path: Path, files: list[elf.Elf]) -> InputError:
    data = [section.data for file in files for section in file.sections]
    if all(any(word in part for part in data) for word in (b"tilecast", b"emulator")):
        return InputError(
            f"{path} was built for the emulator, so it has no GPU machine code",
            hint="build it with -DTILECAST_BACKEND=hip, which needs clang but no GPU",
        )
    return InputError(f"{path} has no GPU machine code", hint="give a library of the hip or cuda back end")
