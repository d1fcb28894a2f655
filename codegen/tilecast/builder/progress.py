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
        self._last_line = time.monotonic()

    def say(self, text: str) -> None:
        if self._is_shown:
            self.end_line()
            print(printable(f"tilecast: {text}"), file=sys.stderr, flush=True)
            self._last_line = time.monotonic()

    def count(self, done: int, total: int) -> None:
        """A terminal gets one line that changes, and a log gets a line now and then."""
        text = f"{done:,} of {total:,} steps"
        if self._is_terminal:
            print(f"\rtilecast: {text}", end="", file=sys.stderr, flush=True)
            self._has_open_line = True
        elif done == total or time.monotonic() - self._last_line >= _SECONDS_BETWEEN_LINES:
            self.say(text)

    def end_line(self) -> None:
        if self._has_open_line:
            print(file=sys.stderr, flush=True)
            self._has_open_line = False
