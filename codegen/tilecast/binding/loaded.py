"""The libraries that this process has loaded, as PyTorch's operators find them."""

from __future__ import annotations

import functools
import hashlib
from pathlib import Path
from typing import Protocol

from tilecast.binding.attention import AttentionRunner
from tilecast.binding.gemm import Runner
from tilecast.binding.handle import Handle
from tilecast.binding.moe import MoeRunner
from tilecast.binding.quantizing import Quantizer

_CHECKSUM_DIGITS = 16


class Loaded(Protocol):
    """What the operators use of a Library."""

    key: str
    handle: Handle
    runner: Runner
    moe_runner: MoeRunner
    attention_runner: AttentionRunner
    quantizer: Quantizer


# By name and path: the last one loaded from there.
LOADED: dict[tuple[str, str], Loaded] = {}


def key_of(name: str, path: Path) -> str:
    """What stands for a library in an operator, whose arguments cannot be objects."""
    return f"{name}@{hashlib.sha256(path.read_bytes()).hexdigest()[:_CHECKSUM_DIGITS]}:{path}"


def register(library: Loaded) -> None:
    name, _, path = _parts(library.key)
    LOADED[name, path] = library
    find.cache_clear()


@functools.cache
def find(key: str) -> Loaded:
    """The library from the key's path; else a copy of its file; else the only one that has its name."""
    name, checksum, path = _parts(key)
    if (name, path) in LOADED:
        return LOADED[name, path]
    named = {_parts(each.key)[1]: each for (own, _), each in LOADED.items() if own == name}
    if checksum in named:
        return named[checksum]
    if len(named) == 1:
        return next(iter(named.values()))
    problem = f"this program was made with the library {name} from {path}"
    if not named:
        raise RuntimeError(f"{problem}, and none of that name is loaded; call tilecast.load on one first")
    others = ", ".join(str(each.handle.path) for each in named.values())
    raise RuntimeError(f"{problem}, and several others have that name: {others}; load only one, or that file")


def _parts(key: str) -> tuple[str, str, str]:
    library, _, path = key.partition(":")
    name, _, checksum = library.partition("@")
    return name, checksum, path
