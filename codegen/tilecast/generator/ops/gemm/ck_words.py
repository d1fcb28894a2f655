"""Composable Kernel's words, and what each is here."""

from __future__ import annotations

from typing import NamedTuple

from tilecast.generator.config.folding import Spellings, names_and_aliases
from tilecast.generator.dtypes import ELEMENTS
from tilecast.generator.ops.gemm.scales import BLOCK_SCALES
from tilecast.generator.ops.gemm.traits import DIRECT, INTERWAVE, INTRAWAVE, STAGED


class Loop(NamedTuple):
    """CK names a pipeline and its count of buffers in one word."""

    pipeline: str | None
    stages: int | None = None

    def __str__(self) -> str:
        return f"{self.pipeline}, with stages: {self.stages}" if self.stages else str(self.pipeline)


_BASIC = Loop("basic")

PIPELINES = Spellings(
    "pipeline",
    {
        "basic_v1": _BASIC,
        "basic_v2": _BASIC,
        "mem": Loop("memory"),
        "compv3": Loop("compute", stages=1),
        "compv4": Loop("compute", stages=2),
        "comp_async": Loop("async", stages=2),
        "preshufflev2": Loop("preshuffle"),
    },
    dict.fromkeys(("basic", "v1", "v2"), _BASIC),
)
SCHEDULERS = Spellings("scheduler", {"intrawave": INTRAWAVE, "interwave": INTERWAVE, "default": INTRAWAVE})
EPILOGUES = Spellings("epilogue", {"cshuffle": STAGED, "default": DIRECT})
ORDERS = Spellings(
    "layout",
    {"r": "r", "c": "c"},
    {word: word[0] for word in ("row", "row_major", "col", "column", "col_major", "column_major")},
)
TYPES = Spellings("data type", *names_and_aliases(ELEMENTS))

# Every instance takes ragged sizes, and a call chooses the schedule, so either value gives the same kernel.
SWITCHES = ("pad_m", "pad_n", "pad_k", "persistent")
TRUTHS = ("true", "false", "1", "0")

# The keys of CK's block-scaled GEMMs, each with its one value that `scales: block` serves.
SCALE_SIZES = {"group_size_m": 1, "group_size_n": BLOCK_SCALES.depth, "group_size_k": BLOCK_SCALES.depth}
SCALE_SWITCHES = ("a_preshuffle_quant", "b_preshuffle_quant")  # true lays the scales out in CK's own order

# The M and N of CK's warp tiles that no target has an instruction for.
LACKING_WARP_TILES = ((4, 64), (64, 4))

# The keys that have no counterpart, and what happens instead.
INSTEAD = {
    "k_block_per_cu": "an instance's registers and shared memory decide how many blocks share a compute unit",
    "permute_n": "preshuffled B has one layout for each target and type, which tilecast's own call makes",
    "multi_d_config": "the file's tiles become plain GEMMs, without D tensors",
    "structured_sparsity": "the file's tiles become dense GEMMs",
}
