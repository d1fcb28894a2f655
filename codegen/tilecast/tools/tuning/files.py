"""Reads and writes tuning tables."""

from __future__ import annotations

import os
import stat
import sys
from pathlib import Path

from tilecast.common import limits
from tilecast.common.diagnostics import InputError
from tilecast.common.files import holds_something, replace, reporting
from tilecast.tools.tuning.table import Table
from tilecast.tools.tuning.table_text import parse_table, table_text

_LIMIT = f"a table has at most {limits.TABLE_BYTES >> 20} MiB"


def read_table(path: str | Path) -> Table:
    """Raises InputError for a file that cannot be read, or is no table."""
    table = parse_table(read_text(path), str(path))
    for warning in table.warnings:
        print(warning, file=sys.stderr)
    return table


def read_text(path: str | Path) -> str:
    with reporting("read", path):
        status = os.stat(path)
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"cannot read {path}: it is not a plain file")
        if status.st_size > limits.TABLE_BYTES:
            raise InputError(f"cannot read {path}: {_LIMIT}")
        return Path(path).read_bytes().decode("utf-8-sig", errors="surrogateescape")


def read_output(path: Path) -> Table:
    """What a table that is about to be written holds now. Any other file is an error, and so stays."""
    if not holds_something(path):
        return Table()
    try:
        return read_table(path)
    except InputError as error:
        notes = [f"{path} is left as it is"]
        raise InputError(
            error.message, error.where, notes=notes, hint="repair it, or name a new file"
        ) from None


def write_table(path: Path, table: Table) -> None:
    text = table_text(table)
    if len(text.encode(errors="surrogateescape")) > limits.TABLE_BYTES:
        raise InputError(f"cannot write {path}: {_LIMIT}", hint="keep a table for each device")
    replace(path, text)
