"""tilecast: GEMM kernels from a config file. Importing this package loads none of the generator."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING

from tilecast.binding.error import Error

if TYPE_CHECKING:
    from tilecast.binding.library import Library

__all__ = ["Error", "__version__", "load"]
__version__ = "0.1.0"


def load(path: str | os.PathLike[str], name: str | None = None) -> Library:
    """Opens a shared library that tilecast built. `name` chooses among several in one file."""
    # Only here, so that the generator runs without NumPy.
    try:
        from tilecast.binding.library import Library
    except ModuleNotFoundError as error:
        if error.name != "numpy":
            raise
        message = "tilecast.load needs NumPy, and ml_dtypes for bfloat16: pip install numpy ml_dtypes"
        raise ModuleNotFoundError(message, name=error.name) from None
    return Library(path, name)
