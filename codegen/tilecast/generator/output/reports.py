"""What `list` and `explain` print."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from tilecast.common.diagnostics import counted
from tilecast.common.printing import json_array, table_lines
from tilecast.generator.ops.gemm.instance import Instance
from tilecast.generator.sweep.expand import Expansion
from tilecast.generator.sweep.tally import Tally

_MAIN_WORDS = ("name", "target", "dtype", "layout", "block_tile", "warps", "warp_tile", "pipeline")
_WORDS = (*_MAIN_WORDS, "cluster", "scheduler", "epilogue", "scales")
_NUMBERS = ("stages", "threads", "shared_bytes", "fallback")


def instances_as_json(instances: Sequence[Instance]) -> str:
    return json_array(map(_record, instances))


def instances_as_table(instances: Sequence[Instance]) -> str:
    columns = {word: [str(getattr(instance, word)) for instance in instances] for word in _MAIN_WORDS}
    columns["fallback"] = ["yes" if instance.fallback else "no" for instance in instances]
    return "\n".join(table_lines(columns))


def explanation(expansion: Expansion) -> str:
    lines = [line for tally in expansion.tallies for line in _explain_entry(tally)]
    fallbacks = sum(map(len, expansion.by_target().values())) - len(expansion.origins)
    dropped = sum(tally.dropped_count for tally in expansion.tallies)
    total = f"{counted(len(expansion.origins), 'instance')} and {counted(fallbacks, 'fallback')}"
    if tight := [instance for instance in expansion.origins if instance.pipeline.may_spill(instance)]:
        lines.append(f"{len(tight):9,}  kept, but near the limit of registers: the compiler may spill some")
        lines.append(f"{'':9}  such as: {tight[0].name}")
    return "\n".join([*lines, f"{total}; {counted(dropped, 'combination')} dropped"])


def _record(instance: Instance) -> dict[str, object]:
    return {
        **{key: str(getattr(instance, key)) for key in _WORDS},
        **{key: getattr(instance, key) for key in _NUMBERS},
        "scale_depth": instance.scales.depth,
        "functor": instance.functor.name if instance.functor else None,
        "may_spill": instance.pipeline.may_spill(instance),
    }


def _explain_entry(tally: Tally) -> Iterator[str]:
    fates = {
        "dropped": tally.dropped_count,
        "merged with an earlier one": tally.duplicates,
        "filtered out": tally.filtered,
    }
    outcome = ", ".join([f"{tally.kept:,} kept", *(f"{n:,} {fate}" for fate, n in fates.items() if n)])
    yield f"{tally.entry.where}: {counted(tally.entry.combinations, 'combination')}: {outcome}"
    for rule, dropped in sorted(tally.dropped.items(), key=lambda pair: -pair[1].count):
        yield f"{dropped.count:9,}  {rule.value}"
        yield f"{'':9}  such as: {dropped.example.message}"
