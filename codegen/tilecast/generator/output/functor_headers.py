"""Copies a functor's header into the library, with the headers that it includes by relative paths.

So a generated folder builds anywhere, its bytes do not depend on where the config lies, and no path that a
user wrote becomes code.
"""

from __future__ import annotations

import codecs
import os
import re
from pathlib import Path, PurePath
from typing import NamedTuple

from tilecast.common import limits
from tilecast.common.diagnostics import InputError
from tilecast.common.files import reporting
from tilecast.generator.config.functors import located
from tilecast.generator.functor import Functor

_QUOTED_INCLUDE = re.compile(rb'^([ \t]*#[ \t]*include[ \t]*)"([^"\0\r\n]+)"', re.MULTILINE)
_UNSAFE_IN_A_COMMENT = re.compile(r"[^A-Za-z0-9 ._+-]")
_ORIGINAL_NAME = re.compile(rb'^#line 1 "(.*)"', re.MULTILINE)
_BANNER_BYTES = 2048


class HeaderCopy(NamedTuple):
    name: str
    original: str  # its path
    text: bytes  # with its includes naming the other copies


def header_name(functor: Functor, index: int = 0) -> str:
    return f"functor{index or ''}_{functor.tag}.hpp"


def header_copies(functor: Functor) -> list[HeaderCopy]:
    """The functor's own header first. An include that is not found beside its file is the compiler's."""
    paths = [functor.header]
    copies: list[HeaderCopy] = []

    def redirect(include: re.Match[bytes]) -> bytes:
        path = located(os.path.dirname(paths[len(copies)]), os.fsdecode(include[2]))
        if not os.path.isfile(path):
            return include[0]
        if path not in paths:
            paths.append(path)
        return include[1] + f'"{header_name(functor, paths.index(path))}"'.encode()

    room = limits.FILE_BYTES
    for index, path in enumerate(paths):  # which grows meanwhile
        text = _read(path, room + 1)
        room -= len(text)
        if room < 0 or index == limits.FUNCTOR_HEADERS:
            raise InputError(
                f"the headers of functor {functor} exceed the limit of {limits.FUNCTOR_HEADERS} files "
                f"or {limits.FILE_BYTES:,} bytes at {path}",
                hint="include large libraries with <>, and give the compiler their folder",
            )
        text = _QUOTED_INCLUDE.sub(redirect, text.removeprefix(codecs.BOM_UTF8))
        copies.append(HeaderCopy(header_name(functor, index), path, text))
    return copies


def original_name(path: str) -> str:
    """As a banner names a user's file: the same on every machine, with nothing that could end a comment."""
    return _UNSAFE_IN_A_COMMENT.sub("_", PurePath(path).name)


def copied_names(folder: Path) -> set[str]:
    """The original_name of each header that has a copy in a generated folder."""
    with reporting("read", folder):
        copies = [path for path in folder.glob("functor*.hpp") if path.is_file()]
    banners = (_read(str(path), _BANNER_BYTES) for path in copies)
    return {os.fsdecode(found[1]) for banner in banners if (found := _ORIGINAL_NAME.search(banner))}


def _read(path: str, most: int) -> bytes:
    with reporting("read", path), open(path, "rb") as file:
        return file.read(most)
