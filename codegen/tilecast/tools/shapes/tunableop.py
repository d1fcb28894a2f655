"""Reads a line of PyTorch TunableOp's results, or of its list of untuned products."""

from __future__ import annotations

import re

from tilecast.common.diagnostics import quoted
from tilecast.tools.shapes.row import Row, RowError, Types, from_blas
from tilecast.tools.shapes.values import read_element, read_size

_OPERATOR = re.compile(r"\b([a-z]*)TunableOp_([\w:<>]*)", re.IGNORECASE)
_PRODUCTS = ("gemm", "gemmandbias", "gemmstridedbatched", "scaledgemm")
_TYPE = re.compile(r"(?:c10::)?float[48]_e\dm\d[a-z]*(?:_x2)?|[^_]+", re.IGNORECASE)
# Newer versions go on with the leading dimensions, and for a scaled product with _rw_ and _bias_.
_SIZES = re.compile(
    r"\W+([nt])([nt])_(\d+)_(\d+)_(\d+)(?:_B_(\d+))?(?:_ld_\w*|_rw_\w*)?(?!\w)", re.IGNORECASE
)


def is_row(line: str) -> bool:
    return "tunableop_" in line.lower() and "pytorch_tunableop_" not in line.lower()


def read_row(line: str) -> Row:
    """Such as GemmTunableOp_Half_TN,tn_6144_64_4096_ld_4096_4096_6144,Default,0.0162."""
    operator = _OPERATOR.search(line)
    if not operator or operator[1].lower() not in _PRODUCTS:
        raise RowError(f"{quoted(operator[0] if operator else line)} is no product that tilecast knows")
    sizes = _SIZES.match(line, operator.end())
    if not sizes:
        raise RowError("the operator is not followed by sizes, such as tn_6144_64_4096")
    trans_a, trans_b, m, n, k, batch = sizes.groups()
    names, _, transposes = operator[2].rpartition("_")
    if transposes.lower() != (trans_a + trans_b).lower():
        raise RowError(
            f"the operator ends in {quoted(transposes)}, but its sizes start with {trans_a}{trans_b}"
        )
    if batch is None and "batched" in operator[1].lower():
        raise RowError("the sizes of a batched product lack their count, such as _B_12")
    elements = [read_element(name) for name in _TYPE.findall(names)]
    if len(elements) == 1:
        types = Types(elements[0], elements[0], elements[0] if elements[0].bits > 8 else None, scaled=True)
    elif len(elements) == 3:
        types = Types(elements[0], elements[1], elements[2])
    else:
        raise RowError(f"{quoted(operator[0])} names neither one type nor three")
    row = Row(
        read_size("m", m), read_size("n", n), read_size("k", k), types, batch=read_size("B", batch or "1")
    )
    return from_blas(row, trans_a, trans_b)
