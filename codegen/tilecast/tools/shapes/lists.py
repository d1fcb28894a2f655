"""The problems of a command's SHAPES files."""

from __future__ import annotations

import re
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from typing import NamedTuple, Protocol

from tilecast import Error
from tilecast.common.diagnostics import InputError, counted, listed, printable
from tilecast.generator.config import words
from tilecast.generator.dtypes import BF16, INT4, INT32, PRODUCTS, Dtype
from tilecast.generator.ops.gemm.layouts import DEFAULT_LAYOUT
from tilecast.generator.ops.gemm.scales import NO_SCALES
from tilecast.generator.ops.gemm.vocabulary import (
    LAYOUT_NAMES,
    SCALES_NAMES,
)
from tilecast.tools.shapes import attention_columns, values
from tilecast.tools.shapes.attention import Attention
from tilecast.tools.shapes.files import read_file
from tilecast.tools.shapes.models.rows import PROJECTIONS, Serving
from tilecast.tools.shapes.moe import MoeLayer, Shape, products_of
from tilecast.tools.shapes.problem import Problem
from tilecast.tools.shapes.row import Found, Note, Place, Row, RowError, Skipped, Types
from tilecast.tools.shapes.skipped import describe_skipped


class Library(Protocol):
    """What reading needs of a shapes.selector.Selector."""

    target: str
    dtypes: list[Dtype]

    def choose(self, problem: Problem) -> object: ...


class ShapeList(NamedTuple):
    problems: dict[
        Problem, Place
    ]  # distinct, in the files' order, each with its first place; a layer gives two
    skipped: list[Skipped]
    labelled: dict[
        tuple[str, Shape, str], Place
    ]  # likewise, but once for each group and extras, with layers whole, and with attention

    def add(self, shape: Shape, place: Place) -> None:
        self.labelled.setdefault((place.group, shape, place.extras), place)
        labels = shape.product_labels(place.group) if isinstance(shape, MoeLayer) else [place.group]
        for problem, label in zip(products_of(shape), labels):
            self.problems.setdefault(problem, place._replace(group=label))


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument(
        "shapes",
        metavar="SHAPES",
        nargs="+",
        help="a CSV file, TILECAST_LOG's, aiter's or TunableOp's, a BLAS log, a config.json, or MxNxK",
    )
    lacks = parser.add_argument_group("what a list lacks")
    lacks.add_argument(
        "--dtype", action="append", default=[], help="such as bf16 or fp8_fp8_bf16 (repeatable)"
    )
    lacks.add_argument(
        "--layout", action="append", default=[], help=f"default: {DEFAULT_LAYOUT} (repeatable)"
    )
    lacks.add_argument("--scales", help="block for 8-bit types; group32, group64 or group128 for an int4 B")
    lacks.add_argument("--preshuffled", action="store_true", help="B is preshuffled")
    model = parser.add_argument_group("for a Hugging Face config.json")
    model.add_argument(
        "--tokens", action="append", default=[], metavar="M,...", help="the tokens of each step"
    )
    model.add_argument(
        "--tensor-parallel",
        "--tensor-parallel-size",
        "--tp",
        metavar="RANKS",
        help="GPUs that share each layer",
    )
    model.add_argument(
        "--projections",
        choices=PROJECTIONS,
        help="QKV and gate-up each as one product (the default), as several, or with SwiGLU fused too",
    )


