"""Reads one file of shapes. Each line's content tells its format, so files may be joined, and logs noisy."""

from __future__ import annotations

import json
import os
import re
from collections.abc import Iterator
from typing import Callable, Union

from tilecast.common.diagnostics import InputError
from tilecast.tools.shapes import blas_logs, tunableop, values
from tilecast.tools.shapes.columns import Header
from tilecast.tools.shapes.models.rows import Serving, read_model
from tilecast.tools.shapes.row import Found, Note, Place, Row, RowError, Skipped
from tilecast.tools.shapes.text import LONGEST_LINE, read_records

Item = Union[Found, Skipped, Note]

_JSON_START = re.compile(r"^[ \t]*\{", re.MULTILINE)
_ONE_SHAPE = re.compile("[0-9]+x[0-9]+x[0-9]+")
_FORMATS = (
    "a list is a table whose header names m, n and k, or tokens, hidden, intermediate, experts and top_k, "
    "or queries, keys, heads and head_size; TunableOp's results; hipBLASLt's or rocBLAS's log; "
    "or a Hugging Face config.json"
)


def read_file(path: str, serving: Serving) -> Iterator[Item]:
    """Raises InputError if the file cannot be read, or is in no known format."""
    if _ONE_SHAPE.fullmatch(path) and not os.path.lexists(path):
        yield _attempt(Place(path, 1), _read_one_shape, path)
        return
    header = None
    unread: list[str] = []  # all that came before the first row, which may yet be JSON
    unread_size = 0
    is_list = False
    for number, record in read_records(path):
        place, line = Place(path, number), record.rstrip("\n")
        failure = ""
        if header and header.has_row(line):
            try:
                row, group, extras = header.read(line, is_complete=record.endswith("\n"))
            except RowError as error:
                failure = str(error)
            else:
                yield Found(place._replace(group=group, extras=extras), row)
                continue
        if calls := blas_logs.calls_in(line):
            yield from (_attempt(place, blas_logs.read_row, call) for call in calls)
        elif tunableop.is_row(line):
            yield _attempt(place, tunableop.read_row, line)
        elif found := Header.find(line):
            header = found
            if header.fault:
                raise InputError(f"{place}: {header.fault}")
            yield from (Note(place, note) for note in header.notes())
        else:
            if failure:
                yield Skipped(place, failure)
            elif not is_list and unread_size < LONGEST_LINE:
                unread.append(record)
                unread_size += len(record)
            continue
        is_list = True
    if not is_list:
        yield from read_model(path, _read_json(path, "".join(unread)), serving)


def _attempt(place: Place, read: Callable[[str], Row], text: str) -> Item:
    try:
        return Found(place, read(text))
    except RowError as error:
        return Skipped(place, str(error))


def _read_one_shape(text: str) -> Row:
    m, n, k = map(values.read_size, "mnk", text.split("x"))
    return Row(m, n, k)


def _read_json(path: str, text: str) -> dict[str, object]:
    if not text.strip():
        raise InputError(f"{path} is empty")
    start = _JSON_START.search(text)  # a pasted file may have a fence or a comment around it
    if not start:
        raise InputError(f"{path} is no list of shapes", hint=_FORMATS)
    try:
        config: dict[str, object] = json.JSONDecoder().raw_decode(text, start.end() - 1)[0]
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}:{error.colno}: this is not JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path} nests too deeply, or has too long a number") from None
    return config
