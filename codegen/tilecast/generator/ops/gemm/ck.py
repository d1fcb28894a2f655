"""Reads the config files of Composable Kernel's tile engine and dispatcher for GEMMs."""

from __future__ import annotations

import re
from collections.abc import Sequence
from itertools import islice
from typing import Any, Callable

from tilecast.common import limits
from tilecast.common.diagnostics import (
    Errors,
    InputError,
    InputWarning,
    Location,
    listed,
    nearest_spelling,
    quoted,
    spelling_hint,
)
from tilecast.generator.config.choices import NOTHING, Choice, Choices, Implied, Joined, Multiplied, Written
from tilecast.generator.config.folding import Spellings
from tilecast.generator.config.kinds import NUMBER, read_scalar
from tilecast.generator.config.nodes import List, Mapping, Node, describe
from tilecast.generator.config.operation import Axes
from tilecast.generator.dtypes import Dtype
from tilecast.generator.ops.gemm import ck_words
from tilecast.generator.ops.gemm.ck_words import Loop
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES
from tilecast.generator.shape import Shape

_TILES, _TRAITS, _PROBLEM = _SECTIONS = ("tile_config", "trait_config", "problem")
_SHAPE_KEYS = {
    field: [f"{prefix}_{axis}" for axis in Shape._fields]
    for field, prefix in (("block_tile", "tile"), ("warps", "warp"), ("warp_tile", "warp_tile"))
}
_TYPE_KEYS = [f"datatype_{operand}" for operand in "abc"]
_ORDER_KEYS = [f"layout_{operand}" for operand in "abc"]
_TRAIT_WORDS: dict[str, Spellings[Any]] = {
    "pipeline": ck_words.PIPELINES,
    "scheduler": ck_words.SCHEDULERS,
    "epilogue": ck_words.EPILOGUES,
}
_OF_SCALES = re.compile("quant|scal(e|ing)|group_size")
_BLOCKS = "a block scale covers 1x128 of A or 128x128 of B, as with a group_size_k and a group_size_n of 128"
_MOST_NAMED = 4
_LEAST_LIKENESS = 0.85  # of a misspelt key to the right one; CK's own keys are often nearly as alike


def is_ck_config(root: Mapping) -> bool:
    return "instances" not in root.pairs and any(section in root.pairs for section in _SECTIONS)


def read_sweeps(root: Mapping, open_values: Axes, errors: Errors) -> list[tuple[Location, Axes]]:
    """One for each pipeline, since that decides the stages; none if the file has errors."""
    before = errors.count
    sections = _fields(root, [*_SECTIONS, *ck_words.SCALE_SIZES], errors)
    if _TILES not in sections and errors.count == before:
        errors.add(InputError(f"this CK config lacks the key '{_TILES}'", root.where))
    axes = {**open_values, "pipeline": Implied([Loop(None)])}
    for name, read in ((_PROBLEM, _read_problem), (_TILES, _read_tiles), (_TRAITS, _read_traits)):
        if isinstance(section := sections.get(name), Mapping):
            axes.update(read(section, errors))
        elif section:
            errors.add(InputError(f"expected a mapping, found {describe(section)}", section.where))
    axes.update(_read_scales(root, errors))
    if not axes["dtype"].count and (_PROBLEM not in root.pairs or errors.count == before):
        hint = "pass --dtype, such as --dtype fp16; in CMake, DTYPES"
        errors.add(InputError("this CK config names no data type", root.where, hint=hint))
    if errors.count > before:
        return []
    return [(loop.where or root.where, {**axes, **_loop_axes(loop)}) for loop in axes["pipeline"]]


def _loop_axes(loop: Choice) -> dict[str, Choices]:
    return {
        field: Written(value, loop.where) if value and loop.where else Implied([None])
        for field, value in loop.value._asdict().items()
    }


