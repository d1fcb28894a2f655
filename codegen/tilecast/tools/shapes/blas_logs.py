"""Reads the logs of hipBLASLt and rocBLAS: their benchmarks' commands, and the lines of their profiles."""

from __future__ import annotations

import re
from functools import lru_cache, partial

from tilecast.common.diagnostics import listed, quoted
from tilecast.tools.shapes.row import Row, RowError, Types, from_blas
from tilecast.tools.shapes.values import checked_size, read_element, read_mx_element, read_size

Options = dict[str, list[str]]  # by name, each value that it is given

_CALL = re.compile(
    r"(?=(?:hipblaslt|rocblas)-bench(?:\.exe)?\s+-|\{ *(?:function: *\W?matmul|rocblas_function:)"
    r"|\brocblas_\w*gemm\w*,[NTC],)",
    re.IGNORECASE,
)
_OPTION = re.compile(r"(?<!\S)--?([A-Za-z]\w*)(?:(?:=|\s+)(?!--?[A-Za-z])([^\s\"']+))?")
_PROFILE_ENTRY = re.compile(r"\b(\w+): *[\"']?([^\s,}\"']+)")
_SYNONYMS = {
    **{f"size{axis}": axis for axis in "mnk"},
    **{f"transpose{operand}": f"trans{operand}" for operand in "ab"},
    **dict.fromkeys(("f", "rocblas_function"), "function"),
    "r": "precision",
    "batch": "batch_count",
}
_PRODUCT = re.compile(r"matmul|(?:rocblas_)?([hsdcz]?)gemm(?:_strided)?(?:_batched)?(_ex)?(?:_64)?")
_LETTER_TYPES = {"h": "f16_r", "s": "f32_r", "d": "f64_r", "c": "f32_c", "z": "f64_c"}
_PLAIN_SCALES = {"0", "1", "2", ""}  # none, a scalar, a vector; older versions give no number
_MX_SCALES = "3"


def calls_in(line: str) -> list[str]:
    """Processes that share a terminal may print several on a line."""
    return _CALL.split(line)[1:]


@lru_cache(maxsize=4096)  # a log repeats each line at every step
def read_row(call: str) -> Row:
    if call.lower().startswith("rocblas_"):
        raise RowError("rocBLAS's trace is not read; set ROCBLAS_LAYER=2 for its benchmark's commands")
    is_profile, is_rocblas = call.startswith("{"), call.lower().lstrip("{ ").startswith("rocblas")
    if is_profile and "}" not in call:
        raise RowError("the line is cut off")
    options: Options = {}
    for name, value in (
        _PROFILE_ENTRY.findall(call.partition("}")[0]) if is_profile else _OPTION.findall(call)
    ):
        if value.lower() != "false":
            options.setdefault(_SYNONYMS.get(name.lower(), name.lower()), []).append(value)
    function = _one(options, "function", "matmul")
    if not (product := _PRODUCT.fullmatch(function.lower())):
        raise RowError(f"{quoted(function)} is no product that tilecast knows")
    if product[1]:
        options["precision"] = [_LETTER_TYPES[product[1]]]
    # A library prints every option, so one that is missing was cut off, and has no default.
    is_logged = ("api_method" in options or is_profile or product[2]) and "precision" not in options
    needed = ("m", "n", "k", *(("transa", "transb", "a_type", "b_type", "d_type") if is_logged else ()))
    if missing := [name for name in needed if name not in options]:
        raise RowError(f"the command lacks {listed(missing, 'and')}")
    return _row(options, "f32_r" if is_rocblas else "f16_r")


def _one(options: Options, name: str, default: str = "") -> str:
    values = list(dict.fromkeys(options.get(name, [default])))
    if len(values) > 1:
        raise RowError(f"{name} is both {listed(values[:2], 'and')}, which no one call takes")
    return values[0]


def _row(options: Options, usual_type: str) -> Row:
    one = partial(_one, options)
    scales = {side: one(f"scale{side}") for side in "ab"}
    for side, mode in scales.items():
        if mode not in (*_PLAIN_SCALES, _MX_SCALES):
            raise RowError(f"scale{side.upper()} is {quoted(mode)}; tilecast takes 0 to {_MX_SCALES}")
    if "xf32" in one("compute_type").lower() or one("math_mode") == "1":
        raise RowError("tilecast does not multiply 'xf32'")

    precision = one("precision", usual_type)
    a, b = (
        (read_mx_element if mode == _MX_SCALES else read_element)(one(f"{side}_type", precision))
        for side, mode in scales.items()
    )
    c = read_element(one("d_type", one("c_type", precision)))
    grouped = "grouped_gemm" in options
    groups = [read_size("n", text) for text in (options["n"] if grouped else [one("n")])]
    batch = read_size("batch_count", one("batch_count", "1"))
    if grouped and batch > 1:
        raise RowError("tilecast has no groups of batches")
    row = Row(
        read_size("m", one("m")),
        checked_size("n", sum(groups)),
        read_size("k", one("k")),
        Types(a, b, c),
        preshuffled=True if "swizzlea" in options else None,
        batch=len(groups) if grouped else batch,
        grouped=grouped,
    )
    return from_blas(row, one("transa", "N"), one("transb", "N"))
