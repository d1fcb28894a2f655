"""The text of a tuning table: docs/tuning.md. What only the tuner needs is in marked comments."""

from __future__ import annotations

import contextlib
import functools
import math
import re
from collections.abc import Iterator, Sequence
from datetime import datetime, timezone

from tilecast.common.diagnostics import InputError, InputWarning, Location, Source, printable, quoted
from tilecast.generator.config.words import read_dtype
from tilecast.generator.dtypes import BF8, FP8
from tilecast.generator.ops.gemm.scales import SCALES
from tilecast.tools.measure.launch import EMULATOR, GPU, Device, Launch
from tilecast.tools.shapes.problem import MAX_SIZE, Problem
from tilecast.tools.tuning.table import UNDATED, Key, Part, Record, Table

SIGNATURE, VERSION = "tilecast-tuning", 1
MODEL, HELD, FAILED = "#model:", "#held:", "#failed:"
MEASURED = "#measured:"

_NAME = r"\w+", "letters, digits and _"
_FLAG = "[01]", "0 or 1"
_COUNT = "0*[1-9][0-9]{0,9}", "a whole number from 1"
_FORMS = {
    "target": _NAME,
    "compute_units": _COUNT,
    "measured_on": (f"{GPU}|{EMULATOR}", f"{GPU} or {EMULATOR}"),
    "dtype": (r"\w+", "a data type"),
    "layout": ("[rc]{3}", "three letters, each r or c"),
    "scales": ("|".join(map(str, SCALES)), f"one of {', '.join(map(str, SCALES))}"),
    "preshuffled": _FLAG,
    "batch": _COUNT,
    "grouped": _FLAG,
    "gated": _FLAG,
    "functor": (r"[\w:]*", "a C++ name, or nothing"),
    "n": _COUNT,
    "k": ("[0-9]{1,10}", "a whole number"),
    "m": _COUNT,
    "instance": _NAME,
    "split_k": _COUNT,
    "schedule": ("grid|persistent", "grid or persistent"),
    "us": (r"[0-9]+(\.[0-9]+)?", "a time above 0, such as 21.4"),
}
COLUMNS = tuple(_FORMS)
_KEY_COLUMNS = COLUMNS.index("instance")
_BLANKS = " \t\r"
_PADDING = ", \t"  # a spreadsheet fills each line with empty cells, up to the longest
_MOST_TIME_CHARACTERS = 32  # that the library reads
_PART = re.compile(r"#rank: ([0-9]{1,6}) of ([1-9][0-9]{0,5}), (finished|unfinished)")
_MARK = re.compile(f"({MODEL}|{HELD}|{FAILED})(?=(?:[^,]*,){{{_KEY_COLUMNS}}})")
_DATE = re.compile(rf"{MEASURED}((?:[^,]*,){{{_KEY_COLUMNS}}})[ \t]*([0-9]{{4}}-[0-9T:.-]+)Z")
# A spreadsheet's errors, such as #REF!, start as a comment does. A row that was commented out goes on with a
# blank or with its target, and the tuner's marks are in lower case too.
_SPOILT_ROW = re.compile(rf"#+(?![# \ta-z])(?:[^,]*,){{{len(COLUMNS) - 1}}}")


def table_text(table: Table) -> str:
    lines = [f"{SIGNATURE} {VERSION}", ",".join(COLUMNS), *table.comments]
    if part := table.part:
        lines.append(f"#rank: {part.rank} of {part.ranks}, {'' if part.is_finished else 'un'}finished")
    for key in sorted(table.records, key=_key_fields):
        lines += _record_lines(key, table.records[key])
    return "\n".join(lines) + "\n"


def rounded(us: float) -> float:
    """As a table holds it."""
    return max(round(us, 3), 0.001)


def _key_fields(key: Key) -> tuple[str | int, ...]:
    p = key.problem
    kind = p.dtype, p.layout, p.scales, int(p.preshuffled), p.batch, int(p.grouped), int(p.gated), p.functor
    return (*key.device, *kind, p.n, p.k, p.m)


def _record_lines(key: Key, record: Record) -> Iterator[str]:
    start = ",".join(map(str, _key_fields(key)))

    def row(launch: Launch) -> str:
        return f"{start},{launch.instance},{launch.split_k},{launch.schedule}"

    for launch, us in sorted(record.times.items(), key=lambda item: (item[0] in record.held, item[::-1])):
        digits = f"{us:.9f}".rstrip("0").rstrip(".")
        yield f"{f'{HELD} ' if launch in record.held else ''}{row(launch)},{digits}"
    if record.model:
        yield f"{MODEL} {row(record.model)}"
    for launch, reason in sorted(record.failures.items()):
        yield f"{FAILED} {row(launch)},{printable(reason)}"
    if record.measured != UNDATED:
        yield f"{MEASURED} {start},{record.measured:%Y-%m-%dT%H:%M:%S.%f}Z"