def _read_problem(section: Mapping, errors: Errors) -> dict[str, Choices]:
    before = errors.count
    found = {
        key: _words(node, ck_words.TYPES if key in _TYPE_KEYS else ck_words.ORDERS, errors)
        for key, node in _fields(section, [*_TYPE_KEYS, *_ORDER_KEYS], errors).items()
    }
    if errors.count > before:
        return {}
    axes = {}
    if any(key in found for key in _TYPE_KEYS):
        keys, build = (_TYPE_KEYS, Dtype) if _TYPE_KEYS[2] in found else (_TYPE_KEYS[:2], Dtype.usual)
        axes["dtype"] = _product(build, keys, found, section, errors)
    if any(key in found for key in _ORDER_KEYS):
        axes["layout"] = _product(lambda *orders: "".join(orders), _ORDER_KEYS, found, section, errors)
    return axes


def _read_tiles(section: Mapping, errors: Errors) -> dict[str, Choices]:
    before = errors.count
    fields = _fields(section, [key for keys in _SHAPE_KEYS.values() for key in keys], errors)
    is_misspelt = errors.count > before
    found = {key: NUMBER.read(_unwrapped(node, errors), errors) for key, node in fields.items()}
    _warn_of_warp_tiles(found, section, errors)
    return {
        field: _product(Shape, keys, found, section, errors)
        for field, keys in _SHAPE_KEYS.items()
        if not is_misspelt and (field == "block_tile" or any(key in found for key in keys))
    }


def _warn_of_warp_tiles(found: dict[str, Choices], section: Mapping, errors: Errors) -> None:
    def has(key: str, extent: int) -> bool:  # of a sweep that is not yet known to be within the limit
        return any(pick.value == extent for pick in islice(found.get(key, NOTHING), limits.NUMBER))

    m_key, n_key, _ = _SHAPE_KEYS["warp_tile"]
    if tiles := [f"{m}x{n}" for m, n in ck_words.LACKING_WARP_TILES if has(m_key, m) and has(n_key, n)]:
        message = f"warp tile {listed(tiles)} has no counterpart in tilecast, and is left out"
        errors.warn(InputWarning(message, section.pairs[m_key][0].where))


def _read_traits(section: Mapping, errors: Errors) -> dict[str, Choices]:
    axes = {}
    known = [*_TRAIT_WORDS, *ck_words.SWITCHES, *ck_words.SCALE_SWITCHES]
    for key, node in _fields(section, known, errors).items():
        if key in _TRAIT_WORDS:
            axes[key] = _words(node, _TRAIT_WORDS[key], errors)
            continue
        for item in _items(node, errors):
            with errors.collecting():
                read_scalar(item, _read_truth, "true or false")
    return axes


def _read_scales(root: Mapping, errors: Errors) -> dict[str, Choices]:
    """Any key of CK's block-scaled GEMMs makes the file one of theirs, since the others have defaults."""
    traits = root.pairs[_TRAITS][1] if _TRAITS in root.pairs else None
    pairs = {**(traits.pairs if isinstance(traits, Mapping) else {}), **root.pairs}
    given = {key: pairs[key] for key in (*ck_words.SCALE_SIZES, *ck_words.SCALE_SWITCHES) if key in pairs}
    if not given:
        return {}
    for name, (key, node) in given.items():
        if name in ck_words.SCALE_SIZES:
            picks = islice(NUMBER.read(_unwrapped(node, errors), errors), limits.NUMBER)
            values, served = [str(pick.value) for pick in picks], str(ck_words.SCALE_SIZES[name])
        else:
            values, served = [], "false"
            for item in _items(node, errors):
                with errors.collecting():
                    values.append(read_scalar(item, _read_truth, "true or false"))
        if others := [value for value in dict.fromkeys(values) if value != served]:
            message = f"{name} {listed(others[:_MOST_NAMED])} has no counterpart in tilecast"
            _leave_out(message, key.where, _BLOCKS, has_others=served in values, errors=errors)
    if given.keys() - {"group_size_k"} == {"b_preshuffle_quant"}:
        message = "CK's BQuant GEMM scales each row of B by itself, which has no counterpart in tilecast"
        hint = 'for blocks of 128 rows, add "group_size_n": 128'
        errors.add(InputError(message, given["b_preshuffle_quant"][0].where, hint=hint))
    return {"scales": Written(BLOCK_SCALES, given.get("group_size_k", next(iter(given.values())))[0].where)}


