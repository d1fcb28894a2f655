"""Errors for the written values of an entry that are legal in no combination."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tilecast.config.choices import Choice
from tilecast.diagnostics import InputError, Location
from tilecast.model.instance import Request
from tilecast.model.refusal import Refusal
from tilecast.sweep.advice import Adviser
from tilecast.sweep.combinations import combinations
from tilecast.sweep.resolve import resolve
from tilecast.sweep.tally import Tally


class _Witness(NamedTuple):
    """The illegal combination that best shows what is wrong with a value."""

    rank: tuple[bool, tuple[int, float]]
    request: Request
    refusal: Refusal
    culprit: Choice


def unused_value_errors(tally: Tally, adviser: Adviser) -> Iterator[InputError]:
    entry = tally.entry
    reported: set[Location | None] = set()
    for place, (_, request, refusal, culprit) in _witnesses(tally).items():
        # One illegal value takes down all that it is combined with. Report it, not them.
        faulty = [part for part in culprit.parts if part in tally.unused]
        where = place if place in faulty or not faulty else faulty[0]
        if not tally.any_legal and len(faulty) > 1:
            where = culprit.where or where
        if where in reported:
            continue
        reported.add(where)
        notes = []
        if tally.any_legal:
            notes.append("this value is legal in none of the entry's combinations")
        elif entry.combinations > 1:
            notes.append(f"none of the entry's {entry.combinations:,} combinations is legal")
        yield InputError(refusal.message, where, notes=notes, hint=adviser.advise(request, refusal))


def _witnesses(tally: Tally) -> dict[Location, _Witness]:
    witnesses: dict[Location, _Witness] = {}
    for request, picks in combinations(tally.entry.axes):
        unused = [part for pick in picks for part in pick.parts if part in tally.unused]
        if not unused or not isinstance(refusal := resolve(request), Refusal):
            continue
        by_field = dict(zip(Request._fields, picks))
        # A default that does not fit follows from the block tile.
        culprit = by_field[refusal.field] if by_field[refusal.field].where else by_field["block_tile"]
        for place in unused:
            rank = (place in culprit.parts, refusal.closeness)
            if place not in witnesses or rank > witnesses[place].rank:
                witnesses[place] = _Witness(rank, request, refusal, culprit)
    return witnesses
