"""tilecast: GEMM kernels from a config file. Importing this package loads none of the generator."""

from __future__ import annotations

import importlib
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from tilecast.binding.error import BuildError, Error

if TYPE_CHECKING:
    from tilecast.binding.library import Library

__all__ = ["BuildError", "Error", "__version__", "build", "load"]
__version__ = "0.2.0"


def load(path: str | os.PathLike[str], name: str | None = None) -> Library:
    """Opens a shared library that tilecast built. `name` chooses among several in one file."""
    return _library_class()(path, name)


def build(
    config: str | os.PathLike[str] | Sequence[str | os.PathLike[str]] | None = None,
    *,
    targets: str | Sequence[str] | None = None,
    backend: str | None = None,
    model: object = None,
    quantize: str | None = None,
    dtype: object = None,
    progress: bool = True,
) -> Library:
    """Builds a config's kernels for the GPU present, or finds them in the cache, and loads them.

    Without `config` it takes the default one. With `model`, which is a name, a folder, or a model or config
    of transformers, it builds only the instances that the model needs, with its layers in the format
    `quantize`. Raises BuildError. docs/building.md describes every argument.
    """
    library_class = _library_class()  # first, so that a missing NumPy wastes no build
    # By name: the builder stands above the generator and the tools, which a running program does not import.
    builder = importlib.import_module("tilecast.builder.call")
    return library_class(builder.build(config, targets, backend, model, quantize, dtype, progress))


def __getattr__(name: str) -> object:
    """`tilecast.nn` is imported at its first use, as it needs PyTorch."""
    if name == "nn":
        return importlib.import_module("tilecast.nn")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _library_class() -> type[Library]:
    # Only here, so that the generator runs without NumPy.
    try:
        from tilecast.binding.library import Library
    except ModuleNotFoundError as error:
        if error.name != "numpy":
            raise
        message = "tilecast.load needs NumPy, and ml_dtypes for bfloat16: pip install numpy ml_dtypes"
        raise ModuleNotFoundError(message, name=error.name) from None
    return Library