def _leave_out(message: str, where: Location, hint: str, *, has_others: bool, errors: Errors) -> None:
    """A value with no counterpart is a warning while its key has another, and else an error."""
    if has_others:
        errors.warn(InputWarning(f"{message}, and is left out", where, hint=hint))
    else:
        errors.add(InputError(message, where, hint=hint))


def _read_truth(text: str) -> str:
    if text.lower() not in ck_words.TRUTHS:
        raise InputError(f"expected true or false, found {quoted(text)}")
    return "true" if text.lower() in ("true", "1") else "false"


def _fields(section: Mapping, known: Sequence[str], errors: Errors) -> dict[str, Node]:
    """The known keys' values. Any other key is a warning, unless it is about scales, or looks misspelt."""
    missing = [name for name in known if name not in section.pairs]
    fields = {}
    for name, (key, value) in section.pairs.items():
        if name in known:
            fields[name] = value
        elif meant := nearest_spelling(name, missing, _LEAST_LIKENESS):
            errors.add(InputError(f"unknown key {quoted(name)}", key.where, hint=f"did you mean '{meant}'?"))
        elif _OF_SCALES.search(name):  # ignoring it would give kernels that compute something else
            errors.add(InputError(f"{quoted(name)} has no counterpart in tilecast", key.where, hint=_BLOCKS))
        else:
            notes = [ck_words.INSTEAD[name]] if name in ck_words.INSTEAD else []
            message = f"{quoted(name)} has no counterpart in tilecast, and is ignored"
            errors.warn(InputWarning(message, key.where, notes=notes))
    return fields


def _product(
    build: Callable[..., object],
    keys: Sequence[str],
    found: dict[str, Choices],
    section: Mapping,
    errors: Errors,
) -> Choices:
    if missing := [f"'{key}'" for key in keys if key not in found]:
        noun = "key" if len(missing) == 1 else "keys"
        errors.add(InputError(f"this section lacks the {noun} {listed(missing, 'and')}", section.where))
        return NOTHING
    return Multiplied(build, [found[key] for key in keys], section.pairs[keys[0]][0].where)


def _words(node: Node, spellings: Spellings[Any], errors: Errors) -> Choices:
    found: dict[object, Choices] = {}
    strangers = []
    for item in _items(node, errors):
        with errors.collecting():
            text = read_scalar(item, str, f"a {spellings.noun}")
            if (meaning := spellings.get(text)) is None:
                strangers.append((text, item.where))
            else:
                found.setdefault(meaning, Written(meaning, item.where))
    for text, where in strangers:
        message = f"{spellings.noun} {quoted(text)} has no counterpart in tilecast"
        hint = spelling_hint(text, spellings.names, _LEAST_LIKENESS)
        _leave_out(message, where, hint, has_others=bool(found), errors=errors)
    return Joined(list(found.values()))


def _items(node: Node, errors: Errors) -> list[Node]:
    node = _unwrapped(node, errors)
    return node.items if isinstance(node, List) and node.items else [node]


def _unwrapped(node: Node, errors: Errors) -> Node:
    """The list in {"values": [...]}. Any other node stands for itself."""
    if not isinstance(node, Mapping):
        return node
    name = next((name for name in node.pairs if nearest_spelling(name, ["values"])), None)
    if name is None:
        return node
    name = "values" if "values" in node.pairs else name
    for other, (key, _) in node.pairs.items():
        if other != name:
            message = f"{quoted(other)} beside 'values' is ambiguous"
            errors.add(InputError(message, key.where, hint="give either 'values' or a range"))
        elif name != "values":
            errors.add(InputError(f"unknown key {quoted(name)}", key.where, hint="did you mean 'values'?"))
    return node.pairs[name][1]