def read_shapes(options: Namespace, library: Library, *, with_attention: bool = False) -> ShapeList:
    """The problems that the library serves, with fp8 as its target encodes it.

    Names the skipped rows on standard error. Raises InputError for a file with nothing usable. Only a device
    can tell whether the library serves a call of attention, so that is left to the caller.
    """
    defaults = _Defaults(options, library, with_attention=with_attention)
    serving = Serving(
        values.read_option(
            "--tokens", [t for text in options.tokens for t in _split_tokens(text)], _read_count
        ),
        values.read_option("--tensor-parallel", [options.tensor_parallel or "1"], _read_count)[0],
        options.projections or PROJECTIONS[0],
        defaults.types,
        SCALES_NAMES.read(defaults.scales),
    )
    shapes = ShapeList({}, [], {})
    has_model = False
    for path in options.shapes:
        has_model |= _add_file(path, serving, defaults, shapes)
    if not has_model and (options.tokens or options.tensor_parallel or options.projections):
        raise InputError("--tokens, --tensor-parallel and --projections are for a model's config.json")
    for option in defaults.unused(has_model):
        _say(f"tilecast: note: {option} has no effect: it only fills in what a row leaves open")
    if shapes.skipped:
        skipped = counted(len({place for place, _ in shapes.skipped}), "row")
        calls = {shape for _, shape, _ in shapes.labelled if isinstance(shape, Attention)}
        _say(f"tilecast: {counted(len(shapes.problems) + len(calls), 'problem')}; {skipped} skipped")
    return shapes


def _add_file(path: str, serving: Serving, defaults: _Defaults, shapes: ShapeList) -> bool:
    """Returns whether the file is a model's."""
    skipped: list[Skipped] = []
    notes: set[str] = set()
    outcomes: dict[Row | Attention, list[Shape | str]] = {}
    is_usable = is_model = False
    for item in read_file(path, serving):
        is_model = item.place.line == 0
        if isinstance(item, Skipped):
            skipped.append(item)
        elif isinstance(item, Note):
            if item.text not in notes:
                _say(f"{item.place}: note: {item.text}")
            notes.add(item.text)
        else:
            if item.row not in outcomes:
                outcomes[item.row] = list(defaults.complete(item))
            for outcome in outcomes[item.row]:
                if isinstance(outcome, str):
                    skipped.append(Skipped(item.place, outcome))
                else:
                    shapes.add(outcome, item.place)
                    is_usable = True
    for line in describe_skipped(skipped):
        _say(line)
    if not is_usable:
        raise InputError(f"{path} has no shape that the library serves" if skipped else f"{path} has no rows")
    shapes.skipped.extend(skipped)
    return is_model


