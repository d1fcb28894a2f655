"""The forms that a key's value may take. Each kind both reads its forms and states them as JSON Schema."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Callable, TypeVar

from tilecast.common import limits
from tilecast.common.diagnostics import Errors, InputError, listed
from tilecast.generator.config import words
from tilecast.generator.config.choices import NOTHING, Choices, Implied, Joined, Multiplied, Stepped, Written
from tilecast.generator.config.nodes import List, Mapping, Node, Scalar, describe
from tilecast.generator.dtypes import NAMED_DTYPES, Dtype
from tilecast.generator.shape import Shape
from tilecast.generator.targets import GENERATIONS

T = TypeVar("T")
Schema = dict[str, Any]

_INTEGER: Schema = {"type": "integer", "minimum": 1, "maximum": limits.NUMBER}
_ONE = Implied([1])


class Kind(ABC):
    def read(self, node: Node, errors: Errors) -> Choices:
        """Reads one value or a list of them. What is wrong goes to `errors`, and is left out."""
        if isinstance(node, List) and node.items and not self._is_one_value(node):
            return Joined([self._read_or_report(item, errors) for item in node.items])
        return self._read_or_report(node, errors)

    def _read_or_report(self, node: Node, errors: Errors) -> Choices:
        try:  # runs for every value, where errors.collecting() would cost more than the reading
            return self._read_one(node, errors)
        except InputError as error:
            errors.add(error)
            return NOTHING

    def schema(self) -> Schema:
        return _one_or_more(self._forms())

    def guesses(self, node: Node | None) -> Sequence[object]:
        """Stand-ins for a value that is missing or unreadable, so that the entry's others can be judged.

        A value that would be legal beside what the user meant must not be reported. So a name stands for its
        nearest spelling, or for every name if none is near, and anything else for the default.
        """
        return [None]

    def _is_one_value(self, node: List) -> bool:
        return False

    @abstractmethod
    def _read_one(self, node: Node, errors: Errors) -> Choices: ...

    @abstractmethod
    def _forms(self) -> list[Schema]: ...


@dataclass(frozen=True)
class Name(Kind):
    """A word from a closed set."""

    vocabulary: words.Vocabulary[Any]

    def guesses(self, node: Node | None) -> Sequence[object]:
        return _nearest_names(self.vocabulary, node)

    def _read_one(self, node: Node, errors: Errors) -> Choices:
        return Written(read_scalar(node, self.vocabulary.read, self.expected), node.where)

    @cached_property
    def expected(self) -> str:
        return listed(self.vocabulary.names)

    def _forms(self) -> list[Schema]:
        return [{"enum": list(self.vocabulary.names)}]


class Targets(Kind):
    """A target, or a generation, which stands for each of its targets."""

    _NAMES = (*words.TARGET_NAMES.names, *GENERATIONS)
    _EXPECTED = listed(words.TARGET_NAMES.names)

    def guesses(self, node: Node | None) -> Sequence[object]:
        return _nearest_names(words.TARGET_NAMES, node)

    def _read_one(self, node: Node, errors: Errors) -> Choices:
        targets = read_scalar(node, words.read_targets, self._EXPECTED)
        return Joined([Written(target, node.where) for target in targets])

    def _forms(self) -> list[Schema]:
        return [{"enum": list(self._NAMES)}]


class Number(Kind):
    """A whole number, or a range of them that includes both ends."""

    _BOUNDS = ("min", "max", "step")
    _REQUIRED = ("min", "max")

    def _read_one(self, node: Node, errors: Errors) -> Choices:
        if not isinstance(node, Mapping):
            return Written(read_scalar(node, words.read_number, "a number or a range"), node.where)
        before = errors.count
        bounds, excluded = {"step": 1}, set()
        for key, value in node.known([*self._BOUNDS, "exclude"], errors):
            for item in value.items if key == "exclude" and isinstance(value, List) else [value]:
                try:
                    number = read_scalar(item, words.read_number, "a number")
                except InputError as error:
                    errors.add(error)
                    continue
                if key == "exclude":
                    excluded.add(number)
                else:
                    bounds[key] = number
        if errors.count > before:
            return NOTHING
        require(node, self._REQUIRED, "a range")
        choices = Stepped(range(bounds["min"], bounds["max"] + 1, bounds["step"]), excluded, node.where)
        if not choices.count:
            cause = "min is above max" if bounds["min"] > bounds["max"] else "every value is excluded"
            raise InputError(f"this range is empty: {cause}", node.where)
        return choices

    def _forms(self) -> list[Schema]:
        exclude = {"anyOf": [_INTEGER, {"type": "array", "items": _INTEGER}]}
        properties = {**dict.fromkeys(self._BOUNDS, _INTEGER), "exclude": exclude}
        return [_INTEGER, object_schema(properties, self._REQUIRED)]


NUMBER = Number()


@dataclass(frozen=True)
class Extents(Kind):
    """MxNxK, [M, N, K], or a mapping of m, n and k to numbers, which multiply."""

    k_is_optional: bool = False
    guess: Shape | None = None  # for a key that has no default

    def guesses(self, node: Node | None) -> Sequence[object]:
        return [self.guess]

    def _is_one_value(self, node: List) -> bool:
        return all(isinstance(item, Scalar) and words.is_number(item.text) for item in node.items)

    def _read_one(self, node: Node, errors: Errors) -> Choices:
        if isinstance(node, Mapping):
            axes = _read_fields(node, Shape._fields, self._required, NUMBER, "a shape", errors)
            absent = _ONE if len(axes) == len(node.pairs) else NOTHING  # an unknown key may stand for it
            return Multiplied(Shape, [axes.get(axis, absent) for axis in Shape._fields], node.where)
        if isinstance(node, List) and node.items:
            if not len(self._required) <= len(node.items) <= len(Shape._fields):
                raise InputError(f"expected [M, N, K], found a list of {len(node.items)}", node.where)
            extents = [read_scalar(item, words.read_number, "a number") for item in node.items]
            return Written(Shape(*[*extents, 1][:3]), node.where)
        shape = read_scalar(
            node, lambda text: words.read_shape(text, k_is_optional=self.k_is_optional), "MxNxK"
        )
        return Written(shape, node.where)

    @property
    def _required(self) -> Sequence[str]:
        return Shape._fields[:2] if self.k_is_optional else Shape._fields

    def _forms(self) -> list[Schema]:
        fewest, number = len(self._required), _pattern_up_to(limits.NUMBER)
        return [
            {"type": "string", "pattern": f"^{number}( *[xX] *{number}){{{fewest - 1},2}}$"},
            {"type": "array", "items": _INTEGER, "minItems": fewest, "maxItems": 3},
            object_schema(dict.fromkeys(Shape._fields, NUMBER.schema()), self._required),
        ]


class Dtypes(Kind):
    """One word for A, B and C, or a mapping of a, b and perhaps c to types, which multiply."""

    _ELEMENT = Name(words.ELEMENT_NAMES)
    _REQUIRED = ("a", "b")
    _NAMED = words.Vocabulary("data type", NAMED_DTYPES)

    def guesses(self, node: Node | None) -> Sequence[object]:
        return _nearest_names(self._NAMED, node)

    def _read_one(self, node: Node, errors: Errors) -> Choices:
        if not isinstance(node, Mapping):
            return Written(read_scalar(node, words.read_dtype, self._ELEMENT.expected), node.where)
        operands = _read_fields(node, Dtype._fields, self._REQUIRED, self._ELEMENT, "a mixed dtype", errors)
        names, build = (Dtype._fields, Dtype) if "c" in operands else (self._REQUIRED, Dtype.usual)
        return Multiplied(build, [operands.get(name, NOTHING) for name in names], node.where)

    def _forms(self) -> list[Schema]:
        element = f"({'|'.join(words.ELEMENT_NAMES.names)})"
        return [
            {"enum": [str(dtype) for dtype in NAMED_DTYPES]},
            {"type": "string", "pattern": f"^{element}(_{element}){{2}}$"},
            object_schema(dict.fromkeys(Dtype._fields, self._ELEMENT.schema()), self._REQUIRED),
        ]


def read_scalar(node: Node, reader: Callable[[str], T], expected: str) -> T:
    if not isinstance(node, Scalar) or not node.text:
        raise InputError(f"expected {expected}, found {describe(node)}", node.where)
    try:
        return reader(node.text)
    except InputError as error:
        raise InputError(error.message, node.where, hint=error.hint) from None


def _nearest_names(vocabulary: words.Vocabulary[Any], node: Node | None) -> list[object]:
    names: dict[str, None] = {}
    for item in node.items if isinstance(node, List) and node.items else [node]:
        text = item.text if isinstance(item, Scalar) else ""
        if text not in vocabulary:
            nearest = vocabulary.nearest(text)
            names.update(dict.fromkeys([nearest] if nearest else vocabulary.names))
    return [vocabulary.read(name) for name in names or vocabulary.names]


def object_schema(properties: Schema, required: Sequence[str]) -> Schema:
    return {
        "type": "object",
        "properties": properties,
        "required": list(required),
        "additionalProperties": False,
    }


def _pattern_up_to(most: int) -> str:
    """Matches 1 to `most`: a shorter number, one that first differs by a lower digit, or `most` itself."""
    digits = str(most)
    shorter = [f"[1-9][0-9]{{0,{len(digits) - 2}}}"] if len(digits) > 1 else []
    lower = [
        f"{digits[:place]}[{least}-{int(digit) - 1}]{'[0-9]' * (len(digits) - place - 1)}"
        for place, digit in enumerate(digits)
        if int(digit) > (least := int(place == 0))
    ]
    return f"({'|'.join([*shorter, *lower, digits])})"


def _one_or_more(forms: list[Schema]) -> Schema:
    return {"anyOf": [*forms, {"type": "array", "minItems": 1, "items": {"anyOf": forms}}]}


def require(node: Mapping, keys: Sequence[str], noun: str) -> None:
    if missing := [key for key in keys if key not in node.pairs]:
        raise InputError(
            f"{noun} needs {listed(keys, 'and')}; this one lacks {listed(missing, 'and')}", node.where
        )


def _read_fields(
    node: Mapping, keys: Sequence[str], required: Sequence[str], kind: Kind, noun: str, errors: Errors
) -> dict[str, Choices]:
    fields = {key: kind.read(value, errors) for key, value in node.known(keys, errors)}
    if len(fields) == len(node.pairs):  # else the unknown key is probably the missing one, misspelt
        require(node, required, noun)
    return fields
