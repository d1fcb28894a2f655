"""The keys of an entry. The reader and the JSON Schema are both made from this table."""

from __future__ import annotations

from typing import NamedTuple

from tilecast.generator.config import words
from tilecast.generator.config.functors import Functors
from tilecast.generator.config.kinds import NUMBER, Dtypes, Extents, Kind, Name, Targets

VERSION = 1


class Key(NamedTuple):
    field: str  # of Request
    kind: Kind
    description: str


KEYS = {
    "targets": Key(
        "target",
        Targets(),
        "The GPUs to generate for, by target or by generation. Default: every target being built.",
    ),
    "dtype": Key(
        "dtype",
        Dtypes(),
        "The type of A and B, such as bf16, fp8 or fp16i4; or {a, b, c}. Required, unless --dtype gives it.",
    ),
    "layout": Key(
        "layout",
        Name(words.LAYOUT_NAMES.read, words.LAYOUT_NAMES.names),
        "Row- or column-major, for each of A, B and C. Default: --layout, else rcr.",
    ),
    "block_tile": Key(
        "block_tile",
        Extents(),
        "The M x N of C that a block computes, and the K that it takes in one step.",
    ),
    "pipeline": Key(
        "pipeline",
        Name(words.PIPELINE_NAMES.read, words.PIPELINE_NAMES.names),
        "The K loop. Default: the first that is legal, from async on sm_90a and from compute elsewhere.",
    ),
    "warps": Key(
        "warps",
        Extents(),
        "A block's waves along M, N and K; for sm_90a's async pipeline, its multiplying warpgroups.",
    ),
    "warp_tile": Key(
        "warp_tile",
        Extents(),
        "What a wave multiplies at once: one matrix instruction, or several along K.",
    ),
    "stages": Key(
        "stages",
        NUMBER,
        "How many K steps shared memory holds.",
    ),
    "cluster": Key(
        "cluster",
        Extents(k_is_optional=True),
        "The blocks along M and N that share their loads, for sm_90a's async pipeline. Default: 1x1x1.",
    ),
    "scheduler": Key(
        "scheduler",
        Name(words.SCHEDULER_NAMES.read, words.SCHEDULER_NAMES.names),
        "Whether reads and multiplies overlap within a wave, or between waves: interwave in the memory "
        "pipeline, and pingpong in compute and async. Default: intrawave.",
    ),
    "epilogue": Key(
        "epilogue",
        Name(words.EPILOGUE_NAMES.read, words.EPILOGUE_NAMES.names),
        "Whether sums reach C through shared memory or straight from registers. Default: staged.",
    ),
    "scales": Key(
        "scales",
        Name(words.SCALES_NAMES.read, words.SCALES_NAMES.names),
        "Scales that change along K: blocks of 128 for 8-bit A and B, or groups for an int4 B. "
        "Default: none.",
    ),
    "functor": Key(
        "functor",
        Functors(),
        "A C++ struct to apply to each element of C, and its header, from this file's folder. Default: none.",
    ),
}