class _Defaults:
    """Fills in rows from the options, and then from what the library has."""

    def __init__(self, options: Namespace, library: Library, *, with_attention: bool) -> None:
        self._library, self._with_attention = library, with_attention
        self._target = words.read_target(library.target)
        values.read_option(
            "--dtype", options.dtype, words.read_dtype
        )  # for its messages, which suggest spellings
        self.types = values.read_option("--dtype", options.dtype, values.read_types)
        self._layouts = values.read_option("--layout", options.layout, LAYOUT_NAMES.read)
        self.scales = values.read_optional("--scales", options.scales, values.read_scales) or NO_SCALES.name
        self._preshuffled: bool = options.preshuffled
        names = ("dtype", "layout", "scales", "preshuffled")
        self._unused = {name for name in names if getattr(options, name)}

    def unused(self, has_model: bool) -> list[str]:
        return [f"--{name}" for name in sorted(self._unused) if not (has_model and name == "dtype")]

    def complete(self, found: Found) -> Iterator[Shape | str]:
        """Each problem or layer that the row stands for, or why the library cannot run it."""
        row = found.row
        if isinstance(row, Attention):
            yield from self._attention(row, found.place)
            return
        if not self._library.dtypes:
            yield "the library has no GEMM for this device"
            return
        if row.layout is None:
            self._unused.discard("layout")
        for types in [row.types] if row.types else self._missing_types(found.place):
            if row.top_k:  # an open C is the tokens' type
                types = types._replace(scaled=True)
            for layout in [row.layout] if row.layout else self._layouts or [DEFAULT_LAYOUT]:
                try:
                    yield self._first_served([self._shape(row, d, layout) for d in self._dtypes(types)])
                except RowError as error:
                    yield str(error)

    def _attention(self, call: Attention, place: Place) -> Iterator[Attention | str]:
        if not self._with_attention:
            yield "it is attention, which only `tilecast compare` takes"
        elif call.dtype:
            yield call
        elif not self.types:
            hint = f"give --dtype: {listed(attention_columns.DTYPES)}"
            raise InputError(f"{place} names no data type to run in", hint=hint)
        else:
            self._unused.discard("dtype")
            for types in self.types:
                try:
                    yield call._replace(dtype=attention_columns.dtype_name(types))
                except RowError as error:
                    yield str(error)

    def _first_served(self, shapes: list[Shape]) -> Shape | str:
        refusals = []
        for shape in shapes:
            try:
                for problem in products_of(shape):
                    self._library.choose(problem)
            except Error as error:
                refusals.append(error.message)
            else:
                return shape
        return refusals[0]

    def _missing_types(self, place: Place) -> Sequence[Types]:
        self._unused.discard("dtype")
        built = self._library.dtypes
        if not self.types and len(built) > 1:
            raise InputError(f"{place} names no data type to run in", hint=f"give --dtype: {listed(built)}")
        return self.types or [Types(*built[0])]

    def _dtypes(self, types: Types) -> list[Dtype]:
        """Several, the likeliest first, where A or C is open."""

        def encoded(types: Types) -> Dtype:
            return self._target.own(Dtype(types.a, types.b, types.c or Dtype.usual(types.a, types.b).c))

        dtype = encoded(types)
        if not dtype.is_product:
            raise RowError(
                f"tilecast does not multiply {dtype.a}"
                + (f" by {dtype.b} into {dtype.c}" if dtype.a in PRODUCTS else "")
            )
        if types.other_a:
            return [dtype, encoded(types._replace(a=types.other_a))]
        if types.c or dtype.a.bits > 8:
            return [dtype]
        # A list of 8-bit products seldom says what C is.
        outputs = [given.c for given in self.types if given.c and encoded(given)[:2] == dtype[:2]]
        if outputs:
            self._unused.discard("dtype")
            return [dtype._replace(c=outputs[0])]
        outputs = list(PRODUCTS[dtype.a])
        if types.scaled:
            outputs.sort(key=lambda c: (c is not BF16, c is INT32))
        choices = [dtype._replace(c=c) for c in outputs]
        return [choice for choice in choices if choice in self._library.dtypes] or choices[:1]

    def _shape(self, row: Row, dtype: Dtype, layout: str) -> Shape:
        if not row.top_k:
            return self._problem(row, dtype, layout)
        if dtype.c is INT32 or (dtype.a.bits > 8 and dtype.a is not dtype.c):
            raise RowError(
                f"a layer's tokens and results have one floating-point type, so it cannot be {dtype}"
            )
        return MoeLayer.starting_with(self._problem(row, dtype, DEFAULT_LAYOUT), row.top_k, row.activation)

    def _problem(self, row: Row, dtype: Dtype, layout: str) -> Problem:
        scales, preshuffled = row.scales, row.preshuffled
        if dtype.b.group:
            if scales not in (None, NO_SCALES.name, f"group{dtype.b.group}"):
                raise RowError(f"scales is {scales}, but {dtype.b} has its own for each {dtype.b.group} of K")
            scales = NO_SCALES.name
        elif scales is None:
            scales = NO_SCALES.name
            if dtype.b is INT4 if SCALES_NAMES.read(self.scales).are_groups else dtype.b.bits == 8:
                scales = self.scales
                self._unused.discard("scales")
        if preshuffled is None:
            preshuffled = self._preshuffled
            self._unused.discard("preshuffled")
        if preshuffled:
            layout = f"{layout[0]}c{layout[2]}"
        features = row.batch, row.grouped, row.gated, row.functor
        return Problem(row.m, row.n, row.k, str(dtype), layout, scales, bool(preshuffled), *features)


def _split_tokens(text: str) -> list[str]:
    counts = re.split(r"[,\s]+", text.strip())
    if any(count.startswith("0") and len(count) == 3 for count in counts[1:]):
        raise InputError(f"--tokens {text}: commas part the counts", hint="write 4096, not 4,096")
    return counts


def _read_count(text: str) -> int:
    return values.read_size("the count", text)


def _say(line: str) -> None:
    print(printable(line), file=sys.stderr)
