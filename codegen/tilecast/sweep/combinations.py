"""Walks the combinations of an entry's values."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

from tilecast.config.choices import Choice
from tilecast.config.entries import Entry
from tilecast.model.instance import Request


def combinations(entry: Entry) -> Iterator[tuple[Request, tuple[Choice, ...]]]:
    """Each request, with the choice behind each of its fields."""
    for picks in itertools.product(*entry.axes):
        yield Request._make([pick.value for pick in picks]), picks
