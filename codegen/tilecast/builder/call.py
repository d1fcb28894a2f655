"""Reads the arguments of `tilecast.build`, and gives its errors their public type."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any, Callable

from tilecast import BuildError
from tilecast.builder.libraries import build_library
from tilecast.common.diagnostics import InputError, RejectedError


def build(
    config: Any, targets: Any, backend: Any, model: object, quantize: Any, dtype: Any, progress: bool
) -> Path:
    try:
        return build_library(
            _words("config", config, os.fsdecode),
            targets=_words("targets", targets, _target_name),
            backend=backend,
            model=model,
            quantize=quantize,
            dtypes=_words("dtype", dtype, _dtype_name),
            shows_progress=progress,
        )
    except (InputError, RejectedError) as error:
        raise BuildError(str(error).removeprefix("tilecast: error: ")) from None


def _words(name: str, given: Any, read: Callable[[Any], str]) -> list[str]:
    """Each of these arguments is one value, or a list."""
    if given is None:
        return []
    values = given if isinstance(given, (list, tuple)) else [given]
    try:
        words = [read(value) for value in values]
    except TypeError as error:
        raise TypeError(f"{name} is {given!r}: {error}") from None
    if not words or not all(words):
        raise ValueError(f"{name} is {given!r}, which names nothing; None gives the default")
    return words


def _target_name(target: object) -> str:
    if not isinstance(target, str):
        raise TypeError("expected a name such as 'sm_90a' or 'gfx942'")
    return target


def _dtype_name(dtype: object) -> str:
    """A config's own word, or a type of PyTorch or NumPy."""
    return str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
