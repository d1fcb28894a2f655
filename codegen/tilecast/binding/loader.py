"""Opens the file that a path names now, though the system's loader keeps what it once opened by that name."""

from __future__ import annotations

import ctypes
import os
import threading
from pathlib import Path
from typing import NamedTuple


class _Opened(NamedTuple):
    name: str  # as the loader knows it
    version: tuple[int, int]


# By device and inode. Nothing is ever unloaded, so no other file gets one of these inodes.
_OPENED: dict[tuple[int, int], _Opened] = {}
_LOCK = threading.Lock()


def open_shared_library(path: Path) -> ctypes.CDLL:
    """A linker writes a new file, which gets a new spelling of its path: `folder/./name`, and so on."""
    with _LOCK:
        status = path.stat()
        inode, version = (status.st_dev, status.st_ino), (status.st_size, status.st_mtime_ns)
        opened = _OPENED.get(inode) or _Opened(_unused_spelling(path), version)
        if opened.version != version:
            raise ValueError(
                f"{path} was overwritten in place after this process loaded it; start Python again, and "
                "delete a library before you copy another to its path"
            )
        api = ctypes.CDLL(opened.name)
        _OPENED[inode] = opened
        return api


def _unused_spelling(path: Path) -> str:
    used = {opened.name for opened in _OPENED.values()}
    folder = str(path.parent)
    while (name := os.path.join(folder, path.name)) in used:
        folder = os.path.join(folder, os.curdir)
    return name
