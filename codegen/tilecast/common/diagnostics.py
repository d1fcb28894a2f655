"""Errors in a user's input, and how they are shown."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import NamedTuple

from tilecast.common import limits

LINE_BREAK = re.compile("\r\n|[\n\r\x85\u2028\u2029]")  # as YAML counts lines
_EXCERPT_WIDTH = 100
_QUOTE_WIDTH = 60
_LIKENESS = 0.7  # the least of a misspelling to the word that was meant


class Source:
    """A config file's path, as the user gave it, and its text."""

    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text

    @cached_property
    def lines(self) -> list[str]:
        return LINE_BREAK.split(self.text)


class Location(NamedTuple):
    """A stretch of one line. Lines and columns count from 0; a width of None runs to the line's end."""

    source: Source
    line: int
    column: int
    width: int | None = 1

    def __str__(self) -> str:
        return f"{printable(self.source.path)}:{self.line + 1}:{self.column + 1}"

    def excerpt(self) -> list[str]:
        """The line with carets under it, cut down if it is long, as minified JSON is."""
        lines = self.source.lines
        line = lines[self.line].rstrip() if self.line < len(lines) else ""
        start = max(0, self.column - _EXCERPT_WIDTH // 2) if len(line) > _EXCERPT_WIDTH else 0
        shown = printable(line[start : start + _EXCERPT_WIDTH].replace("\t", " "))
        column = self.column - start
        width = max(1, min(self.width or len(shown), len(shown) - column))
        number = f"{self.line + 1:5}"
        return [f"{number} | {shown}", f"{' ' * len(number)} | {' ' * column}{'^' * width}"]


class InputError(Exception):
    """One thing that the user must change."""

    severity = "error"

    def __init__(
        self, message: str, where: Location | None = None, *, notes: Sequence[str] = (), hint: str = ""
    ) -> None:
        super().__init__(message)
        self.message = message
        self.where = where
        self.notes = notes
        self.hint = hint

    def __str__(self) -> str:
        lines = [f"{self.where or 'tilecast'}: {self.severity}: {printable(self.message)}"]
        if self.where:
            lines += self.where.excerpt()
        lines += [f"  note: {printable(note)}" for note in self.notes]
        if self.hint:
            lines.append(f"  help: {printable(self.hint)}")
        return "\n".join(lines)


class InputWarning(InputError):  # noqa: N818
    """Something in the input that has no effect. It is shown, never raised."""

    severity = "warning"


class RejectedError(Exception):
    """Ends a run, with every error that it found."""

    def __init__(self, errors: Iterable[InputError]) -> None:
        self.errors = list(errors)
        super().__init__("\n".join(map(str, self.errors)))


class Errors:
    """Collects errors and warnings, so that one run reports them all."""

    def __init__(self) -> None:
        self.count = 0  # repeats included: an alias meets its anchor's error again
        self._distinct: dict[tuple[Location | None, str], InputError] = {}
        self.warnings: list[InputWarning] = []

    def warn(self, warning: InputWarning) -> None:
        if len(self.warnings) == limits.WARNINGS:
            stop = InputError(f"stopped after {limits.WARNINGS:,} warnings", warning.where)
            raise RejectedError([*self._in_order(), stop])
        self.warnings.append(warning)

    def add(self, error: InputError) -> None:
        self.count += 1
        self._distinct.setdefault((error.where, error.message), error)
        if len(self._distinct) >= limits.ERRORS or self.count >= limits.ERRORS_WITH_REPEATS:
            raise RejectedError([*self._in_order(), InputError(f"stopped after {self.count:,} errors")])

    def extend(self, errors: Iterable[InputError]) -> None:
        for error in errors:
            self.add(error)

    @contextmanager
    def collecting(self) -> Iterator[None]:
        """Records an InputError that the block raises, and carries on after the block."""
        try:
            yield
        except InputError as error:
            self.add(error)

    def stop_if_any(self) -> None:
        if self.count:
            raise RejectedError(self._in_order())

    def _in_order(self) -> list[InputError]:
        def place(error: InputError) -> tuple[str, int, int]:
            where = error.where
            return (where.source.path, where.line, where.column) if where else ("", 0, 0)

        return sorted(self._distinct.values(), key=place)


def printable(text: str) -> str:
    """Masks control characters, which a terminal would obey, and keeps the columns."""
    return text if text.isprintable() else "".join(c if c.isprintable() else "?" for c in text)


def quoted(text: str) -> str:
    return f"'{text}'" if len(text) <= _QUOTE_WIDTH else f"'{text[:_QUOTE_WIDTH]}...'"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Iterable[object], conjunction: str = "or") -> str:
    """'a', 'a or b', 'a, b or c'."""
    *others, last = map(str, items)
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def nearest_spelling(word: str, known: Iterable[str], likeness: float = _LIKENESS) -> str | None:
    matches = difflib.get_close_matches(word.lower()[:_QUOTE_WIDTH], list(known), n=1, cutoff=likeness)
    return matches[0] if matches else None


def spelling_hint(word: str, known: Sequence[str], likeness: float = _LIKENESS) -> str:
    nearest = nearest_spelling(word, known, likeness)
    return f"did you mean '{nearest}'?" if nearest else f"expected {listed(known)}"
