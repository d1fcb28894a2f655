"""The rules that an attention kernel may break."""

from __future__ import annotations

from collections.abc import Iterator

from tilecast.common.diagnostics import listed
from tilecast.generator.dtypes import BF16, FP16, Dtype
from tilecast.generator.ops.attention.instance import (
    COMPUTE,
    STRIP_COLUMNS,
    Combination,
    Instance,
    Pair,
    Tiled,
)
from tilecast.generator.refusal import BaseRule, Refusal

DTYPES = (Dtype.usual(FP16, FP16), Dtype.usual(BF16, BF16))
HEAD_SIZES = tuple(range(STRIP_COLUMNS, 257, STRIP_COLUMNS))
TILE_ROWS = (16, 32, 64, 128, 256)
TILE_KEYS = (32, 64, 128)
WARP_COUNTS = (1, 2, 4, 8, 16)


class Rule(BaseRule):
    DTYPE = "attention does not take this data type"
    HEAD_SIZE = "no kernel has this head size"
    PIPELINE = "the target lacks this pipeline"
    STAGES = "the pipeline does not take this many stages"
    BLOCK_TILE = "attention does not take this block tile"
    WARPS = "attention does not take this arrangement of warps"
    INSTRUCTION = "the warp tile matches no matrix instruction"
    TILING = "the warps and their tiles do not cover the block tile evenly"
    THREADS = "too many threads"
    REGISTERS = "too many registers"
    SHARED_MEMORY = "too much shared memory"


def call_violations(combination: Combination) -> Iterator[Refusal]:
    """Of the values that say which calls the kernel runs."""
    if (dtype := combination.dtype) not in DTYPES:
        yield Refusal(Rule.DTYPE, "dtype", f"attention takes fp16 or bf16, not {dtype}")
    for field in ("head_size", "value_size"):
        if (size := getattr(combination, field)) not in (*HEAD_SIZES, None):
            message = f"a kernel's {field} is {any_of(HEAD_SIZES)}, not {size}"
            yield Refusal(Rule.HEAD_SIZE, field, f"{message}; it also runs every smaller multiple of 8")


def value_violations(combination: Combination) -> Iterator[Refusal]:
    """Of the compute pipeline's values as they are written, before any default is chosen."""
    target, dtype, _, _, tile, warps, warp_tile = combination[:7]
    if (stages := combination.stages) not in (1, None):
        yield Refusal(Rule.STAGES, "stages", f"attention's {COMPUTE} pipeline has 1 stage, not {stages}")
    if tile and (tile.k != 1 or tile.m not in TILE_ROWS or tile.n not in TILE_KEYS):
        message = f"attention's block tile is {any_of(TILE_ROWS)} query rows by {any_of(TILE_KEYS)} keys"
        yield Refusal(
            Rule.BLOCK_TILE, "block_tile", f"{message}, not {tile if tile.k != 1 else Pair(*tile[:2])}"
        )
    if warps and (warps.k != 1 or warps.m not in WARP_COUNTS or warps.n not in WARP_COUNTS):
        message = f"attention has {any_of(WARP_COUNTS)} warps along the rows, and likewise along V's columns"
        yield Refusal(Rule.WARPS, "warps", f"{message}, not {warps if warps.k != 1 else Pair(*warps[:2])}")
    shapes = [instruction.shape for instruction in target.instructions_for(dtype)]
    if warp_tile and warp_tile not in shapes:
        message = f"{target} has no {warp_tile} matrix instruction for {dtype}"
        yield Refusal(Rule.INSTRUCTION, "warp_tile", f"{message}; it has {listed(map(str, shapes), 'and')}")


def violations(instance: Instance) -> Iterator[Refusal]:
    """In Rule's order. Only the first is taken, so later checks may rely on the earlier rules."""
    tile, warps, shape = instance.block_tile, instance.warps, instance.warp_tile
    if tile.m % (warps.m * shape.m):
        message = f"warps {warps} with a warp tile of {shape} need a multiple of {warps.m * shape.m} rows"
        yield Refusal(Rule.TILING, "block_tile", f"{message}, and the block tile {tile} has {tile.m}")
    columns = instance.value_size // warps.n
    if warps.n > 1 and (columns < shape.n or columns.bit_length() != (columns - 1).bit_length() + 1):
        message = f"warps {warps} leave each {columns} of V's {instance.value_size} columns"
        yield Refusal(Rule.TILING, "warps", f"{message}, and that must be a power of two from {shape.n} on")
    yield from excesses(instance)


def excesses(instance: Tiled) -> Iterator[Refusal]:
    """Over the target's limits."""
    target, tile, warps = instance.target, instance.block_tile, instance.warps
    for rule, field, needed, limit, what in (
        (Rule.THREADS, "warps", instance.threads, target.max_threads, "threads"),
        (Rule.REGISTERS, "block_tile", instance.registers, instance.register_limit, "registers a lane"),
        (
            Rule.SHARED_MEMORY,
            "block_tile",
            instance.shared_bytes,
            target.shared_bytes,
            "bytes of shared memory",
        ),
    ):
        if needed > limit:
            kernel = f"a {tile} tile with warps {warps} and head size {instance.head_size}"
            amount = f"about {needed}" if rule is Rule.REGISTERS else f"{needed:,}"
            message = f"{kernel} needs {amount} {what}; on {target} the limit is {limit:,}"
            yield Refusal(rule, field, message, needed / limit)


def any_of(numbers: tuple[int, ...]) -> str:
    return listed(map(str, numbers))
