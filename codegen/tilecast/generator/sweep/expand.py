"""Multiplies entries out into a library's instances."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from tilecast.common import limits
from tilecast.common.diagnostics import Errors, InputError, Source
from tilecast.generator.config.entry import Entry
from tilecast.generator.config.functors import clash_errors
from tilecast.generator.config.selection import Selection
from tilecast.generator.ops.gemm.instance import Instance
from tilecast.generator.ops.gemm.pipelines import PRESHUFFLE
from tilecast.generator.sweep.advice import Adviser
from tilecast.generator.sweep.empty import barren_ck_file_errors, idle_option_errors
from tilecast.generator.sweep.resolve import fallback
from tilecast.generator.sweep.tally import Tally, tally_entry
from tilecast.generator.sweep.unused import unused_value_errors
from tilecast.generator.targets import TARGETS, Target


@dataclass
class Expansion:
    origins: dict[Instance, Source] = field(default_factory=dict)  # the first file that asks for each
    tallies: list[Tally] = field(default_factory=list)

    def by_target(self) -> dict[Target, list[Instance]]:
        """The dispatch table's rows: each target's instances in the config's order, then its fallbacks."""
        rows: dict[Target, list[Instance]] = {target: [] for target in TARGETS}
        for instance in self.origins:
            rows[instance.target].append(instance)
        for instances in rows.values():
            plain = _models(instances)
            shuffled = _models([i for i in instances if i.pipeline.takes_preshuffled_b])
            instances += [fallback(model) for model in plain]
            instances += [fallback(model, PRESHUFFLE) for model in shuffled]
        return {target: instances for target, instances in rows.items() if instances}


def _models(instances: Sequence[Instance]) -> list[Instance]:
    """One for each dtype, kind of scales and functor: that with the smallest groups, which serve the rest."""
    models: dict[object, Instance] = {}
    for instance in instances:
        scales = instance.scales
        key = instance.dtype, scales.are_groups or scales, instance.functor
        if scales.depth < models.setdefault(key, instance).scales.depth:
            models[key] = instance
    return list(models.values())


def expand(entries: Sequence[Entry], selection: Selection, errors: Errors) -> Expansion:
    expansion, adviser = Expansion(), Adviser()
    with errors.collecting():
        errors.extend(clash_errors(entries))
        for entry in _within_limit(entries):
            tally = tally_entry(entry, selection, {} if entry.unread else expansion.origins)
            if not entry.unread:  # its guesses are nothing to count
                expansion.tallies.append(tally)
            if tally.unused:
                errors.extend(unused_value_errors(tally, adviser))
    errors.extend(barren_ck_file_errors(expansion.tallies, selection, adviser))
    if not errors.count:
        errors.extend(idle_option_errors(entries, expansion.origins, selection))
    return expansion


def _within_limit(entries: Sequence[Entry]) -> Sequence[Entry]:
    """Guesses may multiply an entry past the limit, which is no fault of the config's."""
    if sum(entry.combinations for entry in entries) <= limits.COMBINATIONS:
        return entries
    entries = [entry for entry in entries if not entry.unread]
    total = sum(entry.combinations for entry in entries)
    if total > limits.COMBINATIONS:
        largest = max(entries, key=lambda entry: entry.combinations)
        raise InputError(
            f"the config has {total:,} combinations; the limit is {limits.COMBINATIONS:,}",
            largest.where,
            notes=[f"this entry has {largest.combinations:,} of them"],
            hint="shorten its ranges, give them a larger step, or build fewer targets and types at once",
        )
    return entries
