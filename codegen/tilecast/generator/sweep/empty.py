"""Errors for a CK file or an option that gives no instance, each with an example of why."""

from __future__ import annotations

import itertools
from collections.abc import Collection, Iterable, Iterator, Sequence

from tilecast.common.diagnostics import InputError, Location, Source, counted, listed
from tilecast.generator.config.choices import Choice
from tilecast.generator.config.entry import Entry
from tilecast.generator.config.selection import Selection
from tilecast.generator.ops.gemm.instance import Instance, Request
from tilecast.generator.refusal import Refusal
from tilecast.generator.sweep.advice import Adviser
from tilecast.generator.sweep.combinations import combinations
from tilecast.generator.sweep.resolve import resolve
from tilecast.generator.sweep.tally import Tally

_MOST_TRIES = 2000  # of an entry's combinations, for an example
_SEE_EXPLAIN = "`tilecast explain` shows what each entry dropped"


def barren_ck_file_errors(
    tallies: Sequence[Tally], selection: Selection, adviser: Adviser
) -> Iterator[InputError]:
    """Any value of a CK file may be illegal, but not every combination that the options select."""
    files: dict[Source, list[Tally]] = {}
    for tally in tallies:
        if tally.entry.from_ck:
            files.setdefault(tally.entry.where.source, []).append(tally)
    for group in files.values():
        if any(tally.legal for tally in group):
            continue
        if example := _nearest_miss([tally.entry for tally in group], [selection]):
            request, refusal, where = example
            dropped = counted(sum(tally.dropped_count for tally in group), "combination")
            note = f"this file has {dropped} for the targets being built, and none is legal"
            yield InputError(refusal.message, where, notes=[note], hint=adviser.advise(request, refusal))


def idle_option_errors(
    entries: Sequence[Entry], instances: Collection[Instance], selection: Selection
) -> Iterator[InputError]:
    """An option's value that selects nothing is a mistake."""
    problems = {(instance.target, instance.dtype, instance.layout) for instance in instances}
    for option, wanted in selection._asdict().items():
        others = [f"--{name}" for name, values in selection._asdict().items() if values and name != option]
        for value in wanted:
            alone = Selection(**{option: [value]})
            if any(itertools.starmap(alone.admits, problems)):
                continue
            message = f"the config has no instance for --{option} {value}"
            message += f" with this {listed(others, 'and')}" if others else ""
            example = _nearest_miss(entries, [selection, alone])
            notes = [f"{example[2]}: {example[1].message}"] if example else []
            yield InputError(message, notes=notes, hint=f"add an entry for it; {_SEE_EXPLAIN}")


def _nearest_miss(
    entries: Sequence[Entry], selections: Sequence[Selection]
) -> tuple[Request, Refusal, Location] | None:
    """An illegal combination that all of `selections` admit, and the place of the value to blame."""
    misses = []
    for entry in entries:
        problems = itertools.product(*entry.axes[: len(Selection._fields)])
        for problem in problems:
            if all(selection.admits(*[pick.value for pick in problem]) for selection in selections):
                axes: list[Iterable[Choice]] = [[pick] for pick in problem]
                axes += entry.axes[len(problem) :]
                for request, picks in itertools.islice(combinations(axes), _MOST_TRIES):
                    if isinstance(refusal := resolve(request), Refusal):
                        culprit = picks[Request._fields.index(refusal.field)]
                        misses.append((request, refusal, culprit.where or entry.where))
                break
    return max(misses, key=lambda miss: miss[1].closeness, default=None)
