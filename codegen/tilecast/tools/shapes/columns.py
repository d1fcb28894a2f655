"""Reads a table of GEMMs, MoE layers or attention: a spreadsheet's, aiter's, or TILECAST_LOG's."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterator, Mapping

from tilecast.common.diagnostics import listed
from tilecast.generator.dtypes import Dtype
from tilecast.tools.shapes import attention_columns, moe, moe_columns, values
from tilecast.tools.shapes.attention import Attention
from tilecast.tools.shapes.row import Row, RowError, Types, from_blas
from tilecast.tools.shapes.text import SEPARATORS, check_is_no_total, is_blank, is_comment, split_cells

_SPELLINGS = {
    "m": "m sizem dimm",
    "n": "n sizen dimn",
    "k": "k sizek dimk",
    "dtype": "dtype datatype precision indtype inputdtype",
    "a": "adtype dtypea atype qdtypea",
    "b": "bdtype dtypeb btype qdtypew wdtype weightdtype",
    "c": "outdtype outputdtype cdtype dtypec ctype",
    "layout": "layout",
    "trans_a": "transa transposea",
    "trans_b": "transb transposeb",
    "scales": "scales",
    "scaled": "scaleab",
    "bias": "bias",
    "preshuffled": "preshuffled preshuffle bpreshuffle",
    "batch": "b batch batchcount batches",
    "grouped": "grouped",
    "gated": "gated",
    "functor": "functor",
    "extras": "extras",
    "group": "group name layer label",
}
_COLUMNS = {
    spelling: column
    for column, spellings in {**_SPELLINGS, **moe_columns.SPELLINGS, **attention_columns.SPELLINGS}.items()
    for spelling in spellings.split()
}
_REMARK = re.compile(r"\(.*?\)|\[.*?\]")
_HAS_K = re.compile(r"(?:k|K|\uff2b|\uff4b)(?![a-zA-Z])|(?i:expert|head)")
_NUMBER = re.compile(r"\W*\d[\d\W]*")
_NUMBERS = (*"mnk", *moe.SIZES, *attention_columns.SIZES)
_WORDY_SIZES = {"a mixture-of-experts layer": moe.SIZES, "attention": attention_columns.SIZES}
_BLANKS = ("-", "n/a", "na", "nan", "null", "none")
_FUNCTOR = re.compile(r"(?:::)?[A-Za-z_]\w*(?:::[A-Za-z_]\w*)*", re.ASCII)


class Header:
    def __init__(self, separator: str, names: list[str]) -> None:
        self._separator = separator
        self._width = len(names)
        self._indices: dict[str, int] = {}
        self._unused: list[str] = []
        self._repeated: list[str] = []
        columns = [_column_of(name) for name in names]
        self._has_gemms = set("mnk") <= set(columns)
        self._has_layers = set(moe.SIZES) <= set(columns)
        self._has_attention = set(attention_columns.SIZES) <= set(columns)
        self._kind, self._lacking = ("", []) if self._has_gemms else _nearest_kind(columns)
        if not self._has_layers:
            columns = [None if column in moe_columns.SPELLINGS else column for column in columns]
        if not self._has_attention:
            columns = [None if column in attention_columns.SPELLINGS else column for column in columns]
        if "a" in columns and any(name.lower() == "d_type" for name in names):  # BLAS's D is our C
            columns = ["d" if name.lower() == "d_type" else c for name, c in zip(names, columns)]
        for index, (name, column) in enumerate(zip(names, columns)):
            if column is None:
                self._unused += filter(None, [name])
            elif self._indices.setdefault(column, index) != index and column != "group":
                self._repeated += [names[self._indices[column]], name]

    @classmethod
    def find(cls, line: str) -> Header | None:
        if not _HAS_K.search(line):
            return None
        for separator in SEPARATORS:
            names = split_cells(line.lstrip("# "), separator)
            # Words with spaces between them are more often a title or a remark.
            if separator == " " and (line.startswith("#") and len(names) > 3):
                continue
            # Or they are a program's output, such as "-m 8 -n 8 -k 8" or "M: 8, N: 8, K: 8".
            if separator == " " and any(map(_NUMBER.fullmatch, names)):
                continue
            columns = set(map(_column_of, names))
            # One that lacks a size of a layer or of attention is found too, so that the message can name it.
            may_lack = separator != " " and not line.startswith("#")
            if {"m", "n", "k"} <= columns or len(_nearest_kind(columns)[1]) <= may_lack:
                return cls(separator, names)
        return None

    @property
    def fault(self) -> str:
        """Why no row under it can be read, if so."""
        if self._repeated:
            return f"the columns {listed(self._repeated[:2], 'and')} mean the same; remove one"
        if self._lacking:
            return f"the header has the sizes of {self._kind}, but lacks {self._lacking[0]}"
        if ("trans_a" in self._indices) != ("trans_b" in self._indices):
            return "the header has only one of transA and transB"
        return ""

    def notes(self) -> Iterator[str]:
        if "trans_a" in self._indices:
            yield "with transA and transB, sizes are in BLAS order: the list's m is N here, and its n is M"
        if self._unused:
            yield f"these columns are not used: {', '.join(self._unused)}"

    def has_row(self, line: str) -> bool:
        """Whether the line is to be read, or else named. A comment is, if it could be a row with a label."""
        if not line.lstrip().startswith(("#", "//")):
            return not is_blank(line)
        first, *others = split_cells(line, self._separator)
        numbers = (*_NUMBERS, "batch") if self._has_attention else _NUMBERS
        if first.lstrip("#/ ").isdigit() and 0 in map(self._indices.get, numbers):  # a row that was put aside
            return False
        return not is_comment(line) or (len(others) + 1 == self._width and sum(map(str.isdigit, others)) >= 2)

    def read(self, line: str, *, is_complete: bool) -> tuple[Row | Attention, str, str]:
        """The row, its label and its extras. `is_complete` is false for a last line with no line break."""
        if is_comment(line):
            raise RowError("it starts as a comment does; to have it read, put its first cell in quotes")
        cells = split_cells(line, self._separator)
        check_is_no_total(cells)
        # With spaces alone, nothing tells which cell is the missing one.
        may_be_short = is_complete and self._separator != " "
        if any(cells[self._width :]) or (len(cells) < self._width and not may_be_short):
            raise RowError(f"the header has {self._width} cells, and the row has {len(cells)}")
        given = {column: cells[i] for column, i in self._indices.items() if i < len(cells)}
        filled = {column: text for column, text in given.items() if _is_given(column, text)}
        group, extras = given.get("group", ""), filled.get("extras", "")
        is_attention = not (self._has_gemms or self._has_layers) or filled.keys() & attention_columns.SIZES
        if is_attention:
            attention_columns.check_has_no_strays(filled)
            call = attention_columns.read_attention(filled, comma_is_thousands=self._separator == ",")
            return call, group, extras
        if stray := [column for column in attention_columns.SPELLINGS if column in filled]:
            raise RowError(f"it has {stray[0]}, but not the sizes of attention")
        if self._has_layers and not (self._has_gemms and "m" in filled):
            row, implied = moe_columns.read_layer(filled, _types, comma_is_thousands=self._separator == ",")
            return row, group, f"{extras} {implied}".strip()
        if stray := [column for column in moe_columns.SPELLINGS if column in filled]:
            raise RowError(f"it has both a GEMM's m and a layer's {stray[0]}")
        return self._row(filled), group, extras

    def _row(self, cells: dict[str, str]) -> Row:
        def size(name: str, default: str = "") -> int:
            return values.read_size(name, cells.get(name, default), comma_is_thousands=self._separator == ",")

        def flag(name: str) -> bool:
            return values.read_flag(name, cells.get(name, "0"))

        row = Row(
            size("m"),
            size("n"),
            size("k"),
            _types(cells),
            scales=values.read_scales(cells["scales"]) if "scales" in cells else None,
            preshuffled=flag("preshuffled") if "preshuffled" in cells else None,
            batch=size("batch", "1"),
            grouped=flag("grouped"),
            gated=flag("gated"),
            functor=cells.get("functor", ""),
        )
        if row.types and not row.types.c and "functor" in self._indices:  # our own names are exact
            row = row._replace(types=Types(*Dtype.usual(row.types.a, row.types.b)))
        if row.functor and not _FUNCTOR.fullmatch(row.functor):
            raise RowError("the functor is no C++ name")
        if "trans_a" in self._indices:
            return from_blas(row, cells.get("trans_a", ""), cells.get("trans_b", ""))
        return row._replace(layout=values.read_layout(cells["layout"])) if "layout" in cells else row


def _nearest_kind(columns: Collection[str | None]) -> tuple[str, list[str]]:
    """That of which the fewest sizes are missing, and those sizes."""
    lacking = {kind: [x for x in sizes if x not in columns] for kind, sizes in _WORDY_SIZES.items()}
    return min(lacking.items(), key=lambda item: len(item[1]))


def _types(cells: Mapping[str, str]) -> Types | None:
    a, b, c, d = (values.read_element(cells[x]) if x in cells else None for x in "abcd")
    named = values.read_types(cells["dtype"]) if "dtype" in cells else None
    if named and b and b.bits == 8 and named.a.bits > 8 and not a and not b.group:
        # aiter's a8w8: `dtype` is the model's, and both operands are quantized to q_dtype_w.
        return Types(b, b, d or c or named.a)
    a = a or (named.a if named else b)
    b = b or (named.b if named else a)
    if not a or not b:
        if c or d:
            raise RowError("it has a type for C, and none for A and B")
        return None
    is_scaled = any(cells.get(x, "").lower() in ("1", "true") for x in ("bias", "scaled"))
    return Types(a, b, d or c or (named.c if named else None), scaled=is_scaled or not named)


def _is_given(column: str, text: str) -> bool:
    return bool(text) and (
        (column in ("scales", "activation") and text.lower() == "none") or text.lower() not in _BLANKS
    )


def _column_of(name: str) -> str | None:
    return _COLUMNS.get(re.sub(r"[\W_]", "", _REMARK.sub("", name).lower()))
