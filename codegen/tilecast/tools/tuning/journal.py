"""Keeps each result from the moment it is known, in a file beside the table that only ever grows."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from tilecast.common.diagnostics import InputError
from tilecast.common.files import holds_something, reporting
from tilecast.tools.tuning.files import read_output, read_table, write_table
from tilecast.tools.tuning.table import Key, Record, Table
from tilecast.tools.tuning.table_text import parse_table, table_text

_SIGNATURE = b"tilecast-tuning-journal 1\n"


def journal_path(table: str | Path) -> Path:
    return Path(f"{table}.journal")


def journaled(table: str | Path) -> dict[Key, Record]:
    """What a run that was killed, or is still going, has not yet put in the table."""
    path = journal_path(table)
    with reporting("read", path):
        return _read(path.read_bytes(), path)[0] if path.is_file() else {}


def read_results(path: str | Path) -> Table:
    """The table and its journal, which is read first: a run that ends meanwhile moves it into the table."""
    records = journaled(path)
    table = read_table(path)
    _catch_up(table, records)
    return table


def _catch_up(table: Table, records: dict[Key, Record]) -> None:
    """A killed run's journal may lie beside a table that was since copied from a newer run."""
    for key, record in records.items():
        if record.measured >= table.records.get(key, record).measured:
            table.records[key] = record


def _read(contents: bytes, path: Path) -> tuple[dict[Key, Record], int]:
    """The records, and the length of what is whole. Each line is a table of one record, as a JSON string."""
    if _SIGNATURE.startswith(contents):
        return {}, 0
    if not contents.startswith(_SIGNATURE):
        raise InputError(f"{path} is not the tuner's journal, and has its name", hint="move it away")
    records: dict[Key, Record] = {}
    *lines, torn = contents[len(_SIGNATURE) :].split(b"\n")
    for line in lines:
        # After a power cut a line may hold anything. Its problem is timed again.
        with contextlib.suppress(ValueError, InputError):
            records |= parse_table(str(json.loads(line)), str(path)).records
    return records, len(contents) - len(torn)


class Journal:
    def __init__(self, path: Path, file: BinaryIO, table: Table, *, is_ahead: bool) -> None:
        self._path = path
        self._file = file
        self.table = table
        self.is_ahead = is_ahead  # of the table's file

    def keep(self, key: Key, record: Record) -> None:
        self.is_ahead = True
        self.table.records[key] = record
        line = json.dumps(table_text(Table({key: record}))) + "\n"
        with reporting("write", journal_path(self._path)):
            self._file.write(line.encode())
            self._file.flush()
            os.fsync(self._file.fileno())

    def write_table(self) -> None:
        write_table(self._path, self.table)
        self.is_ahead = False


@contextlib.contextmanager
def editing(table_path: Path) -> Iterator[Journal]:
    """The table, with what a killed run left, for this process alone. It is saved at any exit."""
    path = journal_path(table_path)
    holds_something(table_path)
    holds_something(path)
    with _locked(path, table_path) as file:
        with reporting("write", path):
            file.seek(0)
            records, length = _read(file.read(), path)
            try:
                table = read_output(table_path)
            except InputError:
                if not length:
                    path.unlink()
                raise
            file.truncate(length)
            file.write(b"" if length else _SIGNATURE)
            file.flush()
        _catch_up(table, records)
        journal = Journal(table_path, file, table, is_ahead=bool(records))
        try:
            yield journal
        finally:
            if journal.is_ahead:
                journal.write_table()
            with reporting("remove", path):
                path.unlink(missing_ok=True)


@contextlib.contextmanager
def _locked(path: Path, table_path: Path) -> Iterator[BinaryIO]:
    with reporting("write", table_path):
        file = path.open("a+b")
    try:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise InputError(
                f"another tilecast is writing {table_path}", hint="name another table, and merge the two"
            ) from None
        except OSError:
            pass  # some clusters' file systems have no locks
        yield file
    finally:
        with contextlib.suppress(OSError):  # a write that failed has been reported, and would fail again
            file.close()
