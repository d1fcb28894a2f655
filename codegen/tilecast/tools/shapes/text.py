"""Turns a file into lines and cells, however a spreadsheet or an editor saved it."""

from __future__ import annotations

import csv
import io
import json
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from tilecast.common.diagnostics import InputError
from tilecast.common.files import reporting
from tilecast.tools.shapes.row import RowError
from tilecast.tools.spreadsheet import cell_text

SEPARATORS = (",", ";", "\t", "|", " ")
LONGEST_LINE = 1 << 24  # characters; a config.json may be one line
_MOST_JOINED = 20  # lines of one cell or command
_COLOUR = re.compile(r"\x1b\[[0-9;]*[A-Za-z]")
_BENCHMARK = re.compile("(?:hipblaslt|rocblas)-bench")
_OPENS_CELL = re.compile(r'(?:^|[,;\t|]) *"[^"]*$')
_CLOSES_CELL = re.compile(r'(?:[^"]|"")*" *(?:[,;\t|]|$)')
_NOT_TEXT = {
    b"PK\3\4": "a workbook or an archive",
    b"\xd0\xcf\x11\xe0": "a workbook",
    b"\x1f\x8b": "compressed",
}
_RULE = re.compile(r"[\s,;|:=+\"-]*")  # an empty row, or Markdown's line under the header
_HASH_CELL = re.compile(r"\s*#(?:\d|[^\s#,;|]+[!?](?:[\s,;|]|$)|N/?[A-Z]{1,2}\b)")
_TOTAL = re.compile(r"(?:.* )?(?:(?:sub)?totals?|sum|summe|gesamt|average|mean|geomean)\W*", re.IGNORECASE)


def read_records(path: str) -> Iterator[tuple[int, str]]:
    """Each line with its number and its line break. Raises InputError for what is not readable text."""
    with reporting("read", path), open(path, "rb") as file:
        start = file.peek(4)[:4]
        for magic, kind in _NOT_TEXT.items():
            if start.startswith(magic):
                raise InputError(f"{path} is {kind}, not text", hint="save or unpack it as CSV")
        text = io.TextIOWrapper(file, json.detect_encoding(start), errors="replace")
        yield from _joined(_lines_of(path, text))


def is_blank(line: str) -> bool:
    return is_comment(line) or bool(_RULE.fullmatch(line))


def is_comment(line: str) -> bool:
    """A spreadsheet's error or a number, such as #REF! or #1, may start a row."""
    return line.lstrip().startswith(("#", "//")) and not _HASH_CELL.match(line)


def check_is_no_total(cells: list[str]) -> None:
    if _TOTAL.fullmatch(next(filter(None, cells), "")):
        raise RowError("it is a total, not a shape")


def split_cells(line: str, separator: str) -> list[str]:
    line = unicodedata.normalize("NFKC", line).replace("\ufeff", "").replace("\u200b", "").replace("\0", "?")
    if separator == " ":
        line = line.replace("\t", " ").strip()
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        cells = line.split(separator)
    return [cell_text(cell.strip()) for cell in cells]


def _lines_of(path: str, text: io.TextIOWrapper) -> Iterator[str]:
    while line := text.readline(LONGEST_LINE):
        if len(line) == LONGEST_LINE:
            raise InputError(f"{path} has a line of over {LONGEST_LINE:,} characters", hint="is it text?")
        yield _COLOUR.sub("", line)


def _joined(lines: Iterable[str]) -> Iterator[tuple[int, str]]:
    """A quoted cell, or a shell's backslash, joins lines."""
    numbered = enumerate(lines, 1)
    ahead: deque[tuple[int, str]] = deque()
    while entry := ahead.popleft() if ahead else next(numbered, None):
        number, record = entry
        for _ in range(_MOST_JOINED):
            is_command = record.endswith("\\\n") and _BENCHMARK.search(record)
            if not is_command and not (record.count('"') % 2 and _OPENS_CELL.search(record)):
                break
            ahead.extend(islice(numbered, _MOST_JOINED - len(ahead)))
            count = min(1, len(ahead)) if is_command else _lines_to_close([line for _, line in ahead])
            if not count:
                break
            record = record.rstrip("\\\n") + " " + "".join(ahead.popleft()[1] for _ in range(count))
            record = record[:-1].replace("\n", " ") + record[-1]
        yield number, record


def _lines_to_close(lines: list[str]) -> int:
    """0 if the quote was a stray one, which must not swallow the rows after it."""
    for count, line in enumerate(lines, 1):
        if '"' in line.replace('""', ""):
            return count if _CLOSES_CELL.match(line) else 0
    return 0
