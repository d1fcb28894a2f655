"""Errors for the written values of an entry that are legal in no combination."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from tilecast.config.choices import Choice
from tilecast.config.entries import Entry
from tilecast.diagnostics import InputError, Location
from tilecast.model.instance import Request
from tilecast.model.refusal import Refusal
from tilecast.sweep.advice import advise
from tilecast.sweep.combinations import combinations
from tilecast.sweep.resolve import resolve


class _Witness(NamedTuple):
    """The illegal combination that best shows what is wrong with a value."""

    rank: tuple[bool, tuple[int, float]]
    request: Request
    refusal: Refusal
    culprit: Choice


def unused_value_errors(entry: Entry, used: set[Location]) -> Iterator[InputError]:
    """`used` holds the values that some legal combination has."""
    reported: set[Location | None] = set()
    for place, (_, request, refusal, culprit) in _witnesses(entry, used).items():
        # One illegal value takes down all that it is combined with. Report it, not them.
        faulty = [part for part in culprit.parts if part not in used]
        where = place if place in faulty or not faulty else faulty[0]
        if not used and len(faulty) > 1:
            where = culprit.where or where
        if where in reported:
            continue
        reported.add(where)
        notes = []
        if used:
            notes.append("this value is legal in none of the entry's combinations")
        elif entry.combinations > 1:
            notes.append(f"none of the entry's {entry.combinations:,} combinations is legal")
        yield InputError(refusal.message, where, notes=notes, hint=advise(request, refusal))


def _witnesses(entry: Entry, used: set[Location]) -> dict[Location, _Witness]:
    witnesses: dict[Location, _Witness] = {}
    for request, picks in combinations(entry):
        unused = [part for pick in picks for part in pick.parts if part not in used]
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
