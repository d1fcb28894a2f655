"""Tells a waiting user, on standard error, how far a build is."""

from __future__ import annotations

import sys
import time

from tilecast.common.diagnostics import printable

_SECONDS_BETWEEN_LINES = 5


class Progress:
    def __init__(self, is_shown: bool) -> None:
        self._is_shown = is_shown and sys.stderr is not None
        self._is_terminal = self._is_shown and sys.stderr.isatty()
        self._has_open_line = False
        self._next_count = 0.0

    def say(self, text: str) -> None:
        if self._is_shown:
            self.end_line()
            print(printable(f"tilecast: {text}"), file=sys.stderr, flush=True)

    def count(self, done: int, total: int) -> None:
        """A terminal gets one line that changes, and a log gets a line now and then."""
        text = f"{done:,} of {total:,} steps"
        if self._is_terminal:
            print(f"\rtilecast: {text}", end="", file=sys.stderr, flush=True)
            self._has_open_line = True
        elif time.monotonic() >= self._next_count:
            self.say(text)
            self._next_count = time.monotonic() + _SECONDS_BETWEEN_LINES

    def end_line(self) -> None:
        if self._has_open_line:
            print(file=sys.stderr, flush=True)
            self._has_open_line = False
