"""What the commands share in reading and writing a user's files.

No command destroys what it did not write. One that replaces a file does so through an `Output`.
"""

from __future__ import annotations

import contextlib
import hashlib
import itertools
import os
import re
import shutil
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Callable, NamedTuple

from tilecast.common import limits
from tilecast.common.diagnostics import InputError, printable

_CHECKSUM_DIGITS = 16


@contextlib.contextmanager
def reporting(verb: str, path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot {verb} {path}: {error.strerror}") from None


def holds_something(path: Path) -> bool:
    """Raises InputError for what is no plain file."""
    with reporting("write", path):
        if not path.exists():
            return False
        if not path.is_file():
            raise InputError(f"cannot write {path}: it is not a plain file")
        return path.stat().st_size > 0


def replace(path: Path, contents: str | bytes) -> None:
    """A kill at any moment leaves either the old file or the new."""
    real = Path(os.path.realpath(path))
    draft = real.with_name(f".{real.name}.tilecast-draft")
    with reporting("write", path):
        if real.exists():
            real.open("ab").close()  # a rename would ignore that it is read-only
        try:
            with draft.open("wb") as file:
                file.write(
                    contents.encode(errors="surrogateescape") if isinstance(contents, str) else contents
                )
                file.flush()
                os.fsync(file.fileno())
            if real.exists():
                shutil.copymode(real, draft)
            draft.replace(real)
        finally:
            draft.unlink(missing_ok=True)


def output_path(text: str, option: str = "-o") -> Path:
    if not Path(text).name:
        raise InputError(f"{option} is '{text}'; it must name a file")
    return Path(text)


class Seal(NamedTuple):
    """A comment that holds the checksum of a file's other lines, and so shows whether anyone changed them."""

    template: str  # with %s for the checksum
    line: int = 1  # how many come before it

    def added_to(self, text: str) -> str:
        lines = text.split("\n", self.line)
        lines.insert(self.line, self.template % _checksum(text))
        return "\n".join(lines)

    def search(self, text: str) -> re.Match[str] | None:
        return re.search(f"(?m)^{re.escape(self.template) % '([0-9a-f]+)'}\n", text)


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogateescape")).hexdigest()[:_CHECKSUM_DIGITS]


class Kind(NamedTuple):
    """A kind of file that a command writes whole."""

    stranger: str  # how a refusal describes any other file: "that prune did not write"
    is_ours: Callable[[str], object]  # judges the text of a file that has no seal
    seal: Seal | None = None


class Output:
    """A file to write. It is checked at once, so that no work is wasted, and again when it is written."""

    def __init__(self, option: str, name: str, kind: Kind, inputs: Iterable[str] = ()) -> None:
        self.path = output_path(name, option)
        self._option, self._kind = option, kind
        for path in inputs:
            if os.path.isfile(name) and os.path.exists(path) and os.path.samefile(name, path):
                raise self._refusal(f"the input {path}", "name a new file")
        self._replaceable_text()

    def write(self, text: str) -> None:
        seal = self._kind.seal
        text = seal.added_to(text) if seal else text
        if self._is_stream():
            with reporting("write", self.path), open(self.path, "wb", opener=_open_stream) as stream:
                stream.write(text.encode(errors="surrogateescape"))
            return
        old = self._replaceable_text()
        if seal and old and not seal.search(old) and seal.added_to(old) != text:
            self._keep_copy()
        replace(self.path, text)

    def _is_stream(self) -> bool:
        with reporting("write", self.path):
            return self.path.is_fifo() or self.path.is_char_device()

    def _replaceable_text(self) -> str:
        """What the file holds now. Raises InputError if some of that is not ours."""
        if self._is_stream() or not holds_something(self.path):
            return ""
        # Read as text, so that line breaks which git or an editor converted count as no change.
        with reporting("read", self.path), self.path.open(encoding="utf-8", errors="surrogateescape") as file:
            text = file.read(limits.TABLE_BYTES + 1)
        if found := self._kind.seal and self._kind.seal.search(text):
            if found[1] != _checksum(text[: found.start()] + text[found.end() :]):
                raise self._refusal("changes that were made since tilecast wrote it")
        elif not self._kind.is_ours(text):
            raise self._refusal(f"a file {self._kind.stranger}")
        return text

    def _refusal(self, what: str, hint: str = "delete it, or name a new file") -> InputError:
        return InputError(f"{self._option} {self.path} would overwrite {what}", hint=hint)

    def _keep_copy(self) -> None:
        """For a file that looks like ours, but that has no seal to prove it, as none of version 0.1 has."""
        names = (f"{self.path}.{number}.bak" for number in itertools.count(1))
        copy = next(name for name in names if not os.path.lexists(name))
        with reporting("write", copy):
            shutil.copy(self.path, copy)
        note = f"tilecast: note: {self.path} has no checksum, so its old contents are kept in {copy}"
        print(printable(note), file=sys.stderr)


def _open_stream(path: str, flags: int) -> int:
    """Fails for a pipe that nothing reads, where a plain open would wait without end."""
    descriptor = os.open(path, flags | os.O_NONBLOCK)
    os.set_blocking(descriptor, True)
    return descriptor
