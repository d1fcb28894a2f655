"""Panels of words and grids, and the SVG that they make. The template escapes every value."""

from __future__ import annotations

import textwrap
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, TypeVar

from tilecast.common.templating import environment_for

T = TypeVar("T", bound=Hashable)

WIDTH = 1000
MARGIN = 20
GRIDS_LEFT = 336
GRIDS_WIDTH = WIDTH - GRIDS_LEFT - MARGIN
TICKS_WIDTH = 36  # left of a grid
HEAD_HEIGHT = 32  # above one, for its title and ticks
HUES = 8
_LINE_HEIGHT = 17
_LINE_LETTERS = 47

GREY = "grey"
FRAME = "frame"  # an outline
MARK = "mark"  # an outline, around what the words speak of
_BADGE = "badge"


def hue(index: int, *, pale: bool = False) -> str:
    return f"h{index % HUES}{' pale' if pale else ''}"


class Box(NamedTuple):
    """In a grid's own units."""

    row: int
    column: int
    rows: int = 1
    columns: int = 1


@dataclass
class Grid:
    title: str
    rows: int
    columns: int
    height: int  # in pixels, as are the next three
    width: int
    top: int = 0  # of its title, in the panel
    left: int = 0
    row_ticks: Mapping[float, object] = field(default_factory=dict)
    column_ticks: Mapping[float, object] = field(default_factory=dict)
    paths: dict[str, str] = field(default_factory=dict)  # by style
    labels: list[tuple[int, int, str, bool]] = field(default_factory=list)

    @property
    def bottom(self) -> int:
        return self.top + HEAD_HEIGHT + self.height + 14

    @property
    def right(self) -> int:
        return self.left + TICKS_WIDTH + self.width + 8

    def x(self, column: float) -> int:
        return round(column * self.width / self.columns)

    def y(self, row: float) -> int:
        return round(row * self.height / self.rows)

    def draw(self, box: Box, style: str) -> None:
        x, y = self.x(box.column), self.y(box.row)
        width, height = self.x(box.column + box.columns) - x, self.y(box.row + box.rows) - y
        self._add(style, x, y, width, height)

    def label(self, box: Box, text: object, *, large: bool = False) -> None:
        """A large one has paper behind it, since lines may cross its box."""
        x, y = self.x(box.column + box.columns / 2), self.y(box.row + box.rows / 2)
        self.labels.append((x, y + 4, str(text), large))
        if large:
            half = 3 * len(str(text)) + 5
            self._add(_BADGE, x - half, y - 7, 2 * half, 15)

    def cell(self, box: Box, style: str, text: object) -> None:
        self.draw(box, style)
        self.label(box, text)

    def _add(self, style: str, x: int, y: int, width: int, height: int) -> None:
        self.paths[style] = self.paths.get(style, "") + f"M{x} {y}h{width}v{height}h-{width}z"


class Panel(NamedTuple):
    title: str
    paragraphs: Sequence[str]
    grids: Sequence[Grid]


def rectangles(cells: Mapping[tuple[int, int], T]) -> Iterator[tuple[Box, T]]:
    """Joins neighbours of equal value, across and then down."""
    left = dict(cells)
    for row, column in sorted(cells):
        if (row, column) not in left:
            continue
        value, rows, columns = left[row, column], 1, 1
        while left.get((row, column + columns)) == value:
            columns += 1
        while all(left.get((row + rows, column + across)) == value for across in range(columns)):
            rows += 1
        for at in range(rows * columns):
            del left[row + at // columns, column + at % columns]
        yield Box(row, column, rows, columns), value


def ticks(extent: int, step: int, most: int = 8) -> dict[float, object]:
    """At the edges of cells, numbered from 0."""
    while extent > most * step:
        step *= 2
    return {at: at for at in range(0, extent, step)}


def numbers(count: int, every: int = 1) -> dict[float, object]:
    """At the middles of cells."""
    return {at + 0.5: at for at in range(0, count, every)}


def render(title: str, subtitle: str, panels: Sequence[Panel]) -> str:
    placed, top = [], 70
    for panel in panels:
        lines, y = [], 54
        for paragraph in panel.paragraphs:
            for line in textwrap.wrap(paragraph, _LINE_LETTERS, break_on_hyphens=False):
                lines.append((y, line))
                y += _LINE_HEIGHT
            y += _LINE_HEIGHT // 2
        placed.append((top, panel, lines))
        top += max([y, *(grid.bottom + MARGIN for grid in panel.grids)])
    environment = environment_for(Path(__file__).parent, autoescape=True, keep_trailing_newline=True)
    return environment.get_template("picture.svg.j2").render(
        title=title,
        subtitle=subtitle,
        panels=placed,
        width=WIDTH,
        height=top,
        margin=MARGIN,
        grids_left=GRIDS_LEFT + TICKS_WIDTH,
        grids_top=HEAD_HEIGHT + 14,
        on_top=(FRAME, MARK, _BADGE),
    )
