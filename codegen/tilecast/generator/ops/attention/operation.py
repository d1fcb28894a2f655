"""Attention, as the generator's shared code sees it."""

from __future__ import annotations

import math
from collections.abc import Iterable

from tilecast.generator.config import words
from tilecast.generator.config.kinds import NUMBER, Dtypes, Extents, Name
from tilecast.generator.config.operation import TARGETS_KEY, Key, Operation
from tilecast.generator.ops.attention import hopper
from tilecast.generator.ops.attention.instance import ASYNC, COMPUTE, Combination, Instance
from tilecast.generator.ops.attention.resolve import resolve
from tilecast.generator.ops.attention.rules import DTYPES, HEAD_SIZES, TILE_KEYS, TILE_ROWS, WARP_COUNTS
from tilecast.generator.shape import Shape

KEYS = {
    "targets": TARGETS_KEY,
    "dtype": Key(
        "dtype",
        Dtypes(),
        "The type of Q, K, V and the output: fp16 or bf16. Required, unless --dtype gives it.",
        is_required=True,
        option=words.read_dtype,
    ),
    "head_size": Key(
        "head_size",
        NUMBER,
        "The largest head size of Q and K that the kernel takes: 64, 128, 192 or 256.",
        is_required=True,
    ),
    "value_size": Key("value_size", NUMBER, "The same for V and the output. Default: head_size."),
    "block_tile": Key(
        "block_tile",
        Extents(k_is_optional=True),
        "The query rows of a block, and the keys that it takes at once. Default: the largest for prefill.",
    ),
    "warps": Key(
        "warps", Extents(k_is_optional=True), "A block's waves along the rows, and along V's columns."
    ),
    "warp_tile": Key("warp_tile", Extents(), "The matrix instruction."),
    "pipeline": Key(
        "pipeline",
        Name(words.Vocabulary("pipeline", (ASYNC, COMPUTE))),
        "The main loop. Default: async on sm_90a where it is legal, and otherwise compute.",
    ),
    "stages": Key("stages", NUMBER, "How many tiles of K and V shared memory holds."),
}

_WORDS = ("name", "target", "dtype", "pipeline", "block_tile", "warps", "warp_tile")
_NUMBERS = ("head_size", "value_size", "stages", "threads", "shared_bytes", "fallback", "may_spill")


class Attention(Operation):
    name = "attention"
    template = "attention/instance.cpp.j2"
    keys = KEYS
    combination_type = Combination
    tile = "head_size"
    columns = (*_WORDS[:3], "head_size", "value_size", *_WORDS[3:], "stages")

    resolve = staticmethod(resolve)

    def record(self, instance: Instance) -> dict[str, object]:
        return {
            **{key: str(getattr(instance, key)) for key in _WORDS},
            **{key: getattr(instance, key) for key in _NUMBERS},
        }

    def alternatives(self, combination: Combination, field: str) -> Iterable[object]:
        value = getattr(combination, field)
        if field == "dtype":
            return DTYPES
        if field in ("head_size", "value_size"):  # a smaller kernel would not run the head size that is meant
            return [size for size in HEAD_SIZES if size > value]
        if field == "block_tile":
            if combination.target.has_tma:
                return _nearest_first(value, {*TILE_ROWS, *hopper.TILE_ROWS}, hopper.TILE_KEYS)
            return _nearest_first(value, TILE_ROWS, TILE_KEYS)
        if field == "warps":
            return [*_nearest_first(value, WARP_COUNTS, WARP_COUNTS), None]
        return [None] if field in ("warp_tile", "pipeline", "stages") else []


def _nearest_first(origin: Shape, rows: Iterable[int], columns: tuple[int, ...]) -> list[Shape]:
    shapes = [Shape(m, n, 1) for m in sorted(rows) for n in columns]
    return sorted(shapes, key=lambda to: abs(math.log2(to.m / origin.m)) + abs(math.log2(to.n / origin.n)))


ATTENTION = Attention()
