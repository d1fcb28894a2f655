"""The products of a model's layers, as one rank of a tensor-parallel server runs them."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

from tilecast.common.diagnostics import InputError, listed
from tilecast.common.patterns import PatternError
from tilecast.generator.dtypes import BF16, FP16, FP32, INT4, Element
from tilecast.generator.ops.gemm.scales import NO_SCALES, Scales
from tilecast.tools.shapes.models import sharing
from tilecast.tools.shapes.models.build import TOWER, Document, build, nested_documents
from tilecast.tools.shapes.models.checkpoint import Checkpoint, setting
from tilecast.tools.shapes.models.formats import UNQUANTIZED, Format, with_own_scales
from tilecast.tools.shapes.models.layers import Layer, Part, layers_of
from tilecast.tools.shapes.models.weights import weights_of
from tilecast.tools.shapes.row import Found, Note, Place, Row, RowError, Skipped, Types
from tilecast.tools.shapes.values import checked_size, read_element

PROJECTIONS = ("fused", "separate", "swiglu")
_16_BIT = (FP16, BF16)


class Serving(NamedTuple):
    """How a model is run."""

    tokens: Sequence[int] = ()
    ranks: int = 1
    projections: str = PROJECTIONS[0]
    types: Sequence[Types] = ()  # in place of the config's dtype
    scales: Scales = NO_SCALES  # for the layers that `types` quantizes


def read_model(path: str, document: Document, serving: Serving) -> Iterator[Found | Skipped | Note]:
    model = build(path, document)
    if not serving.tokens:
        raise InputError(f"{path} describes a model, so M is open", hint="give it, as in --tokens 1,16,4096")
    keys = (
        key for part in nested_documents(document) for key, value in part.items() if isinstance(value, dict)
    )
    if towers := [key for key in keys if TOWER.search(key)]:
        yield Note(Place(path, 0), f"only the language model is read, not {listed(towers)}")
    try:
        layers = layers_of(model.module, weights_of(model.module))
    except RowError as error:
        raise InputError(f"{path}: {error}") from None
    own = _own_type(document)
    served: Sequence[Types | None] = serving.types or [Types(own, own) if own else None]
    try:
        checkpoint = Checkpoint(path, document, model)
        for types in served:
            yield from dict.fromkeys(_Server(path, layers, checkpoint, serving, types, own))
    except PatternError as error:
        raise InputError(f"{path}: in its quantization settings, {error}") from None


def _own_type(document: Document) -> Element | None:
    """A checkpoint in fp32 is served in 16 bits, and does not say which."""
    try:
        element = read_element(str(setting(document, "torch_dtype", "dtype")).strip())
    except RowError:
        return None
    return element if element in _16_BIT else None


class _Server:
    """Runs the model in `types`; None leaves them to the library."""

    def __init__(
        self,
        path: str,
        layers: list[Layer],
        checkpoint: Checkpoint,
        serving: Serving,
        types: Types | None,
        own: Element | None,
    ) -> None:
        self._path, self._layers, self._serving, self._types = path, layers, serving, types
        self._checkpoint = checkpoint
        self._quantizes = types is not None and types.b.bits <= 8
        self._activations = types.a if types and types.a in _16_BIT else own or BF16
        self._parts = [part for layer in layers for part in layer.parts]
        self._formats = {part.weight: self._format_of(part) for part in self._parts}

    def __iter__(self) -> Iterator[Found | Skipped]:
        ranks = self._serving.ranks
        for span in (span for part in self._parts for span in sharing.undivided(part, ranks)):
            raise InputError(
                f"{self._path}: --tensor-parallel {ranks} does not divide its {span.units:,} {span.noun}",
                hint=f"{listed(self._ranks_that_work)} would work",
            )
        layers = list(self._layers)
        while layers:
            layer = layers.pop(0)
            if layers and (mixtures := self._mixtures(layer, layers[0])):
                yield from (Found(Place(self._path, 0, "experts"), row) for row in mixtures)
                del layers[0]
                continue
            for label, parts, gated in self._products(layer):
                place = Place(self._path, 0, label)
                try:
                    yield from (Found(place, row) for row in self._rows(parts, gated))
                except RowError as error:
                    yield Skipped(place, str(error))

    def _mixtures(self, up: Layer, down: Layer) -> list[Row]:
        """The rows of one call of tilecast_moe, if these are experts that it can run."""
        first = up.parts[0].weight
        formats = {self._formats[part.weight] for part in (*up.parts, *down.parts)}
        is_pair = first.top_k and up.activation and down.label == "experts.down_proj"
        if not is_pair or len(formats) > 1 or self._serving.projections == "separate":
            return []
        try:
            rows, (second, *_) = self._rows(up.parts, len(up.parts) > 1), self._rows(down.parts, False)
        except RowError:
            return []  # each product then says for itself why it is skipped
        if second.n != rows[0].k:
            return []
        return [row._replace(top_k=first.top_k, activation=up.activation) for row in rows]

    def _format_of(self, part: Part) -> Format:
        types, scales = self._types, self._serving.scales
        if types is None or types.b in _16_BIT:
            return self._checkpoint.format_of(part)
        if not self._quantizes or not self._checkpoint.is_usually_quantized(part):
            return UNQUANTIZED
        if types.b.group:
            return with_own_scales(types.b)
        scales = scales if scales.are_groups == (types.b is INT4) else NO_SCALES
        return Format(types.b, scales, scales.depth)

    def _products(self, layer: Layer) -> Iterator[tuple[str, Sequence[Part], bool]]:
        """Each one's label, the parts whose rows it joins, and whether it is gated."""
        projections, (first, *others) = self._serving.projections, layer.parts
        if projections != "separate" and all(
            self._formats[part.weight] == self._formats[first.weight] for part in others
        ):
            yield layer.label, layer.parts, projections == "swiglu" and layer.activation == "swiglu"
        else:
            for _, alike in groupby(layer.parts, lambda part: (part.n, self._formats[part.weight])):
                part, *twins = alike
                yield ", ".join([part.label, *(twin.label.split(".")[-1] for twin in twins)]), [part], False

    def _rows(self, parts: Sequence[Part], gated: bool) -> list[Row]:
        first, ranks = parts[0], self._serving.ranks
        weight, stored = first.weight, self._formats[first.weight]
        if fault := weight.fault or stored.fault:
            raise RowError(fault)
        for part in parts:
            if ranks > 1 and not part.is_placed:
                raise RowError("tilecast does not know how tensor-parallel ranks share such a layer")
            for cut in sharing.cuts(part, stored, ranks):
                raise RowError(sharing.describe_cut(cut, stored, ranks, self._ranks_that_work))
        n = sum(sharing.share_of(span, ranks) for part in parts for span in part.n)
        return [
            Row(
                checked_size("m", tokens * (weight.top_k or 1)),
                checked_size("n", n),
                checked_size("k", sharing.share_of(first.k, ranks)),
                Types(FP32, FP32) if weight.is_fp32 else self._types_of(stored),
                scales=None if self._quantizes and stored.weights else stored.scales.name,
                batch=checked_size("batch", sharing.share_of(first.batch, ranks)),
                grouped=bool(weight.top_k),
                gated=gated,
            )
            for tokens in self._serving.tokens
        ]

    def _types_of(self, stored: Format) -> Types | None:
        types, activations = self._types, self._activations
        if types and self._quantizes:
            return types._replace(scaled=True) if stored.weights else Types(activations, activations)
        if not stored.weights:
            return types
        a, *others = (each or activations for each in stored.inputs)
        return Types(a, stored.weights, activations, other_a=next(iter(others), None))

    @cached_property
    def _ranks_that_work(self) -> list[int]:
        return sharing.ranks_that_work((part, self._formats[part.weight]) for part in self._parts)
