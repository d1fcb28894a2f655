"""The cache's folders, their keys, and the record that shows a folder to be finished and current."""

from __future__ import annotations

import fcntl
import hashlib
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Callable

from tilecast.common import files, locations

_KEY_DIGITS = 24
_RECORD = "inputs.json"


def folder_for(kind: str, *facts: object) -> Path:
    """`facts` are anything that JSON can hold."""
    base = Path(os.environ.get("XDG_CACHE_HOME", ""))
    if not base.is_absolute():  # which the XDG specification says to ignore
        base = Path.home() / ".cache"
    return base / "tilecast" / kind / hashlib.sha256(json.dumps(facts).encode()).hexdigest()[:_KEY_DIGITS]


def digest(contents: Mapping[str, bytes]) -> str:
    total = hashlib.sha256()
    for name, data in sorted(contents.items()):
        total.update(os.fsencode(f"{name}\0{len(data)}\0") + data)
    return total.hexdigest()


def own_sources() -> dict[str, bytes]:
    """All of tilecast that CMake or a compiler reads, by names that do not show where it is installed."""
    return {
        str(path.relative_to(folder.parent)): path.read_bytes()
        for folder in locations.source_dirs()
        for path in folder.rglob("*")
        if path.suffix not in (".py", ".pyc") and path.is_file()
    }


def record_inputs(folder: Path, paths: Iterable[str]) -> None:
    """Notes the files that no key covers, such as the system's headers and the GPU's runtime."""
    files.replace(folder / _RECORD, json.dumps({path: _stamp(folder / path) for path in sorted(paths)}))


def recorded_inputs(folder: Path) -> list[str] | None:
    """None if there is no record, or if one of its files has changed since."""
    try:
        stamps = dict(json.loads((folder / _RECORD).read_bytes()))
    except (OSError, TypeError, ValueError):
        return None
    return list(stamps) if all(_stamp(folder / path) == stamp for path, stamp in stamps.items()) else None


def _stamp(path: Path) -> list[int] | None:
    """In whole seconds, which is all that a container's image keeps."""
    try:
        status = path.stat()
    except OSError:
        return None
    return [status.st_size, int(status.st_mtime)]


@contextmanager
def locked(folder: Path, on_wait: Callable[[], None]) -> Iterator[int]:
    """Gives the lock's descriptor. Children that inherit it keep the lock if this process is killed."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_suffix(".lock").open("ab") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            yield lock.fileno()
        finally:
            fcntl.flock(lock, fcntl.LOCK_UN)  # or a compiler launcher's server would keep it