def parse_table(text: str, path: str) -> Table:
    """Raises InputError, with the line, for anything that the library would refuse."""
    source = Source(path, text)
    source.lines = text.split("\n")  # the library knows no other line break
    table, headings = Table(), [_check_signature, _check_header]
    dates: dict[Key, datetime] = {}
    number = 0
    try:
        for number, line in enumerate(source.lines):
            line = line.strip(_BLANKS)
            if line.startswith("#"):
                line = line.rstrip(_PADDING)
                _read_comment(line, table, dates)
                if _SPOILT_ROW.match(line):
                    message = f"this row is skipped, since its target is {quoted(line.partition(',')[0])}"
                    table.warnings.append(InputWarning(message, Location(source, number, 0, None)))
                continue
            if not line:
                continue
            line = line.rstrip(_PADDING)
            if headings:
                headings.pop(0)(line)
            elif line:
                _read_row("", line, table)
            if line and number == len(source.lines) - 1:
                raise InputError("the last line has no line break, so the table may be cut short")
        if headings:
            raise InputError("the file ends before a tuning table's first two lines do")
    except InputError as error:
        is_foreign = re.search('[;"]', source.lines[number])
        hint = "save the table with commas, and without quotes" if is_foreign else error.hint
        raise InputError(error.message, Location(source, number, 0, None), hint=hint) from None
    for key in dates.keys() & table.records.keys():
        table.records[key].measured = dates[key]
    return table


def _check_signature(line: str) -> None:
    name, _, version = line.partition(" ")
    if name != SIGNATURE:
        raise InputError(f"this is no tuning table, which starts with '{SIGNATURE} {VERSION}'")
    if version != str(VERSION):
        raise InputError(f"the table's version is {quoted(version)}, and this tilecast reads {VERSION}")


def _check_header(line: str) -> None:
    if _fields(line) != COLUMNS:
        raise InputError("this is not a tuning table's header", hint=f"write {','.join(COLUMNS)}")


def _fields(line: str, most: int = 0) -> tuple[str, ...]:
    return tuple(field.strip(_BLANKS) for field in line.split(",", most - 1))


def _read_comment(line: str, table: Table, dates: dict[Key, datetime]) -> None:
    if mark := _MARK.match(line):
        _read_row(mark[1], line[mark.end() :], table)
    elif dated := _read_date(line):
        key, date = dated
        dates[key] = max(date, dates.get(key, UNDATED))
    elif part := _PART.fullmatch(line):
        table.part = Part(int(part[1]), int(part[2]), part[3] == "finished")
    else:
        table.comments.append(line)


def _read_date(line: str) -> tuple[Key, datetime] | None:
    """One that is damaged is a comment like any other, as it is to the library."""
    if found := _DATE.fullmatch(line):
        with contextlib.suppress(InputError, ValueError):
            date = datetime.fromisoformat(found[2]).replace(tzinfo=timezone.utc)
            return _read_key(_fields(found[1])[:-1]), date
    return None


def _read_row(mark: str, line: str, table: Table) -> None:
    count = len(COLUMNS) - (mark == MODEL)
    fields = _fields(line, count if mark == FAILED else 0)
    if len(fields) != count:
        raise InputError(f"a row has {count} fields between commas, and this has {len(fields)}")
    record = table.records.setdefault(_read_key(fields[:_KEY_COLUMNS]), Record())
    launch = _read_launch(fields[_KEY_COLUMNS : len(COLUMNS) - 1])
    if mark == MODEL:
        record.model = launch
    elif mark == FAILED:
        record.failures[launch] = fields[-1]
    elif (us := _read_time(fields[-1])) < record.times.get(launch, math.inf):
        record.times[launch] = us
        (record.held.add if mark == HELD else record.held.discard)(launch)


def _check_forms(columns: Sequence[str], fields: Sequence[str]) -> None:
    for column, field in zip(columns, fields):
        pattern, wanted = _FORMS[column]
        if not re.fullmatch(pattern, field, re.ASCII):
            raise InputError(f"{column} is {quoted(field)}; it must be {wanted}")
        if wanted.startswith("a whole number") and int(field) > MAX_SIZE:
            raise InputError(f"{column} is {field}; it must be at most {MAX_SIZE}")


@functools.lru_cache(maxsize=64)
def _read_key(fields: tuple[str, ...]) -> Key:
    _check_forms(COLUMNS, fields)
    target, units, measured_on, dtype, layout, scales, preshuffled, batch, grouped, gated, functor = fields[
        :-3
    ]
    n, k, m = map(int, fields[-3:])
    types = read_dtype(dtype)
    if FP8 in types or BF8 in types:
        raise InputError(f"dtype is {dtype}; it must name its encoding, such as e4m3 or e4m3fnuz")
    if str(types) != dtype:
        raise InputError(f"dtype is {dtype}; a table spells it {types}")
    kind = preshuffled == "1", int(batch), grouped == "1", gated == "1", functor
    return Key(Device(target, int(units), measured_on), Problem(m, n, k, dtype, layout, scales, *kind))


@functools.lru_cache(maxsize=4096)
def _read_launch(fields: tuple[str, ...]) -> Launch:
    _check_forms(COLUMNS[_KEY_COLUMNS:], fields)
    return Launch(fields[0], int(fields[1]), fields[2])


def _read_time(field: str) -> float:
    _check_forms(("us",), (field,))
    if len(field) > _MOST_TIME_CHARACTERS or float(field) < 1e-9:
        raise InputError(f"us is {quoted(field)}; it must be {_FORMS['us'][1]}")
    return float(field)
