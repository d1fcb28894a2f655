"""Stand-ins for the values of an entry that could not be read, so that its other values can be judged.

A value that would be legal beside what the user meant must not be reported. So a name stands for its nearest
spelling, or for every name if none is near, and a number or a shape for the default.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from tilecast.generator.config import words
from tilecast.generator.config.nodes import List, Node, Scalar
from tilecast.generator.dtypes import NAMED_DTYPES
from tilecast.generator.shape import Shape

_ANY_BLOCK_TILE = Shape(64, 64, 128)
_VOCABULARIES: dict[str, words.Vocabulary[Any]] = {
    "target": words.TARGET_NAMES,
    "dtype": words.Vocabulary("data type", NAMED_DTYPES),
    "layout": words.LAYOUT_NAMES,
    "pipeline": words.PIPELINE_NAMES,
    "scheduler": words.SCHEDULER_NAMES,
    "epilogue": words.EPILOGUE_NAMES,
    "scales": words.SCALES_NAMES,
}


def guesses(field: str, node: Node | None) -> Sequence[object]:
    """For a field of Request, whose value is `node`, or missing."""
    if field not in _VOCABULARIES:
        return [_ANY_BLOCK_TILE if field == "block_tile" else None]
    vocabulary = _VOCABULARIES[field]
    names: dict[str, None] = {}
    for item in node.items if isinstance(node, List) and node.items else [node]:
        text = item.text if isinstance(item, Scalar) else ""
        if text not in vocabulary:
            nearest = vocabulary.nearest(text)
            names.update(dict.fromkeys([nearest] if nearest else vocabulary.names))
    return [vocabulary.read(name) for name in names or vocabulary.names]
