"""The keys of a GEMM's entry."""

from __future__ import annotations

from tilecast.generator.config import words
from tilecast.generator.config.functors import Functors
from tilecast.generator.config.kinds import NUMBER, Dtypes, Extents, Name
from tilecast.generator.config.operation import TARGETS_KEY, Key
from tilecast.generator.ops.gemm import vocabulary
from tilecast.generator.ops.gemm.layouts import DEFAULT_LAYOUT
from tilecast.generator.shape import Shape

KEYS = {
    "targets": TARGETS_KEY,
    "dtype": Key(
        "dtype",
        Dtypes(),
        "The type of A and B, such as bf16, fp8 or fp16i4; or {a, b, c}. Required, unless --dtype gives it.",
        is_required=True,
        option=words.read_dtype,
        is_purpose=True,
    ),
    "layout": Key(
        "layout",
        Name(vocabulary.LAYOUT_NAMES),
        "Row- or column-major, for each of A, B and C. Default: --layout, else rcr.",
        default=DEFAULT_LAYOUT,
        option=vocabulary.LAYOUT_NAMES.read,
    ),
    "block_tile": Key(
        "block_tile",
        Extents(guess=Shape(64, 64, 128)),
        "The M x N of C that a block computes, and the depth of its K tile.",
        is_required=True,
    ),
    "pipeline": Key(
        "pipeline",
        Name(vocabulary.PIPELINE_NAMES),
        "The main loop. Default: the first that is legal, from async on sm_90a and from compute elsewhere.",
    ),
    "warps": Key(
        "warps",
        Extents(),
        "A block's waves along M, N and K; for sm_90a's async pipeline, its consumer warpgroups.",
    ),
    "warp_tile": Key(
        "warp_tile",
        Extents(),
        "What a wave multiplies at once: one matrix instruction, or several along K.",
    ),
    "stages": Key(
        "stages",
        NUMBER,
        "How many K tiles shared memory holds.",
    ),
    "cluster": Key(
        "cluster",
        Extents(k_is_optional=True),
        "The blocks along M and N that share their loads, for sm_90a's async pipeline. Default: 1x1x1.",
    ),
    "scheduler": Key(
        "scheduler",
        Name(vocabulary.SCHEDULER_NAMES),
        "Whether shared memory reads and MMAs overlap within a wave, or between waves: interwave in "
        "the memory pipeline, and pingpong in compute and async. Default: intrawave.",
    ),
    "epilogue": Key(
        "epilogue",
        Name(vocabulary.EPILOGUE_NAMES),
        "Whether accumulators reach C through shared memory or straight from registers. Default: staged.",
    ),
    "scales": Key(
        "scales",
        Name(vocabulary.SCALES_NAMES),
        "Scales that change along K: blocks of 128 for an 8-bit B, or groups for an int4 B. Default: none.",
        is_purpose=True,
    ),
    "functor": Key(
        "functor",
        Functors(),
        "A C++ struct to apply to each element of C, and its header, from this file's folder. Default: none.",
        is_purpose=True,
    ),
}
