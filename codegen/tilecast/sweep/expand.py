"""Multiplies entries out into a library's instances."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from tilecast import limits
from tilecast.config.entries import Entry
from tilecast.config.selection import Selection
from tilecast.diagnostics import Errors, InputError, Location, Source, listed
from tilecast.model.instance import Instance
from tilecast.model.refusal import Refusal, Rule
from tilecast.model.targets import TARGETS, Target
from tilecast.pipelines import PRESHUFFLE
from tilecast.sweep.combinations import combinations
from tilecast.sweep.resolve import fallback, resolve
from tilecast.sweep.unused import unused_value_errors


@dataclass
class Dropped:
    example: Refusal
    count: int = 0


@dataclass
class Tally:
    """What became of one entry's combinations."""

    entry: Entry
    kept: int = 0
    duplicates: int = 0
    filtered: int = 0
    dropped: dict[Rule, Dropped] = field(default_factory=dict)

    @property
    def dropped_count(self) -> int:
        return sum(dropped.count for dropped in self.dropped.values())


@dataclass
class Expansion:
    origins: dict[Instance, Source] = field(default_factory=dict)  # the first file that asks for each
    tallies: list[Tally] = field(default_factory=list)

    def by_target(self) -> dict[Target, list[Instance]]:
        """The dispatch table's rows: each target's instances in the config's order, then its fallbacks."""
        rows: dict[Target, list[Instance]] = {target: [] for target in TARGETS}
        for instance in self.origins:
            rows[instance.target].append(instance)
        for target, instances in rows.items():
            shuffled = dict.fromkeys(i.dtype for i in instances if i.pipeline.takes_preshuffled_b)
            instances += [fallback(target, dtype) for dtype in dict.fromkeys(i.dtype for i in instances)]
            instances += [fallback(target, dtype, PRESHUFFLE) for dtype in shuffled]
        return {target: instances for target, instances in rows.items() if instances}


def expand(entries: Sequence[Entry], selection: Selection, errors: Errors) -> Expansion:
    expansion = Expansion()
    with errors.collecting():
        _check_size(entries)
        for entry in entries:
            expansion.tallies.append(_expand_entry(entry, selection, expansion.origins, errors))
    if not errors.count:
        _check_selection(list(expansion.origins), selection, errors)
    return expansion


def _check_size(entries: Sequence[Entry]) -> None:
    total = sum(entry.combinations for entry in entries)
    if total > limits.COMBINATIONS:
        largest = max(entries, key=lambda entry: entry.combinations)
        raise InputError(
            f"the config has {total:,} combinations; the limit is {limits.COMBINATIONS:,}",
            largest.where,
            notes=[f"this entry has {largest.combinations:,} of them"],
            hint="shorten its ranges, or give them a larger step",
        )


def _expand_entry(
    entry: Entry, selection: Selection, origins: dict[Instance, Source], errors: Errors
) -> Tally:
    tally = Tally(entry)
    used: set[Location] = set()
    any_illegal = False
    for request, picks in combinations(entry):
        # Combinations that a filter removes are judged too, so that no filter makes a sound entry an error.
        outcome = resolve(request)
        if isinstance(outcome, Refusal):
            any_illegal = True
        else:
            for pick in picks:
                used.update(pick.parts)

        if not selection.admits(request):
            tally.filtered += 1
        elif isinstance(outcome, Refusal):
            tally.dropped.setdefault(outcome.rule, Dropped(outcome)).count += 1
        elif outcome in origins:
            tally.duplicates += 1
        else:
            tally.kept += 1
            origins[outcome] = entry.where.source
    if any_illegal and any(not used.issuperset(pick.parts) for axis in entry.axes for pick in axis):
        for error in unused_value_errors(entry, used):
            errors.add(error)
    return tally


def _check_selection(instances: Sequence[Instance], selection: Selection, errors: Errors) -> None:
    """An option's value that selects nothing is a mistake, and so is a library with no instance."""
    for option, wanted in selection._asdict().items():
        others = [f"--{name}" for name, values in selection._asdict().items() if values and name != option]
        for value in wanted:
            if not any(map(Selection(**{option: [value]}).admits, instances)):
                message = f"the config has no instance for --{option} {value}"
                message += f" with this {listed(others, 'and')}" if others else ""
                hint = "add an entry for it; `tilecast explain` shows what each entry dropped"
                errors.add(InputError(message, hint=hint))
    if not instances and not errors.count:
        errors.add(InputError("the config has no entries"))
